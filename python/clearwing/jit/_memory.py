"""The functions that make device arrays, and host arrays for transfers."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from clearwing.jit import devicearray


class MappedNDArray(np.ndarray[Any, Any]):
    """A host array for kernels. Each launch copies it in and back, with no warning."""


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    """Copy a host array to the current device, or into the device array `to`."""
    if to is None:
        return devicearray.auto_device(obj, copy=copy)[0]
    if copy:
        as_cuda_array(to).copy_to_device(obj if is_cuda_array(obj) else np.asarray(obj))
    return to


def _extent(shape: Any, strides: Any, dtype: Any) -> int:
    """Return how many elements an array with these strides spans."""
    itemsize = np.dtype(dtype).itemsize
    if len(shape) != len(strides) or any(each < 0 or each % itemsize for each in strides):
        raise ValueError(f"give each axis a stride that is a whole number of {itemsize} bytes")
    last = sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    return int(last // itemsize + 1) if all(shape) else 0


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> Any:
    """Return a device array whose elements are not set."""
    if strides is None:
        return devicearray.allocate(shape, dtype, order)
    shape, strides = (tuple(each) if np.ndim(each) else (each,) for each in (shape, strides))
    memory = devicearray.allocate(_extent(shape, strides, dtype), dtype)
    steps = tuple(each // np.dtype(dtype).itemsize * memory.dtype.itemsize for each in strides)
    return devicearray.restrided(memory, shape, steps)


def pinned_array(shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C") -> Any:
    """Return a NumPy array. Transfers are as fast from any."""
    return np.ndarray(shape, dtype, strides=strides, order=order)


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Any = "C",
    stream: Any = 0,
    **cuda_options: Any,
) -> Any:
    """Return a NumPy array that holds a kernel's results as soon as the launch returns."""
    return pinned_array(shape, dtype, strides, order).view(MappedNDArray)


def device_array_like(ary: Any, stream: Any = 0) -> Any:
    """Return a device array with another's shape, dtype and order."""
    return device_array(ary.shape, ary.dtype, order=devicearray.order_of(ary))


def pinned_array_like(ary: Any) -> Any:
    """Return a `pinned_array` with another's shape, dtype and order."""
    return pinned_array(ary.shape, ary.dtype, order=devicearray.order_of(ary))


def mapped_array_like(ary: Any, stream: Any = 0, **cuda_options: Any) -> Any:
    """Return a `mapped_array` with another's shape, dtype and order."""
    return pinned_array_like(ary).view(MappedNDArray)


def pinned(*arrays: Any) -> contextlib.AbstractContextManager[None]:
    """Do nothing: transfers are as fast from any host array."""
    return contextlib.nullcontext()


@contextlib.contextmanager
def mapped(*arrays: Any, stream: Any = 0) -> Iterator[Any]:
    """Give views of host arrays that kernels can write."""
    views = [each.view(MappedNDArray) for each in arrays]
    yield views[0] if len(views) == 1 else views


def is_cuda_array(obj: Any) -> bool:
    """Say whether this is an array on one of Clearwing's devices."""
    return devicearray.is_cuda_ndarray(obj)


def as_cuda_array(obj: Any, sync: bool = True) -> Any:
    """Return a `clearwing.array` array as a Numba device array over the same memory."""
    if not is_cuda_array(obj):
        raise TypeError(f"a {type(obj).__name__} is not on an OpenCL device; use to_device")
    return devicearray.auto_device(obj)[0]
