import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gaugecast

QUICK = "model=ridge search=none report=false"


@pytest.fixture
def files(lake, climate, tmp_path):
    lake.to_csv(tmp_path / "lake.csv")
    lake[:40].to_csv(tmp_path / "short.csv")
    climate.to_csv(tmp_path / "climate.csv")
    climate[:100].to_csv(tmp_path / "few_years.csv")
    climate.assign(rain=climate["rain"].mask(climate.index >= "1960-03-01", climate["index"] - 9)).to_csv(
        tmp_path / "negative.csv"
    )


def test_the_drought_command_prints_skill_inputs_and_a_dated_forecast(command):
    printed = command("train model=clstm data=spi search.population=4 search.generations=1 report=false")
    for expected in (
        "persistence",
        "climatology",
        "fallen_rain",
        "Chosen inputs",
        "2011-03",
        "chance of drought",
    ):
        assert expected in printed
    assert len(list(Path("runs").glob("spi-clstm-*/forecast.csv"))) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("data.path=nowhere.csv data.target=a", "nowhere.csv"),
        ("data.path=lake.csv data.target=levle", "Did you mean 'level'"),
        ("data.path=lake.csv", r"data.target=COLUMN.*level, inflow, rain"),
        ("data.path=short.csv data.target=level", "too short.*training period"),
        ("data.path=lake.csv data.target=level data.test_start=2030-01-01", "test period has 0"),
        ("data.path=lake.csv data.target=level data.test_start=soon", "not a date"),
        ("data.path=lake.csv data.target=level data.horizon=0", "data.horizon=0"),
        ("data.path=lake.csv data.target=level data.horizon=1,2", "add -m"),
        ("data.path=lake.csv data.target=level data.known=[level]", "cannot be known ahead"),
        ("data=spi data.path=negative.csv", "negative.*1960-03-01"),
        ("data=spi data.path=few_years.csv", "too short for a drought index"),
        ("data=spi data.path=climate.csv data.index=spei", "data.latitude"),
        ("data=spi data.horizn=3", "Did you mean data.horizon"),
        ("data=spi horizon=3", "Did you mean data.horizon"),
        ("data=spi model=lstn", "Did you mean 'lstm'"),
        ("data=spi compare=[mpl]", "no model 'mpl'"),
        ("data=spi model=lstm model.hidden_size=-3", "model.hidden_size=-3"),
        ("data=spi model=lstm model.space.dropout.high=2", "model.space.dropout"),
        ("data=spi search=ga search.population=1", "search.population"),
        ("data=spi lake.csv", "key=value"),
        ("resume=nowhere", "not a run folder"),
        ("seed=1", "data.path=FILE"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_folder(command, files, settings, message):
    printed = command(f"train {settings}", fails=True)
    assert re.search(message, printed)
    assert printed.count("\n") == 1
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "name", ["水位", "Elevation (feet)", "5707_00060_00003", "a, b [ft]", "${oc.env:HOME}", "1e3", "it's"]
)
@pytest.mark.slow
def test_names_and_paths_arrive_as_typed(command, lake, name):
    lake.rename(columns={"level": name}).to_csv("my lake #1=2.csv", encoding="utf-8")
    command(
        f"train {QUICK} output=run",
        "data.path=my lake #1=2.csv",
        f"data.target={name}",
        "data.inputs=[rain, inflow]",
    )
    assert set(gaugecast.load("run").metrics["target"]) == {name}
    command("train refit=run output=again")
    assert set(gaugecast.load("again").metrics["target"]) == {name}


@pytest.mark.slow
def test_python_gives_the_command_lines_numbers(command, files, train, lake):
    command(
        "train data.path=lake.csv data.target=level data.horizon=2 model=lstm model.epochs=3 "
        "search=none report=false output=run"
    )
    run = train(lake, target="level", horizon=2, model={"name": "lstm", "epochs": 3})
    pd.testing.assert_frame_equal(gaugecast.load("run").hindcast, run.hindcast, check_exact=True)


@pytest.mark.slow
def test_a_sweep_puts_each_run_in_its_own_folder(command, files):
    command(f"train -m {QUICK} data.path=lake.csv data.target=level,inflow data.horizon=1,2 output=sweep")
    runs = [gaugecast.load(f"sweep/{number}") for number in range(4)]
    assert [(run.info["target"], len(run.forecast)) for run in runs] == [
        ("level", 1),
        ("level", 2),
        ("inflow", 1),
        ("inflow", 2),
    ]
    assert "data.horizon=2" in runs[3].info["command"]


@pytest.mark.parametrize(
    ("path", "argument"),
    [
        ("conf/experiment/mine.yaml", "experiment=mine"),
        ("mine.yaml", "experiment=mine.yaml"),
        ("elsewhere/experiment/mine.yaml", "--config-dir elsewhere experiment=mine"),
    ],
)
def test_a_users_own_experiment_runs_from_their_folder(command, files, path, argument):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = "# @package _global_\ndefaults:\n  - override /model: mlr\n"
    text += "data: {path: lake.csv, target: level, horizon: 2}\nreport: false\n"
    Path(path).write_text(text, encoding="utf-8")
    command(f"train {argument} output=run")
    assert set(gaugecast.load("run").trials["model"]) == {"mlr"}
    assert len(gaugecast.load("run").forecast) == 2


@pytest.mark.slow
def test_a_setting_that_is_given_is_not_searched(command):
    command(
        "train data=spi model.hidden_size=5 model.epochs=2 search.population=4 search.generations=0 "
        "report=false output=run"
    )
    trials = gaugecast.load("run").trials
    assert set(trials["hidden_size"]) == {5}
    assert trials["learning_rate"].nunique() > 1


@pytest.mark.parametrize("arguments", ["--help", "train --help", "inspect data=air", "spi"])
@pytest.mark.slow
def test_light_commands_start_without_torch(arguments):
    code = f"import sys, gaugecast.cli as c; assert not c.main({arguments.split()})"
    code += "; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


@pytest.mark.slow
def test_no_library_adds_a_warning_or_a_report_at_exit(tmp_path):
    (tmp_path / "mine.yaml").write_text("data: {horizon: 1}\n", encoding="utf-8")
    line = f"train -m data=spi {QUICK} experiment=mine.yaml logger=csv seed=0,1 output=runs"
    done = subprocess.run(
        [sys.executable, "-m", "gaugecast", *line.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert not re.search("warning|deprecat|leaked|hydra", done.stderr, re.IGNORECASE), done.stderr
