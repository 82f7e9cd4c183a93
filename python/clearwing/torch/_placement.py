"""Which device a program means, and the functions that must be told before they reach C++."""

import functools
import operator
from typing import Any, TypeAlias

import torch

from clearwing.torch import _core
from clearwing.torch._backend import NAME
from clearwing.torch._patching import Original, wrap

Device: TypeAlias = torch.device | str | int | None

# The type of a device, whatever the alias tells a program.
true_type = vars(torch.device)["type"].__get__
# The types of device that are ours. The alias adds "cuda".
types = {NAME}


def means_us(device: Device) -> bool:
    """Say whether a device is ours. None is the current one."""
    return device is None or true_type(torch.device(device)) in types


def index_of(device: Device) -> int:
    """Return the index of one of our devices, or for None the calling thread's."""
    device = getattr(device, "idx", device)
    if isinstance(device, str | torch.device):
        if not means_us(device):
            raise ValueError(f"Expected an {NAME} device, but got: {device}")
        device = torch.device(device).index
    index: Any = _core.current_device() if device is None else device
    return operator.index(index)


def placed(value: Any) -> Any:
    """Return an argument that names one of our devices in full, and any other as it is."""
    if isinstance(value, str):
        if value.partition(":")[0] not in types:
            return value
        value = torch.device(value)
    elif type(value) is not torch.device or true_type(value) not in types:
        return value
    if value.index is not None and true_type(value) == NAME:
        return value
    return torch.device(NAME, _core.current_device() if value.index is None else value.index)


def _with_device_placed(original: Original, *arguments: Any, **named: Any) -> Any:
    if "device" in named:
        named["device"] = placed(named["device"])
    return original(*arguments, **named)


def _to(original: Original, self: Any, *arguments: Any, **named: Any) -> Any:
    if arguments:
        return original(self, placed(arguments[0]), *arguments[1:], **named)
    return _with_device_placed(original, self, **named)


def _parse_to(original: Original, *arguments: Any, **named: Any) -> Any:
    device, *others = original(*arguments, **named)
    return placed(device), *others


@functools.cache
def install() -> None:
    """These ask a guard in C++ for the current device: CUDA's, or ours, which only knows 0."""
    wrap(torch.Tensor, "to")(_to)
    wrap(torch._C._nn, "_parse_to")(_parse_to)
    wrap(torch.Tensor, "new_tensor")(_with_device_placed)
    wrap(torch.Tensor, "new")(_with_device_placed)
    for name in ("tensor", "as_tensor", "asarray", "sparse_coo_tensor"):
        wrap(torch, name)(_with_device_placed)
