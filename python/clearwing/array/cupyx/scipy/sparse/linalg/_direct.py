"""Direct solvers. They take a matrix as a band about its diagonal, in the order that it has."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.linalg._banded import BandedFactors
from clearwing.array.cupyx.scipy.linalg._factored import lu_factor, lu_solve, solve_triangular
from clearwing.array.cupyx.scipy.sparse._base import Sparse, issparse
from clearwing.array.cupyx.scipy.sparse._construct import identity, tril, triu
from clearwing.array.cupyx.scipy.sparse._entries import Entries

Solver = Callable[[Array], Array]
_MOST_CORRECTIONS = 4


def square(A: Any) -> Sparse:
    """Return a sparse matrix that must be square."""
    if not issparse(A):
        raise TypeError(f"A must be a sparse matrix on the device, not {type(A).__name__}")
    if A.shape[0] != A.shape[1]:
        raise ValueError(f"A must be a square matrix, not {A.shape}")
    return A


def _columns(b: Any, A: Sparse) -> Array:
    if not isinstance(b, cp.ndarray):
        raise TypeError(f"b must be an array on the device, not {type(b).__name__}")
    if b.ndim not in (1, 2) or len(b) != A.shape[0]:
        raise ValueError(f"dimension mismatch: A has the shape {A.shape}, and b {b.shape}")
    return b[:, None] if b.ndim == 1 else b


def band_of(entries: Any) -> tuple[Array, int, int]:
    """Return each entry's diagonal, and how far they reach below the main one and above it."""
    offsets = cp.where(entries.data != 0, entries.col - entries.row, 0)
    lower, upper = (-int(offsets.min()), int(offsets.max())) if len(offsets) else (0, 0)
    return offsets, max(lower, 0), max(upper, 0)


def _refined(solve: Solver, A: Sparse) -> Solver:
    """Correct a solution until no unknown changes in the first half of its digits.

    The reduction's error is relative to the largest unknown, which would swamp the small ones.
    """
    share = numpy.finfo(A.dtype).eps ** 0.5

    def refined(b: Array) -> Array:
        x = solve(b)
        for _ in range(_MOST_CORRECTIONS):
            x = x + (correction := solve(b - A @ x))
            if not _core.is_capturing() and not (abs(correction) > share * abs(x)).any():
                break
        return x

    return refined


def _factored(A: Sparse, dtype: Any, is_lower: bool | None = None) -> Solver | None:
    """Return a solver of a matrix's columns, or None if A is singular. It may be a triangle."""
    entries, size = A.astype(dtype, copy=False).tocoo(), A.shape[0]
    if size == 0:
        return cp.copy
    offsets, lower, upper = band_of(entries)
    # The reduction takes about eight times the band's memory.
    if 8 * (lower + upper + 1) < size:
        places = entries.row, offsets + lower
        bands = Entries(*places, entries.data, (size, lower + upper + 1)).dense()
        factors = BandedFactors(bands, lower)
        return None if factors.is_singular() else _refined(factors.solve, entries.tocsr())
    dense = entries.toarray()
    if is_lower is not None:
        return lambda b: solve_triangular(dense, b, lower=is_lower)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        lu = lu_factor(dense, check_finite=False)
    return (lambda b: lu_solve(lu, b, check_finite=False)) if lu[0].diagonal().all() else None


def _float(*arrays: Any) -> Any:
    return numpy.result_type(*(each.dtype for each in arrays), numpy.float32)


def spsolve(A: Sparse, b: Array) -> Array:
    """Solve A x = b for a vector or a matrix. A singular A gives a warning, and NaNs."""
    columns, dtype = _columns(b, square(A)), _float(A, b)
    if (solve := _factored(A, dtype)) is None:
        warnings.warn("Matrix is singular", RuntimeWarning, stacklevel=2)
        return cp.full(b.shape, numpy.nan, dtype)
    return solve(columns.astype(dtype, copy=False)).reshape(b.shape)


def factorized(A: Sparse) -> Solver:
    """Return a function that solves A x = b, with factors that are found once."""
    if (solve := _factored(square(A), _float(A))) is None:
        raise RuntimeError("Factor is singular")
    return for_any_columns(solve, A)


def for_any_columns(solve: Solver, A: Sparse) -> Solver:
    """Return a solver that checks what it is given, which may be a vector."""
    return lambda b: solve(_columns(b, A).astype(_float(A, b), copy=False)).reshape(b.shape)


def spsolve_triangular(
    A: Sparse,
    b: Array,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """Solve the same with only one triangle of A."""
    columns, dtype, skipped = _columns(b, square(A)), _float(A, b), int(unit_diagonal)
    triangle = tril(A, -skipped) if lower else triu(A, skipped)
    if unit_diagonal:
        triangle = triangle + identity(A.shape[0], dtype)
    if not triangle.diagonal().all() or not (solve := _factored(triangle, dtype, bool(lower))):
        raise numpy.linalg.LinAlgError("A is singular")
    return solve(columns.astype(dtype, copy=False)).reshape(b.shape)
