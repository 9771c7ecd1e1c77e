"""What a Hydra user expects of the command line."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import gaugecast
from gaugecast.run.compose import compose

QUICK = "data.path=lake.csv data.target=level model=mlr report=false"


@pytest.fixture
def shown(command):
    return lambda line, *more: yaml.safe_load(command(f"train --cfg job {line}", *more))


@pytest.fixture
def lake_file(lake, tmp_path):
    lake.to_csv(tmp_path / "lake.csv")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def test_cfg_and_info_show_and_train_nothing(command, shown):
    assert shown("data=spi compare=[mlp]")["compare"][0]["weight_decay"] == 0.1
    assert yaml.safe_load(command("train --cfg job --package search search=sparrow"))["rules"] == "unbiased"
    assert "sweeper" in yaml.safe_load(command("train -c hydra"))["hydra"]
    # In a process of its own, since --info turns Hydra's logging up for good.
    info = subprocess.run(
        [sys.executable, "-m", "gaugecast", "train", "--info", "data=spi"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "model: clstm" in info.stdout
    assert "Installed Hydra Plugins" in info.stdout
    assert not list(Path().iterdir())


def test_an_interpolation_sees_every_override(shown):
    write(
        "conf/model/wide.yaml",
        "# @package _global_\ndefaults: [mlp, _self_]\n"
        "model:\n  name: on_${data.target}\n  hidden_size: ${data.horizon}\n",
    )
    settings = shown(
        "data.target=水位 data.horizon=7 model=lstm compare=[wide]",
        "output=${model.name}/${data.target}",
        "seed=${data.horizon}",
    )
    assert (settings["output"], settings["seed"]) == ("lstm/水位", 7)
    assert [(rival["name"], rival["hidden_size"]) for rival in settings["compare"]] == [("on_水位", 7)]


@pytest.mark.parametrize(
    "text", ["a b, c=d.csv", "C:\\data\\new", 'it\'s "x" #1\\', "007", "???", "\\???", "水位 (m)"]
)
@pytest.mark.slow
def test_text_arrives_as_typed_by_either_way_in(shown, text):
    typed = shown("", f"data.sheet={text}", f"output={text}", f"data.units.{text.replace('=', '')}=ppb")
    given = compose({"data.sheet": text, "output": text, "data.units": {text.replace("=", ""): "ppb"}})
    for settings in (typed, given):
        assert (settings["data"]["sheet"], settings["output"]) == (text, text)
        assert settings["data"]["units"] == {text.replace("=", ""): "ppb"}


def test_hydras_prefixes_and_quotes_work(shown):
    settings = shown(
        "+experiment=air ++seed=3 +trainer.max_epochs=4 ~model.space.dropout", "data.path='a,b.csv'"
    )
    assert (settings["seed"], settings["model"]["epochs"], settings["data"]["name"]) == (3, 4, "air")
    assert "dropout" not in settings["model"]["space"]
    assert Path(settings["data"]["path"]).name == "a,b.csv"


def test_a_range_that_is_given_whole_replaces_the_usual_one(shown):
    typed = shown("model=lstm model.space={hidden_size:{options:[8,16]}}")
    given = compose({"model": "lstm", "model.space": {"hidden_size": {"options": [8, 16]}}})
    for settings in (typed, given):
        assert settings["model"]["space"]["hidden_size"] == {"options": [8, 16]}
        assert "dropout" in settings["model"]["space"]


def test_a_users_own_main_file_and_groups(shown):
    write("there/mine.yaml", "defaults:\n  - train\n  - _self_\nseed: 5\n")
    write("there/debug/short.yaml", "# @package _global_\ndata: {horizon: 1}\n")
    settings = shown("--config-dir there --config-name mine model=lstm +debug=short")
    assert (settings["seed"], settings["model"]["name"], settings["data"]["horizon"]) == (5, "lstm", 1)


def test_a_runs_config_repeats_it(command, lake_file):
    command(f"train {QUICK} compare=[{{model:ridge,search:none}}] output=first")
    command("train --config-dir first --config-name config output=second")
    pd.testing.assert_frame_equal(gaugecast.load("first").metrics, gaugecast.load("second").metrics)


def test_hydras_own_folder_keys_place_the_runs(command, lake_file):
    command(f"train {QUICK} hydra.run.dir=single")
    command(f"train -m {QUICK} seed=range(2) hydra.sweep.dir=many hydra.sweep.subdir=seed_${{seed}}")
    assert [gaugecast.load(each).info["seed"] for each in ("single", "many/seed_0", "many/seed_1")] == [
        0,
        0,
        1,
    ]


def test_a_sweep_takes_a_path_with_a_comma_whole_and_overwrites_nothing(command, lake):
    lake.to_csv("lake, 2=b.csv")
    line = (
        "train -m data.target=level model=mlr report=false seed=0,1 output=sweep",
        "data.path=lake, 2=b.csv",
    )
    command(*line)
    assert sorted(path.name for path in Path("sweep").iterdir()) == ["0", "1", "multirun.yaml"]
    assert "never overwritten" in command(*line, fails=True)


@pytest.mark.slow
def test_a_launcher_plugin_runs_the_sweep(lake_file, tmp_path):
    line = f"train -m hydra/launcher=joblib {QUICK} compare=[ridge] data.horizon=1,2 output=sweep"
    subprocess.run([sys.executable, "-m", "gaugecast", *line.split()], cwd=tmp_path, check=True)
    assert [len(gaugecast.load(tmp_path / "sweep" / number).forecast) for number in "01"] == [1, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seed=${nothing}", "nothing"),
        ("--config-name absent", "absent"),
        ("--config-dir absent", "not a folder"),
        ("experiment=absent.yaml", "no such file"),
        ("data=spi model=auto model.hidden_size=3", "is a blend"),
        ("data=spi model.hiden_size=3", "Did you mean model.hidden_size"),
        ("data=spi data.aqi=epa", "different kinds of target"),
        ("data=temperature framing.anchor=fallen_rain", "Choose from: level, damped, change"),
        ("--experimental-rerun a.pickle", "not a setting"),
    ],
)
def test_a_fault_gets_one_line(command, line, message):
    printed = command(f"train {line}", fails=True)
    assert message in printed
    assert printed.count("\n") == 1
    assert not list(Path().iterdir())
