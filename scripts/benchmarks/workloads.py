"""The same gradient steps in gaugecast, plain PyTorch, Darts and NeuralForecast.

Each function returns seconds per step of one model, after a warm-up, with no validation or early stopping.
"""

import logging
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.processes import seconds

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Work(NamedTuple):
    widths: list[int]
    epochs: int = 4
    epoch_steps: int = 64
    lookback: int = 12
    inputs: int = 8
    layers: int = 1
    batch: int = 32
    device: str = "cpu"

    def table(self):
        rows = self.epoch_steps * self.batch + self.lookback
        return np.random.default_rng(0).normal(size=(rows, self.inputs)).astype(np.float32)

    def per_step(self, train):
        """`train` takes a list of widths. A GPU's kernel is compiled and checked for the widest."""
        logging.disable(logging.WARNING)
        train(self.widths[-1:])
        return seconds(lambda: train(self.widths)) / (len(self.widths) * self.epochs * self.epoch_steps)


def candidates(count=32, low=8, high=64):
    return np.linspace(low, high, count).round().astype(int).tolist()


def _windows(work):
    from gaugecast.data.windows import Windows

    table = work.table()
    rows = np.arange(work.lookback - 1, len(table) - 1)
    return Windows(table, work.lookback, rows, table[rows + 1, :1], table[rows, :1])


@cache
def _model(name):
    from gaugecast.run.compose import compose
    from gaugecast.settings import RunSettings
    from gaugecast.tuning.executor import make_fitter

    model = RunSettings.checked(compose({"model": name})).model
    return partial(make_fitter, model.fitter), model.defaults


def _fitter(work, model, fused=True):
    from gaugecast.data.windows import Fold
    from gaugecast.models.fitter import FitOptions

    bench = FitOptions(work.batch, gpu=0 if work.device == "cuda" else None, fused=fused, memory_mb=4096)
    return _model(model)[0]([Fold(_windows(work))], bench)


def _job(work, model, width, seed=0):
    from gaugecast.models.fitter import Job

    changes = {"hidden_size": width, "epochs": work.epochs, "patience": None}
    layers = {"layers": work.layers} if "lstm" in model else {}
    return Job(_model(model)[1] | changes | layers, np.ones((work.lookback, work.inputs), bool), seed)


def cohort(work, model="lstm", fused=True):
    work = Work(*work)
    fitter, steps = _fitter(work, model, fused), []

    def train(widths):
        steps.append(
            fitter.fit([_job(work, model, width, seed) for seed, width in enumerate(widths)])[0].steps
        )

    # Pretraining takes steps of its own.
    return work.per_step(train) * work.epochs * work.epoch_steps / steps[-1]


def _network(work, model, width):
    import torch

    if model != "nn.LSTM":
        return _fitter(work, model).member(_job(work, model, width)).network

    class Plain(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.head = (
                torch.nn.LSTM(work.inputs, width, work.layers, batch_first=True),
                torch.nn.Linear(width, 1),
            )

        def forward(self, windows):
            return self.head(self.lstm(windows)[0][:, -1])

    return Plain()


def _minibatches(work):
    import torch

    windows = _windows(work)
    parts = (
        torch.from_numpy(part).to(work.device).split(work.batch)
        for part in (windows.inputs(), windows.targets)
    )
    return list(zip(*parts, strict=True))


def bare_loop(work):
    import torch

    work = Work(*work)
    minibatches = _minibatches(work)
    torch.set_flush_denormal(True)

    def train(widths):
        for width in widths:
            network = _network(work, "nn.LSTM", width).to(work.device)
            optimizer = torch.optim.Adam(network.parameters(), fused=True)
            for x, y in minibatches * work.epochs:
                optimizer.zero_grad()
                (loss := torch.nn.functional.mse_loss(network(x), y)).backward()
                optimizer.step()
            loss.item()

    return work.per_step(train)


def trainer_per_trial(work, model="nn.LSTM"):
    import lightning
    import torch

    work = Work(*work)
    minibatches = torch.utils.data.DataLoader(_minibatches(work), batch_size=None)

    class Trial(lightning.LightningModule):
        def __init__(self, width):
            super().__init__()
            self.network = _network(work, model, width)

        def training_step(self, batch):
            return torch.nn.functional.mse_loss(self.network(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), fused=True)

    def train(widths):
        for width in widths:
            options = QUIET | {"enable_checkpointing": False, "accelerator": work.device, "devices": 1}
            lightning.Trainer(max_epochs=work.epochs, **options).fit(Trial(width), minibatches)

    return work.per_step(train)


def darts(work):
    from darts import TimeSeries
    from darts.models import BlockRNNModel

    work = Work(*work)
    target, others = (TimeSeries.from_values(part) for part in np.hsplit(work.table(), [1]))

    def train(widths):
        for width in widths:
            sizes = {
                "hidden_dim": width,
                "n_rnn_layers": work.layers,
                "batch_size": work.batch,
                "n_epochs": work.epochs,
            }
            model = BlockRNNModel(
                work.lookback, 1, model="LSTM", pl_trainer_kwargs=QUIET | {"accelerator": "cpu"}, **sizes
            )
            model.fit(target, past_covariates=others)

    return work.per_step(train)


def neuralforecast(work):
    import pandas as pd
    from neuralforecast import NeuralForecast
    from neuralforecast.models import LSTM

    work = Work(*work)
    names = ["y", *(f"x{number}" for number in range(1, work.inputs))]
    frame = pd.DataFrame(work.table(), columns=names).assign(unique_id="a", ds=lambda rows: rows.index)

    def train(widths):
        for width in widths:
            model = LSTM(
                h=1,
                input_size=work.lookback,
                encoder_n_layers=work.layers,
                encoder_hidden_size=width,
                decoder_layers=1,
                decoder_hidden_size=width,
                hist_exog_list=names[1:],
                max_steps=work.epochs * work.epoch_steps,
                windows_batch_size=work.batch,
                scaler_type="identity",
                accelerator="cpu",
                **QUIET,
            )
            NeuralForecast([model], freq=1).fit(frame)

    return work.per_step(train)
