"""Checks the sizes, dtypes and parameters that the distributions are given."""

from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._common import Number, integers
from clearwing.array.random._stream import Shape


def shape_of(size: Any, *parameters: Any) -> Shape:
    """Return the result's shape: `size`, which the parameters must broadcast to, or theirs."""
    shapes = [x.shape for x in parameters if getattr(x, "ndim", 0)]
    if size is None:
        return numpy.broadcast_shapes(*shapes)
    shape = integers(size)
    if shape and min(shape) < 0:
        raise ValueError("negative dimensions are not allowed")
    if shapes and numpy.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} cannot be broadcast to size {shape}")
    return shape


def parameter(value: Any, dtype: Any) -> Any:
    """Return a Python number, which can be checked without waiting for the device, or an array."""
    if value is None:
        raise TypeError("a distribution's parameter must be a number or an array, not None")
    if isinstance(value, Number):
        return float(value) if numpy.dtype(dtype).kind == "f" else int(value)
    return cp.asarray(value, dtype)


def floats(dtype: Any) -> tuple[numpy.dtype[Any], numpy.dtype[Any]]:
    """Return the dtype of a continuous distribution's result, and the one to compute it in."""
    result = numpy.dtype(_core.device_dtype(dtype))
    if result.kind != "f":
        raise TypeError(f"this distribution gives floats, not {numpy.dtype(dtype)}")
    return result, result if result.itemsize > 2 else numpy.dtype(numpy.float32)


def require(condition: Any, message: str, *details: Any) -> None:
    """Raise ValueError unless the condition holds everywhere. An array waits for the device."""
    if not (condition if isinstance(condition, bool) else condition.all()):
        raise ValueError(message.format(*details) if details else message)
