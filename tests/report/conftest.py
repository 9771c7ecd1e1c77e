from dataclasses import dataclass
from functools import cached_property
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from gaugecast.evaluation.results import RunResult
from gaugecast.run.compose import compose
from gaugecast.run.request import request
from gaugecast.run.training import train
from gaugecast.tuning.callback import Callback

COMMAND = "gaugecast train 'data.path=<a & b>.csv'"


class Page(HTMLParser):
    """Its `tags` with their attributes, its `text`, and its table `rows`."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.rows, self._parts, self._in_cell = [], [], [], False
        self.feed(source)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.rows += [[]] * (tag == "tr")
        self._in_cell = tag in ("td", "th")

    def handle_endtag(self, tag):
        self._in_cell = False

    def handle_data(self, data):
        self._parts.append(data)
        if self._in_cell:
            self.rows[-1].append(data)


@dataclass(frozen=True)
class Reported:
    run_result: RunResult
    folder: Path

    @cached_property
    def page(self):
        return Page((self.folder / "report.html").read_text(encoding="utf-8"))

    @property
    def figures(self):
        return {path.stem for path in (self.folder / "figures").rglob("*.svg")}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    def reported(settings, frame=None):
        folder = tmp_path_factory.mktemp("report") / "run"
        quick = {"model": "ridge", "search": "none", "search.folds": 1, "output": str(folder)}
        values = quick | settings
        return Reported(train(request(compose(values), values, COMMAND, frame), Callback()), folder)

    return reported


@pytest.fixture(scope="session")
def read_page():
    return lambda path: Page(path.read_text(encoding="utf-8"))


@pytest.fixture
def rewrite(tmp_path):
    from gaugecast.report.page import write_report

    def reported(run_result):
        write_report(run_result, tmp_path)
        return Reported(run_result, tmp_path)

    return reported


def levels(stations, steps, freq):
    """Levels that follow their rain, with a gap of five steps in the rain."""
    rain = np.random.default_rng(0).normal(size=(2, len(stations), steps))
    level = 50 + lfilter([0, 1], [1, -0.8], rain[0]) + 0.3 * rain[1]
    rain[0, :, 40:45] = np.nan
    keys = [stations, pd.date_range("2020-01-01", periods=steps, freq=freq)]
    index = pd.MultiIndex.from_product(keys, names=["station", "time"])
    return pd.DataFrame({"level": level.ravel(), "rain": rain[0].ravel()}, index).reset_index()


@pytest.fixture(scope="session")
def drought(run):
    search = {"search": "ga", "search.population": 4, "search.generations": 1, "search.select_inputs": True}
    return run({"data": "spi", "compare": ["mlr"], **search})


@pytest.fixture(scope="session")
def odd_names():
    return {
        "stations": ["北京东四", "ایستگاه کرج", '<b>"it\'s"/$x$'],
        "targets": ["水位 $\\bad{$", "../<script>"],
    }


@pytest.fixture(scope="session")
def named(run, odd_names):
    frame = levels(odd_names["stations"], 200, "D")
    frame = frame.rename(columns=dict(zip(["level", "rain"], odd_names["targets"], strict=True)))
    settings = {"data.target": odd_names["targets"], "data.station": "station", "thresholds": [51]}
    return run(settings | {"report": False}, frame)


@pytest.fixture(scope="session")
def network(run):
    frame = levels([f"gauge {number}" for number in range(100)], 150, "D")
    number = frame["station"].str[6:].astype(int)
    frame = frame.assign(lat=40 + number // 10, lon=175 + number % 10)
    return run(
        {"data.target": "level", "data.station": "station", "data.horizon": 4, "thresholds": [47]}, frame
    )


@pytest.fixture(scope="session")
def hourly(run):
    frame = levels(["lake"], 3000, "h").drop(columns="station")
    return run({"data.target": "level", "data.horizon": 12, "data.lookback": 2, "report": False}, frame)


@pytest.fixture(scope="session")
def gridded(run, tmp_path_factory):
    rain = np.maximum(np.random.default_rng(0).normal(size=(150, 3, 4)), 0)
    rain[:, 0, 0] = 0
    places = {"time": pd.date_range("2020-01-01", periods=150, freq="h")}
    places |= {"lat": [50.0, 50.1, 50.2], "lon": [4.0, 4.1, 4.2, 4.3]}
    path = tmp_path_factory.mktemp("grid") / "rain.nc"
    xr.Dataset({"rain": (list(places), rain, {"units": "mm"})}, places).to_netcdf(path)
    return run({"data": "wrf", "data.path": str(path), "data.target": "rain"})
