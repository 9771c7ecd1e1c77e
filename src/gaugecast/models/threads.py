"""Work shared between threads in such a way that no result depends on their number."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    import sklearn  # noqa: F401 - loads its OpenMP and SciPy's BLAS, which the controller can then find

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """torch, BLAS and OpenMP each on one thread, which fixes the order of their sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _libraries().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(threads)


def in_parallel[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, over as many threads as torch may use. An item stays on one thread."""
    threads = min(torch.get_num_threads(), len(items))
    # scikit-learn swaps the process's warning filters as it works. Between threads that would lose the
    # caller's filters and print false alarms.
    with one_thread(), warnings.catch_warnings(record=True):
        warnings.resetwarnings()
        warnings.simplefilter("ignore")
        if threads <= 1:
            return [work(item) for item in items]
        # OpenMP's limit is kept by thread.
        pool = ThreadPoolExecutor(threads, "gaugecast", lambda: _libraries().limit(limits=1))
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)
