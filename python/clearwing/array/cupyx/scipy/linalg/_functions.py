"""Functions of whole matrices."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array.linalg._stacks import Array, common_dtype, matrices

__all__ = ["bandwidth", "expm", "khatri_rao", "kron"]

# Higham (2005): up to this norm, the Pade approximant of this degree is exact in double precision.
# Its denominator then has a dominant diagonal, so pivoting does not mix small rows with large ones.
_DEGREE, _LARGEST_NORM = 7, 0.95
_COEFFICIENTS = [
    math.comb(_DEGREE, power) / math.perm(2 * _DEGREE, power) for power in range(_DEGREE + 1)
]


def _squared(is_diagonal: Array, rest: Array, diagonal: Array, change: Array) -> list[Array]:
    """Square matrices that are held as what is off the diagonal, the diagonal, and that less 1.

    The last keeps a slow rate beside a fast one, which would be lost if added to 1.
    """
    square = rest @ rest
    crossed = square.diagonal(0, -2, -1)[..., None]
    rest = cp.where(is_diagonal, 0, square + rest * (diagonal + diagonal.mT))
    diagonal, change = diagonal * diagonal + crossed, change * (2 + change) + crossed
    is_near = abs(change) < 0.5
    return [rest, cp.where(is_near, 1 + change, diagonal), cp.where(is_near, change, diagonal - 1)]


def expm(a: Any) -> Array:
    """Return the matrix exponentials, by scaling and squaring. It waits to read the norms."""
    a = matrices(a, square=True)
    a = a.astype(common_dtype(a))
    if a.size == 0:
        return a
    norms = cp.linalg.matrix_norm(a, ord=1, keepdims=True)
    halvings = cp.ceil(cp.log2(cp.maximum(norms / _LARGEST_NORM, 1)))
    halvings = cp.where(cp.isfinite(halvings), halvings, 0)
    a = a * cp.exp2(-halvings)
    is_diagonal, a2 = cp.eye(a.shape[-1], dtype=bool), a @ a
    powers = [is_diagonal.astype(a.dtype), a2, a4 := a2 @ a2, a4 @ a2]
    even, odd = (sum(map(cp.multiply, powers, _COEFFICIENTS[first::2])) for first in (0, 1))
    odd = a @ odd
    rest = cp.linalg.solve(even - odd, 2 * odd)
    change = rest.diagonal(0, -2, -1)[..., None]
    parts = [cp.where(is_diagonal, 0, rest), 1 + change, change]
    for step in range(int(halvings.max())):
        pairs = zip(_squared(is_diagonal, *parts), parts, strict=True)
        parts = [cp.where(halvings > step, new, old) for new, old in pairs]
    rest, diagonal, _ = parts
    return cp.where(is_diagonal, diagonal, rest)


def khatri_rao(a: Any, b: Any) -> Array:
    """Return the Kronecker product of each column of `a` with the same column of `b`."""
    a, b = matrices(a), matrices(b)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError("The number of columns for both arrays should be equal.")
    products = a[..., :, None, :] * b[..., None, :, :]
    return products.reshape(*products.shape[:-3], a.shape[-2] * b.shape[-2], a.shape[-1])


def kron(a: Any, b: Any) -> Array:
    """Return the Kronecker product."""
    return cp.kron(a, b)


def bandwidth(a: Any) -> tuple[int, int]:
    """Return how far below the main diagonal, and above it, there are elements that are not 0."""
    a = cp.asarray(a)
    if a.ndim != 2:
        raise numpy.linalg.LinAlgError(f"expected a matrix, not an array of the shape {a.shape}")
    if a.size == 0:
        return 0, 0
    row, column = (cp.arange(size, dtype=numpy.int64) for size in a.shape)
    offsets = cp.where(a != 0, column - row[:, None], 0)
    return max(-int(offsets.min()), 0), max(int(offsets.max()), 0)
