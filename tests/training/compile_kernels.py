"""Compiles every Triton kernel for one compute capability, without a GPU, and prints its shared memory.

It is a program of its own, because a process that has Triton's interpreter cannot compile.
"""

import json
import sys

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from gaugecast.data.windows import Windows
from gaugecast.models.elman import Elman
from gaugecast.models.lstm import LSTM
from gaugecast.models.network import Shape
from gaugecast.training.gpu import descent, tiles
from gaugecast.training.gpu.engine import TritonEngine
from gaugecast.training.member import Member, Schedule

shared = {}


class Card:
    """All that Triton asks of a driver before it compiles."""

    def get_current_target(self):
        return GPUTarget("cuda", int(sys.argv[1]), 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0


def compile_only(kernel, grid, *arguments):
    binary = kernel.warmup(*arguments, grid=grid, **tiles.LAUNCH)
    assert binary.asm["cubin"]
    shared[binary.hash] = binary.name, binary.metadata.shared


triton.runtime.driver.set_active(Card())
tiles.launch = descent.launch = compile_only
shape, pair = Shape(3, 2, 1), np.zeros((2, 1, 4, 1), np.float32)
epoch = Windows(np.zeros((3, 2), np.float32), 3, np.full((1, 4), 2), *pair)
# Triton compiles anew for a width of one, and for a multiple of 16.
widths = {"none": 16, "diagonal": 1, "full": 5, "working_memory": 64}
networks = [LSTM(shape, width, connection) for connection, width in widths.items()]
for network in [*networks, Elman(shape, 16, feedback=True)]:
    schedule = Schedule(dropout=0.1, optimizer="sgd" if isinstance(network, Elman) else "adam")
    TritonEngine([Member(network, schedule, 0)], torch.device("cpu")).train([epoch])
print(json.dumps(list(shared.values())))
