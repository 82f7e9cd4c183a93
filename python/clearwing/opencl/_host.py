"""Host memory as programs give it: an array, a buffer, an address, or a cffi or ctypes pointer."""

import ctypes
import numbers
from typing import Any, NamedTuple

import numpy as np

from clearwing.opencl._driver import get_ffi, natural


class HostMemory(NamedTuple):
    """A run of bytes, and the object that must live while the driver uses them."""

    address: int
    size: int
    owner: object


def is_cffi(value: object) -> bool:
    """Say whether a value is cffi's, without importing cffi."""
    return type(value).__module__ == "_cffi_backend" and isinstance(value, get_ffi().CData)


def _as_array(value: Any) -> Any:
    if hasattr(value, "__array_interface__"):
        return np.asarray(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise TypeError(
            f"host memory is a NumPy array, a buffer, an address or a cffi pointer, not "
            f"{type(value).__name__}"
        ) from None


def _bare_address(value: Any) -> int | None:
    if isinstance(value, ctypes.c_void_p | ctypes._Pointer):
        return ctypes.cast(value, ctypes.c_void_p).value or 0
    if isinstance(value, numbers.Integral) and not isinstance(value, np.generic):
        return natural(int(value), "an address", bits=64)
    return int(get_ffi().cast("size_t", value)) if is_cffi(value) else None


def host_memory(value: Any, size: int | None, *, is_written: bool = False) -> HostMemory:
    """Return the first `size` bytes of a value, or all if None, in the order that memory has."""
    size = None if size is None else natural(size, "size")
    if (address := _bare_address(value)) is not None:
        if size is None:
            raise ValueError("an address or a pointer needs a size")
        if not address:
            raise ValueError("the pointer to host memory is null")
        return HostMemory(address, size, value)
    array = _as_array(value)
    if not array.flags.forc or array.dtype.hasobject:
        raise ValueError("the array is not one run of numbers; use numpy.ascontiguousarray")
    if is_written and not array.flags.writeable:
        raise ValueError("the array is read-only")
    if size is not None and size > array.nbytes:
        raise ValueError(f"the size is {size}, but the array has only {array.nbytes} bytes")
    return HostMemory(array.ctypes.data, array.nbytes if size is None else size, array)


def eq_addr(a: Any, b: Any) -> bool:
    """Say whether two NumPy arrays start at the same address."""
    return bool(a.ctypes.data == b.ctypes.data)


def realign_array(a: Any, align: int, np: Any = np) -> Any:
    """Return `a` if it is contiguous and starts at a multiple of `align` bytes, or such a copy."""
    if align < 1:
        raise ValueError(f"the alignment must be positive, not {align}")
    if a.ctypes.data % align == 0 and a.flags.c_contiguous:
        return a
    room = np.empty(a.nbytes + align, np.uint8)
    aligned = np.ndarray(a.shape, a.dtype, room, -room.ctypes.data % align)
    aligned[...] = a
    return aligned
