"""Exchange with `clearwing.array`. Both sides have one cell, so each sees the other's writes."""

import ctypes
import sys
from typing import Any

import numpy as np
import torch

from clearwing._aliases import after_import
from clearwing.torch import _core
from clearwing.torch._backend import is_ours
from clearwing.torch._patching import Original, comfort, wrap

_DLPACK_OPENCL = 4
# By a capsule's name: where its structure has the type of its device.
_DEVICE_TYPE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}
_is_capsule, _capsule_contents = (
    ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))
    for name, result in (
        ("PyCapsule_IsValid", ctypes.c_int),
        ("PyCapsule_GetPointer", ctypes.c_void_p),
    )
)


def to_array(tensor: torch.Tensor) -> Any:
    """Return a `clearwing.array` array over the elements of a tensor on the device."""
    from clearwing.array import _core as arrays

    if not is_ours(tensor):
        given = tensor.device if torch.is_tensor(tensor) else type(tensor).__name__
        raise TypeError(f"to_array takes a tensor on an OpenCL device, not {given}")
    if tensor.dtype == torch.bfloat16:
        raise TypeError("arrays have no bfloat16; convert the tensor with `float()` first")
    tensor = tensor.resolve_conj().resolve_neg()
    dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))
    memory = _core.grow(tensor.untyped_storage().data_ptr(), 0).untyped_storage()
    size, start = memory.nbytes(), memory.data_ptr()
    whole = arrays.wrap(_core.lend_cell(start), tensor.get_device(), size, np.uint8, (size,))
    strides = tuple(stride * dtype.itemsize for stride in tensor.stride())
    offset = tensor.data_ptr() - start if tensor.numel() else 0
    return whole._strided(tuple(tensor.shape), strides, offset, dtype)


def to_tensor(array: Any) -> torch.Tensor:
    """Return a tensor over the elements of a `clearwing.array` array."""
    from clearwing.array._core import ndarray

    if not isinstance(array, ndarray):
        raise TypeError(f"to_tensor takes a clearwing.array array, not {type(array).__name__}")
    strides = [
        step if size > 1 else 0 for size, step in zip(array.shape, array.strides, strict=True)
    ]
    if any(each < 0 or each % array.itemsize for each in (array._offset, *strides)):
        raise ValueError(
            "a tensor cannot have negative strides, or parts of elements; copy the array"
        )
    whole = _core.share_cell(array._cell, array._device)
    empty = whole.new_empty(0, dtype=getattr(torch, array.dtype.name))
    strides = [max(step, 0) // array.itemsize for step in array.strides]
    return empty.set_(
        whole.untyped_storage(), array._offset // array.itemsize, array.shape, strides
    )


def _is_array(value: object) -> bool:
    arrays = sys.modules.get("clearwing.array._core")
    return arrays is not None and isinstance(value, arrays.ndarray)


def _exported(tensor: torch.Tensor) -> Any:
    if tensor.requires_grad:
        raise BufferError("autograd cannot follow a tensor into an array; use `tensor.detach()`")
    return to_array(tensor)


def _take_array(original: Original, *arguments: Any, **named: Any) -> Any:
    if arguments and _is_array(arguments[0]):
        arguments = (to_tensor(arguments[0]), *arguments[1:])
    return original(*arguments, **named)


def _copy_array(original: Original, *arguments: Any, **named: Any) -> Any:
    """`torch.tensor` warns of a tensor, but not of an array."""
    if not (arguments and _is_array(arguments[0])):
        return original(*arguments, **named)
    return torch.asarray(*arguments, copy=True, **named)


def _from_dlpack(original: Original, source: Any, **named: Any) -> Any:
    if not (is_ours(source) or _is_array(source)):
        return original(source, **named)
    return torch.asarray(source.detach() if is_ours(source) else source, **named)


def _is_of_opencl(capsule: Any) -> bool:
    for name, offset in _DEVICE_TYPE_OFFSETS.items():
        if _is_capsule(capsule, name):
            address = _capsule_contents(capsule, name) + offset
            return ctypes.c_int32.from_address(address).value == _DLPACK_OPENCL
    return False


def _from_capsule(original: Original, capsule: Any) -> Any:
    """PyTorch must not even try one of OpenCL: it would fail, and release the contents twice."""
    if not _is_of_opencl(capsule):
        return original(capsule)
    import clearwing.array as cp

    return to_tensor(cp.from_dlpack(capsule))


@comfort("tensors and arrays do not pass through DLPack: use `to_array` and `to_tensor`")
def _speak_dlpack() -> None:
    @wrap(torch.Tensor, "__dlpack_device__")
    def _(original: Original, self: torch.Tensor) -> Any:
        return (_DLPACK_OPENCL, self.get_device()) if is_ours(self) else original(self)

    @wrap(torch.Tensor, "__dlpack__")
    def _(original: Original, self: torch.Tensor, **named: Any) -> Any:
        return _exported(self).__dlpack__(**named) if is_ours(self) else original(self, **named)

    def to_capsule(original: Original, tensor: torch.Tensor, **named: Any) -> Any:
        return to_array(tensor).toDlpack(**named) if is_ours(tensor) else original(tensor, **named)

    wrap(torch._C, "_from_dlpack")(_from_capsule)
    for name, wrapper in (("from_dlpack", _from_dlpack), ("to_dlpack", to_capsule)):
        wrap(torch.utils.dlpack, name)(wrapper)
        setattr(torch, name, getattr(torch.utils.dlpack, name))


def _introduce() -> None:
    from clearwing.array import _creation

    _creation.converters.append(lambda value: _exported(value) if is_ours(value) else None)
    wrap(torch, "as_tensor")(_take_array)
    wrap(torch, "asarray")(_take_array)
    wrap(torch, "tensor")(_copy_array)


def install() -> None:
    """Teach each library the other's type, once the program has imported arrays."""
    _speak_dlpack()
    after_import("clearwing.array", _introduce)
