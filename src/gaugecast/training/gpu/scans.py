"""A network's `scan` and `encode`, with the kernel of its family."""

from typing import Any

from torch import Tensor

from gaugecast.models.network import GradientNetwork, State
from gaugecast.training.gpu import elman, lstm

SCANS: dict[str, Any] = {"lstm": lstm.scan, "elman": elman.scan}


def has_scan(network: GradientNetwork) -> bool:
    return bool(network.kernel and network.kernel[0] in SCANS)


def scan(network: GradientNetwork, steps: Tensor, state: State = ()) -> tuple[Tensor, State]:
    """As `RecurrentNetwork.scan`, for a stack or for one network."""
    assert network.kernel is not None
    family = SCANS[network.kernel[0]]
    if steps.ndim == 4:
        return family(network, lambda weight: weight, steps, state)
    hiddens, after = family(network, lambda weight: weight[None], steps[None], [each[None] for each in state])
    return hiddens[0], [each[0] for each in after]


def encode(network: GradientNetwork, windows: Tensor) -> Tensor:
    if not has_scan(network):
        return network.encode(windows)
    return scan(network, windows.transpose(-3, -2))[0][..., -1, :, :]
