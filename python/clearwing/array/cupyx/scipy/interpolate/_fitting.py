"""Finds the B-splines that pass through samples, or nearest to them."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.linalg import lu, solve_triangular

from . import _common
from ._bsplines import BSpline, basis, checked_knots
from ._common import precise, reals, samples, solved, solver, stencil_matrix

_NAMED_ENDS = {"clamped": 1, "natural": 2}


def clamped(x: Array, inner: Array, k: int) -> Array:
    """Return the inner knots, between k + 1 at each end of `x`."""
    return cp.concatenate([cp.repeat(x[:1], k + 1), inner, cp.repeat(x[-1:], k + 1)])


def not_a_knot(x: Array, k: int) -> Array:
    """Return knots that make as many B-splines as there are samples."""
    places, skipped = x if k % 2 else (x[1:] + x[:-1]) / 2, (k + 1) // 2
    return clamped(x, places[skipped : len(places) - skipped], k)


def _periodic(x: Array, y: Array, k: int, axis: int) -> BSpline:
    if not cp.allclose(y[0], y[-1], atol=1e-15):
        raise ValueError("First and last points does not match while periodic case expected")
    count, inner = len(x) - 1, x[:-1]
    if k % 2 == 0:
        inner = cp.concatenate([x[:1], (x[:-2] + x[1:-1]) / 2])
    numbers = cp.arange(-k, count + k + 1)
    t = inner[numbers % count] + (numbers // count).astype(x.dtype) * (x[-1] - x[0])
    places, weights = basis(t, k, x[:-1])
    c = solved(stencil_matrix((places % count, weights), count), y[:-1], is_cyclic=True)
    return BSpline.construct_fast(t, c[cp.arange(count + k) % count], k, "periodic", axis)


def _end_conditions(given: Any, y: Array) -> list[tuple[int, Array]]:
    if isinstance(given, str):
        if given not in _NAMED_ENDS:
            raise ValueError(f"Unknown boundary condition: {given}")
        return [(_NAMED_ENDS[given], cp.zeros_like(y[:1]))]
    try:
        pairs = [(int(order), value) for order, value in given or ()]
    except TypeError:
        raise ValueError("an end's derivatives must be pairs of an order and a value") from None
    return [(order, precise(value).reshape(1, *y.shape[1:])) for order, value in pairs]


def make_interp_spline(
    x: Array,
    y: Array,
    k: int = 3,
    t: Array = None,
    bc_type: Any = None,
    axis: int = 0,
    check_finite: bool = True,
) -> BSpline:
    """Return the spline through samples. `bc_type` is a name, or each end's derivatives."""
    (x, y, axis), k = samples(x, y, axis), operator.index(k)
    if check_finite:
        _common.check_finite(x=x, y=y)
    if len(x) == 0 or not (cp.diff(x) > 0).all():
        raise ValueError("Expect x to be a 1D strictly increasing sequence, with no duplicates")
    if bc_type is not None and not isinstance(bc_type, Iterable):
        raise ValueError(f"Unknown boundary condition: {bc_type!r}")
    name = bc_type if isinstance(bc_type, str) else None
    ends = (None, None) if name in ("not-a-knot", "periodic") or bc_type is None else bc_type
    left, right = (_end_conditions(each, y) for each in ((ends, ends) if ends is name else ends))
    if k == 0 and (t is not None or left or right):
        raise ValueError("Too much info for k=0: t and bc_type can only be None.")
    if k < 2 and t is None and not (left or right):
        t = cp.pad(x, (k, 1), "edge")
        return BSpline.construct_fast(t, y, k, "periodic" if name == "periodic" else True, axis)
    if name == "periodic":
        if t is not None:
            raise NotImplementedError("a periodic spline chooses its own knots")
        return _periodic(x, y, k, axis)
    if t is None:
        t = clamped(x, x[1:-1], k) if left or right else not_a_knot(x, k)
    t = checked_knots(t, k)
    if (wanted := len(t) - k - 1 - len(x)) != len(left) + len(right):
        raise ValueError(
            f"the knots need {wanted} derivatives at the ends: {len(left)}+{len(right)}"
        )
    if any(not 0 <= order <= k for order, _ in left + right):
        raise ValueError(f"Bad boundary conditions: a derivative's order must be from 0 to {k}")
    if (x[0] < t[k]) | (x[-1] > t[-k - 1]):
        raise ValueError("Out of bounds: some x is outside the knots' base interval")
    rows = [*((x[:1], *each) for each in left), (x, 0, y), *((x[-1:], *each) for each in right)]
    places, weights = zip(*(basis(t, k, at, order) for at, order, _ in rows), strict=True)
    matrix = stencil_matrix((cp.concatenate(places), cp.concatenate(weights)), len(t) - k - 1)
    c = solved(matrix, cp.concatenate([values for *_, values in rows]))
    return BSpline.construct_fast(t, c, k, True, axis)


def least_squares(design: Any, targets: Array, corrects: bool = True) -> Array:
    """Solve a sparse system's normal equations, which are banded, or failing those a dense one."""
    if design.shape[0] == design.shape[1]:  # they would square its condition number for nothing
        return solved(design, targets)
    adjoint = design.T.tocsr()
    solve = solver(adjoint @ design)
    c = solve(adjoint @ targets)
    if not corrects or c.size == 0:
        return c
    correction = solve(adjoint @ (targets - design @ c))
    if not abs(correction).max() > abs(c).max() * numpy.finfo(c.dtype).eps ** (1 / 3):
        return c + correction
    # Peters and Wilkinson's method: the weights end up in `upper`, and `lower` is well conditioned.
    lower, upper = lu(design.toarray(), permute_l=True)
    return solve_triangular(upper, cp.linalg.solve(lower.T @ lower, lower.T @ targets))


def make_lsq_spline(
    x: Array,
    y: Array,
    t: Array,
    k: int = 3,
    w: Array = None,
    axis: int = 0,
    check_finite: bool = True,
    *,
    method: str = "qr",
) -> BSpline:
    """Return the spline with the knots `t` that is nearest to samples, whose errors `w` scales.

    Either method solves the normal equations, and "qr" then corrects for the residual.
    """
    if method not in ("qr", "norm-eq"):
        raise ValueError(f"method must be 'qr' or 'norm-eq', not {method!r}")
    x, y, axis = samples(x, y, axis)
    w = cp.ones_like(x) if w is None else reals(w, "w")
    if w.shape != x.shape or len(x) <= k or (cp.diff(x) < 0).any():
        raise ValueError("Expect x to be a sorted sequence of more than k points, as long as w")
    if check_finite:
        _common.check_finite(x=x, y=y, w=w)
    design = sparse.diags(w) @ BSpline.design_matrix(x, t, k)
    c = least_squares(design, y.reshape(len(x), -1) * w[:, None], method == "qr")
    return BSpline.construct_fast(t, c.reshape(len(c), *y.shape[1:]), k, True, axis)


publish(globals(), but=[clamped, least_squares, not_a_knot])
