"""The manual's examples, run as they are written."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

import gaugecast
import gaugecast.models
import gaugecast.targets

DOCS = Path(__file__).parents[2] / "docs"
SMALL = "search.population=2 search.generations=0 search.folds=1 report=false output=run"


def blocks(page):
    """The name above each block of code if it is a file, its language and its text."""
    pattern = r"(?:`(\S+)`:\n\n)?```(\w*)\n(.*?)```"
    return re.findall(pattern, (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")


def run_python(page):
    names = {}
    for file, language, text in blocks(page):
        if file:
            save(Path(file), text)
        elif language == "python":
            exec(text, names)
    return names


@pytest.fixture
def extended(tmp_path, monkeypatch):
    """gaugecast with the files that the page on architecture adds."""
    for file, _, text in blocks("architecture.md"):
        if file:
            save(tmp_path.joinpath(*Path(file).parts[-2:]), text)
    for package in ("models", "targets"):
        module = getattr(gaugecast, package)
        monkeypatch.setattr(module, "__path__", [*module.__path__, str(tmp_path / package)])
    yield
    for name in ("models.gated", "models.huber", "targets.heating"):
        sys.modules.pop(f"gaugecast.{name}", None)


@pytest.mark.filterwarnings("ignore:.*stale")
@pytest.mark.parametrize("model", ["gated model.epochs=3", "huber"])
def test_a_model_family_is_one_file_and_its_yaml(command, extended, lake, model):
    lake.to_csv("lake.csv")
    printed = command(f"train data.path=lake.csv data.target=level model={model} {SMALL}")
    assert f"{model.split()[0]} beats persistence" in printed
    run = gaugecast.load("run")
    pd.testing.assert_frame_equal(run.predict(lake), run.forecast)


@pytest.mark.filterwarnings("ignore:.*stale")
def test_a_target_is_one_file_and_its_yaml(command, extended, climate):
    weather = (2 * climate[["tmean"]]).rename(columns={"tmean": "temp"})
    weather[:-12].to_csv("weather.csv")
    assert "Forecast of temp_heating" in command(
        f"train data=heating data.path=weather.csv model=ridge {SMALL}"
    )
    run = gaugecast.load("run")
    degrees = (18 - weather["temp"]).clip(0)
    assert run.hindcast["observed"].tolist() == pytest.approx(degrees[run.hindcast["valid_time"]].tolist())
    assert run.hindcast["q05"].min() == 0
    assert "skill_vs_zero" in set(run.metrics["metric"])
    assert (run.predict(weather)["issue_time"] == weather.index[-1]).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_python_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = run_python("python.md")
    assert names["run"].forecast["valid_time"].min() == pd.Timestamp("2020-12-01")
    assert names["december"]["valid_time"].min() == pd.Timestamp("2021-01-01")
    assert "Did you mean 'temp_max_degc'?" in capsys.readouterr().out
    assert names["found"].best == {"rate": pytest.approx(0.1, abs=0.05), "size": 12, "kind": "b"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_lightning_page(command):
    sys.modules.pop("my_package", None)
    names = run_python("lightning.md")
    errors = names["forecasts"].eval("forecast - observed")
    assert names["scores"]["test_rmse"] == pytest.approx((errors**2).mean() ** 0.5, rel=0.01)
    assert Path("clstm.onnx").exists()
    assert names["member"].score < 0.5
    (commands,) = (text for _, language, text in blocks("lightning.md") if not language)
    trained, predicted = (command("", *shlex.split(line)[1:]) for line in commands.splitlines())
    rmse = dict(re.findall(r"^(GRU|persistence) +([\d.]+)", trained, re.MULTILINE))
    assert float(rmse["GRU"]) < float(rmse["persistence"])
    assert "Forecast of spi3" in predicted
    del sys.modules["my_package"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_reservoir_outlook_page(command):
    (commands,) = (text for _, language, text in blocks("reservoir-outlook.md") if not language)
    training, comparing = (shlex.split(line)[1:] for line in commands.splitlines())
    (found,) = (text for _, language, text in blocks("reservoir-outlook.md") if language == "text")
    assert found.strip() in command("", *training, "search=none", "report=false")
    assert "Ever below 2,270" in command("", *comparing)
    assert run_python("reservoir-outlook.md")["plans"].summary["difference"].iloc[1] < -3
