"""Views, and the ops and methods that make, replace or grow a tensor's storage."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from clearwing.torch import _core
from clearwing.torch._backend import NAME, aten, kernel

_CPU = torch._C.DispatchKey.CPU
# The CPU's kernels of these touch no data.
_VIEWS = (
    aten.as_strided.default,
    aten.view.default,
    aten._reshape_alias.default,
    aten.unfold.default,
    aten.view_as_real.default,
    aten.view_as_complex.default,
    aten.is_set_to.default,
    aten.set_.source_Tensor,
    aten.set_.source_Storage,
)


def _with_room(storage: Any, size: int) -> Any:
    """Return a storage with the same elements, and at least that many bytes."""
    return (
        storage
        if size <= storage.nbytes()
        else _core.grow(storage.data_ptr(), size).untyped_storage()
    )


def _set(
    self: torch.Tensor,
    source: Any,
    storage_offset: int,
    size: Sequence[int],
    stride: Sequence[int] = (),
) -> Any:
    strides = stride or [math.prod(size[axis + 1 :]) for axis in range(len(size))]
    last = storage_offset + sum(
        (length - 1) * step for length, step in zip(size, strides, strict=False)
    )
    source = source.untyped()
    if source.device == self.device and all(size):
        source = _with_room(source, (last + 1) * self.element_size())
    op = aten.set_.source_Storage_storage_offset
    return op._op_dk(
        _CPU,
        self,
        source,
        storage_offset,
        size,
        stride or torch.empty(size, device="meta").stride(),
    )


def _resize(self: torch.Tensor, size: Sequence[int], memory_format: Any = None) -> Any:
    if list(size) == list(self.shape) and memory_format is None:
        return self
    stride = torch.empty(size, device="meta", memory_format=memory_format).stride()
    return _set(self, self.untyped_storage(), int(self.storage_offset()), size, stride)


def _is_replaceable(self: torch.Tensor, other: torch.Tensor) -> bool:
    """Between the CPU and us, `Module.to` then keeps its parameters, so tied ones stay tied."""
    return all(
        each.layout == torch.strided and not each.is_meta and not each.is_quantized
        for each in (self, other)
    )


def _new_storage(kind: type, *arguments: Any, **named: Any) -> Any:
    """PyTorch would ask for the device's allocator, and Python cannot give it one."""
    device = named.get("device")
    if device is None or torch.device(device).type != NAME:
        return torch._C.StorageBase.__new__(kind, *arguments, **named)
    contents = arguments[0] if arguments else 0
    make = torch.empty if isinstance(contents, int) else torch.tensor
    return make(contents, dtype=torch.uint8, device=device).untyped_storage()


def install() -> None:
    """Register the ops, and mend the methods that would need an allocator."""
    for op in _VIEWS:
        kernel(op)(functools.partial(op._op_dk, _CPU))
    kernel(aten.set_.source_Storage_storage_offset)(_set)
    kernel(aten.set_.default)(lambda self: self.set_(self.new_empty(0)))
    kernel(aten.resize_.default)(_resize)
    kernel(aten._has_compatible_shallow_copy_type.default)(_is_replaceable)
    kernel(aten._has_compatible_shallow_copy_type.default, key="AutogradPrivateUse1")(
        _is_replaceable
    )
    torch.UntypedStorage.__new__ = _new_storage
