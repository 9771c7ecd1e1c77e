"""Lightning's Trainer options, loggers and callbacks in a run."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning import Callback
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams import backend_context

import gaugecast
from gaugecast import InputError
from gaugecast.modules import GradientModule
from gaugecast.settings import TrainerSettings
from gaugecast.tuning.devices import find_gpus

PLAIN = {"lags": 2, "anchor": "change", "transform": False, "cycles": [], "linear_path": False}
SMALL = {"target": "level", "framing": PLAIN, "search": {"name": "none", "folds": 1}}
MLP = {"name": "mlp", "ensemble": 1, "learning_rate": 0.01, "patience": None}
STEPS_AN_EPOCH = 14


@pytest.mark.slow
def test_max_epochs_stays_in_the_cohort_and_sets_the_epochs(train, lake):
    as_usual = {"accelerator": "cpu", "devices": 1, "min_epochs": 1, "precision": 32, "deterministic": True}
    for epochs in (3, 70):
        run = train(lake, **SMALL, model=MLP, trainer={"max_epochs": epochs, **as_usual})
        assert run.trials["steps"].item() == epochs * STEPS_AN_EPOCH
        assert not (run.folder / "trainers").exists()
    capped = train(lake, **SMALL, model=MLP | {"epochs": 9}, trainer={"max_epochs": 2})
    assert capped.trials["steps"].item() == 2 * STEPS_AN_EPOCH
    assert (
        "n1_"
        not in (
            train(lake, **SMALL, model="gmdh", trainer={"max_epochs": 1}).folder / "formula.txt"
        ).read_text()
    )


@pytest.mark.filterwarnings("ignore:.*stale")
@pytest.mark.parametrize("model", [MLP, {"name": "rsdsae", "ensemble": 1, "patience": None}], ids=str)
@pytest.mark.slow
def test_another_option_gives_each_trial_a_trainer_and_says_so(train, lake, model):
    with pytest.warns(UserWarning, match="own Trainer, for trainer.accumulate_grad_batches"):
        run = train(lake, **SMALL, model=model, trainer={"max_epochs": 6, "accumulate_grad_batches": 2})
    assert run.trials["steps"].item() == 6 * STEPS_AN_EPOCH / 2
    assert "beats persistence" in " ".join(run.info["verdict"])
    pd.testing.assert_frame_equal(gaugecast.load(run.folder).predict(), run.forecast)


@pytest.mark.filterwarnings("ignore")
def test_gmdh_under_a_trainer_equals_gmdh_without(train, lake):
    plain, trained = (train(lake, **SMALL, model="gmdh", trainer=each) for each in ({}, {"max_steps": 999}))
    assert trained.trials["score"].item() == pytest.approx(plain.trials["score"].item(), rel=1e-5)


@pytest.mark.slow
def test_callbacks_and_the_csv_logger_work_in_each_trainer(command, lake):
    lake.to_csv("lake.csv")
    command(
        "train data.path=lake.csv data.target=level model=mlp model.ensemble=1 search=none search.folds=1",
        *(f"framing.{key}={value}" for key, value in PLAIN.items()),
        *(
            "callbacks=default",
            "callbacks.early_stopping.min_delta=9",
            "logger=csv",
            "report=false",
            "output=run",
        ),
    )
    assert gaugecast.load("run").trials["steps"].item() == 4 * STEPS_AN_EPOCH
    assert {"tag", "train_loss", "val_rmse"} <= set(pd.read_csv("run/csv/metrics.csv"))
    assert not Path("run/tensorboard").exists()
    checkpoint = next(Path("run/trainers").rglob("epoch_*.ckpt"))
    assert GradientModule.load_from_checkpoint(checkpoint).network.name == "mlp"
    assert "val_rmse" in pd.read_csv(checkpoint.parents[1] / "metrics.csv")
    assert "Give callbacks= again" in command("train refit=run", fails=True)
    command("train refit=run callbacks=none output=again")
    assert Path("again/csv/metrics.csv").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trainer": {"max_epoch": 3}}, "Did you mean trainer.max_epochs"),
        ({"trainer": {"strategy": "ddp"}}, "trainer.strategy cannot be set"),
        ({"trainer": {"precision": 7}}, "trainer.precision=7"),
        ({"trainer": {"devices": 2}}, "trainer.devices chooses GPUs"),
        ({"trainer": {"max_epochs": 0}}, "trainer.max_epochs=0"),
        ({"trainer": {"max_epochs": 3}, "model": "ridge"}, "fits ridge, so trainer.max_epochs cannot apply"),
        ({"callbacks": "early_stopping", "model": "boosting"}, "so callbacks cannot apply"),
        ({"callbacks": {"mine": {"_target_": "builtins.print"}}}, "not a Lightning Callback"),
        ({"callbacks": [object()]}, "no objects"),
        ({"logger": "cvs"}, "Did you mean 'csv'"),
    ],
)
def test_an_option_is_never_ignored(train, lake, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(lake, **{"target": "level", "model": "mlp"} | settings, output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_family_without_a_trainer_is_named_beside_those_with_one(train, lake):
    with pytest.warns(UserWarning, match="No Lightning Trainer fits mlr"):
        train(lake, **SMALL, model=MLP, compare=["mlr"], trainer={"max_epochs": 1})


@pytest.mark.parametrize(
    ("devices", "expected"), [("auto", (0, 1, 2)), (-1, (0, 1, 2)), (2, (0, 1)), ([2], (2,))]
)
def test_devices_mean_what_they_do_in_lightning(monkeypatch, devices, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr("gaugecast.tuning.devices._try", lambda gpu: None)
    trainer = TrainerSettings(accelerator="gpu", devices=devices, threads=None, fused=True, memory_mb=1)
    assert find_gpus(trainer, on_cluster=False) == expected


def test_a_logger_is_never_built_from_a_runs_folder(train, lake, tmp_path):
    folder = shutil.copytree(train(lake, target="level").folder, tmp_path / "theirs")
    config = (folder / "config.yaml").read_text(encoding="utf-8")
    (folder / "config.yaml").write_text(
        config.replace("save_dir: null", f"save_dir: {tmp_path}"), encoding="utf-8"
    )
    with pytest.raises(InputError, match="Give logger= again"):
        train(lake, refit=folder)
    assert not (train(lake, refit=folder, logger="none").folder / "tensorboard").exists()


def test_hparams_shows_the_settings_of_every_family(train, lake):
    blend = ["ridge", {"model": "rbf", "centres": 10}, {"model": "mlp", "epochs": 1, "ensemble": 1}]
    run = train(lake, **SMALL, model={"name": "auto", "blend": blend}, report=True)
    events = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(str(run.folder)).Reload()
    provider = data_provider.MultiplexerDataProvider(events, str(run.folder))
    board, request = backend_context.Context(TBContext(data_provider=provider)), RequestContext()
    found = board.hparams_metadata(request, ""), board.hparams_from_data_provider(request, "", limit=None)
    experiment = board.experiment_from_metadata(request, "", True, *found)
    assert {"model", "fade", "centres", "hidden_size"} <= {each.name for each in experiment.hparam_infos}
    assert [each.name.tag for each in experiment.metric_infos] == ["validation_rmse"]


class Halve(Callback):
    def on_train_end(self, trainer, module):
        for parameter in module.parameters():
            parameter.data /= 2


@pytest.mark.filterwarnings("ignore")
def test_weights_that_a_callback_puts_in_at_the_end_are_kept(train, lake, monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "Halve", Halve, raising=False)
    plain, halved = (
        train(lake, **SMALL, model=MLP, trainer={"max_epochs": 2, "profiler": "simple"}, callbacks=each)
        for each in ("none", {"halve": {"_target_": "__main__.Halve"}})
    )
    assert halved.trials["score"].item() != plain.trials["score"].item()
    assert not halved.forecast.equals(plain.forecast)
    assert any(plain.folder.glob("trainers/**/*profile.txt"))
    with pytest.raises(InputError, match=r"trainer\.max_epochs cannot be given"):
        train(lake, refit=plain.folder, trainer={"max_epochs": 9})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"trainer": {"enable_checkpointing": False}, "callbacks": "model_checkpoint"},
            "enable_checkpointing",
        ),
        ({"trainer": {"val_check_interval": 100}}, "val_check_interval"),
        ({"trainer": {"gradient_clip_val": 0.5}, "model": "gmdh"}, "no gradients"),
    ],
)
def test_options_that_do_not_go_together_are_refused(train, lake, settings, message):
    with pytest.raises(InputError, match=message):
        train(lake, **SMALL, **{"model": MLP} | settings)
