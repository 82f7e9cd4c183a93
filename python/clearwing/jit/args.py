"""A kernel's arguments: their types, and the hints that say which way a host array is copied."""

import enum
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.jit import _numba, devicearray
from clearwing.jit._compiler.kernel import Known
from clearwing.jit._compiler.objects import member_number

__all__ = ["ArgHint", "In", "InOut", "Out", "wrap_arg"]

types = _numba.types
_NUMBERS = {float: types.float64, bool: types.boolean, complex: types.complex128}


class ArgHint:
    """A host array, and whether it is copied to the device and back."""

    copies_in = copies_back = True

    def __init__(self, value: Any) -> None:
        self.value = value


class In(ArgHint):
    """Copy the array to the device, and not back."""

    copies_back = False


class Out(ArgHint):
    """Copy the array back only. What the kernel does not write in it is undefined."""

    copies_in = False


class InOut(ArgHint):
    """Copy the array both ways, as happens with no hint."""


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    """Give a value a hint, unless it has one."""
    return value if isinstance(value, ArgHint) else default(value)


def _key(value: Any, leaves: list[Any]) -> Any:
    """Append an argument's numbers and arrays to `leaves`, and return what decides its type.

    This runs for every argument of every launch, so keys are cheaper than Numba's types.
    """
    kind = type(value)
    if isinstance(value, _core.ndarray):
        leaves.append(value)
        layout = "C" if value._c_contiguous else "F" if value._f_contiguous else "A"
        return "array", value.dtype, value.ndim, layout
    if kind in _NUMBERS or (kind is int and -(2**63) <= value < 2**63):
        leaves.append(value)
        return kind
    if isinstance(value, tuple):
        return "tuple", kind, *[_key(each, leaves) for each in value]
    return _rarer_key(value, leaves)


def _rarer_key(given: Any, leaves: list[Any]) -> Any:
    hint = wrap_arg(given)
    value = hint.value
    if isinstance(value, np.ndarray | np.void):
        leaves.append(hint)
        order = devicearray.order_of(value) if value.dtype.kind in "biufc" else "C"
        dtype = value.dtype if value.dtype.names else value.dtype.newbyteorder("=")
        return "array", dtype, value.ndim, order
    if hint is given:
        return _key(value, leaves)
    if isinstance(value, devicearray.DeviceRecordArray):
        leaves.append(devicearray.launchable(value))
        return "array", value.dtype, value.ndim, "C" if value.is_c_contiguous() else "A"
    if isinstance(value, enum.Enum):
        leaves.append(member_number(value))
        return "member", type(value)
    if value is None or isinstance(value, str | np.dtype | types.Type) or callable(value):
        return "known", type(value), value
    if (
        isinstance(value, np.generic | int | float)
        and not (dtype := np.asarray(value).dtype).hasobject
    ):
        leaves.append(value)
        return "number", dtype
    advice = "; CUDA's memory is not OpenCL's" if hasattr(value, "__cuda_array_interface__") else ""
    raise _numba.TypingError(f"a kernel cannot take this {type(value).__name__}{advice}")


def _numba_type(key: Any) -> Any:
    match key:
        case "array", dtype, rank, layout:
            element = _numba.from_dtype(dtype)
            return element if dtype.names and not rank else types.Array(element, rank, layout)
        case "tuple", kind, *items:
            return types.BaseTuple.from_types(list(map(_numba_type, items)), kind)
        case "member", kind:
            return types.EnumMember(kind, types.int64)
        case "known", _, value:
            return types.none if value is None else Known(value)
        case "number", dtype:
            return _numba.from_dtype(dtype)
    return _NUMBERS.get(key, types.int64)
