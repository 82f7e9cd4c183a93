"""The parameters of an elementwise or reduction kernel, and the types that a call gives them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearwing.array import _core

NUMBERS = int, float, complex, np.number, np.bool_
_C_TYPES = {
    "b1": "bool",
    "i1": "signed char",
    "i2": "short",
    "i4": "int",
    "i8": "long long",
    "u1": "unsigned char",
    "u2": "unsigned short",
    "u4": "unsigned int",
    "u8": "unsigned long long",
    "f2": "float16",
    "f4": "float",
    "f8": "double",
    "c8": "complex<float>",
    "c16": "complex<double>",
}


def c_type(dtype: np.dtype[Any]) -> str:
    """Return the name that a dtype has in CUDA C."""
    if (name := _C_TYPES.get(dtype.str[1:])) is None:
        raise TypeError(f"a kernel cannot take {dtype}")
    return name


def check_name(name: str) -> str:
    """Return a kernel's name, if C could spell it."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f'Invalid kernel name: "{name}"')
    return name


@dataclass(frozen=True)
class Parameter:
    """One of `T x, raw float32 y`. Without a dtype, `ctype` is a letter that stands for one."""

    name: str
    ctype: str
    dtype: np.dtype[Any] | None
    raw: bool
    is_const: bool


def parse_parameters(text: str, is_const: bool) -> tuple[Parameter, ...]:
    """Read a list of parameters."""
    parameters = []
    for piece in text.split(",") if text.strip() else ():
        words = piece.split()
        if len(words) < 2 or not re.fullmatch(r"[A-Za-z_]\w*", words[-1], re.ASCII):
            raise ValueError(f"Syntax error: {piece.strip()!r} is not a type and a name")
        *keywords, kind, name = words
        if unknown := set(keywords) - {"raw", "_non_const"}:
            raise ValueError(f'Unknown keyword "{min(unknown)}"')
        dtype = None if re.fullmatch("[A-Za-z_]", kind) else np.dtype(kind)
        spelled = kind if dtype is None else c_type(dtype)
        is_read_only = is_const and "_non_const" not in keywords
        parameters.append(Parameter(name, spelled, dtype, "raw" in keywords, is_read_only))
    return tuple(parameters)


def operand(given: Any) -> Any:
    """Return an argument as an array or a scalar."""
    if isinstance(given, (_core.ndarray, *NUMBERS)):
        return given
    if hasattr(given, "__cupy_get_ndarray__"):
        return given.__cupy_get_ndarray__()
    raise TypeError(f"Unsupported type {type(given)}")


def decide_types(
    parameters: Sequence[Parameter], arguments: Sequence[Any], inputs: int
) -> tuple[list[np.dtype[Any]], str]:
    """Return each parameter's dtype, and typedefs for the letters. Only arrays decide a letter."""
    letters: dict[str, np.dtype[Any]] = {}
    given = list(zip(parameters, arguments, strict=False))
    if not all(isinstance(output, _core.ndarray) for output in arguments[inputs:]):
        raise TypeError("Output arguments type must be cupy.ndarray")
    for parameter, argument in given[inputs:] + given[:inputs]:
        if not isinstance(argument, _core.ndarray):
            continue
        if parameter.dtype is None:
            wanted = letters.setdefault(parameter.ctype, argument.dtype)
        else:
            wanted = _core.device_dtype(parameter.dtype)
        if argument.dtype != wanted:
            raise TypeError(
                f"Type is mismatched. {parameter.name} is {argument.dtype}, "
                f"and {parameter.ctype} is {wanted}"
            )
    for parameter in parameters:
        if parameter.dtype is None and parameter.ctype not in letters:
            raise TypeError(f"no array decides {parameter.ctype}, the type of {parameter.name}")
    dtypes = [
        letters[each.ctype] if each.dtype is None else _core.device_dtype(each.dtype)
        for each in parameters
    ]
    return dtypes, "".join(f"typedef {c_type(of)} {letter};\n" for letter, of in letters.items())
