"""Each device's generator, and those that a program makes for one."""

import secrets
import struct
from collections.abc import Iterable
from typing import Any

import torch

from clearwing.torch import _core, _current
from clearwing.torch._backend import NAME
from clearwing.torch._patching import comfort, specialise
from clearwing.torch._placement import Device, index_of, means_us

__all__ = [
    *("get_rng_state", "get_rng_state_all", "initial_seed", "manual_seed", "manual_seed_all"),
    *("seed", "seed_all", "set_rng_state", "set_rng_state_all"),
]

_STATE = struct.Struct("<QQ")


def manual_seed(seed: int) -> None:
    """Seed the current device's generator."""
    _core.random_state(_core.current_device(), (int(seed), 0))


def manual_seed_all(seed: int) -> None:
    """Seed every device's generator."""
    for index in range(_core.MOST_DEVICES):
        _core.random_state(index, (int(seed), 0))


def seed() -> None:
    """Give the current device's generator a random seed."""
    manual_seed(secrets.randbits(53))


def seed_all() -> None:
    """Give every device's generator one random seed."""
    manual_seed_all(secrets.randbits(53))


def initial_seed() -> int:
    """Return the seed of the current device's generator."""
    return _core.random_state(_core.current_device())[0]


def get_rng_state(device: Device = None) -> torch.Tensor:
    """Return a generator's seed and offset, as the 16 bytes that CUDA's has."""
    state = _STATE.pack(*_core.random_state(index_of(device)))
    # Modes, such as that of the compiler's fake tensors, do not see this function.
    return torch.frombuffer(bytearray(state), dtype=torch.uint8)


def set_rng_state(new_state: torch.Tensor, device: Device = None) -> None:
    """Set what `get_rng_state` gives."""
    if new_state.dtype != torch.uint8 or new_state.shape != (_STATE.size,):
        raise RuntimeError(
            f"a generator's state is {_STATE.size} bytes, "
            f"not {list(new_state.shape)} of {new_state.dtype}"
        )
    _core.random_state(index_of(device), _STATE.unpack(bytes(new_state.tolist())))


def get_rng_state_all() -> list[torch.Tensor]:
    """Return the state of every device's generator."""
    return [get_rng_state(index) for index in range(_current.device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    """Set what `get_rng_state_all` gives."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


class DefaultGenerator:
    """A device's own generator, as an item of `default_generators`."""

    def __init__(self, index: int) -> None:
        self.device = torch.device(NAME, index)

    def manual_seed(self, seed: int) -> "DefaultGenerator":
        _core.random_state(self.device.index, (int(seed), 0))
        return self

    def initial_seed(self) -> int:
        return _core.random_state(self.device.index)[0]

    def get_state(self) -> torch.Tensor:
        return get_rng_state(self.device)

    def set_state(self, new_state: torch.Tensor) -> "DefaultGenerator":
        set_rng_state(new_state, self.device)
        return self


class Generator(torch.Generator):
    """One of the CPU's that says it is on a device. A kernel draws its key from it."""

    device: torch.device = None

    def __new__(cls, device: Device = None) -> "Generator":
        self: Generator = super().__new__(cls)
        self.device = torch.device(NAME if device is None else device)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return torch.Generator, (self.device,), super().__reduce__()[2]

    def clone_state(self) -> Any:
        return Generator(self.device).set_state(self.get_state())


def install() -> None:
    """Start from the CPU's seed, which is the program's if it has set one, and otherwise random."""
    manual_seed_all(torch.initial_seed())
    with comfort("`torch.Generator` does not take the device: pass one of the CPU's"):
        specialise(
            torch.Generator, Generator, lambda device="cpu": device is not None and means_us(device)
        )
