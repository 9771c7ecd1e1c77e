import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.signal import lfilter

import gaugecast
from gaugecast.cli import main

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def records():
    """The folder of real records that lies beside a developer's checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real records in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def make_lake():
    """Daily rain that reaches a lake over the following days."""

    def make(days=700, seed=0):
        random = np.random.default_rng(seed)
        rain = random.exponential(5, days) * (random.random(days) < 0.4)
        inflow = lfilter([0, 0.5], [1, -0.7], rain) * random.lognormal(0, 0.1, days) + 1
        level = 3000 + lfilter([0.1], [1, -0.99], inflow - 4.3 + random.normal(0, 0.5, days))
        times = pd.date_range("2015-01-01", periods=days, name="date")
        return pd.DataFrame({"level": level, "inflow": inflow, "rain": rain}, times).round(3)

    return make


@pytest.fixture
def lake(make_lake):
    return make_lake()


@pytest.fixture(scope="session")
def dam():
    """Five years of a V-shaped reservoir, in m, hm3 and m3/s. Its release follows storage and demand."""
    random, days = np.random.default_rng(0), 1800
    weather, demand = lfilter([0.15], [1, -0.9], random.normal(size=(2, days)))
    inflow = 30 * np.exp(0.7 * np.sin(np.arange(days) * 2 * np.pi / 365) + weather)
    storage, release = np.full(days, 300.0), np.full(days, 30.0)
    for day in range(1, days):
        release[day] = 0.1 * storage[day - 1] * np.exp(demand[day])
        storage[day] = storage[day - 1] + 0.0864 * (inflow[day] - release[day] - random.normal(0.3, 0.1))
    columns = {"level": 100 + np.sqrt(2 * storage), "storage": storage, "inflow": inflow, "release": release}
    return pd.DataFrame(columns, pd.date_range("2010-01-01", periods=days, name="date")).round(3)


@pytest.fixture(scope="session")
def climate():
    """Sixty years of monthly rain, which follows last month's `index`."""
    random = np.random.default_rng(0)
    index = lfilter([0.6], [1, -0.8], random.normal(size=720))
    season = 1.2 + np.sin(np.arange(720) * np.pi / 6)
    rain = random.gamma(3, 10 * season * np.exp(0.4 * np.roll(index, 1)))
    columns = {"rain": rain, "index": index, "tmean": 8 * season + random.normal(size=720)}
    return pd.DataFrame(columns, pd.date_range("1951-01-01", periods=720, freq="MS", name="date")).round(2)


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """`gaugecast.train` at the smallest budget, into a folder of its own."""
    folder, numbers = tmp_path_factory.mktemp("runs"), itertools.count()

    def run(*frame, **settings):
        defaults = {"output": folder / str(next(numbers))}
        if not {"refit", "resume"} & set(settings):
            defaults |= {"report": False} | (
                {} if "experiment" in settings else {"model": "ridge", "search": "none"}
            )
        return gaugecast.train(*frame, **({} if "resume" in settings else defaults) | settings)

    return run


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """The command line, in a temporary folder. It gives what was printed, or the message if it `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        status = main([*line.split(), *map(str, more)])
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err if fails else printed.out

    return run
