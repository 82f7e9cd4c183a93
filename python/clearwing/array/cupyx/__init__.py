"""`cupyx`: what CuPy has beyond NumPy. Its modules are imported when they are first used."""

import math
from typing import Any

import numpy as np

from clearwing.array import _absent, cuda
from clearwing.array._common import integers
from clearwing.array._indexing import scatter_add, scatter_max, scatter_min
from clearwing.array._ufuncs import rsqrt
from clearwing.array.linalg._errors import errstate, geterr, seterr

__all__ = [
    "empty_like_pinned",
    "empty_pinned",
    "errstate",
    "geterr",
    "rsqrt",
    "scatter_add",
    "scatter_max",
    "scatter_min",
    "seterr",
    "zeros_like_pinned",
    "zeros_pinned",
]
__getattr__ = _absent.other_names(__name__)


def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray[Any, Any]:
    """Return one of NumPy's arrays in pinned memory."""
    memory = cuda.alloc_pinned_memory(max(math.prod(integers(shape)) * np.dtype(dtype).itemsize, 1))
    return np.ndarray(shape, dtype, memory, order=order)


def empty_like_pinned(
    a: Any, dtype: Any = None, order: str = "K", subok: None = None, shape: Any = None
) -> np.ndarray[Any, Any]:
    """Return the same, with the shape, dtype and order of `a`."""
    if order.upper() in ("K", "A"):
        order = "F" if a.flags.fnc else "C"
    return empty_pinned(
        a.shape if shape is None else shape, a.dtype if dtype is None else dtype, order
    )


def _zeroed(host: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    host[...] = 0
    return host


def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray[Any, Any]:
    """Return zeros in pinned memory."""
    return _zeroed(empty_pinned(shape, dtype, order))


def zeros_like_pinned(
    a: Any, dtype: Any = None, order: str = "K", subok: None = None, shape: Any = None
) -> np.ndarray[Any, Any]:
    """Return zeros in pinned memory, with the shape, dtype and order of `a`."""
    return _zeroed(empty_like_pinned(a, dtype, order, subok, shape))
