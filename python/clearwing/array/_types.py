"""NumPy's scalar types and constants, and questions about dtypes and memory."""

from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._common import publish
from clearwing.array._core import ndarray

_BORROWED = """
    base_repr binary_repr bool_ byte cdouble complex128 complex64 complexfloating csingle double
    dtype e euler_gamma float16 float32 float64 floating generic get_printoptions half index_exp
    inexact inf int16 int32 int64 int8 int_ intc integer intp isscalar issubdtype iterable
    longlong mintypecode nan ndindex newaxis number pi printoptions promote_types s_
    set_printoptions short signedinteger single typename ubyte uint uint16 uint32 uint64 uint8 uintc
    uintp ulonglong unsignedinteger ushort
"""
# What the namespace has from NumPy, with names that NumPy 2 has dropped and CuPy keeps.
borrowed = {
    **{name: getattr(np, name) for name in _BORROWED.split() if hasattr(np, name)},
    "bool": np.bool_,
    "long": np.dtype("l").type,
    "ulong": np.dtype("L").type,
    "float_": np.float64,
    "singlecomplex": np.complex64,
    "cfloat": np.complex128,
    "complex_": np.complex128,
    **dict.fromkeys(("Inf", "Infinity", "PINF", "infty"), np.inf),
    **dict.fromkeys(("NAN", "NaN"), np.nan),
    "NINF": -np.inf,
    "PZERO": 0.0,
    "NZERO": -0.0,
}
# NumPy has these only from its second version.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(given: Any) -> Any:
    return given.dtype if isinstance(given, ndarray) else given


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """Return whether the rule allows a cast."""
    return np.can_cast(_dtype_of(from_), to, casting)


def isdtype(dtype: Any, kind: Any) -> bool:
    """Return whether a dtype is another, or of a kind that the Array API names, or any of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == kind)
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is no kind of dtype; use one of {list(_KINDS)}")
    return np.dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Return the dtype that they promote to."""
    return np.result_type(*map(_dtype_of, arrays_and_dtypes))


def common_type(*arrays: ndarray) -> Any:
    """Return the inexact scalar type that holds the elements of them all."""
    return np.common_type(*(np.empty(0, a.dtype) for a in arrays))


def min_scalar_type(a: Any) -> np.dtype[Any]:
    """Return the smallest dtype that holds a number; for an array, its own."""
    return a.dtype if isinstance(a, ndarray) else np.min_scalar_type(a)


def finfo(dtype: Any) -> Any:
    """Return the limits of a float dtype, or of an array's."""
    return np.finfo(_dtype_of(dtype))


def iinfo(int_type: Any) -> Any:
    """Return the limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(int_type))


def byte_bounds(a: ndarray) -> tuple[int, int]:
    """Return the first byte that an array has, and the one after its last."""
    spans = [(length - 1) * stride for length, stride in zip(a.shape, a.strides, strict=True)]
    if a.size == 0:
        return a.data.ptr, a.data.ptr
    return a.data.ptr + sum(min(s, 0) for s in spans), a.data.ptr + sum(
        max(s, 0) for s in spans
    ) + a.itemsize


def may_share_memory(a: Any, b: Any, max_work: Any = None) -> bool:
    """Return whether the ranges of memory that two arrays span overlap."""
    if not (isinstance(a, ndarray) and isinstance(b, ndarray) and a.size and b.size):
        return False
    (start, end), (other_start, other_end) = byte_bounds(a), byte_bounds(b)
    return a._cell == b._cell and start < other_end and other_start < end


def _starts(a: ndarray) -> ndarray:
    result = _core.iota(1) + a._offset
    for length, stride in zip(a.shape, a.strides, strict=True):
        result = (result[:, None] + _core.iota(length) * stride).reshape(-1)
    return result


def shares_memory(a: Any, b: Any, max_work: Any = None) -> bool:
    """Return whether two arrays have a byte in common."""
    if not may_share_memory(a, b):
        return False
    starts, others = _starts(a), _starts(b)
    others.sort()
    return bool(
        (
            others.searchsorted(starts + a.itemsize)
            > others.searchsorted(starts - b.itemsize, "right")
        ).any()
    )


publish(globals())
