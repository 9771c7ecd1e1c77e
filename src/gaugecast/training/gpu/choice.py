"""Whether the Triton kernels may train a network: they must first give the reference's result."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gaugecast.data.windows import Windows
from gaugecast.errors import InputError
from gaugecast.models.network import GradientNetwork, randomise
from gaugecast.settings import Fused
from gaugecast.training.batched import BatchedEngine
from gaugecast.training.member import Member, Schedule
from gaugecast.training.stack import trained

# A wrong kernel is far outside this. TF32, if the caller has allowed it in PyTorch, is inside.
TOLERANCE = 5e-3
# Examples are computed in blocks that know nothing of each other, so a full block and a part will do.
CHECKED_STEPS, CHECKED_EXAMPLES = 2, 19

_faults: dict[tuple, str] = {}


class KernelWarning(UserWarning):
    pass


@contextmanager
def kernel_warnings(tell: Callable[[str], None]) -> Iterator[None]:
    """Give each `KernelWarning` to `tell`, once, in place of showing it with a line of source."""
    tell_once, show = cache(tell), warnings.showwarning

    def route(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category is KernelWarning:
            tell_once(str(message))
        else:
            show(message, category, *place)

    with warnings.catch_warnings():
        warnings.showwarning = route  # type: ignore[assignment]
        yield


def require_triton(on_gpu: bool) -> None:
    """For `trainer.fused=triton`."""
    if not find_spec("triton"):
        raise InputError("trainer.fused=triton needs Triton. Install it with: pip install triton")
    import triton

    if not (on_gpu or triton.knobs.runtime.interpret):
        raise InputError("trainer.fused=triton needs trainer=gpu, or TRITON_INTERPRET=1 in the environment.")


def uses_triton(
    fused: Fused, networks: Sequence[GradientNetwork], optimizer: str, device: torch.device
) -> bool:
    """For a stack of these networks. A process checks each shape once, and warns of a failure."""
    if not (fused == "triton" or (fused and device.type == "cuda")):
        return False
    by_name = zip(*map(trained, networks), strict=True)
    widest = [
        networks[place] for place in {int(np.argmax([each.numel() for each in owned])) for owned in by_name}
    ]
    shapes = tuple(each.shape for network in widest for each in trained(network))
    first = networks[0]
    key = device, type(first), first.structure, first.shape, shapes, optimizer
    if key not in _faults:
        with torch.inference_mode(False), torch.enable_grad():
            _faults[key] = _fault(widest, optimizer, device)
    if fault := _faults[key]:
        message = f"The GPU kernel {fault}. Plain PyTorch is used in its place, which is slower."
        warnings.warn(message, KernelWarning, stacklevel=1)
    return not fault


def _fault(networks: list[GradientNetwork], optimizer: str, device: torch.device) -> str:
    expected = _results(BatchedEngine, networks, optimizer, torch.device("cpu"))
    try:
        from gaugecast.training.gpu.engine import TritonEngine

        found = _results(TritonEngine, networks, optimizer, device)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Triton, its compilers and the driver share no kind of error
        last_line = str(error).strip().rpartition("\n")[2]
        return f"cannot run here ({type(error).__name__}: {last_line})"
    pairs = zip(found, expected, strict=True)
    if all((ours.cpu() - theirs).norm() <= TOLERANCE * theirs.norm() for ours, theirs in pairs):
        return ""
    return "gives other numbers than PyTorch here"


def _results(
    kind: type[BatchedEngine],
    networks: list[GradientNetwork],
    optimizer: str,
    device: torch.device,
) -> list[Tensor]:
    """Of some steps from random weights, since a head that starts at zero would pass no gradient on."""
    generator, random = torch.Generator().manual_seed(0), np.random.default_rng(0)
    schedule = Schedule.model_validate({"optimizer": optimizer, "dropout": 0.1, "profit": 0.9})
    members = [Member(deepcopy(network).cpu(), schedule, seed) for seed, network in enumerate(networks)]
    for member in members:
        for parameter in trained(member.network):
            randomise(parameter, generator, 0.5)
    (lookback, features, leads), size = networks[0].shape, (CHECKED_STEPS, CHECKED_EXAMPLES)
    table = random.standard_normal((lookback + CHECKED_EXAMPLES, features), np.float32)
    rows = random.integers(lookback, len(table), size)
    epoch = Windows(table, lookback, rows, *random.standard_normal((2, *size, leads), np.float32))
    engine = kind(members, device)
    losses = torch.tensor(engine.train([epoch]))
    gradients = engine.stack.split(engine.tensors["momentum"])
    return [losses, engine.tensors["average"], *gradients]
