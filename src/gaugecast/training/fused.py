"""The CPU engine: each member runs unpadded in the fused kernel, one to a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from gaugecast.data.windows import Windows
from gaugecast.models.network import PretrainingStage
from gaugecast.training.kernels import denoising, descent
from gaugecast.training.kernels.ends import Ends
from gaugecast.training.kernels.lanes import LANES, zeros
from gaugecast.training.kernels.optimiser import Optimiser, Rates
from gaugecast.training.member import Member
from gaugecast.training.stack import as_vector

Result = TypeVar("Result")


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # Over long windows gradients fade into denormals, which are many times slower. The flag is per thread.
    return ThreadPoolExecutor(threads, "gaugecast", initializer=torch.set_flush_denormal, initargs=(True,))


class Workspace:
    """One member's weights, optimiser state and activations, laid out for the kernel."""

    def __init__(self, member: Member) -> None:
        network, schedule = member.network, member.schedule
        assert network.kernel is not None
        self.member = member
        self.kept = as_vector(network).numpy()
        self.state = Optimiser(*zeros(len(Optimiser._fields), -(-len(self.kept) // LANES)))
        self._flat(self.state.weights)[:] = self.kept
        fixed = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        weights, gradients = fixed | self._named(self.state.weights), self._named(self.state.gradients)
        leads, width = weights["head_weight"].shape
        window, (cell, options) = zeros(*network.mask.shape), network.kernel
        self.scan = descent.CELLS[cell].lay_out(window, weights, gradients, **options)
        hidden, d_hidden = self.scan.output
        self.ends = Ends(
            network.mask.numpy(),
            window,
            hidden,
            d_hidden,
            kept=zeros(width),
            code=zeros(1, width),
            forecast=zeros(1, leads),
            weight=weights["head_weight"],
            bias=weights["head_bias"],
            d_weight=gradients["head_weight"],
            d_bias=gradients["head_bias"],
        )
        rates = schedule.model_dump(include=set(Rates._fields))
        self.rates = Rates(adam=schedule.optimizer == "adam", seed=member.seed, **rates)

    def _flat(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(-1)[: len(self.kept)]

    def _named(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        named, start = {}, 0
        for name, parameter in self.member.network.named_parameters():
            if parameter.requires_grad:
                named[name] = self._flat(rows)[start : start + parameter.numel()].reshape(parameter.shape)
                start += parameter.numel()
        return named

    def train(self, epoch: Windows) -> float:
        examples = epoch.features, epoch.rows, epoch.targets, epoch.origins
        return descent.descend(self.scan, self.ends, self.state, self.rates, *examples, self.member.steps)

    def forecast(self, windows: Windows) -> np.ndarray:
        forecasts, latest = np.empty_like(windows.targets), self.state.weights.copy()
        self.state.weights[:] = self.state.average
        descent.forecast(self.scan, self.ends, windows.features, windows.rows, forecasts)
        self.state.weights[:] = latest
        return forecasts

    def close_epoch(self, keep: bool) -> None:
        if keep:
            self.kept[:] = self._flat(self.state.average)


class DenoisingWorkspace(Workspace):
    """For a member whose network is an `Autoencoder`."""

    def train(self, epoch: Windows) -> float:
        buffers = {name: tensor.numpy() for name, tensor in self.member.network.named_buffers()}
        parts = self.scan, denoising.lay_out(self.scan, buffers), self.ends, self.state, self.rates
        return denoising.denoise(*parts, epoch.features, epoch.rows, self.member.steps)


class FusedEngine:
    def __init__(self, members: Sequence[Member]) -> None:
        workspaces = (
            (DenoisingWorkspace if isinstance(member.network, PretrainingStage) else Workspace)(member)
            for member in members
        )
        # The largest go first, so that the threads finish together.
        self.workspaces = sorted(workspaces, key=lambda workspace: -len(workspace.kept))
        self.members = [workspace.member for workspace in self.workspaces]

    def _each(self, work: Callable[[Workspace], Result]) -> list[Result]:
        threads, queue, results = torch.get_num_threads(), iter(self.workspaces), {}

        def drain(_: int) -> None:
            for workspace in queue:
                results[workspace] = work(workspace)

        list(_pool(threads).map(drain, range(min(threads, len(self.workspaces)))))
        return [results[workspace] for workspace in self.workspaces]

    def train(self, epochs: Sequence[Windows]) -> list[float]:
        return self._each(lambda workspace: workspace.train(epochs[workspace.member.fold]))

    def forecast(self, folds: Sequence[Windows]) -> list[np.ndarray]:
        return self._each(lambda workspace: workspace.forecast(folds[workspace.member.fold]))

    def state(self) -> list[dict[str, torch.Tensor]]:
        arrays = (workspace.state._asdict() | {"kept": workspace.kept} for workspace in self.workspaces)
        return [{name: torch.from_numpy(array) for name, array in named.items()} for named in arrays]

    def close_epoch(self, keep: Sequence[bool]) -> None:
        for workspace, wanted in zip(self.workspaces, keep, strict=True):
            workspace.close_epoch(wanted)
        self.workspaces = [workspace for workspace in self.workspaces if not workspace.member.finished]
        self.members = [workspace.member for workspace in self.workspaces]
