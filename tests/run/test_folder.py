"""What a run leaves behind."""

import json
import logging
import random
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gaugecast

KEYS = [
    "station",
    "issue_time",
    "valid_time",
    "lead",
    "forecast",
    "q05",
    "q10",
    "q25",
    "q50",
    "q75",
    "q90",
    "q95",
]


@pytest.fixture(scope="module")
def run(train):
    search = {"name": "ga", "population": 6, "generations": 2}
    return train(
        data="spi",
        model={"name": "clstm", "epochs": 5},
        search=search,
        compare=["mlr"],
        thresholds=[0],
        report=True,
    )


def test_the_tables_have_the_promised_columns(run):
    columns = {
        name: list(pd.read_csv(run.folder / f"{name}.csv"))
        for name in ("forecast", "hindcast", "metrics", "trials")
    }
    assert columns["forecast"][:13] == [*KEYS, "p_extremely_dry"]
    assert columns["hindcast"] == [
        *(name for name in columns["forecast"] if name != "simple_forecast"),
        "observed",
    ]
    assert columns["metrics"] == ["target", "station", "model", "lead", "metric", "value"]
    assert columns["trials"][:5] == ["trial", "generation", "status", "score", "steps"]
    assert set(run.metrics["model"]) == {
        "clstm",
        "mlr",
        "persistence",
        "climatology",
        "usual_change",
        "damped_anomaly",
        "fallen_rain",
    }
    assert set(run.metrics["lead"]) == {"all", "1", "2", "3"}
    assert list(run.forecast["valid_time"]) == list(pd.date_range("2011-01", periods=3, freq="MS"))


def test_quantiles_never_cross_and_class_probabilities_add_up(run):
    assert (np.diff(run.hindcast[KEYS[5:]], axis=1) >= 0).all()
    assert run.hindcast[KEYS[4:]].abs().max().max() <= 3.09
    classes = run.hindcast.filter(regex="^p_(?!above|below|ever)")
    assert classes.shape[1] == 7
    assert (classes >= 0).all().all()
    np.testing.assert_allclose(classes.sum(axis=1), 1, atol=1e-5)
    assert ((run.hindcast["p_above_0"] > 0.5) == (run.hindcast["q50"] > 0)).all()


def test_rivals_get_the_same_search(run):
    assert run.trials.groupby("model").size().to_dict() == {"clstm": 14, "mlr": 14}
    assert (run.trials.query("model == 'clstm' and status == 'ok'")["steps"] > 0).all()


def test_run_json_records_how_it_was_made(run):
    about = json.loads((run.folder / "run.json").read_bytes())
    assert about["seconds"]["search"] > 0
    assert about["periods"]["test"][0].startswith("1999-01")
    assert len(about["input"]["checksum"]) == 64
    assert {"gaugecast", "torch"} <= set(about["versions"])
    assert sorted(path.name for path in (run.folder / "model").iterdir()) == [
        "arrays.safetensors",
        "model.json",
    ]
    assert not (run.folder / "unfinished").exists()


def test_tensorboard_has_losses_the_search_trials_and_a_figure(run):
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("search/spi3/clstm/median")] == [0, 1, 2]
    assert events.Scalars("search/spi3/clstm/best")[-1].value == pytest.approx(
        run.trials.query("model == 'clstm'")["score"].min()
    )
    assert "loss/spi3/clstm/chosen 0/train_loss" in events.Tags()["scalars"]
    assert events.Tags()["images"]
    trial = EventAccumulator(str(run.folder / "tensorboard" / "trials" / "0")).Reload()
    assert trial.PluginTagToContent("hparams")


def test_a_reloaded_model_repeats_the_forecast(run):
    with pytest.warns(UserWarning, match="stale"):
        pd.testing.assert_frame_equal(gaugecast.load(run.folder).predict(), run.forecast, check_exact=True)


def test_a_run_is_never_overwritten(run, train):
    with pytest.raises(gaugecast.InputError, match="never overwritten"):
        train(data="spi", output=run.folder)


def test_several_targets_get_a_subfolder_each(train, lake):
    run = train(lake.rename(columns={"inflow": "in/flow"}), target=["level", "in/flow"])
    assert (run.folder / "in_flow" / "hindcast.csv").exists()
    assert set(run.metrics["target"]) == set(run.forecast["target"]) == {"level", "in/flow"}
    with warnings.catch_warnings(action="ignore"):
        pd.testing.assert_frame_equal(run.predict(), run.forecast)
        assert len(gaugecast.load(run.folder / "level").predict()) == 3


def test_names_stay_text_in_a_spreadsheet_and_come_back_whole(train, make_lake):
    names = ["=1+1", "007", 'a,"b"', "NA", "水库"]
    frame = pd.concat(
        {name: make_lake(200, seed) for seed, name in enumerate(names)}, names=["site"]
    ).reset_index()
    run = train(frame, target="level", station="site")
    assert "'=1+1" in (run.folder / "forecast.csv").read_text(encoding="utf-8")
    assert set(run.forecast["station"]) == set(run.metrics["station"]) - {"all"} == set(names)


def test_the_callers_data_logging_and_random_state_are_left_alone(train, lake, capfd):
    def state():
        levels = [logging.getLogger(name).level for name in ("", "lightning.pytorch", "optuna")]
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return (
            levels,
            list(logging.getLogger().handlers),
            generators,
            torch.get_num_threads(),
            list(warnings.filters),
        )

    settings = {
        "target": "level",
        "model": {"name": "lstm", "epochs": 2},
        "search": {"name": "tpe", "population": 2, "generations": 1},
    }
    train(lake, **settings)  # the first run imports libraries, which set up their own loggers
    before, copy = state(), lake.copy()
    train(lake, **settings, trainer={"threads": 1})
    assert state() == before
    pd.testing.assert_frame_equal(lake, copy)
    assert capfd.readouterr() == ("", "")


def test_refit_keeps_the_settings_and_searches_no_more(train, make_lake):
    first = train(
        make_lake(500),
        target="level",
        model={"name": "mlp", "epochs": 3},
        search={"name": "ga", "population": 4, "generations": 0},
    )
    second = train(make_lake(700), refit=first.folder)
    assert second.trials.empty
    assert second.info["choices"] == first.info["choices"]
    assert second.forecast["issue_time"].max() == make_lake(700).index[-1]


def test_a_backtest_refits_at_each_origin_and_covers_the_same_test_period(train, lake):
    once, rolling = (train(lake, target="level", backtest={"folds": folds}) for folds in (1, 3))
    pd.testing.assert_frame_equal(
        *(run.hindcast[["issue_time", "lead", "observed"]] for run in (once, rolling))
    )
    assert list(rolling.trials["origin"]) == [1, 2, 3]
    same = np.isclose(once.hindcast["forecast"], rolling.hindcast["forecast"], atol=2e-5, rtol=0)
    assert same[:100].all()
    assert not same[-100:].all()
