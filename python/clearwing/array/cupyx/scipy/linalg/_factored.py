"""Factorisations in SciPy's forms, and the solves that use them. All take batches."""

import math
import warnings
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array.linalg._elimination import (
    exchange_rows,
    factor_lu,
    solve_factored,
    substitute,
)
from clearwing.array.linalg._errors import raise_if
from clearwing.array.linalg._kernels import Array
from clearwing.array.linalg._solving import RightSides
from clearwing.array.linalg._stacks import (
    common_dtype,
    diagonals,
    matrices,
    real_dtype,
    stack_of,
    transposed,
    unstack,
)
from clearwing.array.linalg._util import stacked_identity

_TRANSPOSES = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


def _input(a: Any, check_finite: bool) -> Array:
    """Return an array in the precision that SciPy gives it: small integers are float32."""
    a = cp.asarray(a)
    if check_finite and a.dtype.kind in "fc" and not cp.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a.astype(numpy.float32) if a.itemsize <= 2 else a


def _transpose(trans: int | str) -> int:
    if trans not in _TRANSPOSES:
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return _TRANSPOSES[trans]


def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """Return L and U in one array, and the row that each row was exchanged with."""
    a = matrices(_input(a, check_finite))
    factors, pivots = factor_lu(stack_of(a), common_dtype(a))
    if (diagonals(factors) == 0).any():
        message = "A diagonal element of U is exactly zero. Singular matrix."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return factors.reshape(a.shape), unstack(pivots, a.shape[:-2])


def lu(
    a: Any, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, ...]:
    """Return P, L and U with `a = P @ L @ U`; or `P @ L` and U."""
    a = matrices(_input(a, check_finite))
    factors, pivots = factor_lu(stack_of(a), common_dtype(a))
    rows, size = a.shape[-2], pivots.shape[1]
    lower = cp.tril(factors[:, :, :size], -1) + cp.eye(rows, size, dtype=factors.dtype)
    results = [lower, cp.triu(factors[:, :size])]
    if not permute_l:
        results.insert(0, stacked_identity((len(factors),), rows, real_dtype(factors.dtype)))
    exchange_rows(results[0], pivots, undoes=True)
    return tuple(unstack(result, a.shape[:-2]) for result in results)


def lu_solve(
    lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solve `a x = b`, `a.T x = b` (1) or `a^H x = b` (2), given `lu_factor(a)`."""
    factors = matrices(_input(lu_and_piv[0], check_finite), square=True)
    pivots = cp.asarray(lu_and_piv[1], dtype=numpy.int32)
    if pivots.shape != factors.shape[:-1]:
        raise ValueError(f"Shapes of lu {factors.shape} and piv {pivots.shape} are incompatible")
    sides = RightSides(factors, _input(b, check_finite))
    pivots = pivots.reshape(math.prod(pivots.shape[:-1]), pivots.shape[-1])
    factors = stack_of(factors).astype(sides.dtype, copy=False)
    solve_factored(sides.matched(factors), sides.matched(pivots), sides.stack, _transpose(trans))
    return sides.result()


def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
) -> Array:
    """Solve `a x = b`, `a.T x = b` ("T") or `a^H x = b` ("C"), reading one triangle of `a`."""
    a, transpose = matrices(_input(a, check_finite), square=True), _transpose(trans)
    sides = RightSides(a, _input(b, check_finite), allows_vectors=True)
    t = sides.matched(stack_of(a).astype(sides.dtype, copy=False))
    if not unit_diagonal:
        raise_if(lambda: diagonals(a) == 0, "Singular matrix")
    if transpose:
        t, lower = transposed(t), not lower
    substitute(t, sides.stack, lower=lower, unit=bool(unit_diagonal), conjugates=transpose == 2)
    return sides.result()


def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Array:
    """Return the upper triangular U with `a = U^H @ U`, or its adjoint."""
    return cp.linalg.cholesky(_input(a, check_finite), upper=not lower)


def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """Return the Cholesky factor, and `lower`, for `cho_solve`."""
    return cholesky(a, lower, check_finite=check_finite), lower


def cho_solve(
    c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solve `a x = b`, given `cho_factor(a)`."""
    factor, lower = c_and_lower
    first, second = ("N", "C") if lower else ("C", "N")
    halfway = solve_triangular(factor, b, first, lower, check_finite=check_finite)
    return solve_triangular(factor, halfway, second, lower)
