"""The GPUs of a run, checked before any work begins."""

import warnings

import torch

from gaugecast.errors import InputError
from gaugecast.settings import TrainerSettings


def find_gpus(trainer: TrainerSettings, on_cluster: bool) -> tuple[int, ...]:
    """As in Lightning, `devices` is a count, a list of indices, or all of them."""
    count, devices = torch.cuda.device_count(), trainer.devices
    if trainer.accelerator == "cpu" or (trainer.accelerator == "auto" and not count):
        if devices not in ("auto", 1, ()):
            raise InputError(
                "trainer.devices chooses GPUs. Add trainer=gpu, or use trainer.threads on a CPU."
            )
        return ()
    if on_cluster:
        return (0,)
    if not count:
        cause = "this PyTorch is built without CUDA" if torch.version.cuda is None else "PyTorch finds none"
        raise InputError(f"trainer=gpu needs an NVIDIA GPU, and {cause}. Use trainer=cpu.")
    if devices in ("auto", -1, ()):
        devices = count
    chosen = devices if isinstance(devices, tuple) else tuple(range(int(devices)))
    if not chosen or max(chosen) >= count:
        raise InputError(
            f"trainer.devices asks for {list(chosen)}, but the GPUs here are {list(range(count))}."
        )
    for gpu in chosen:
        _try(gpu)
    return chosen


def _try(gpu: int) -> None:
    """PyTorch counts a card before it knows whether it has code for it, or can use its driver."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=f"cuda:{gpu}").item()
    except RuntimeError as error:
        built = ", ".join(torch.cuda.get_arch_list()) or "no card that this driver serves"
        raise InputError(
            f"PyTorch {torch.__version__} cannot use GPU {gpu}: {str(error).strip().splitlines()[0]}\n"
            f"It is built for CUDA {torch.version.cuda} and {built}. Update the NVIDIA driver, install a "
            "PyTorch that is built for this card, or use trainer=cpu."
        ) from None
