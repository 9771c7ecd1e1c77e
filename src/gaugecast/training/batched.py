"""The plain PyTorch engine: any network on any device, and the reference for the fused kernels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gaugecast.data.windows import Windows
from gaugecast.models import formulas
from gaugecast.models.formulas import ADAM_EPSILON, ADAM_MEMORY, LARGEST_GRADIENT_NORM, MOMENTUM
from gaugecast.models.network import PretrainingStage, forecast_loss
from gaugecast.training.member import Member
from gaugecast.training.stack import Stack, flatten, trained

RATES = ("learning_rate", "weight_decay", "dropout", "profit", "penalty")
FORECAST_CHUNK, FORECAST_BYTES = 512, 1 << 31


class Minibatches(NamedTuple):
    """An epoch of every fold, end to end, and how each member goes through it."""

    windows: Tensor  # [row, lag, feature]
    rows: Tensor  # [minibatch, example]
    targets: Tensor  # [minibatch, example, lead]
    origins: Tensor
    offset: Tensor  # [member]: from the number of a member's step to its minibatch
    last: Tensor  # [member]: the number of its last step
    total: Tensor  # [member]: the sum of its losses so far


class BatchedEngine:
    """Trains members of one structure and optimiser, on any folds. Nothing in a step waits for the device.

    A member whose fold has fewer minibatches stands still for the rest of the epoch.
    """

    def __init__(self, members: Sequence[Member], device: torch.device) -> None:
        self.members, self.device = list(members), device
        self.folds = sorted({member.fold for member in members})
        self.stack = Stack([member.network for member in members], device)
        weights = self.stack.initial
        self.tensors = {"weights": weights}
        self.tensors |= {name: torch.zeros_like(weights) for name in ("momentum", "variance", "average")}
        for name in RATES:
            self.tensors[name] = weights.new_tensor([[getattr(member.schedule, name)] for member in members])
        self.tensors["seed"] = torch.tensor([[[member.seed]] for member in members], device=device)
        self.dropping = any(member.schedule.dropout for member in members)
        self.adam = members[0].schedule.optimizer == "adam"
        self.lookback = members[0].network.shape.lookback
        self.features: dict[tuple[int, ...], tuple[list[np.ndarray], Tensor]] = {}

    def _joined(self, folds: Sequence[Windows]) -> tuple[Tensor, list[np.ndarray]]:
        """Every window of this engine's folds, as a view of their features, and each fold's rows in it."""
        tables = [folds[fold].features for fold in self.folds]
        if (key := tuple(map(id, tables))) not in self.features:
            self.features[key] = tables, self._on_device(tables).unfold(0, self.lookback, 1).mT
        starts = np.cumsum([1 - self.lookback, *map(len, tables)])
        return self.features[key][1], [folds[fold].rows + starts[at] for at, fold in enumerate(self.folds)]

    def _on_device(self, parts: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.concatenate(parts)).to(self.device)

    def _spans(self, rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """By member, where its fold starts among the joined `rows`, and how long it is."""
        lengths = np.array([len(each) for each in rows])
        own = np.searchsorted(self.folds, [member.fold for member in self.members])
        return (lengths.cumsum() - lengths)[own], lengths[own]

    def _encode(self, windows: Tensor) -> Tensor:
        return self.stack.network.encode(windows)

    def _noise(self, examples: int, units: int) -> Tensor:
        example, unit = torch.arange(examples, device=self.device), torch.arange(units, device=self.device)
        return formulas.uniform(self.tensors["seed"], self.step[:, None, None], example[:, None], unit)

    def _forecast_loss(self, forecasts: Tensor, targets: Tensor, origins: Tensor) -> Tensor:
        profit, penalty = self.tensors["profit"][..., None], self.tensors["penalty"][..., None]
        return forecast_loss(forecasts, targets, origins, profit, penalty)

    def _loss(self, epoch: Minibatches, place: Tensor) -> Tensor:
        network = self.stack.network
        windows = network.masked(epoch.windows[epoch.rows[place]])
        if isinstance(network, PretrainingStage):
            return network.loss(windows, self._noise)
        code, dropout = self._encode(windows), self.tensors["dropout"][..., None]
        if self.dropping:
            code = code * ((self._noise(*code.shape[-2:]) >= dropout) / (1 - dropout))
        return self._forecast_loss(network.head(code), epoch.targets[place], epoch.origins[place])

    def _take_step(self, epoch: Minibatches) -> None:
        moving = self.step < epoch.last
        self.step += moving
        losses = self._loss(epoch, self.step + epoch.offset)
        parameters = trained(self.stack.network)
        gradients = torch.autograd.grad(losses, parameters, torch.ones_like(losses), materialize_grads=True)
        self._update(flatten(gradients).mul_(self.stack.real), moving[:, None])
        epoch.total.addcmul_(losses.detach(), moving)

    def _update(self, gradients: Tensor, moving: Tensor) -> None:
        weights, momentum, variance = (self.tensors[name] for name in ("weights", "momentum", "variance"))
        step, rate = self.step[:, None].double(), self.tensors["learning_rate"] * moving
        gradients *= LARGEST_GRADIENT_NORM / gradients.norm(dim=1, keepdim=True).clamp(
            min=LARGEST_GRADIENT_NORM
        )
        weights *= 1 - rate * self.tensors["weight_decay"]
        if self.adam:
            momentum.lerp_(gradients, (1 - MOMENTUM) * moving)
            variance.lerp_(gradients.square_(), (1 - ADAM_MEMORY) * moving)
            spread = (variance / (1 - ADAM_MEMORY**step).float()).sqrt_().add_(ADAM_EPSILON)
            weights.addcdiv_(momentum * (rate / (1 - MOMENTUM**step).float()), spread, value=-1)
        else:
            momentum.copy_(torch.where(moving, MOMENTUM * momentum + gradients, momentum))
            weights.addcmul_(momentum, rate, value=-1)
        self.tensors["average"].lerp_(weights, formulas.averaging_rate(step).float() * moving)

    def _repeat(self, step: Callable[[], None], times: int) -> None:
        for _ in range(times):
            step()

    def state(self) -> list[dict[str, Tensor]]:
        rows = zip(*(values.unbind() for values in self.tensors.values()), strict=True)
        return [dict(zip(self.tensors, row, strict=True)) for row in rows]

    def train(self, epochs: Sequence[Windows]) -> list[float]:
        windows, rows = self._joined(epochs)
        (starts, lengths), taken = self._spans(rows), np.array([member.steps for member in self.members])
        self.step, offset, last = self._on_device([np.stack([taken, starts - taken - 1, taken + lengths])])
        epoch = Minibatches(
            windows,
            self._on_device(rows),
            self._on_device([epochs[fold].targets for fold in self.folds]),
            self._on_device([epochs[fold].origins for fold in self.folds]),
            offset,
            last,
            windows.new_zeros(len(self.members)),
        )
        self.stack.using(self.tensors["weights"])
        self._repeat(lambda: self._take_step(epoch), lengths.max())
        return (epoch.total.numpy(force=True) / lengths).tolist()

    @torch.no_grad()
    def forecast(self, folds: Sequence[Windows]) -> list[np.ndarray]:
        network, (windows, rows) = self.stack.using(self.tensors["average"]), self._joined(folds)
        joined, (starts, lengths) = self._on_device(rows), self._spans(rows)
        # A member of a shorter fold reads on into the next fold, and those forecasts are cut off.
        places = self._on_device([starts])[:, None] + torch.arange(lengths.max(), device=self.device)
        example_bytes = len(self.members) * (network.training_bytes(1) - network.training_bytes(0))
        chunks = joined[places % len(joined)].split(
            min(FORECAST_CHUNK, 1 + FORECAST_BYTES // example_bytes), 1
        )
        forecasts = torch.cat(
            [network.head(self._encode(network.masked(windows[chunk]))) for chunk in chunks], 1
        )
        return [own[:length] for own, length in zip(forecasts.numpy(force=True), lengths, strict=True)]

    def close_epoch(self, keep: Sequence[bool]) -> None:
        if any(keep):
            self.stack.unstack(self.tensors["average"], keep)
        busy = [place for place, member in enumerate(self.members) if not member.finished]
        if len(busy) < len(self.members):
            self.members = [self.members[place] for place in busy]
            self.tensors = {name: values[busy] for name, values in self.tensors.items()}
            self.stack.select(busy)
