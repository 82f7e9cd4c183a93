"""Pinned memory, for which Python cannot give PyTorch an allocator.

Every copy to or from a device is done with the host's memory when it returns. So pinned memory is
ordinary memory with a mark on its storage.
"""

from typing import Any

import torch

from clearwing.torch._backend import aten, override
from clearwing.torch._patching import Original, wrap

_FACTORIES = "empty empty_like empty_strided full ones rand randn tensor zeros zeros_like"


def _marked(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.is_cpu:
        raise RuntimeError(f"only the CPU's tensors can be pinned, and this is on {tensor.device}")
    tensor.untyped_storage()._is_pinned = True
    return tensor


def _pin(self: torch.Tensor, device: Any = None) -> torch.Tensor:
    return _marked(self.clone())


def _is_pinned(self: torch.Tensor, device: Any = None) -> bool:
    return hasattr(self.untyped_storage(), "_is_pinned")


def _make(original: Original, *arguments: Any, **named: Any) -> Any:
    if not named.get("pin_memory"):
        return original(*arguments, **named)
    return _marked(original(*arguments, **{**named, "pin_memory": False}))


def install() -> None:
    """Register the ops, and wrap the usual factories."""
    for key in ("CPU", "PrivateUse1"):
        override(aten._pin_memory.default, _pin, key)
        override(aten.is_pinned.default, _is_pinned, key)
    for name in _FACTORIES.split():
        wrap(torch, name)(_make)
