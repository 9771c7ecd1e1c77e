"""What a Lightning user expects of a module, for each of the four."""

import numpy as np
import pandas as pd
import pytest
import torch
from lightning import LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch.nn.utils import parameters_to_vector
from torch.utils.data import DataLoader, TensorDataset

from gaugecast import InputError
from gaugecast.data.windows import Fold
from gaugecast.models.fitter import Job
from gaugecast.models.gmdh import GMDHFitter
from gaugecast.modules import GMDH, CollaborativeLSTM, OIFElman, RecordDataModule, RoughSDSAE
from gaugecast.run.compose import compose

pytestmark = pytest.mark.filterwarnings("ignore")
MODULES = {"clstm": CollaborativeLSTM, "oif_elman": OIFElman, "rsdsae": RoughSDSAE, "gmdh": GMDH}
each_module = pytest.mark.parametrize("kind", MODULES.values())


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(accelerator="cpu", **quiet | {"enable_checkpointing": "callbacks" in options} | options)


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")
    seed_everything(0)


@pytest.fixture(scope="module")
def data(make_lake):
    lake = make_lake()
    lake.iloc[[100, 500, 650], 0] = np.nan
    return RecordDataModule(lake, target="level", horizon=2, lookback=4)


@pytest.fixture(scope="module", params=MODULES.values())
def fitted(request, data, tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("logs")
    module, saver = request.param(data.shape), ModelCheckpoint(folder, monitor="val_rmse")
    own = trainer(max_epochs=8, gradient_clip_val=1.0, callbacks=[saver], logger=CSVLogger(folder))
    own.fit(module, data)
    return own, module, saver


def test_it_logs_its_losses_and_hyperparameters(fitted):
    own, module, _ = fitted
    logged = pd.read_csv(f"{own.logger.log_dir}/metrics.csv")
    assert logged[["train_loss", "val_rmse"]].count().tolist() == [own.current_epoch] * 2
    assert module.hparams["shape"] == [4, module.shape.features, 2]
    assert sum(each.numel() for each in module.parameters()) > 10


def test_its_forecasts_beat_persistence_in_the_targets_units(fitted, data):
    own, module, _ = fitted
    table = data.to_frame(own.predict(module, data))
    level = pd.Series(data.task.record.columns["level"][0], data.task.record.times)
    rmse, persistence = (
        np.sqrt(np.mean((each - table["observed"]) ** 2))
        for each in (table["forecast"], level[table["issue_time"]].to_numpy())
    )
    assert own.test(module, data, verbose=False)[0]["test_rmse"] == pytest.approx(rmse, rel=1e-4)
    assert rmse < 0.9 * persistence
    assert table["valid_time"].max() == pd.Timestamp("2016-12-02")


def test_the_best_checkpoint_loads_and_repeats_its_score(fitted, data):
    _, module, saver = fitted
    loaded = type(module).load_from_checkpoint(saver.best_model_path, weights_only=True)
    (scores,) = trainer().validate(loaded, data, verbose=False)
    assert scores["val_rmse"] == pytest.approx(saver.best_model_score.item(), rel=1e-6)


@pytest.mark.slow
def test_onnx_runtime_gives_its_outputs_for_any_number_of_examples(fitted, data):
    _, module, _ = fitted
    module.eval().to_onnx("model.onnx", verbose=False)
    windows, _ = next(iter(data.val_dataloader()))
    onnxruntime = pytest.importorskip("onnxruntime", reason="it has no build for Python 3.15")
    session = onnxruntime.InferenceSession("model.onnx")
    (found,) = session.run(None, {session.get_inputs()[0].name: windows.numpy()})
    np.testing.assert_allclose(found, module(windows).detach(), atol=1e-5)


@each_module
def test_a_fit_goes_on_from_a_checkpoint(kind, data):
    first = trainer(max_epochs=1)
    first.fit(kind(data.shape), data)
    first.save_checkpoint("first.ckpt")
    second, module = trainer(max_epochs=2), kind(data.shape)
    second.fit(module, data, ckpt_path="first.ckpt")
    assert second.global_step == 2 * first.global_step
    assert not getattr(module, "pretraining_losses", [])


@each_module
def test_it_trains_on_plain_pairs(kind):
    windows = torch.randn(400, 3, 2)
    loader = DataLoader(TensorDataset(windows, windows[:, -1, :1].tanh()), 16)
    own = trainer(max_epochs=6)
    own.fit(kind([3, 2, 1]), loader, loader)
    assert own.callback_metrics["val_rmse"] < 0.4


@pytest.mark.parametrize("name", MODULES)
def test_its_defaults_are_those_of_the_command_line(name, data):
    module, model = MODULES[name](data.shape), compose({"model": name})["model"]
    if name == "gmdh":
        own = module.settings
    else:
        own = module.network.options | module.schedule.model_dump(exclude={"epochs", "patience"})
        own |= {
            key: getattr(module.network, key) for key in model if key.startswith(("noise", "spars", "pre"))
        }
    assert {key: model.get(key, value) for key, value in own.items()} == own


def test_early_stopping_and_gradient_clipping_take_effect(data):
    stopped = trainer(max_epochs=50, callbacks=[EarlyStopping("val_rmse", min_delta=9, patience=2)])
    stopped.fit(CollaborativeLSTM(data.shape), data)
    assert stopped.current_epoch == 3
    module = CollaborativeLSTM(data.shape, optimizer="sgd", learning_rate=1.0)
    before = parameters_to_vector(module.parameters())
    trainer(max_steps=1, gradient_clip_val=1e-3).fit(module, data)
    assert (parameters_to_vector(module.parameters()) - before).norm().item() == pytest.approx(1e-3, rel=0.01)


def test_the_autoencoder_pretrains_each_layer_before_fine_tuning(data):
    module = RoughSDSAE(data.shape, layers=2, sparsity=0, pretraining_epochs=3)
    trainer(max_epochs=1).fit(module, data)
    by_layer = np.reshape(module.pretraining_losses, (2, 3))
    assert (by_layer[:, -1] < 0.8 * by_layer[:, 0]).all()


def test_gmdh_grows_a_layer_an_epoch_into_the_network_of_a_search(data):
    module, depths = GMDH(data.shape, components=None, layers=3, pressure=0.0), []
    watch = LambdaCallback(on_train_epoch_end=lambda _, each: depths.append(int(each.network.depth.max())))
    trainer(max_epochs=10, callbacks=[watch]).fit(module, data)
    assert depths == [1, 2, 3]
    train = data.train_dataloader().dataset.windows
    (fit,) = GMDHFitter([Fold(train)]).fit([Job(module.settings, module.network.mask.numpy() > 0)])
    torch.testing.assert_close(module.network.state_dict(), fit.network.state_dict(), atol=1e-6, rtol=1e-6)


def test_an_ordinary_module_never_meets_a_gap_and_its_checkpoint_loads(data):
    class Plain(LightningModule):
        def __init__(self, shape):
            super().__init__()
            self.save_hyperparameters()
            self.linear = torch.nn.Linear(shape.lookback * shape.features, shape.leads)

        def training_step(self, batch):
            windows, targets = batch
            return torch.nn.functional.mse_loss(self.linear(windows.flatten(1)), targets)

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    trainer(max_epochs=1, limit_val_batches=0, callbacks=[saver := ModelCheckpoint()]).fit(
        Plain(data.shape), data
    )
    assert Plain.load_from_checkpoint(saver.best_model_path).linear.weight.isfinite().all()


def test_the_periods_are_apart_and_later_data_changes_no_training_example(lake):
    periods = {"target": "level", "val_start": "2016-03-01", "test_start": "2016-07-01"}
    edited = lake.copy()
    edited["2016-03-01":] += 7
    original, changed = (RecordDataModule(each, **periods) for each in (lake, edited))
    for name in ("windows", "targets"):
        ours, theirs = (
            getattr(each.train_dataloader().dataset[range(400)], name) for each in (original, changed)
        )
        assert torch.equal(ours, theirs)
    assert len(original.val_dataloader().dataset) == len(lake["2016-03":"2016-06"]) - 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda lake: RecordDataModule(lake, target="level", horizn=2), "Did you mean data.horizon"),
        (lambda lake: RecordDataModule(lake, target=["level", "rain"]), "one target"),
        (lambda lake: RecordDataModule(lake.assign(a=lake["level"].shift(-1)), target="level"), "the future"),
        (lambda lake: CollaborativeLSTM([3, 2, 1], hidden_size=0), "hidden_size=0"),
        (lambda lake: OIFElman([3, 2, 1], epochs=4), "max_epochs"),
        (lambda lake: GMDH([3, 2, 1], pressure=2), "pressure=2"),
    ],
)
def test_bad_settings_are_named(lake, build, message):
    with pytest.raises(InputError, match=message):
        build(lake)


def test_a_learning_rate_that_is_set_later_is_used(lake):
    module = OIFElman(RecordDataModule(lake, target="level").shape)
    assert module.learning_rate == 0.01
    module.learning_rate = 0.5
    assert module.configure_optimizers().param_groups[0]["lr"] == 0.5


def test_scaled_predictions_are_not_shown_as_forecasts(lake):
    data = RecordDataModule(lake, target="level")
    with pytest.raises(InputError, match="in_units"):
        data.to_frame([batch.targets.nan_to_num() for batch in data.predict_dataloader()])
