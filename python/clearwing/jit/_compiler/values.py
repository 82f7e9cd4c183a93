"""What a Python variable holds while a kernel is translated: types, and OpenCL C for the rest."""

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearwing.jit._compiler.flow import UnsupportedError

DType = np.dtype[Any]
BOOL, INT32, INT64, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64 = (
    np.dtype(code) for code in ("?", "i4", "i8", "u4", "u8", "f2", "f4", "f8")
)

_INTEGER_TYPES = {1: "char", 2: "short", 4: "int", 8: "long"}


def c_type(dtype: DType) -> str:
    """Return the type of a variable that holds one number. A float holds a float16."""
    if dtype.kind in "iumM":
        return "u" * (dtype.kind == "u") + _INTEGER_TYPES[dtype.itemsize]
    if dtype.kind in "fc" and component(dtype).itemsize <= 8:
        return ("double" if component(dtype).itemsize == 8 else "float") + "2" * (dtype.kind == "c")
    if dtype.kind != "b":
        raise UnsupportedError(f"a kernel cannot compute with {dtype}")
    return "bool"


def component(dtype: DType) -> DType:
    """Return the dtype of a complex number's parts, or any other dtype itself."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def unit(dtype: DType) -> tuple[str, int]:
    """Return the type that a pointer into an array of this dtype points at, and its size."""
    if dtype.kind in "bV":
        return "uchar", 1
    if dtype == FLOAT16:
        return "ushort", 2
    return c_type(component(dtype)), component(dtype).itemsize


class Sign(enum.IntEnum):
    """What is known of an integer. An index that is not negative needs no wrapping around."""

    ANY = 0
    NATURAL_UNLESS_OVERFLOWED = 1
    NATURAL = 2


@dataclass(frozen=True)
class Scalar:
    """A number. Its code has no effects, reads no memory, and can be an operand as it stands."""

    dtype: DType
    code: str
    constant: Any = None
    sign: Sign = Sign.ANY
    # A member of an IntEnum is held as its value, and any other as its position.
    enumeration: Any = None


@dataclass(frozen=True)
class Array:
    """A view of memory, with strides in `unit`s. A record is such a view with no axes."""

    dtype: DType
    space: str
    pointer: str
    shape: tuple[Scalar, ...]
    strides: tuple[Scalar, ...]
    layout: str
    # The arguments or declarations that it can be part of.
    roots: frozenset[str]
    # Whether the same memory can also be reached as another type.
    is_punned: bool = False

    @property
    def target_type(self) -> str:
        return f"{self.space} {'cw_punned_' * self.is_punned}{unit(self.dtype)[0]}"


@dataclass(frozen=True)
class Tuple:
    items: tuple["Value", ...]
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Span:
    """A range or a slice, as its start, stop and step."""

    kind: type
    items: tuple["Value", ...]


@dataclass(frozen=True)
class Maybe:
    """A value on some paths, and None on others."""

    is_present: Scalar
    value: "Value"


@dataclass(frozen=True, eq=False)
class Object:
    """A Python object that is known now: a module, a function, a type, a string or None."""

    value: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Object):
            return False
        is_plain = isinstance(self.value, str | np.dtype) and type(self.value) is type(other.value)
        return self.value is other.value or (is_plain and self.value == other.value)


@dataclass(frozen=True)
class Method:
    """A lowering that is bound to its first argument."""

    lowering: Callable[..., "Value"]
    receiver: "Value"


@dataclass(frozen=True)
class Iterator:
    """`advance` emits one step, and returns the item and whether there was one."""

    advance: Callable[[], tuple["Value", Scalar]]


Value = Scalar | Array | Tuple | Span | Maybe | Object | Method | Iterator
NONE = Object(None)


def _float_literal(number: float, dtype: DType) -> str:
    is_double = dtype == FLOAT64
    if math.isfinite(number):
        text = repr(number) if is_double else f"{np.float32(number)!s}f"
    else:
        text = "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
        text = f"((double){text})" if is_double else text
    return f"({text})" if text.startswith("-") else text


def literal(number: Any, dtype: DType = INT64) -> Scalar:
    """Return a constant, converted as a cast would convert it."""
    if dtype.kind == "b":
        return Scalar(dtype, "true" if number else "false", bool(number), Sign.NATURAL)
    if dtype.kind in "fc":
        with np.errstate(over="ignore"):
            number = dtype.type(number).item()
        parts = [_float_literal(each, component(dtype)) for each in (number.real, number.imag)]
        code = f"(({c_type(dtype)})({', '.join(parts)}))" if dtype.kind == "c" else parts[0]
        return Scalar(dtype, code, number)
    count = 1 << 8 * dtype.itemsize
    least = 0 if dtype.kind == "u" else -count // 2
    number = (int(number) - least) % count + least
    suffix = {"int": "", "uint": "U", "long": "L", "ulong": "UL"}.get(c_type(dtype))
    if suffix is None:
        code = f"(({c_type(dtype)}){number})"
    elif number == least < 0:
        code = f"({number + 1}{suffix} - 1)"
    else:
        code = f"({number}{suffix})" if number < 0 else f"{number}{suffix}"
    return Scalar(dtype, code, number, Sign.NATURAL if number >= 0 else Sign.ANY)


def plus(a: Scalar, b: Scalar) -> Scalar:
    """Add two int64 sizes or offsets."""
    if a.constant is not None and b.constant is not None:
        return literal(a.constant + b.constant)
    if 0 in (a.constant, b.constant):
        return a if b.constant == 0 else b
    return Scalar(INT64, f"({a.code} + {b.code})", sign=min(a.sign, b.sign))


def times(a: Scalar, b: Scalar) -> Scalar:
    """Multiply two int64 sizes or offsets."""
    if None not in (a.constant, b.constant) or 0 in (a.constant, b.constant):
        return literal((a.constant or 0) * (b.constant or 0))
    if 1 in (a.constant, b.constant):
        return a if b.constant == 1 else b
    return Scalar(INT64, f"({a.code} * {b.code})", sign=min(a.sign, b.sign))


def described(value: Value) -> str:
    """Name a value's type for an error message."""
    match value:
        case Scalar():
            return value.enumeration.__name__ if value.enumeration else str(value.dtype)
        case Array():
            space = {"local": "shared", "private": "local"}.get(value.space, value.space)
            return f"a {len(value.shape)}-d {space} array of {value.dtype}"
        case Tuple():
            return f"a tuple ({', '.join(map(described, value.items))})"
        case Span():
            return f"a {value.kind.__name__}"
        case Maybe():
            return f"{described(value.value)} or None"
        case Object():
            return str(getattr(value.value, "__name__", None) or repr(value.value)[:60])
    return "an iterator" if isinstance(value, Iterator) else "a method"


def as_scalar(value: Value, kinds: str = "biufcmM", role: str = "a number") -> Scalar:
    """Return a value that has to be a number of one of these kinds."""
    value = value.value if isinstance(value, Maybe) else value
    if not isinstance(value, Scalar) or value.dtype.kind not in kinds:
        raise UnsupportedError(f"expected {role}, not {described(value)}")
    return value


def as_array(value: Value) -> Array:
    """Return a value that has to be an array."""
    if not isinstance(value, Array):
        raise UnsupportedError(f"expected an array, not {described(value)}")
    return value


def as_constant(value: Value, role: str) -> int:
    """Return a value that has to be an integer that is known now."""
    number = as_scalar(value, "biu", f"an integer for {role}").constant
    if number is None:
        raise UnsupportedError(f"{role} has to be a constant")
    return int(number)


def as_items(value: Value) -> tuple[Value, ...]:
    """Return a tuple's items, or any other value as the only one."""
    return value.items if isinstance(value, Tuple) else (value,)
