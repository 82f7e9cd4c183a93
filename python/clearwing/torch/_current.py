"""The devices in use: what they are, which is the calling thread's, and waiting for one."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch

from clearwing import _library
from clearwing.torch import _core, _placement
from clearwing.torch._placement import Device, index_of

__all__ = [
    *("can_device_access_peer", "current_device", "device", "device_count", "device_of"),
    *("get_amp_supported_dtype", "get_arch_list", "get_device_capability", "get_device_name"),
    *("get_device_properties", "init", "is_available", "is_bf16_supported", "is_initialized"),
    *("is_tf32_supported", "set_device", "synchronize"),
]

_is_used = False
# They are called as the program first asks for a tensor on a device.
on_first_use: list[Callable[[], None]] = []


@dataclasses.dataclass(frozen=True)
class Properties:
    """Those of CUDA's properties that mean something here.

    The capability is that which arrays report: so old that programs assume no optional feature.
    """

    name: str
    total_memory: int
    multi_processor_count: int
    is_integrated: bool
    major: int = 3
    minor: int = 0


def init() -> None:
    """Note that the program uses a device. PyTorch calls this; a device opens by itself."""
    global _is_used
    _is_used = True
    while on_first_use:
        on_first_use.pop()()


def is_initialized() -> bool:
    """Say whether the program has asked for a tensor on a device."""
    return _is_used


def device_count() -> int:
    """Return the number of devices in use, without opening any."""
    try:
        return len(_library.chosen_names())
    except RuntimeError:
        return 0


def is_available() -> bool:
    """Say whether there is a device."""
    return device_count() > 0


def checked_index(device: Device) -> int:
    """Return the index of a device, or raise if there is no such one. This opens none."""
    index, count = index_of(device), len(_library.chosen_names())
    if not 0 <= index < count:
        raise ValueError(
            f"there is no device {index}, since {count} are in use; "
            "CLEARWING_DEVICE can list several"
        )
    return index


def current_device() -> int:
    """Return the index of the calling thread's device."""
    return _core.current_device()


def set_device(device: Device) -> None:
    """Choose the calling thread's device. A negative index changes nothing."""
    index = index_of(device)
    if index >= 0 and index != current_device():
        _core.set_current_device(index)
        _placement.install()


def exchange_device(device: Device) -> int:
    """Choose a device, and return the index of the one before."""
    previous = current_device()
    set_device(device)
    return previous


class device:
    """A context in which a device is the current one."""

    def __init__(self, device: Device) -> None:
        self.idx = index_of(device)
        self._previous: list[int] = []

    def __enter__(self) -> None:
        self._previous.append(exchange_device(self.idx))

    def __exit__(self, *error: object) -> None:
        set_device(self._previous.pop())


class device_of(device):
    """The same, for the device of a tensor or a storage, if that is one of ours."""

    def __init__(self, obj: Any) -> None:
        is_on_device = _placement.means_us(obj.device)
        super().__init__(obj.device if is_on_device else -1)


def synchronize(device: Device = None) -> None:
    """Run the device's pending work, and wait for it."""
    _core.end_step(index_of(device))
    _core.synchronize(index_of(device))


def get_device_properties(device: Device = None) -> Properties:
    """Return what is known of a device, without opening it."""
    about = _library.library.cw_chosen_info(checked_index(device)).contents
    is_integrated = about.kind != _library.binding.CW_DISCRETE_GPU
    name = about.name.decode(errors="replace")
    return Properties(name, about.memory_bytes, about.compute_units, is_integrated)


def get_device_name(device: Device = None) -> str:
    """Return the name that the driver gives a device."""
    return get_device_properties(device).name


def get_device_capability(device: Device = None) -> tuple[int, int]:
    """Return the capability of `get_device_properties`."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def get_arch_list() -> list[str]:
    """Return no architecture: kernels are compiled as they are needed."""
    return []


def can_device_access_peer(device: Device, peer_device: Device) -> bool:
    """Return False: data goes from one device to another through the host."""
    return False


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Say that bfloat16 is emulated: it is stored as such, and computed in float32."""
    return including_emulation


def is_tf32_supported() -> bool:
    """Return False: products keep all the bits of float32."""
    return False


def get_amp_supported_dtype() -> list[torch.dtype]:
    """Return the dtypes that autocast takes."""
    return [torch.float16, torch.bfloat16]
