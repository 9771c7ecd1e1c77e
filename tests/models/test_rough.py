from copy import deepcopy

import pytest
import torch

from gaugecast.models.autoencoder import Rough, RoughLayer
from gaugecast.models.network import Shape, build_network
from gaugecast.training.stack import Stack

SHAPE = Shape(4, 3, 2)


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def scrambled(module):
    for seed, tensor in enumerate(module.state_dict().values()):
        tensor.copy_(normal(*tensor.shape, seed=seed))
    return module


@pytest.mark.parametrize(("alpha", "expected"), [(1.0, 0.668188), (0.0, 0.401312), (0.7, 0.588125)])
def test_a_neuron_matches_the_values_worked_by_hand(alpha, expected):
    layer = RoughLayer(2, 1)
    layer.weight.data = torch.tensor([[[0.5, -0.5]], [[0.2, 0.3]]])
    layer.bias.data = torch.tensor([[[0.1]], [[-0.1]]])
    layer.balance.data = torch.tensor([[alpha]]).logit()
    assert layer.activity(torch.tensor([[1.0], [2.0]])).item() == pytest.approx(expected, abs=1e-6)


def test_equal_branches_give_an_ordinary_sigmoid_layer():
    layer, x = scrambled(RoughLayer(5, 7)), normal(5, 20)
    layer.weight.data[1], layer.bias.data[1] = layer.weight[0], layer.bias[0]
    torch.testing.assert_close(layer.activity(x), torch.sigmoid(layer.weight[0] @ x + layer.bias[0]))


def test_swapping_the_branches_changes_nothing():
    layer, x = scrambled(RoughLayer(5, 7)), normal(5, 20)
    swapped = deepcopy(layer)
    swapped.weight.data, swapped.bias.data = layer.weight.flip(0), layer.bias.flip(0)
    torch.testing.assert_close(swapped(x), layer(x))


def test_values_and_gradients_equal_those_of_the_weighted_maximum_and_minimum():
    layer, x = scrambled(RoughLayer(5, 7)), normal(5, 20)
    branches, alpha = torch.sigmoid(layer.weight @ x + layer.bias), layer.balance.sigmoid()
    both = layer.activity(x), alpha * branches.amax(0) + (1 - alpha) * branches.amin(0)
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(torch.autograd.grad(h.sum(), list(layer.parameters())) for h in both))


def test_a_standardised_code_has_no_mean_and_a_total_variance_of_one():
    layer, x = scrambled(RoughLayer(5, 7)), normal(5, 500)
    layer.standardise(x)
    variance, mean = torch.var_mean(layer(x), dim=1, correction=0)
    assert variance.sum().item() == pytest.approx(1, abs=1e-5)
    assert mean.abs().max() < 1e-5


def test_standardising_on_constant_inputs_leaves_the_code_bounded():
    layer = scrambled(RoughLayer(5, 7))
    layer.standardise(torch.zeros(5, 50))
    assert layer(100 * normal(5, 50)).abs().max() <= 100


def test_a_padded_stack_forecasts_as_its_members_do():
    networks, windows = [scrambled(Rough(SHAPE, width, 3)) for width in (2, 9, 5)], normal(11, 4, 3)
    stack = Stack(networks, torch.device("cpu"))
    alone = torch.stack([network(windows) for network in networks])
    torch.testing.assert_close(stack.using(stack.initial)(windows), alone)


def test_options_and_state_rebuild_it():
    network, windows = scrambled(Rough(SHAPE, 6, 5)), normal(11, 4, 3)
    rebuilt = build_network(network.name, SHAPE, network.options)
    rebuilt.load_state_dict(network.state_dict())
    assert torch.equal(rebuilt(windows), network(windows))
