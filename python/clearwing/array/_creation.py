"""Arrays from other data, and arrays that hold one value throughout."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._common import integers, publish, widest_float
from clearwing.array._core import ndarray
from clearwing.array.cuda.device import Device

# Each gives the array for another library's object that is on the device already, or else None.
converters: list[Callable[[Any], ndarray | None]] = []


def using(device: Any) -> contextlib.AbstractContextManager[Any]:
    """Return the context for an Array API `device` argument."""
    if device is None:
        return contextlib.nullcontext()
    if not isinstance(device, Device | int):
        raise ValueError(f"device must be a Device or its index, not {device!r}")
    return Device(int(device))


def _upload(host: np.ndarray[Any, Any], dtype: Any, order: str) -> ndarray:
    dtype = np.dtype(host.dtype if dtype is None else dtype)
    dtype = _core.device_dtype(dtype if dtype.isnative else dtype.newbyteorder())
    if order in "KA":
        order = "F" if host.flags.f_contiguous and not host.flags.c_contiguous else "C"
    packed = np.asarray(host.T if order == "F" else host, dtype, order="C")
    result = _core.upload(packed.ctypes.data, dtype, packed.shape)
    return result.T.copy("F") if order == "F" else result


def _holds_arrays(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_holds_arrays, data))
    return isinstance(data, ndarray)


def _assemble(data: Any, dtype: Any) -> ndarray:
    """Stack nested lists that have arrays among their leaves."""
    parts = [asarray(part, dtype) for part in data]
    if len({part.shape for part in parts}) > 1:
        raise ValueError("setting an array element with a sequence: the parts' shapes differ")
    return _core.concatenate([part[None] for part in parts], 0)


def _found_on_device(data: Any) -> ndarray | None:
    if isinstance(data, ndarray):
        return data
    if hasattr(data, "__cupy_get_ndarray__"):
        return data.__cupy_get_ndarray__()
    return next((found for convert in converters if (found := convert(data)) is not None), None)


def _from_host(data: Any, dtype: Any, order: str) -> ndarray:
    try:
        # A dtype decides how Python's numbers are read; an array is converted as it is uploaded.
        host = np.asarray(data, None if isinstance(data, np.ndarray) else dtype)
    except (TypeError, ValueError):
        if not _holds_arrays(data):
            raise
        return asarray(_assemble(data, dtype), order=order)
    return _upload(host, dtype, order)


def _order(order: Any, default: str) -> str:
    if order is not None and (not isinstance(order, str) or order.upper() not in tuple("CFAK")):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    return default if order is None else order.upper()


def array(
    obj: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
    like: Any = None,
) -> ndarray:
    """Return an array on the current device. With `copy` False, a need to copy is an error."""
    order = _order(order, "K")
    found = _found_on_device(obj)
    if found is None:
        result = _from_host(obj, dtype, order)
    elif found._device != _core.current_device():
        result = _upload(found.get(order="A"), dtype, order)
    else:
        if type(found) is not ndarray and not subok:
            found = found.view(type=ndarray)
        result = found.astype(found.dtype if dtype is None else dtype, order, copy=bool(copy))
    if copy is not None and not copy and result is not found:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return result[(None,) * (ndmin - result.ndim)] if result.ndim < ndmin else result


def asarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    blocking: bool = False,
    like: Any = None,
) -> ndarray:
    """Return `a` as an array on the device, copying only if need be."""
    is_ready = type(a) is ndarray and dtype is None and order is None and not copy
    if is_ready and device is None and a._device == _core.current_device():
        return a
    with using(device):
        return array(a, dtype, copy, order)


def asanyarray(a: Any, dtype: Any = None, order: str | None = None, **options: Any) -> ndarray:
    """Return what `asarray` does, but let subclasses through."""
    if isinstance(a, ndarray):
        return array(a, dtype, options.get("copy"), order, subok=True)
    return asarray(a, dtype, order, **options)


def viewable(a: Any) -> ndarray:
    """Return `a` as an array on whichever device has it, since a copy would not see writes."""
    return a if isinstance(a, ndarray) else asarray(a)


def beside(a: ndarray, given: Any) -> ndarray:
    """Return numbers to compare with `a`. Without float64, Python's own are weak even in a list."""
    is_weak = a.dtype.kind == "f" and not hasattr(given, "dtype")
    if is_weak and widest_float() == np.float32 and not _holds_arrays(given):
        return asarray(given, np.complex64 if np.iscomplexobj(given) else np.float32)
    return asarray(given)


def assignable(a: ndarray, value: Any) -> ndarray:
    """Return what is assigned to `a` as an array on its device."""
    return asarray(value, None if isinstance(value, ndarray) else a.dtype, device=a._device)


