"""The module `torch.opencl`, which answers as `torch.cuda` does."""

import struct
from typing import TypeAlias

import torch

from clearwing import _library
from clearwing.torch import _core

Device: TypeAlias = torch.device | str | int | None


def _index(device: Device) -> int:
    index = torch.device(device).index if isinstance(device, str | torch.device) else device
    return current_device() if index is None else index


def device_count() -> int:
    """Return the number of devices in use, without opening any."""
    try:
        return len(_library.chosen_names())
    except RuntimeError:
        return 0


def is_available() -> bool:
    """Say whether there is a device."""
    return device_count() > 0


def is_initialized() -> bool:
    """Return True: a device opens by itself."""
    return True


def _is_in_bad_fork() -> bool:
    return False


def current_device() -> int:
    """Return the index of the calling thread's device."""
    return _core.current_device()


def set_device(device: Device) -> None:
    """Choose the calling thread's device."""
    _core.set_current_device(_index(device))


def synchronize(device: Device = None) -> None:
    """Run the device's pending work, and wait for it."""
    _core.end_step(_index(device))
    _core.synchronize(_index(device))


def manual_seed(seed: int) -> None:
    """Seed the current device's generator."""
    _core.random_state(current_device(), (int(seed), 0))


def manual_seed_all(seed: int) -> None:
    """Seed every device's generator."""
    for index in range(16):
        _core.random_state(index, (int(seed), 0))


def get_rng_state(device: Device = None) -> torch.Tensor:
    """Return a generator's seed and offset, as the 16 bytes that CUDA's has."""
    state = struct.pack("<QQ", *_core.random_state(_index(device)))
    return torch.tensor(list(state), dtype=torch.uint8, device="cpu")


def set_rng_state(new_state: torch.Tensor, device: Device = None) -> None:
    """Set what `get_rng_state` gives."""
    _core.random_state(_index(device), struct.unpack("<QQ", bytes(new_state.tolist())))
