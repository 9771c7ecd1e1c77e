"""Compiles every Triton kernel for one compute capability, without a GPU, and prints its shared memory.

It is a program of its own, because a process that has Triton's interpreter cannot compile.
"""

import json
import sys

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from gaugecast.data.windows import Windows
from gaugecast.models.elman import Elman
from gaugecast.models.lstm import LSTM
from gaugecast.models.network import Shape
from gaugecast.training.gpu import descent, tiles
from gaugecast.training.gpu.engine import TritonEngine
from gaugecast.training.member import Member, Schedule

capability, shared = int(sys.argv[1]), {}


def compile_only(kernel, grid, *arguments):
    signature, constants, attributes = {}, {}, {}
    for parameter, value in zip(kernel.params, arguments, strict=True):
        signature[parameter.name] = "constexpr" if parameter.is_constexpr else mangle_type(value)
        if parameter.is_constexpr:
            constants[parameter.name] = value
        elif not parameter.do_not_specialize and not isinstance(value, float):
            attributes[(parameter.num,)] = [["tt.divisibility", 16]]
    source = ASTSource(kernel, signature, constants, attributes)
    binary = triton.compile(source, GPUTarget("cuda", capability, 32), dict(tiles.LAUNCH))
    assert binary.asm["cubin"]
    shared[f"{kernel.module}.{binary.name}{list(constants.values())}"] = binary.metadata.shared


tiles.launch = descent.launch = compile_only
shape, pair = Shape(3, 2, 1), np.zeros((2, 1, 4, 1), np.float32)
epoch = Windows(np.zeros((3, 2), np.float32), 3, np.full((1, 4), 2), *pair)
networks = [LSTM(shape, 16, connection) for connection in ("none", "diagonal", "full", "working_memory")]
for network in [*networks, Elman(shape, 16, feedback=True)]:
    schedule = Schedule(dropout=0.1, optimizer="sgd" if isinstance(network, Elman) else "adam")
    TritonEngine([Member(network, schedule, 0)], torch.device("cpu")).train([epoch])
print(json.dumps(shared))
