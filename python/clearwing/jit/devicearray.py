"""Numba's device arrays. Those of numbers are `clearwing.array` arrays with a few more methods."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import clearwing.array as cp
from clearwing.array import _core
from clearwing.jit._compiler.builder import narrowed

__all__ = [
    "DeviceNDArray",
    "DeviceRecordArray",
    "NarrowingWarning",
    "auto_device",
    "is_cuda_ndarray",
]


class NarrowingWarning(UserWarning):
    """float32 stands in for float64, which the device lacks."""


def device_dtype(dtype: Any) -> np.dtype[Any]:
    """Return the dtype that the current device uses for this one, with a warning if it differs."""
    wanted: np.dtype[Any] = np.dtype(dtype)
    if wanted.hasobject:
        raise TypeError(f"a device cannot hold Python objects, which {wanted} has")
    wanted = wanted if wanted.names else wanted.newbyteorder("=")
    if _core.has_float64(_core.current_device()) or narrowed(wanted) == wanted:
        return wanted
    message = f"the device has no float64, so {wanted} arrays become {narrowed(wanted)}"
    warnings.warn(message, NarrowingWarning, stacklevel=3)
    return narrowed(wanted)


class _Transfers:
    """What both kinds of device array add. All streams share one queue, so `stream` is ignored."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    flags: Any
    stream = 0

    def _get(self) -> Any:
        raise NotImplementedError

    def _check_match(self, other: Any) -> None:
        if self.dtype not in (other.dtype, _as_on(self, other.dtype)):
            raise TypeError(f"incompatible dtype: {self.dtype} vs. {other.dtype}")
        if [n for n in self.shape if n != 1] != [n for n in other.shape if n != 1]:
            raise ValueError(f"incompatible shape: {self.shape} vs. {other.shape}")

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        """Return the elements in a NumPy array, which is `ary` if that is given."""
        if ary is None:
            return self._get()
        self._check_match(ary)
        ary[...] = self._get().reshape(ary.shape)
        return ary

    def copy_to_device(self: Any, ary: Any, stream: Any = 0) -> None:
        """Overwrite the elements with those of a NumPy or device array."""
        self._check_match(ary)
        self[...] = ary.reshape(self.shape)

    def is_c_contiguous(self) -> bool:
        return bool(self.flags["C_CONTIGUOUS"])

    def is_f_contiguous(self) -> bool:
        return bool(self.flags["F_CONTIGUOUS"])

    def split(self: Any, section: int, stream: Any = 0) -> Iterator[Any]:
        """Yield views of `section` elements each."""
        return (self[start : start + section] for start in range(0, len(self), section))

    def bind(self, stream: Any = 0) -> Any:
        return self

    @property
    def gpu_data(self) -> tuple[int, int]:
        """What is equal for two arrays that start at the same place."""
        memory = launchable(self)
        return memory._cell, memory._offset

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self._get(), dtype)


