"""The Triton kernels against plain PyTorch: on a GPU if there is one, and else in Triton's interpreter."""

import json
import os
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gaugecast.models.autoencoder import Rough
from gaugecast.models.elman import Elman
from gaugecast.models.lstm import LSTM
from gaugecast.models.mlp import MLP
from gaugecast.models.network import Shape
from gaugecast.training.cohort import Cohort
from gaugecast.training.datamodule import WindowsDataModule
from gaugecast.training.gpu import choice
from gaugecast.training.stack import Stack, trained
from gaugecast.training.trainer import fit

pytest.importorskip("triton")
from gaugecast.training.gpu import descent, scans, tiles
from gaugecast.training.gpu.engine import TritonEngine

# The interpreter also computes on the places outside a mask.
pytestmark = [pytest.mark.kernel, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

GPU = 0 if torch.cuda.is_available() else None
DEVICE = torch.device("cpu" if GPU is None else "cuda:0")
SHAPE = Shape(4, 3, 2)
RECURRENT = {
    "lstm": lambda shape, width: LSTM(shape, width),
    "diagonal": lambda shape, width: LSTM(shape, width, "diagonal"),
    "full": lambda shape, width: LSTM(shape, width, "full"),
    "working_memory": lambda shape, width: LSTM(shape, width, "working_memory"),
    "two_layers": lambda shape, width: LSTM(shape, width, "working_memory", 2, 13 - width % 7),
    "elman": lambda shape, width: Elman(shape, width, 1),
    "oif_elman": lambda shape, width: Elman(shape, width, 2, True, 0.5, 0.3),
}
FAMILIES = RECURRENT | {"mlp": MLP, "rough": lambda shape, width: Rough(shape, width, 2)}


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        scale = max(1, theirs.abs().max().item()) if theirs.numel() else 1
        torch.testing.assert_close(ours.cpu().double(), theirs, atol=2e-5 * scale, rtol=0)


def assert_scan_equals_autograd(network, steps):
    """Over two parts of a sequence, with the state carried between them and a loss at every step."""

    def results(network, scan, steps):
        found, state = [], ()
        for part in steps.chunk(2, -3):
            hiddens, state = scan(network, part, state)
            loss = (hiddens * torch.arange(hiddens.numel()).view(hiddens.shape).sin().to(hiddens)).sum()
            gradients = torch.autograd.grad(loss, trained(network), materialize_grads=True)
            found += [hiddens.detach(), *state, *gradients]
        return found

    expected = results(deepcopy(network).double(), type(network).scan, steps.double())
    assert_close(results(network.to(DEVICE), scans.scan, steps.to(DEVICE)), expected)


def normal(*size):
    return torch.randn(size, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("family", RECURRENT)
def test_the_scan_of_a_padded_stack_equals_autograd(family, make_member):
    networks = [make_member(RECURRENT[family](SHAPE, width), width).network for width in (3, 11)]
    stack = Stack(networks, torch.device("cpu"))
    assert_scan_equals_autograd(stack.using(stack.initial), normal(2, 6, 5, SHAPE.features))


@pytest.mark.slow
@pytest.mark.parametrize("family", RECURRENT)
@pytest.mark.parametrize(("width", "leads", "examples"), [(1, 1, 1), (35, 33, 17)])
def test_the_scan_of_one_network_equals_autograd_across_tiles(family, width, leads, examples, make_member):
    network = make_member(RECURRENT[family](Shape(4, 1, leads), width)).network
    assert_scan_equals_autograd(network, normal(4, examples, 1))


@pytest.mark.gpu
@pytest.mark.parametrize("family", RECURRENT)
@pytest.mark.parametrize("width", [64, 150])
def test_a_full_card_gives_the_same_bits_every_time(family, width):
    """A missing barrier shows only when many programs compete."""
    networks = [RECURRENT[family](Shape(4, 5, 3), width) for _ in range(96)]
    for seed, network in enumerate(networks):
        network.initialise(torch.Generator().manual_seed(seed))
    stack, steps = Stack(networks, DEVICE), normal(96, 40, 70, 5).to(DEVICE)
    network = stack.using(stack.initial + 0.02 * normal(*stack.initial.shape).to(DEVICE))

    def results(scan):
        hiddens, _ = scan(network, steps)
        return [
            hiddens,
            *torch.autograd.grad(hiddens.square().sum(), trained(network), materialize_grads=True),
        ]

    first = results(scans.scan)
    assert_close(first, [each.double().cpu() for each in results(type(network).scan)])
    assert all(all(map(torch.equal, first, results(scans.scan))) for _ in range(5))


@pytest.fixture
def uneven_folds(make_data):
    return lambda: WindowsDataModule(make_data(SHAPE, 20).folds + make_data(SHAPE, 8).folds, batch_size=7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "optimizer"),
    [("working_memory", "adam"), ("oif_elman", "sgd"), ("mlp", "adam"), ("rough", "sgd")],
)
def test_a_cohort_on_two_folds_is_one_stack_and_equals_the_reference(
    family, optimizer, make_member, uneven_folds
):
    settings = {"dropout": 0.25, "weight_decay": 0.1, "profit": 0.5, "penalty": 1.5, "optimizer": optimizer}
    fused = [make_member(FAMILIES[family](SHAPE, 4 + n), n, epochs=n, **settings) for n in (1, 2)]
    fused[1].fold = 1
    plain, engines = deepcopy(fused), []

    class Watched(Cohort):
        def on_train_epoch_start(self):
            super().on_train_epoch_start()
            engines.append([type(engine) for engine in self.engines])

    fit(Watched(fused, "triton"), uneven_folds(), GPU)
    assert engines == [[TritonEngine]] * 2
    for found, expected in zip(fused, plain, strict=True):
        fit(Cohort([expected], fused=False), uneven_folds())
        assert found.steps == expected.steps
        np.testing.assert_allclose(found.losses + found.scores, expected.losses + expected.scores, rtol=2e-5)
        torch.testing.assert_close(
            found.network.state_dict(), expected.network.state_dict(), atol=1e-4, rtol=0
        )


def test_a_diverged_member_fails_alone(make_member, uneven_folds):
    members = [make_member(MLP(SHAPE, 4), seed, epochs=1) for seed in range(2)]
    members[0].network.bias.data[0] = torch.nan
    fit(Cohort(members, "triton"), uneven_folds(), GPU)
    assert [member.failed for member in members] == [True, False]


class Operations(TorchDispatchMode):
    """The operations of PyTorch that would each launch a kernel."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if not (operation.is_view or "empty" in str(operation) or "_unsafe_view" in str(operation)):
            self.counts[str(operation)] += 1
        return operation(*arguments, **options or {})


def one_step(family, lookback, make_member, make_data, monkeypatch):
    """A function that takes a step with dropout for members on two folds."""
    shape, steps = SHAPE._replace(lookback=lookback), []
    members = [make_member(RECURRENT[family](shape, width), dropout=0.1) for width in (3, 5)]
    members[1].fold = 1
    monkeypatch.setattr(TritonEngine, "_repeat", lambda self, step, times: steps.append(step))
    TritonEngine(members, DEVICE).train(make_data(shape).epoch(0) + make_data(shape, 50).epoch(0))
    return steps[0]


@pytest.mark.parametrize("family", RECURRENT)
def test_a_step_takes_at_most_60_launches_and_reads_no_value(family, make_member, make_data, monkeypatch):
    counted = []
    for lookback in (3, 200):
        step, operations = one_step(family, lookback, make_member, make_data, monkeypatch), Operations()
        for module in (tiles, descent):
            monkeypatch.setattr(
                module, "launch", lambda *_, counts=operations.counts: counts.update(["triton"])
            )
        step()
        operations.counts.clear()
        with operations:
            step()
        counted.append(operations.counts)
    assert counted[0] == counted[1]
    assert counted[0]["triton"] >= 5
    assert counted[0].total() <= 60, counted[0]
    assert not any("scalar_dense" in name or "nonzero" in name for name in counted[0])


@pytest.mark.gpu
@pytest.mark.parametrize("family", RECURRENT)
def test_the_card_sees_at_most_60_launches_and_no_wait(family, make_member, make_data, monkeypatch):
    step = one_step(family, 200, make_member, make_data, monkeypatch)
    step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        torch.cuda.set_sync_debug_mode("error")
        try:
            step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        torch.cuda.synchronize()
    launches = [event.name for event in profile.events() if event.device_type.name == "CUDA"]
    assert 20 < len(launches) <= 60, launches


@pytest.mark.slow
@pytest.mark.parametrize(("capability", "kilobytes"), [(75, 64), (86, 99), (90, 227)])
def test_every_kernel_compiles_within_a_cards_shared_memory(capability, kilobytes):
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py"), str(capability)]
    ended = subprocess.run(
        command, env=os.environ | {"TRITON_INTERPRET": "0"}, capture_output=True, text=True
    )
    assert not ended.returncode, ended.stderr[-3000:]
    shared = json.loads(ended.stdout)
    names = Counter(name for name, _ in shared)
    assert (len(names), names["forward_kernel"], names["backward_kernel"]) == (5, 5, 5)
    assert max(size for _, size in shared) <= kilobytes * 1024


def wrong(scan):
    return lambda network, stacked, steps, state: scan(network, stacked, steps.flip(1), state)


def broken(scan):
    def fail(*_):
        raise RuntimeError("Failed to find C compiler")

    return fail


@pytest.mark.slow
@pytest.mark.parametrize(("damage", "reason"), [(wrong, "other numbers"), (broken, "cannot run.*C compiler")])
def test_a_faulty_kernel_is_named_once_and_pytorch_takes_over(damage, reason, train, lake, monkeypatch):
    monkeypatch.setattr(choice, "_faults", {})
    monkeypatch.setitem(scans.SCANS, "lstm", damage(scans.SCANS["lstm"]))
    settings = {"target": "level", "lookback": 3, "model": {"name": "lstm", "epochs": 1, "ensemble": 2}}
    device = {"name": "cpu" if GPU is None else "gpu"}
    with pytest.warns(UserWarning, match=reason) as caught:
        found = train(lake[:200], trainer=device | {"fused": "triton"}, **settings)
    assert sum("GPU kernel" in str(each.message) for each in caught) == 1
    assert found.forecast.equals(train(lake[:200], trainer=device | {"fused": False}, **settings).forecast)
