"""The scan of an Elman network, forward and backward: the twin of `Elman.scan`.

A `d_` marks a gradient of the loss.
"""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any

import torch
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from gaugecast.models.elman import Elman
from gaugecast.models.network import State
from gaugecast.training.gpu import tiles
from gaugecast.training.gpu.tiles import UNITS, Tile, own_examples, product, scan_kernel


@scan_kernel
def forward_kernel(
    drives: Tile, context_weight: Tile, feedback_weight: Tile, head_weight: Tile, head_bias: Tile,
    hiddens: Tile, contexts: Tile, feedbacks: Tile,
    context_gain: Tile, feedback_gain: Tile, width: Tile, leads: Tile, steps: Tile, examples: Tile,
) -> None:  # fmt: skip
    member, example, present = own_examples(examples)
    context_weight += member * width * width
    feedback_weight += member * width * leads
    head_weight += member * width * leads
    for step in range(steps):
        row = (member * steps + step) * examples + example
        before = row + member * examples
        hidden, context, feedback = (
            hiddens + row * width,
            contexts + before * width,
            feedbacks + before * leads,
        )
        for first in range(0, width, UNITS):
            unit = first + tl.arange(0, UNITS)[None, :]
            inside = present & (unit < width)
            total, faded = tl.load(drives + row * width + unit, inside), tl.load(context + unit, inside)
            total += product(context, present, width, context_weight, unit, width, True)
            total += product(feedback, present, leads, feedback_weight, unit, width, True)
            state = tl.sigmoid(total)
            tl.store(hidden + unit, state, inside)
            tl.store(context + examples * width + unit, context_gain * faded + state, inside)
        tl.debug_barrier()
        for first in range(0, leads, UNITS):
            lead = first + tl.arange(0, UNITS)[None, :]
            inside = present & (lead < leads)
            total = feedback_gain * tl.load(feedback + lead, inside)
            total += tl.load(head_bias + member * leads + lead, lead < leads)
            total += product(hidden, present, width, head_weight, lead, leads, True)
            tl.store(feedback + examples * leads + lead, total, inside)
        tl.debug_barrier()


@scan_kernel
def backward_kernel(
    d_outputs: Tile, context_weight: Tile, feedback_weight: Tile, head_weight: Tile, hiddens: Tile,
    d_drives: Tile, d_contexts: Tile, d_feedbacks: Tile,
    context_gain: Tile, feedback_gain: Tile, width: Tile, leads: Tile, steps: Tile, examples: Tile,
) -> None:  # fmt: skip
    """`d_contexts` and `d_feedbacks` belong to the state after each step."""
    member, example, present = own_examples(examples)
    context_weight += member * width * width
    feedback_weight += member * width * leads
    head_weight += member * width * leads
    for back in range(steps):
        row, followed = (member * steps + steps - 1 - back) * examples + example, present & (back > 0)
        d_drive, d_context, d_feedback = (
            d_drives + row * width,
            d_contexts + row * width,
            d_feedbacks + row * leads,
        )
        d_next_drive = d_drive + examples * width
        for first in range(0, leads, UNITS):
            lead = first + tl.arange(0, UNITS)[None, :]
            total = feedback_gain * tl.load(
                d_feedback + examples * leads + lead, followed & (lead < leads), 0.0
            )
            total += product(d_next_drive, followed, width, feedback_weight, lead, leads, False)
            tl.store(d_feedback + lead, total, present & (lead < leads))
        tl.debug_barrier()
        for first in range(0, width, UNITS):
            unit = first + tl.arange(0, UNITS)[None, :]
            inside = present & (unit < width)
            state = tl.load(hiddens + row * width + unit, inside)
            d_state = tl.load(d_outputs + row * width + unit, inside)
            total = context_gain * tl.load(
                d_context + examples * width + unit, followed & (unit < width), 0.0
            )
            total += product(d_next_drive, followed, width, context_weight, unit, width, False)
            d_state += total + product(d_feedback, present, leads, head_weight, unit, width, False)
            tl.store(d_context + unit, total, inside)
            tl.store(d_drive + unit, d_state * state * (1 - state), inside)
        tl.debug_barrier()


class ElmanScanFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gains: tuple[float, float], state: State, drives: Tensor, *weights: Tensor
    ) -> tuple[Tensor, ...]:
        """The hidden states, and the last context and feedback. `weights` are as the kernel names them."""
        weights, hiddens = tuple(each.contiguous() for each in weights), torch.empty_like(drives)
        sizes = weights[1].shape[1:]
        contexts, feedbacks = map(partial(tiles.history, drives), sizes, state or (None, None))
        ctx.numbers = *gains, *sizes
        tiles.launch_scan(forward_kernel, drives, *weights, hiddens, contexts, feedbacks, *ctx.numbers)
        ctx.save_for_backward(*weights[:3], hiddens, contexts, feedbacks)
        ctx.mark_non_differentiable(*(after := (contexts[:, -1], feedbacks[:, -1])))
        ctx.set_materialize_grads(False)
        return hiddens, *after

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        *weights, hiddens, contexts, feedbacks = ctx.saved_tensors
        d_drives, d_contexts = torch.empty_like(hiddens), torch.empty_like(hiddens)
        d_feedbacks = feedbacks.new_empty(feedbacks[:, 1:].shape)
        parts = *weights, hiddens, d_drives, d_contexts, d_feedbacks
        tiles.launch_scan(backward_kernel, d_outputs[0].contiguous(), *parts, *ctx.numbers)
        pairs = (d_drives, contexts[:, :-1]), (d_drives, feedbacks[:, :-1]), (d_feedbacks, hiddens)
        return None, None, d_drives, *starmap(tiles.weight_gradient, pairs), d_feedbacks.sum((1, 2))


def scan(
    network: Elman, stacked: Callable[[Tensor], Tensor], steps: Tensor, state: State
) -> tuple[Tensor, State]:
    drives = tiles.drive(network.tapped(steps), stacked(network.input), stacked(network.bias))
    head = (
        stacked(each)[:, : network.feedback.shape[-1]] for each in (network.head_weight, network.head_bias)
    )
    gains = float(network.gains["context_gain"]), float(network.gains["feedback_gain"])
    hiddens, *after = ElmanScanFunction.apply(
        gains, state, drives, stacked(network.context), stacked(network.feedback), *head
    )
    return hiddens, after
