"""The old types of tensors, such as `torch.cuda.FloatTensor`."""

import functools
from typing import Any

import torch

from clearwing.torch import _placement
from clearwing.torch._backend import NAME, is_ours
from clearwing.torch._patching import Original, is_asked_by_program, wrap


class TensorType(type):
    """A dtype on our device. Calling it makes a tensor, as its namesake for the CPU does."""

    dtype: torch.dtype
    layout, is_cuda, is_sparse = torch.strided, True, False

    def __call__(cls, *arguments: Any, device: _placement.Device = None) -> Any:
        place = torch.device(NAME, _placement.index_of(device))
        if len(arguments) == 1 and torch.is_tensor(arguments[0]):
            return arguments[0].to(place, cls.dtype)
        return torch.empty(0, dtype=cls.dtype, device=place).new(*arguments)

    def __instancecheck__(cls, value: Any) -> bool:
        return is_ours(value) and value.dtype == cls.dtype


_KINDS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
TYPES = {
    name: TensorType(name, (), {"dtype": getattr(torch, name).dtype, "__module__": "torch.cuda"})
    for name in (f"{kind}Tensor" for kind in _KINDS)
}


def _named(kind: Any) -> Any:
    """Return the type that a string names, if it is one of these."""
    if isinstance(kind, str) and kind.startswith(("torch.cuda.", f"torch.{NAME}.")):
        return TYPES.get(kind.rpartition(".")[2], kind)
    return kind


def _set_default(original: Original, kind: Any) -> None:
    kind = _named(kind)
    if isinstance(kind, TensorType):
        torch.set_default_dtype(kind.dtype)
        torch.set_default_device(NAME)
        return
    original(kind)
    if _placement.means_us(torch.get_default_device()):
        torch.set_default_device(None)


def install() -> None:
    """Put them in `torch.cuda`, and teach the functions that take one."""
    vars(torch.cuda).update(TYPES)
    wrap(torch, "set_default_tensor_type")(_set_default)
    original = torch.Tensor.type

    def convert(self: Any, dtype: Any = None, non_blocking: bool = False, **named: Any) -> Any:
        if dtype is None:
            name = original(self)
            return name.replace(NAME, "cuda") if is_asked_by_program() else name
        kind = _named(dtype)
        if not isinstance(kind, TensorType):
            return original(self, dtype, non_blocking, **named)
        return self.to(self.device if is_ours(self) else NAME, kind.dtype, **named)

    torch.Tensor.type = functools.wraps(original)(convert)
