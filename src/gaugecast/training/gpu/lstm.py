"""The scan of an LSTM layer, forward and backward: the twin of `LSTMLayer.forward`.

`links` are what the cell adds to the input, forget and output gates. A `d_` marks a gradient of the loss.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from gaugecast.models.lstm import LSTM, LSTMLayer
from gaugecast.models.network import State
from gaugecast.training.gpu import tiles
from gaugecast.training.gpu.tiles import UNITS, Tile, own_examples, product, scan_kernel, tanh


@triton.jit
def _link(
    gate: Tile, cell: Tile, links: Tile, weight: Tile, present: Tile, unit: Tile, width: Tile,
    CONNECTION: tl.constexpr,
) -> Tile:  # fmt: skip
    if CONNECTION == "none":
        link = 0.0
    elif CONNECTION == "diagonal":
        link = tl.load(cell + unit, present & (unit < width))
        link *= tl.load(weight + gate * width + unit, unit < width)
    else:
        link = product(cell, present, width, weight + gate * width * width, unit, width, True)
        if CONNECTION == "working_memory":
            link = tanh(link)
            tl.store(links + gate * width + unit, link, present & (unit < width))
    return link


@triton.jit
def _sum(gate: Tile, drive: Tile, hidden: Tile, weight: Tile, present: Tile, unit: Tile, width: Tile) -> Tile:
    outside = tl.load(drive + gate * width + unit, present & (unit < width))
    return outside + product(hidden, present, width, weight + gate * width * width, unit, width, True)


@scan_kernel
def forward_kernel(
    drives: Tile, recurrent: Tile, weight: Tile, all_gates: Tile, all_links: Tile, hiddens: Tile, cells: Tile,
    CONNECTION: tl.constexpr, recurrent_stride: Tile, weight_stride: Tile, width: Tile, steps: Tile,
    examples: Tile,
) -> None:  # fmt: skip
    member, example, present = own_examples(examples)
    recurrent += member * recurrent_stride
    weight += member * weight_stride
    for step in range(steps):
        row = ((member * steps + step) * examples + example) * width
        before = row + member * examples * width
        after = before + examples * width
        drive, gates, links, hidden = (
            drives + 4 * row,
            all_gates + 4 * row,
            all_links + 3 * row,
            hiddens + before,
        )
        for first in range(0, width, UNITS):
            unit = first + tl.arange(0, UNITS)[None, :]
            inside = present & (unit < width)
            admit = _link(0, cells + before, links, weight, present, unit, width, CONNECTION)
            admit = tl.sigmoid(admit + _sum(0, drive, hidden, recurrent, present, unit, width))
            keep = _link(1, cells + before, links, weight, present, unit, width, CONNECTION)
            keep = tl.sigmoid(keep + _sum(1, drive, hidden, recurrent, present, unit, width))
            candidate = tanh(_sum(2, drive, hidden, recurrent, present, unit, width))
            cell = keep * tl.load(cells + before + unit, inside) + admit * candidate
            tl.store(gates + unit, admit, inside)
            tl.store(gates + width + unit, keep, inside)
            tl.store(gates + 2 * width + unit, candidate, inside)
            tl.store(cells + after + unit, cell, inside)
        tl.debug_barrier()
        for first in range(0, width, UNITS):
            unit = first + tl.arange(0, UNITS)[None, :]
            inside = present & (unit < width)
            emit = _link(2, cells + after, links, weight, present, unit, width, CONNECTION)
            emit = tl.sigmoid(emit + _sum(3, drive, hidden, recurrent, present, unit, width))
            tl.store(gates + 3 * width + unit, emit, inside)
            tl.store(hiddens + after + unit, emit * tanh(tl.load(cells + after + unit, inside)), inside)
        tl.debug_barrier()


@triton.jit
def _store_d_link(
    place: Tile, d_gate: Tile, links: Tile, d_links: Tile, inside: Tile, CONNECTION: tl.constexpr
) -> None:
    if CONNECTION == "working_memory":
        link = tl.load(links + place, inside)
        d_gate *= 1 - link * link
    if CONNECTION != "none":
        tl.store(d_links + place, d_gate, inside)


@triton.jit
def _through_link(
    gate: Tile, d_links: Tile, weight: Tile, present: Tile, unit: Tile, width: Tile, CONNECTION: tl.constexpr
) -> Tile:
    """What the link to one gate gives to the gradient of the cell."""
    if CONNECTION == "none":
        d_cell = 0.0
    elif CONNECTION == "diagonal":
        d_cell = tl.load(d_links + gate * width + unit, present & (unit < width), 0.0)
        d_cell *= tl.load(weight + gate * width + unit, unit < width)
    else:
        d_cell = product(
            d_links + gate * width, present, width, weight + gate * width * width, unit, width, False
        )
    return d_cell


@scan_kernel
def backward_kernel(
    d_outputs: Tile, recurrent: Tile, weight: Tile, all_gates: Tile, all_links: Tile, cells: Tile,
    all_d_gates: Tile, all_d_links: Tile, d_cells: Tile,
    CONNECTION: tl.constexpr, recurrent_stride: Tile, weight_stride: Tile, width: Tile, steps: Tile,
    examples: Tile,
) -> None:  # fmt: skip
    member, example, present = own_examples(examples)
    recurrent += member * recurrent_stride
    weight += member * weight_stride
    # Two places for the cell's gradient, so that no loop stores where it loads.
    carried = d_cells + (member * examples + example) * 2 * width
    gathered = carried + width
    for back in range(steps):
        row = ((member * steps + steps - 1 - back) * examples + example) * width
        before, ahead, followed = row + member * examples * width, examples * width, present & (back > 0)
        gates, links = all_gates + 4 * row, all_links + 3 * row
        d_gates, d_links = all_d_gates + 4 * row, all_d_links + 3 * row
        for first in range(0, width, UNITS):
            unit = first + tl.arange(0, UNITS)[None, :]
            inside = present & (unit < width)
            d_hidden = tl.load(d_outputs + row + unit, inside)
            emit = tl.load(gates + 3 * width + unit, inside)
            squashed = tanh(tl.load(cells + before + ahead + unit, inside))
            d_cell = tl.load(carried + unit, followed & (unit < width), 0.0)
            d_hidden += product(d_gates + 4 * ahead, followed, 4 * width, recurrent, unit, width, False)
            for gate in tl.static_range(2):
                d_cell += _through_link(gate, d_links + 3 * ahead, weight, followed, unit, width, CONNECTION)
            d_emit = d_hidden * squashed * emit * (1 - emit)
            tl.store(gathered + unit, d_cell + d_hidden * emit * (1 - squashed * squashed), inside)
            tl.store(d_gates + 3 * width + unit, d_emit, inside)
            _store_d_link(2 * width + unit, d_emit, links, d_links, inside, CONNECTION)
        tl.debug_barrier()
        for first in range(0, width, UNITS):
            unit = first + tl.arange(0, UNITS)[None, :]
            inside = present & (unit < width)
            admit, keep = tl.load(gates + unit, inside), tl.load(gates + width + unit, inside)
            candidate, cell = (
                tl.load(gates + 2 * width + unit, inside),
                tl.load(cells + before + unit, inside),
            )
            d_cell = tl.load(gathered + unit, inside)
            d_cell += _through_link(2, d_links, weight, present, unit, width, CONNECTION)
            d_admit, d_keep = d_cell * candidate * admit * (1 - admit), d_cell * cell * keep * (1 - keep)
            tl.store(carried + unit, d_cell * keep, inside)
            tl.store(d_gates + unit, d_admit, inside)
            tl.store(d_gates + width + unit, d_keep, inside)
            tl.store(d_gates + 2 * width + unit, d_cell * admit * (1 - candidate * candidate), inside)
            _store_d_link(unit, d_admit, links, d_links, inside, CONNECTION)
            _store_d_link(width + unit, d_keep, links, d_links, inside, CONNECTION)
        tl.debug_barrier()


class LSTMScanFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, drives: Tensor, recurrent: Tensor, weight: Tensor, connection: str, state: State
    ) -> tuple[Tensor, Tensor]:
        """The hidden states, and the last cell."""
        width, weights = recurrent.shape[-1], (recurrent, weight)
        ctx.connection, ctx.sizes = connection, (recurrent.stride(0), weight.stride(0), width)
        hiddens, cells = (tiles.history(drives, width, initial) for initial in state or (None, None))
        gates = torch.empty_like(drives)
        links = drives.new_empty(*drives.shape[:3], 3 * width * (connection == "working_memory"))
        tiles.launch_scan(
            forward_kernel, drives, *weights, gates, links, hiddens, cells, connection, *ctx.sizes
        )
        ctx.save_for_backward(*weights, gates, links, cells, hiddens)
        ctx.mark_non_differentiable(cell := cells[:, -1])
        ctx.set_materialize_grads(False)
        return hiddens[:, 1:], cell

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        recurrent, weight, gates, links, cells, hiddens = ctx.saved_tensors
        (members, steps, examples, _), width = gates.shape, recurrent.shape[-1]
        d_gates, d_cells = torch.empty_like(gates), gates.new_empty(members, examples, 2, width)
        d_links = gates.new_empty(members, steps, examples, 3 * width * (ctx.connection != "none"))
        parts = recurrent, weight, gates, links, cells, d_gates, d_links, d_cells
        tiles.launch_scan(backward_kernel, d_outputs[0].contiguous(), *parts, ctx.connection, *ctx.sizes)
        d_recurrent = tiles.weight_gradient(d_gates, hiddens[:, :-1]).view_as(recurrent)
        if ctx.connection == "none":
            return d_gates, d_recurrent, None, None, None
        # The input and forget gates read the cell before a step, and the output gate reads it afterwards.
        early, late = d_links.split(2 * width, -1)
        d_weight = torch.cat(
            [tiles.weight_gradient(early, cells[:, :-1]), tiles.weight_gradient(late, cells[:, 1:])], 1
        ).unflatten(1, (3, width))
        if ctx.connection == "diagonal":
            d_weight = d_weight.diagonal(dim1=-2, dim2=-1)[..., None]
        return d_gates, d_recurrent, d_weight, None, None


def _layer_scan(
    stacked: Callable[[Tensor], Tensor], layer: LSTMLayer, steps: Tensor, state: State
) -> tuple[Tensor, State]:
    drives = tiles.drive(steps, stacked(layer.input).flatten(1, 2), stacked(layer.bias).flatten(1))
    hiddens, cell = LSTMScanFunction.apply(
        drives, stacked(layer.recurrent), stacked(layer.cell), layer.connection, state
    )
    return hiddens, (hiddens[:, -1].detach(), cell)


def scan(
    network: LSTM, stacked: Callable[[Tensor], Tensor], steps: Tensor, state: State
) -> tuple[Tensor, State]:
    return network.scan(steps, state, partial(_layer_scan, stacked))
