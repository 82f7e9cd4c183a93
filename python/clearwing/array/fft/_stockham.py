"""Launches transforms.cl: the transforms that need no VkFFT, and no compiling for a new size."""

import functools
import struct
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array.linalg._kernels import Array, build, read_source
from clearwing.array.linalg._stacks import Dtype

_FINE = 4096  # as in transforms.cl
_GROUP = 64
_BUTTERFLIES = (8, 4, 2, 3, 5, 7)
_LARGEST_DIRECT = 32
MOST_ELEMENTS = 1 << 31


@functools.cache
def _kernel(device: int, name: str, dtype: Dtype, radix: int) -> Any:
    macros = {"RADIX": radix} if radix else {}
    return build(device, name, read_source(__package__, "transforms"), dtype, **macros)


def _fill(
    name: str, shape: tuple[int, ...], dtype: Dtype, *arguments: Any, radix: int = 0
) -> Array:
    """Return a new array that a kernel has written. Integers are passed as `uint`."""
    out = cp.empty(shape, dtype)
    count = out.size // max(radix, 1)
    values = [struct.pack("I", a) if isinstance(a, int) else a for a in (out, count, *arguments)]
    kernel = _kernel(out._device, name, out.dtype, radix)
    kernel.launch((-(-count // _GROUP),), (_GROUP,), values, "w".ljust(len(values), "r"))
    return out


def unit_roots(
    count: int, period: int, dtype: Dtype, *, first: int = 0, step: int = 1, squares: bool = False
) -> Array:
    """Return exp(-2 pi i k / period) for k = first, first + step ..., or for their squares."""
    numbers = (struct.pack("q", number) for number in (period, first, step))
    return _fill("unit_roots", (count,), dtype, *numbers, squares)


@functools.lru_cache(maxsize=32)
def _tables(device: int, length: int, dtype: Dtype) -> Array:
    count = length if length <= _FINE else _FINE + -(-length // _FINE)
    return _fill("root_tables", (count,), dtype, length)


def prime_factors(number: int) -> list[int]:
    """Return a number's prime factors, ascending."""
    factors, prime = [], 2
    while prime * prime <= number:
        while number % prime == 0:
            factors.append(prime)
            number //= prime
        prime += 1
    return factors + [number] * (number > 1)


@functools.lru_cache(maxsize=256)
def _radices(length: int, is_large: bool) -> list[int]:
    """Large transforms take the fastest passes, and small ones the fewest."""
    radices: list[int] = []
    for prime in prime_factors(length):
        joined = radices[-1] * prime if radices else 0
        if joined in _BUTTERFLIES or (not is_large and 0 < joined <= _LARGEST_DIRECT):
            radices[-1] = joined
        else:
            radices.append(prime)
    return radices


def transform(x: Array, is_inverse: bool, divides: bool, is_large: bool) -> Array:
    """Transform the middle axis of a packed array of three, which has more than one element."""
    _, length, inner = x.shape
    tables, span = _tables(x._device, length, x.dtype), 1
    sign, scale = -1 if is_inverse else 1, 1 / length if divides else 1
    pair = struct.Struct(2 * x.dtype.char.lower()).pack
    for radix in _radices(length, is_large):
        read = pair(1, sign if span == 1 else 1)
        written = pair(scale, sign * scale) if span * radix == length else pair(1, 1)
        arguments = (x.shape, x.dtype, x, tables, length, inner, span, radix, read, written)
        if is_large and radix in _BUTTERFLIES:
            x = _fill("butterfly_pass", *arguments, radix=radix)
        else:
            x = _fill("direct_pass", *arguments)
        span *= radix
    return x


def untangle(x: Array, is_inverse: bool) -> Array:
    """Go between the transform of real rows taken in pairs, and the rows' own."""
    half = x.shape[-1] - is_inverse
    shape = (*x.shape[:-1], half + (not is_inverse))
    tables = _tables(x._device, 2 * half, numpy.dtype(x.dtype))
    return _fill("untangle", shape, x.dtype, x, tables, half, is_inverse)
