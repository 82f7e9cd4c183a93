"""What the interpolators share: their arguments, sums of a few coefficients, and linear systems."""

import math
from collections.abc import Sequence
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import normal_axis, replaced
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.sparse.linalg._direct import Solver, factorized

# For each point, the coefficients that matter along an axis, and the weight of each.
Stencil = tuple[Array, Array]


def _has_arrays(given: Any) -> bool:
    return isinstance(given, list | tuple) and any(
        isinstance(each, cp.ndarray) or _has_arrays(each) for each in given
    )


def precise(given: Any) -> Array:
    """Return real or complex numbers in the device's widest float."""
    if _has_arrays(given):
        return cp.stack([precise(each) for each in given])
    least = "F" if numpy.iscomplexobj(given) else "f"
    return cp.asarray(given, numpy.promote_types(widest_float(), least))


def reals(given: Any, name: str = "x") -> Array:
    """Return the same of numbers that must be real."""
    if (result := precise(given)).dtype.kind == "c":
        raise ValueError(f"`{name}` must contain real values.")
    return result


def samples(x: Any, y: Any, axis: int) -> tuple[Array, Array, int]:
    """Return places, the values there with that axis first, and the axis counted from the first."""
    x, y = reals(x), precise(y)
    axis = normal_axis(axis, y.ndim)
    if x.shape != (y.shape[axis],):
        raise ValueError(
            f"x of shape {x.shape} must be 1-D, and as long as axis {axis} of {y.shape}"
        )
    return x.copy(), cp.moveaxis(y, axis, 0), axis


def check_finite(**arrays: Array) -> None:
    """Raise if one has a NaN or an infinity."""
    for name, values in arrays.items():
        if not cp.isfinite(values).all():
            raise ValueError(f"`{name}` must contain only finite values.")


def down(line: Array, like: Array) -> Array:
    """Return an array whose axes broadcast with the first ones of another."""
    return line.reshape(*line.shape, *(1,) * (like.ndim - line.ndim))


def placed(values: Array, shape: tuple[int, ...], axis: int) -> Array:
    """Return values that have a row for each point, with the points' own shape at `axis`."""
    moved = cp.moveaxis(values, 0, axis)
    return moved.reshape(replaced(moved.shape, axis, *shape))


def intervals(knots: Array, x: Array, first: int = 0) -> Array:
    """Return the interval of rising knots that each x is in, with `first` left out at each end."""
    return (cp.searchsorted(knots, x, "right") - 1).clip(first, len(knots) - 2 - first)


def blanked(values: Array, is_known: Array, fill: Any = math.nan) -> Array:
    """Return values with `fill` in the rows that are not known."""
    return cp.where(down(is_known, values), values, fill)


def spanned(c: Array, pieces: Array, before: int = 0) -> Array:
    """Return the rows between two pieces, and some before them, with zeros for the others.

    An integral is a difference of running sums, in which those others would swamp a small one.
    """
    rows = cp.arange(len(c))
    return blanked(c, (rows >= pieces.min() - before) & (rows <= pieces.max()), 0)


def weighted(coefficients: Array, stencils: Sequence[Stencil]) -> Array:
    """Return, for each point, the sum over a stencil along each of the coefficients' first axes."""
    rank, places, weights = len(stencils), 0, 1
    for axis, (own_places, own_weights) in enumerate(stencils):
        shape = len(own_places), *replaced((1,) * rank, axis, own_places.shape[1])
        places = places * coefficients.shape[axis] + own_places.reshape(shape)
        weights = weights * own_weights.reshape(shape)
    rows = coefficients.reshape(math.prod(coefficients.shape[:rank]), *coefficients.shape[rank:])
    terms = rows[places]
    return (terms * down(weights, terms)).sum(tuple(range(1, rank + 1)))


def point_rows(given: Any, rank: int) -> tuple[Array, tuple[int, ...]]:
    """Return points as rows, and their shape. A tuple has an array for each coordinate."""
    if isinstance(given, tuple) and len(given) == 1:
        given = given[0]
    if isinstance(given, tuple):
        given = cp.stack(cp.broadcast_arrays(*map(reals, given)), -1)
        points = given
    elif (points := reals(given)).ndim == 1 and points.size % rank == 0:
        points = points.reshape(-1, rank)
    if points.shape[-1:] != (rank,):
        raise ValueError(f"the points have the shape {points.shape}, but the dimension is {rank}")
    return points.reshape(-1, rank), points.shape[:-1]


def stencil_matrix(stencil: Stencil, columns: int) -> Any:
    """Return the sparse matrix that has a row for each point."""
    (places, weights), (rows, width) = stencil, stencil[0].shape
    parts = weights.ravel(), places.ravel(), cp.arange(rows + 1) * width
    return sparse.csr_matrix(parts, (rows, columns))


def solver(matrix: Any) -> Solver:
    """Factor a spline's banded system."""
    try:
        return factorized(matrix)
    except RuntimeError as error:
        if "singular" not in str(error):
            raise
        raise numpy.linalg.LinAlgError("the samples do not determine a spline") from None


def solved(matrix: Any, values: Array, is_cyclic: bool = False) -> Array:
    """Solve a banded system down the first axis of `values`. Its band may wrap round."""
    size = len(values)
    columns = values.reshape(size, values.size // size)
    if is_cyclic:
        # Taking unknowns from each end in turn brings the corners into a band of twice the width.
        entries, count = matrix.tocoo(), cp.arange(size)
        order = cp.minimum(2 * count, 2 * (size - count) - 1)
        folded = sparse.coo_matrix(
            (entries.data, (order[entries.row], order[entries.col])), matrix.shape
        )
        return solved(folded, values[order.argsort()])[order]
    return solver(matrix)(columns).reshape(values.shape)
