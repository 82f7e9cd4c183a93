"""Views, and the ops and methods that make, replace or grow a tensor's storage."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from clearwing.torch import _core
from clearwing.torch._backend import NAME, aten, kernel
from clearwing.torch._patching import Original, wrap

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
    if size <= storage.nbytes():
        return storage
    if _core.grow(storage.data_ptr(), 0).untyped_storage().data_ptr() != storage.data_ptr():
        raise RuntimeError("a slice of a storage cannot grow")
    return _core.grow(storage.data_ptr(), size).untyped_storage()


def _set(
    self: torch.Tensor,
    source: Any,
    storage_offset: int,
    size: Sequence[int],
    stride: Sequence[int] = (),
) -> Any:
    strides = stride or torch.empty(size, device="meta").stride()
    last = storage_offset + sum(
        (length - 1) * step for length, step in zip(size, strides, strict=False)
    )
    source = source.untyped()
    if source.device == self.device and all(size):
        source = _with_room(source, (last + 1) * self.element_size())
    op = aten.set_.source_Storage_storage_offset
    return op._op_dk(_CPU, self, source, storage_offset, size, strides)


def _resize(self: torch.Tensor, size: Sequence[int], memory_format: Any = None) -> Any:
    if list(size) == list(self.shape) and memory_format is None:
        return self
    stride = torch.empty(size, device="meta", memory_format=memory_format).stride()
    return _set(self, self.untyped_storage(), int(self.storage_offset()), size, stride)


def _is_replaceable(self: torch.Tensor, other: torch.Tensor) -> bool:
    """Between the CPU and us, `Module.to` then keeps its parameters, so tied ones stay tied."""
    if self.is_sparse and other.is_sparse:
        return bool(self.device == other.device)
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
    make = torch.tensor if hasattr(contents, "__len__") else torch.empty
    return make(contents, dtype=torch.uint8, device=device).untyped_storage()


def _on_device(name: str, method: Callable[..., Any]) -> None:
    """Replace a method of storages, for those that are ours."""

    @wrap(torch.UntypedStorage, name)
    def _(original: Original, self: Any, *arguments: Any, **named: Any) -> Any:
        return (method if self.device.type == NAME else original)(self, *arguments, **named)


def _resize_storage(self: Any, size: int) -> Any:
    if size != self.nbytes():
        raise RuntimeError("a storage on an OpenCL device keeps its size; resize its tensor")
    return self


def _swap_bytes(self: Any, element_size: int) -> None:
    host = self.cpu()
    host._byteswap(element_size)
    self.copy_(host)


def _write_file(self: Any, *arguments: Any) -> None:
    self.cpu()._write_file(*arguments)


def _set_from_file(self: Any, *arguments: Any) -> Any:
    return self.copy_(torch.UntypedStorage(self.nbytes())._set_from_file(*arguments))


def _refuse_to_share(self: Any) -> None:
    raise RuntimeError("processes cannot share the memory of an OpenCL device; send `tensor.cpu()`")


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
    _on_device("new", lambda self: torch.UntypedStorage(device=self.device))
    _on_device("resize_", _resize_storage)
    _on_device("_byteswap", _swap_bytes)
    _on_device("_write_file", _write_file)
    _on_device("_set_from_file", _set_from_file)
    _on_device("_share_fd_cpu_", _refuse_to_share)
    _on_device("_share_filename_cpu_", _refuse_to_share)