def _as_on(array: Any, dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if _core.has_float64(launchable(array)._device) else narrowed(dtype)


class DeviceNDArray(_Transfers, _core.ndarray):
    """An array of numbers. As in Numba, an element reads as a NumPy scalar."""

    def _get(self) -> Any:
        return self.get(order="A")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """Beside a NumPy array this is read as one, which Numba's programs expect."""
        if not any(isinstance(each, np.ndarray) for each in (*inputs, *options.get("out", ()))):
            return super().__array_ufunc__(ufunc, method, *inputs, **options)  # type: ignore[misc]
        hosts = (each._get() if isinstance(each, DeviceNDArray) else each for each in inputs)
        if any(map(is_cuda_ndarray, options.get("out", ()))):
            return NotImplemented
        return getattr(ufunc, method)(*hosts, **options)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        items = index if isinstance(index, tuple) else (index,)
        return part if part.ndim or any(each is ... for each in items) else part.get()[()]

    def __setitem__(self, index: Any, value: Any) -> None:
        is_on_host = isinstance(value, np.ndarray | list | tuple | range)
        super().__setitem__(index, upload(np.asarray(value, self.dtype)) if is_on_host else value)


class DeviceRecordArray(_Transfers):
    """An array of records or times, which `clearwing.array` lacks: bytes, along a further axis."""

    def __init__(self, memory: Any, dtype: np.dtype[Any]) -> None:
        self._bytes, self.dtype = memory, dtype
        self.shape, self.strides = memory.shape[:-1], memory.strides[:-1]
        self.ndim, self.size = len(self.shape), memory.size // dtype.itemsize
        self.nbytes = memory.size
        is_packed = memory._c_contiguous
        self.flags = {"C_CONTIGUOUS": is_packed, "F_CONTIGUOUS": is_packed and self.ndim < 2}

    def _get(self) -> Any:
        return np.ndarray(self.shape, self.dtype, np.ascontiguousarray(self._bytes.get()))

    def __len__(self) -> int:
        return self.shape[0]

    def _part(self, dtype: np.dtype[Any], offset: int = 0) -> Any:
        inner = np.empty((), dtype)
        shape, strides = self.shape + inner.shape, self.strides + inner.strides
        if inner.dtype.kind in "biufc":
            return self._bytes._strided(shape, strides, offset, inner.dtype, DeviceNDArray)
        memory = self._bytes._strided((*shape, inner.itemsize), (*strides, 1), offset, np.uint8)
        return DeviceRecordArray(memory, inner.dtype)

    def _view_of(self, index: Any) -> Any:
        if isinstance(index, str):
            return self._part(self.dtype[index], self.dtype.fields[index][1])  # type: ignore[index]
        items = index if isinstance(index, tuple) else (index,)
        return DeviceRecordArray(self._bytes[(*items, slice(None))], self.dtype)

    def __getitem__(self, index: Any) -> Any:
        part = self._view_of(index)
        return part if part.ndim or index is ... else part._get()[()]

    def __setitem__(self, index: Any, value: Any) -> None:
        part = self._view_of(index)
        value = value if is_cuda_ndarray(value) else upload(np.asarray(value, part.dtype))
        if isinstance(part, DeviceNDArray):
            part[...] = value
        elif value.dtype == part.dtype:
            part._bytes[...] = value._bytes
        else:
            raise TypeError(f"incompatible dtype: {part.dtype} vs. {value.dtype}")

    def view(self, dtype: Any) -> Any:
        """Return the same memory as another dtype of the same size."""
        if np.dtype(dtype).itemsize != self.dtype.itemsize:
            raise ValueError(
                f"cannot view {self.dtype} as {np.dtype(dtype)}, which has another size"
            )
        return self._part(np.dtype(dtype))

    def reshape(self, *shape: Any) -> "DeviceRecordArray":
        sizes = shape[0] if len(shape) == 1 and np.ndim(shape[0]) else shape
        return DeviceRecordArray(self._bytes.reshape(*sizes, self.dtype.itemsize), self.dtype)


def is_cuda_ndarray(obj: Any) -> bool:
    """Say whether this is an array on a device."""
    return isinstance(obj, _core.ndarray | DeviceRecordArray)


def launchable(array: Any) -> Any:
    """Return an ndarray with a device array's shape, strides and first byte."""
    if isinstance(array, _core.ndarray):
        return array
    return array._bytes._strided(array.shape, array.strides, 0, np.uint8)


def restrided(array: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """Return a view of either kind of device array."""
    if isinstance(array, _core.ndarray):
        return array._strided(shape, strides, 0, array.dtype, DeviceNDArray)
    memory = array._bytes._strided((*shape, array.dtype.itemsize), (*strides, 1), 0, np.uint8)
    return DeviceRecordArray(memory, array.dtype)


def allocate(shape: Any, dtype: Any, order: str = "C") -> Any:
    """Return a device array whose elements are not set."""
    dtype = device_dtype(dtype)
    if dtype.kind in "biufc":
        return DeviceNDArray(shape, dtype, order=order)
    sizes = tuple(shape) if np.ndim(shape) else (shape,)
    return DeviceRecordArray(cp.empty((*sizes, dtype.itemsize), np.uint8), dtype)


def order_of(array: Any) -> str:
    """Return the order of a packed copy of an array."""
    strides = [abs(each) for each, size in zip(array.strides, array.shape, strict=True) if size > 1]
    return "F" if strides[1:] and 0 < strides[0] < strides[-1] and array.size else "C"


def upload(host: Any) -> Any:
    """Return a packed copy of a NumPy array or record."""
    host = np.asarray(host)
    dtype = device_dtype(host.dtype)
    if dtype.kind in "biufc":
        array = cp.asarray(host.astype(dtype, copy=False), order=order_of(host))
        return restrided(array, array.shape, array.strides)
    flat = np.ascontiguousarray(host, dtype).reshape(-1).view(np.uint8)
    return DeviceRecordArray(cp.asarray(flat.reshape(*host.shape, dtype.itemsize)), dtype)


def auto_device(obj: Any, stream: Any = 0, copy: bool = True) -> tuple[Any, bool]:
    """Return an object as a device array, and whether that is a new one."""
    if is_cuda_ndarray(obj):
        return restrided(obj, obj.shape, obj.strides) if type(obj) is _core.ndarray else obj, False
    host = np.asarray(obj)
    return upload(host) if copy else allocate(host.shape, host.dtype, order_of(host)), True
