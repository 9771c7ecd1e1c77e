"""Fits on the workers of a Dask cluster, or on a process for each GPU of this machine."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from gaugecast.data.windows import Fold
from gaugecast.errors import InputError
from gaugecast.models.fitter import Fit, FitOptions, Fitter, Job
from gaugecast.modules.fitter import TrainerFitter
from gaugecast.training.gpu.choice import KernelWarning, kernel_warnings
from gaugecast.training.gradient import GradientFitter
from gaugecast.tuning.executor import Executor, make_fitter
from gaugecast.tuning.workers import blocking_ctrl_c

SECONDS_TO_CONNECT = 5

# Runs the method "fit" or "score" on each share of the jobs, side by side.
RunShares = Callable[[str, list[list[Job]]], list[list[Fit]]]


class ParallelFitter(Fitter):
    """Deals the jobs of a fitter like `local` out to `workers()` workers."""

    def __init__(self, local: Fitter, run: RunShares, workers: Callable[[], int]) -> None:
        super().__init__(local.folds, local.options)
        self.reads_sequences, self.run, self.workers = local.reads_sequences, run, workers

    def _deal(self, method: str, jobs: Sequence[Job]) -> list[Fit]:
        size = min(self.workers(), len(jobs))
        results = self.run(method, [list(jobs[first::size]) for first in range(size)])
        return [results[place % size][place // size] for place in range(len(jobs))]

    def fit(self, jobs: Sequence[Job]) -> list[Fit]:
        return self._deal("fit", jobs)

    def score(self, jobs: Sequence[Job]) -> list[Fit]:
        return self._deal("score", jobs)


def _work(name: str, folds: list[Fold], options: FitOptions, method: str, jobs: list[Job]) -> list[Fit]:
    import distributed

    # Dask runs a task on each of a worker's threads.
    torch.set_num_threads(1)
    with kernel_warnings(partial(distributed.warn, category=KernelWarning)):  # to the client
        fits = getattr(make_fitter(name, folds, options), method)(jobs)
    return fits if method == "fit" else [replace(fit, network=None) for fit in fits]


@dataclass(kw_only=True)
class DaskExecutor(Executor):
    client: Any

    def _workers(self) -> int:
        if not (threads := sum(self.client.nthreads().values())):
            self.notify("on_message", "Waiting for a Dask worker to join the cluster.")
            self.client.wait_for_workers(1)
        return max(threads, 1)

    def _submit(self, share: int, name: str, folds: Any, key: str, method: str, jobs: list[Job]) -> Any:
        # Workers share no folder with the run, and each sees its own GPU first.
        options = replace(self._options(key), checkpoints=None, logs=None)
        return self.client.submit(_work, name, folds, options, method, jobs, pure=False)

    def fitter(self, name: str, folds: Sequence[Fold], key: str) -> Fitter:
        # A task and not scattered data, so that the scheduler can make it again when a worker dies.
        shared = self.client.submit(lambda folds=list(folds): folds, pure=False)

        def run(method: str, shares: list[list[Job]]) -> list[list[Fit]]:
            tasks = [
                self._submit(share, name, shared, key, method, jobs) for share, jobs in enumerate(shares)
            ]
            # Client.gather would log a traceback of its own after Ctrl-C.
            return [task.result() for task in tasks]

        return ParallelFitter(super().fitter(name, folds, key), run, self._workers)


class GPUExecutor(DaskExecutor):
    """Its client has a local worker for each of `gpus`, and those are named 0, 1 and so on."""

    def _submit(self, share: int, name: str, folds: Any, key: str, method: str, jobs: list[Job]) -> Any:
        options = replace(self._options(key), gpu=self.gpus[share])
        return self.client.submit(_work, name, folds, options, method, jobs, pure=False, workers=[share])

    def fitter(self, name: str, folds: Sequence[Fold], key: str) -> Fitter:
        """Trees and least squares stay in this process, which has all the cores."""
        local = Executor.fitter(self, name, folds, key)
        return (
            super().fitter(name, folds, key) if isinstance(local, GradientFitter | TrainerFitter) else local
        )


@contextmanager
def executors(cluster: str | None, gpus: tuple[int, ...]) -> Iterator[Callable[..., Executor]]:
    """What makes a run's executor, while the processes that it needs are running."""
    if cluster and not (gpus and cluster == "local"):
        with connected(cluster, torch.get_num_threads()) as client:
            yield partial(DaskExecutor, gpus=gpus, client=client)
    elif len(gpus) > 1:
        with connected("local", len(gpus)) as client:
            yield partial(GPUExecutor, gpus=gpus, client=client)
    else:
        yield partial(Executor, gpus=gpus)


@contextmanager
def connected(address: str, local_workers: int) -> Iterator[Any]:
    """A Dask client. `address` is a scheduler's, or "local" for a cluster on this machine's loopback."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A cluster, or more than one GPU, needs Dask. Install it with: pip install 'dask[distributed]'. "
            "One GPU needs none: trainer.devices=1."
        ) from None
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")
        scheduler: Any = address
        if address == "local":
            workers = {"n_workers": local_workers, "threads_per_worker": 1, "memory_limit": None}
            with blocking_ctrl_c():
                local = distributed.LocalCluster(
                    host="127.0.0.1", dashboard_address=None, silence_logs=logging.CRITICAL, **workers
                )
                scheduler = stack.enter_context(local)
        try:
            client = stack.enter_context(
                distributed.Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
            )
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler` and give its "
                "address as cluster=tcp://host:port, or use cluster=local."
            ) from None
        yield client