def ascontiguousarray(a: Any, dtype: Any = None) -> ndarray:
    """Return `a` in row-major order."""
    return array(a, dtype, None, "C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> ndarray:
    """Return `a` in column-major order."""
    return array(a, dtype, None, "F", ndmin=1)


def asfarray(a: Any, dtype: Any = np.float64) -> ndarray:
    """Return `a` as floats."""
    return asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def asarray_chkfinite(a: Any, dtype: Any = None, order: str | None = None) -> ndarray:
    """Return what `asarray` does, or raise if there is an infinity or a NaN."""
    result = asarray(a, dtype, order)
    if result.dtype.kind in "fc" and not (result - result == 0).all():
        raise ValueError("array must not contain infs or NaNs")
    return result


def require(a: Any, dtype: Any = None, requirements: Any = None) -> ndarray:
    """Return `a` with a dtype and with flags: C, F, or O for owning its memory."""
    wanted = {name.upper()[0] for name in requirements or ()}
    if unknown := wanted - set("CFOAWE"):
        raise ValueError(f"the requirements {sorted(unknown)} are not known")
    if wanted >= {"C", "F"}:
        raise ValueError('Cannot specify both "C" and "F" order')
    result = asarray(a, dtype, "F" if "F" in wanted else "C" if "C" in wanted else None)
    return result.copy("A") if "O" in wanted and result.base is not None else result


def asnumpy(
    a: Any, stream: Any = None, order: str = "C", out: Any = None, *, blocking: bool = True
) -> np.ndarray[Any, Any]:
    """Return `a` as one of NumPy's arrays."""
    found = _found_on_device(a)
    if found is not None:
        return found.get(stream, order, out)
    host = np.asarray(a, order=order)  # type: ignore[call-overload]
    if out is None:
        return host
    out[...] = host
    return out


def astype(x: ndarray, dtype: Any, /, *, copy: bool = True, device: Any = None) -> ndarray:
    """Return the elements converted to another dtype."""
    return (x if device is None else asarray(x, device=device)).astype(dtype, copy=copy)


def copy(a: Any, order: str = "K") -> ndarray:
    """Return a copy on the current device."""
    return array(a, order=order)


def zeros(
    shape: Any, dtype: Any = float, order: str = "C", *, device: Any = None, like: Any = None
) -> ndarray:
    """Return an array of zeros. It takes no memory until it is written in part."""
    if device is None:
        return ndarray(shape, dtype, order=order)
    with using(device):
        return ndarray(shape, dtype, order=order)


def empty(
    shape: Any, dtype: Any = float, order: str = "C", *, device: Any = None, like: Any = None
) -> ndarray:
    """Return an array whose elements are unspecified."""
    return _core.left_unfilled(zeros(shape, dtype, order, device=device))


def _filled(result: ndarray, value: Any) -> ndarray:
    result[...] = value
    return result


def ones(
    shape: Any, dtype: Any = float, order: str = "C", *, device: Any = None, like: Any = None
) -> ndarray:
    """Return an array of ones."""
    return _filled(zeros(shape, dtype, order, device=device), True)


def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> ndarray:
    """Return an array that holds `fill_value` throughout."""
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, ndarray) else np.asarray(fill_value)).dtype
    return _filled(zeros(shape, dtype, order, device=device), fill_value)


def zeros_like(
    a: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: None = None,
    shape: Any = None,
    *,
    device: Any = None,
) -> ndarray:
    """Return zeros with the shape, dtype and order of `a`."""
    if subok is not None:
        raise TypeError("subok is not supported")
    if not isinstance(a, ndarray):
        a = np.asarray(a)
    shape = a.shape if shape is None else integers(shape)
    dtype = a.dtype if dtype is None else dtype
    order = _order(order, "K")
    if order == "K" and len(shape) == a.ndim and not (a.flags.c_contiguous or a.flags.f_contiguous):
        axes = sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis]))
        packed = zeros([shape[axis] for axis in axes], dtype, device=device)
        return packed.transpose(np.argsort(axes).tolist()).copy("K")
    if order in "KA":
        is_fortran = a.flags.f_contiguous and not a.flags.c_contiguous
        order = "F" if is_fortran and (order == "A" or len(shape) == a.ndim) else "C"
    return zeros(shape, dtype, order, device=device)


def empty_like(
    prototype: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: None = None,
    shape: Any = None,
    *,
    device: Any = None,
) -> ndarray:
    """Return unspecified elements with the shape, dtype and order of `prototype`."""
    return _core.left_unfilled(zeros_like(prototype, dtype, order, subok, shape, device=device))


def ones_like(
    a: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: None = None,
    shape: Any = None,
    *,
    device: Any = None,
) -> ndarray:
    """Return ones with the shape, dtype and order of `a`."""
    return _filled(zeros_like(a, dtype, order, subok, shape, device=device), True)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: None = None,
    shape: Any = None,
    *,
    device: Any = None,
) -> ndarray:
    """Return `fill_value` with the shape, dtype and order of `a`."""
    return _filled(zeros_like(a, dtype, order, subok, shape, device=device), fill_value)


publish(globals(), but=[using, viewable, beside, assignable])
