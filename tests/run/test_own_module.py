"""A user's own LightningModule under a search."""

import json
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning import LightningModule

import gaugecast
from gaugecast import InputError
from gaugecast.run.overrides import choices

pytestmark = pytest.mark.filterwarnings("ignore:.*stale")
SOURCE = """
import torch
from lightning import LightningModule

class Mine(LightningModule):
    def __init__(self, shape, optimizer, width=4):
        super().__init__()
        layers = torch.nn.Linear(shape.lookback * shape.features, width), torch.nn.Linear(width, shape.leads)
        self.net = torch.nn.Sequential(torch.nn.Flatten(), layers[0], torch.nn.Dropout(0.1), layers[1])
        self.make_optimizer = optimizer

    def forward(self, windows):
        return self.net(windows)

    def training_step(self, batch):
        windows, targets = batch
        return torch.nn.functional.mse_loss(self(windows), targets)

    def configure_optimizers(self):
        return self.make_optimizer(self.parameters())
"""
CONFIG = """
_target_: my_package.Mine
optimizer: {_target_: torch.optim.Adam, _partial_: true, lr: 0.01}
space:
  width: {options: [4, 8]}
  optimizer.lr: {low: 0.01, high: 0.03, log: true}
"""
PLAIN = {"lags": 2, "anchor": "change", "transform": False, "cycles": [], "linear_path": False}
SMALL = {"target": "level", "framing": PLAIN, "trainer": {"max_epochs": 2}, "batch_size": 128}


class Straight(LightningModule):
    def __init__(self, shape, rate=0.05, leads=None):
        super().__init__()
        self.rate, self.linear = rate, torch.nn.Linear(shape.lookback * shape.features, leads or shape.leads)

    def forward(self, windows):
        return self.linear(windows.flatten(1))

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.rate)


@pytest.fixture
def straight(monkeypatch):
    """As a class that a notebook defines."""
    monkeypatch.setattr(Straight, "__module__", "__main__")
    monkeypatch.setattr(sys.modules["__main__"], "Straight", Straight, raising=False)
    return Straight


@pytest.mark.slow
def test_from_yaml_to_a_report_and_back_only_by_name(command, lake, monkeypatch):
    lake.to_csv("lake.csv")
    Path("my_package.py").write_text(SOURCE, encoding="utf-8")
    Path("model").mkdir()
    Path("model/mine.yaml").write_text(CONFIG, encoding="utf-8")
    printed = command(
        "train data.path=lake.csv data.target=level model=mine trainer.max_epochs=3 search=random",
        *(f"framing.{key}={value}" for key, value in PLAIN.items()),
        *["search.population=3", "search.generations=0", "search.folds=1", "output=run"],
    )
    assert re.search("Mine beats .*persistence", printed)
    assert Path("run/report.html").exists()

    monkeypatch.delitem(sys.modules, "my_package")
    run = gaugecast.load("run")
    assert run.trials["optimizer.lr"].nunique() == 3
    assert (run.hindcast["q05"] < run.hindcast["q95"]).all()
    for line in ("predict run=run", "train refit=run", "predict run=run model._target_=my_package.Mine"):
        assert "model._target_=[my_package.Mine,torch.optim.Adam]" in command(line, fails=True)
    assert "my_package" not in sys.modules

    for naming in ("model=mine", "model._target_=[my_package.Mine,torch.optim.Adam]"):
        command(f"predict run=run output=again.csv {naming}")
        assert Path("again.csv").read_bytes() == Path("run/forecast.csv").read_bytes()
    command("train refit=run model=mine report=false output=refit")
    pd.testing.assert_frame_equal(gaugecast.load("refit").forecast, run.forecast)


@pytest.mark.parametrize("search", choices("search"))
def test_every_search_tunes_it(train, lake, straight, search):
    model = {"_target_": straight, "rate": 0.05, "space": {"rate": {"low": 0.01, "high": 0.1}}}
    run = train(
        lake, **SMALL, model=model, search={"name": search, "population": 4, "generations": 0, "folds": 1}
    )
    assert set(run.trials["status"]) <= {"ok", "cached"}
    assert run.trials["rate"].nunique() > (search != "none")
    pd.testing.assert_frame_equal(gaugecast.load(run.folder, model=straight).predict(), run.forecast)


def test_a_diverged_trial_fails_and_the_same_seed_repeats(train, lake, straight):
    model = {"_target_": straight, "space": {"rate": {"options": [0.05, 1e30]}}}
    settings = SMALL | {
        "model": model,
        "search": {"name": "random", "population": 6, "generations": 0, "folds": 1},
    }
    before = torch.get_rng_state()
    first, second = train(lake, **settings), train(lake, **settings)
    assert torch.equal(torch.get_rng_state(), before)
    assert {"ok", "failed"} <= set(first.trials["status"])
    pd.testing.assert_frame_equal(first.hindcast, second.hindcast, check_exact=True)


def test_a_built_in_module_needs_no_naming_again(train, lake):
    run = train(lake, **SMALL, model={"_target_": "gaugecast.modules.CollaborativeLSTM", "hidden_size": 3})
    pd.testing.assert_frame_equal(gaugecast.load(run.folder).predict(), run.forecast)


def test_no_file_of_a_run_can_name_a_class(train, lake, straight, tmp_path):
    folder = shutil.copytree(train(lake, **SMALL, model=straight).folder, tmp_path / "theirs")
    about = json.loads((folder / "run.json").read_bytes())
    about["choices"]["Straight"]["Straight"]["settings"]["rate"] = {"_target_": "builtins.print"}
    (folder / "run.json").write_text(json.dumps(about), encoding="utf-8")
    with pytest.raises(InputError, match=r"builtins\.print"):
        train(lake, refit=folder, model=straight)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"_target_": "nowhere.Mine"}, "nowhere.Mine cannot be built"),
        ({"_target_": "torch.nn.Linear"}, "not a Lightning Module"),
        ({"_target_": "__main__.Straight", "rat": 1}, "unexpected keyword argument 'rat'"),
        ({"_target_": "__main__.Straight", "leads": 7}, "must give .example, lead."),
    ],
)
def test_a_module_that_does_not_fit_is_explained_at_once(train, lake, straight, tmp_path, model, message):
    with pytest.raises(InputError, match=message):
        train(lake, target="level", model=model, output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_target_beside_a_built_in_model_is_refused(command):
    assert "each name a model" in command("train data=spi model=lstm model._target_=a.B", fails=True)


@pytest.mark.filterwarnings("ignore")
def test_callbacks_can_monitor_a_module_that_logs_nothing(train, lake, straight, tmp_path):
    run = train(lake, **SMALL, model=straight, callbacks="default", output=f"{tmp_path}/${{model.name}}")
    assert run.folder.name == "Straight"
    assert any(run.folder.glob("trainers/**/*.ckpt"))
