"""The arguments that ndimage's functions share: modes, axes, values per axis, and outputs."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._each import Array, widest_float

# The order is that of boundary.cl.
MODES = ("reflect", "mirror", "grid-wrap", "nearest", "grid-constant", "wrap", "constant")


def checked_mode(mode: Any) -> str:
    """Return a name from MODES."""
    if not isinstance(mode, str) or mode not in (*MODES, "grid-mirror"):
        raise RuntimeError(f"boundary mode {mode!r} is not supported; use one of {MODES}")
    return "reflect" if mode == "grid-mirror" else mode


def per_axis(value: Any, count: int, name: str) -> list[Any]:
    """Return a list of `count` values, from one value or a sequence."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value] * count
    if len(values := list(value)) != count:
        raise RuntimeError(f"{name} must have {count} values, one an axis, not {len(values)}")
    return values


def output_dtype(output: Any, default: Any, shape: tuple[int, ...]) -> numpy.dtype[Any]:
    """Return the result's dtype, given None, a dtype, or the array that is to hold it."""
    if is_array := isinstance(output, _core.ndarray):
        if output.shape != shape:
            raise RuntimeError(f"output has the shape {output.shape}, and the result {shape}")
        output = output.dtype
    elif isinstance(output, numpy.ndarray):
        raise TypeError("output must be a dtype or a device array")
    dtype = numpy.dtype(_core.device_dtype(default if output is None else output))
    if numpy.dtype(default).kind == "c" and dtype.kind != "c":
        if is_array or isinstance(output, str):
            raise RuntimeError("output must have a complex dtype")
        warnings.warn("promoting specified output dtype to complex", stacklevel=4)
        return numpy.promote_types(dtype, numpy.complex64)
    return dtype


def working_float(*dtypes: Any) -> numpy.dtype[Any]:
    """Return float32 if these are all floats that narrow, or else the device's widest."""
    if all(dtype.char in "efF" for dtype in dtypes):
        return numpy.dtype(numpy.float32)
    return widest_float()


def packed(array: Array) -> Array:
    """Return an array that a kernel can read; OpenCL C has no arithmetic on halves."""
    dtype = numpy.float32 if array.dtype == numpy.float16 else array.dtype
    return cp.ascontiguousarray(array, dtype).reshape(array.shape)


def converted(values: Array, dtype: Any) -> Array:
    """Cast as SciPy's filters do: an integer takes the whole part, and wraps."""
    if values.dtype.kind == "f" and dtype.kind in "biu":
        whole = values.astype(numpy.int64)
        if dtype == numpy.uint64:
            return cp.where(values > 0, values.astype(dtype), whole.astype(dtype))
        values = whole
    return values.astype(dtype, copy=False)


def deliver(values: Array, output: Any, default: Any) -> Array:
    """Return fresh values as `output` asks."""
    values = converted(values, output_dtype(output, default, values.shape))
    if not isinstance(output, _core.ndarray):
        return values
    output[...] = values
    return output


def each_axis(axes: tuple[int, ...], **settings: Any) -> Iterable[tuple[Any, ...]]:
    """Return each axis with its value of each setting."""
    lists = [per_axis(value, len(axes), name) for name, value in settings.items()]
    return zip(axes, *lists, strict=True)
