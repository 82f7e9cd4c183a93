"""LU and Cholesky factorisations and triangular solves of stacks, in place.

Each halves its matrix until a kernel can take it, so most of the work is matrix products.
"""

import math

import numpy

import clearwing.array as cp

from ._errors import raise_if
from ._kernels import TEAM_WORK, Array, is_cpu, launch
from ._stacks import (
    adjoint,
    by_columns,
    conjugate,
    diagonals,
    real_dtype,
    split,
    subtract_product,
    transposed,
)

_LEAF = 32
# With few right-hand sides a triangular solve is mostly launches, so its leaves are larger.
_FEW_COLUMNS, _LONG_LEAF = 16, 512


def panel_width(rows: int) -> int:
    """Return how many columns of this height one team may factor."""
    return min(_LEAF, 1 << max(math.isqrt(TEAM_WORK // max(rows, 1)).bit_length() - 1, 0))


def substitute(
    t: Array, b: Array, *, lower: bool, unit: bool = False, conjugates: bool = False
) -> None:
    """Overwrite `b` with the solution of `t x = b`, reading one triangle of `t`."""
    count, size, columns = b.shape
    if b.size == 0:
        return
    leaf = _LONG_LEAF if columns <= _FEW_COLUMNS else _LEAF if is_cpu(b._device) else 4 * _LEAF
    if size <= leaf:
        if not lower:
            t, b = t[:, ::-1, ::-1], b[:, ::-1]
        arguments = (t, b, unit, conjugates)
        launch(
            "elimination.substitute",
            arguments,
            "RU",
            tasks=count * columns,
            work=size * size,
            width=size,
        )
        return
    middle = split(size, leaf)
    first, second = slice(middle), slice(middle, size)
    if not lower:
        first, second = second, first
    substitute(t[:, first, first], b[:, first], lower=lower, unit=unit, conjugates=conjugates)
    link = t[:, second, first]
    subtract_product(b[:, second], conjugate(link) if conjugates else link, b[:, first])
    substitute(t[:, second, second], b[:, second], lower=lower, unit=unit, conjugates=conjugates)


def exchange_rows(
    a: Array, pivots: Array, *, top: int = 0, skipped: int = 0, undoes: bool = False
) -> None:
    """Exchange row `top + i` with row `pivots[i]`, except in `skipped` columns from `top`."""
    tasks = len(a) * (a.shape[2] - skipped) if pivots.size else 0
    arguments = (a, pivots, top, skipped, undoes)
    launch("elimination.exchange_rows", arguments, "UR", tasks=tasks, work=4 * pivots.shape[1])


def _eliminate(a: Array, pivots: Array, first: int, end: int) -> None:
    rows, width = a.shape[1] - first, end - first
    leaf = panel_width(rows)
    if width <= leaf:
        arguments = (a[:, first:, first:end], pivots[:, first:end], first)
        launch(
            "elimination.factor_lu", arguments, "UU", tasks=len(a), work=rows * width**2, width=rows
        )
        exchange_rows(a, pivots[:, first:end], top=first, skipped=width)
        return
    middle = first + split(width, leaf)
    left, right = slice(first, middle), slice(middle, end)
    _eliminate(a, pivots, first, middle)
    substitute(a[:, left, left], a[:, left, right], lower=True, unit=True)
    subtract_product(a[:, middle:, right], a[:, middle:, left], a[:, left, right])
    _eliminate(a, pivots, middle, end)


def factor_lu(stack: Array, dtype: numpy.dtype[numpy.generic]) -> tuple[Array, Array]:
    """Return L and U in one stack, and the int32 pivots, as LAPACK does but counting from 0."""
    a = by_columns(stack, dtype)
    size = min(a.shape[1:])
    pivots = cp.zeros((len(a), size), numpy.int32)
    if a.size:
        _eliminate(a, pivots, 0, size)
        substitute(a[:, :size, :size], a[:, :size, size:], lower=True, unit=True)
    return a, pivots


def solve_factored(lu: Array, pivots: Array, b: Array, transpose: int = 0) -> None:
    """Overwrite `b` with the solution for a factored matrix, its transpose (1) or adjoint (2)."""
    raise_if(lambda: diagonals(lu) == 0, "Singular matrix")
    if transpose:
        substitute(transposed(lu), b, lower=True, conjugates=transpose == 2)
        substitute(transposed(lu), b, lower=False, unit=True, conjugates=transpose == 2)
        exchange_rows(b, pivots, undoes=True)
    else:
        exchange_rows(b, pivots)
        substitute(lu, b, lower=True, unit=True)
        substitute(lu, b, lower=False)


def determinants(lu: Array, pivots: Array) -> tuple[Array, Array, Array]:
    """Return the determinants, their signs, and the logarithms of their magnitudes."""
    dtypes = (lu.dtype, lu.dtype, real_dtype(lu.dtype))
    value, sign, logarithm = (cp.zeros((len(lu), 1), dtype) for dtype in dtypes)
    arguments = (lu, pivots, value, sign, logarithm)
    launch("elimination.determinant", arguments, "RRUUU", tasks=len(lu), work=32 * lu.shape[1])
    return value[:, 0], sign[:, 0], logarithm[:, 0]


def _take_root(a: Array) -> None:
    count, size, _ = a.shape
    if size <= 4 * _LEAF:
        launch("elimination.factor_cholesky", (a,), "U", tasks=count, work=size**3, width=size)
        return
    middle = split(size, 4 * _LEAF)
    top, link, rest = a[:, :middle, :middle], a[:, middle:, :middle], a[:, middle:, middle:]
    _take_root(top)
    substitute(top, transposed(link), lower=True, conjugates=True)
    subtract_product(rest, link, adjoint(link))
    _take_root(rest)


def factor_cholesky(stack: Array, dtype: numpy.dtype[numpy.generic]) -> Array:
    """Return a stack whose lower triangles are the Cholesky factors of those of `stack`."""
    a = by_columns(stack, dtype)
    if a.size:
        _take_root(a)
        raise_if(lambda: cp.isnan(diagonals(a)), "Matrix is not positive definite")
    return a
