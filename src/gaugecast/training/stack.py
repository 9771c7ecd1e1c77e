"""Networks of one structure as a single network with a leading axis of members."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import compress

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from gaugecast.models.network import GradientNetwork


def trained(network: GradientNetwork) -> list[Tensor]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def _fixed(network: GradientNetwork) -> list[Tensor]:
    return [*network.buffers(), *(each for each in network.parameters() if not each.requires_grad)]


def as_vector(network: GradientNetwork) -> Tensor:
    """All its trained weights. The parameters become views of them, so one copy can set them all."""
    parameters = trained(network)
    vector = parameters_to_vector(parameters).detach()
    vector_to_parameters(vector, parameters)
    return vector


def flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten(1) for tensor in tensors], dim=1)


def _corners(tensors: Sequence[Tensor], device: torch.device) -> Tensor:
    """bool [member, ...]: where each tensor lies once it is padded to the widest."""
    inside = torch.ones(len(tensors), dtype=torch.bool, device=device)
    for sizes in zip(*(tensor.shape for tensor in tensors), strict=True):
        limits = torch.tensor(sizes, device=device).view(-1, *[1] * inside.ndim)
        inside = inside[..., None] & (torch.arange(max(sizes), device=device) < limits)
    return inside


def _padded(tensors: Sequence[Tensor], corners: Tensor) -> Tensor:
    values = parameters_to_vector(tensors).detach().to(corners.device)
    return values.new_zeros(corners.shape).masked_scatter_(corners, values)


class Stack:
    """Parameters travel as one flat tensor [member, weight], zero-padded to the widest member.

    Frozen parameters stay out of it, as buffers do, so that no optimiser can move them.
    """

    def __init__(self, networks: Sequence[GradientNetwork], device: torch.device) -> None:
        self.network = deepcopy(networks[0]).to(device)
        for fixed, *owned in zip(_fixed(self.network), *map(_fixed, networks), strict=True):
            fixed.data = _padded(owned, _corners(owned, device))
        corners = [_corners(owned, device) for owned in zip(*map(trained, networks), strict=True)]
        self.shapes = [each.shape[1:] for each in corners]
        self.real = flatten(corners)
        self.vectors = [as_vector(network) for network in networks]
        self.initial = _padded(self.vectors, self.real)

    def split(self, flat: Tensor) -> list[Tensor]:
        parts = flat.split([shape.numel() for shape in self.shapes], dim=1)
        return [part.view(len(flat), *shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def using(self, weights: Tensor) -> GradientNetwork:
        """The stacked network, with views of `weights` as its parameters."""
        for parameter, part in zip(trained(self.network), self.split(weights), strict=True):
            parameter.data = part
        return self.network

    def select(self, members: list[int]) -> None:
        self.real, self.vectors = self.real[members], [self.vectors[place] for place in members]
        for fixed in _fixed(self.network):
            fixed.data = fixed[members]

    def unstack(self, weights: Tensor, wanted: Sequence[bool]) -> None:
        """Write the `wanted` rows of flat weights into their own networks."""
        rows = weights[self.real].split([len(vector) for vector in self.vectors])
        for vector, row in compress(zip(self.vectors, rows, strict=True), wanted):
            vector.copy_(row)
