"""Converts between the values of a translation and Python's objects and Numba's types."""

import enum
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clearwing.jit import _numba
from clearwing.jit._compiler.builder import Builder, narrowed
from clearwing.jit._compiler.flow import UnsupportedError
from clearwing.jit._compiler.values import (
    INT32,
    INT64,
    UINT64,
    Array,
    DType,
    Maybe,
    Object,
    Scalar,
    Sign,
    Span,
    Tuple,
    Value,
    c_type,
    described,
    literal,
    times,
    unit,
)


@dataclass(frozen=True)
class Register:
    """A number that each work-item can ask for, such as `threadIdx.x`."""

    code: str


def packed_strides(shape: tuple[Scalar, ...], dtype: DType, layout: str) -> tuple[Scalar, ...]:
    """Return the strides of an array with no gaps, in "C" or "F" order."""
    direction = -1 if layout == "C" else 1
    strides = [literal(dtype.itemsize // unit(dtype)[1])]
    for size in shape[::direction]:
        strides.append(times(strides[-1], size))
    return tuple(strides[:-1][::direction])


def member_number(member: enum.Enum) -> int:
    """Return the integer that stands for a member of an enumeration."""
    return int(member) if isinstance(member, int) else list(type(member)).index(member)


def scalar_dtype(number: Any) -> DType:
    """Return the dtype that Numba gives a Python or NumPy number."""
    if isinstance(number, bool | np.generic) or not isinstance(number, int):
        return np.asarray(number).dtype
    if not -(2**63) <= number < 2**64:
        raise UnsupportedError(f"the integer {number} does not fit in 64 bits")
    return INT64 if number < 2**63 else UINT64


def _captured(out: Builder, array: Any) -> Array:
    """Make a global or closure array a hidden argument. A NumPy one is frozen, as in Numba."""
    if id(array) not in out.captured:
        is_frozen = isinstance(array, np.ndarray | np.void)
        dtype, shape = out.real(array.dtype), tuple(map(literal, array.shape))
        if is_frozen:
            strides, layout = packed_strides(shape, dtype, "C"), "C"
        else:
            strides, layout = tuple(literal(each // unit(dtype)[1]) for each in array.strides), "A"
        name = out.name("constant" if is_frozen else "captured")
        value = Array(dtype, "global", name, shape, strides, layout, frozenset([name]))
        out.captured[id(array)] = array, value
        out.frozen |= value.roots if is_frozen else set()
    return out.captured[id(array)][1]


def from_python(out: Builder, value: Any) -> Value:
    """Return a constant, a global or an attribute of one as a value."""
    if isinstance(value, Register):
        return Scalar(INT32, f"((int){value.code})", sign=Sign.NATURAL)
    if isinstance(value, enum.Enum):
        return replace(literal(member_number(value)), enumeration=type(value))
    if isinstance(value, np.datetime64 | np.timedelta64):
        return literal(value.astype(INT64), value.dtype)
    if isinstance(value, int | float | complex | np.number | np.bool_):
        dtype = scalar_dtype(value)
        c_type(dtype)
        return literal(value, dtype if out.options.has_float64 else narrowed(dtype))
    if isinstance(value, tuple):
        items = tuple(from_python(out, each) for each in value)
        return Tuple(items, getattr(value, "_fields", ()))
    if isinstance(value, slice | range):
        ends = (value.start, value.stop, value.step)
        return Span(type(value), tuple(from_python(out, each) for each in ends))
    if hasattr(type(value), "strides") and not isinstance(value, str):
        return _captured(out, value)
    return Object(value)


def to_python(value: Value, role: str) -> Any:
    """Return a value that has to be known now as a Python object."""
    if isinstance(value, Object):
        return value.value
    if isinstance(value, Scalar) and value.constant is not None:
        return value.constant
    if isinstance(value, Tuple):
        return tuple(to_python(each, role) for each in value.items)
    raise UnsupportedError(f"{role} has to be a constant, not {described(value)}")


def numba_type(value: Value) -> Any:
    """Return a value's type as Numba would give it."""
    types = _numba.types
    match value:
        case Scalar():
            return _numba.from_dtype(value.dtype)
        case Array():
            element = _numba.from_dtype(value.dtype)
            is_record = value.dtype.names and not value.shape
            return element if is_record else types.Array(element, len(value.shape), value.layout)
        case Tuple():
            return types.BaseTuple.from_types([numba_type(each) for each in value.items])
        case Maybe():
            return types.Optional(numba_type(value.value))
        case Object(value=None):
            return types.none
        case Object(value=str()):
            return types.literal(value.value)
    return types.pyobject
