"""What the scans share. A program takes one member and one block of its examples through all the steps.

It works on a tile of units at a time, so that any width fits in shared memory. Tiles pass their results on
through the buffers that the backward pass needs anyway, with a barrier between a store and its loads.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language import tensor as Tile

# With twice the units, the Collaborative LSTM no longer fits in registers.
EXAMPLES, UNITS, DEPTH = tl.constexpr(16), tl.constexpr(32), tl.constexpr(32)
LAUNCH = {"num_warps": 4, "num_stages": 2, "enable_fp_fusion": True}
# Three products in TF32 are as exact as one in float32. Triton's default, a single one, keeps three digits.
PRECISION = tl.constexpr("tf32x3")

# One compilation then serves every lookback and batch size.
scan_kernel = triton.jit(do_not_specialize=["steps", "examples", "leads"])


def compiled(formula: Callable) -> Any:
    """One of `models/formulas.py` for tiles. Triton looks up its language and the annotations as globals."""
    return triton.jit(FunctionType(formula.__code__, {"tl": tl, "Any": Tile, "__name__": formula.__module__}))


def launch(kernel: Any, grid: tuple[int, ...], first: Tensor, *arguments: Any) -> None:
    with torch.cuda.device_of(first):
        kernel[grid](first, *arguments, **LAUNCH)


def launch_scan(kernel: Any, first: Tensor, *arguments: Any) -> None:
    """`first` is [member, step, example, ...]. The kernel's last arguments are `steps` and `examples`."""
    members, steps, examples = first.shape[:3]
    launch(kernel, (members, triton.cdiv(examples, EXAMPLES.value)), first, *arguments, steps, examples)


@cache
def _one(device: torch.device) -> Tensor:
    return torch.ones((), device=device)


def drive(steps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`affine` for all steps at once. An input of ones spares two passes over the result for the bias."""
    inputs = torch.cat([steps, _one(steps.device).expand(*steps.shape[:-1], 1)], -1).flatten(1, 2)
    return (inputs @ torch.cat([weight, bias[..., None]], -1).mT).unflatten(1, steps.shape[1:3])


def history(like: Tensor, size: int, initial: Tensor | None) -> Tensor:
    """[member, step + 1, example, size]: a state before each step of `like`, and after the last."""
    members, steps, examples = like.shape[:3]
    states = like.new_empty(members, steps + 1, examples, size)
    states[:, 0] = 0 if initial is None else initial
    return states


def weight_gradient(d_outputs: Tensor, inputs: Tensor) -> Tensor:
    """[member, output, input] from two tensors [member, step, example, ...]."""
    return d_outputs.flatten(1, 2).mT @ inputs.flatten(1, 2)


@triton.jit
def own_examples(examples: Tile) -> tuple[Tile, Tile, Tile]:
    """This program's member, its examples as a column, and which of them exist."""
    example = tl.program_id(1) * EXAMPLES + tl.arange(0, EXAMPLES)[:, None]
    return tl.program_id(0).to(tl.int64), example, example < examples


@triton.jit
def tanh(x: Tile) -> Tile:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def product(
    rows: Tile, present: Tile, depth: Tile, weight: Tile, unit: Tile, width: Tile, TRANSPOSED: tl.constexpr
) -> Tile:
    """The tile `unit` of rows @ weight. `weight` is [depth, width], or [width, depth] if TRANSPOSED."""
    total = tl.zeros((EXAMPLES, UNITS), tl.float32)
    for first in range(0, depth, DEPTH):
        across, down = first + tl.arange(0, DEPTH)[None, :], first + tl.arange(0, DEPTH)[:, None]
        place = unit * depth + down if TRANSPOSED else down * width + unit
        left = tl.load(rows + across, present & (across < depth), 0.0)
        right = tl.load(weight + place, (down < depth) & (unit < width), 0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION)
    return total
