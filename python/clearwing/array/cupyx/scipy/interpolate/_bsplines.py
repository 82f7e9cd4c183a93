"""Splines as sums of B-splines, along one axis or several."""

import operator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import integers, normal_axis, publish
from clearwing.array._each import Array

from ._common import (
    Stencil,
    blanked,
    check_finite,
    down,
    intervals,
    placed,
    point_rows,
    precise,
    reals,
    spanned,
    stencil_matrix,
    weighted,
)
from ._pieces import periodic_integral


def basis(t: Array, k: int, x: Array, nu: int = 0) -> Stencil:
    """Return the k + 1 B-splines that are not zero at each x, by Cox and de Boor's recurrence."""
    if operator.index(nu) < 0:
        raise ValueError("Order of derivative cannot be negative")
    last, x = intervals(t, x, k)[:, None], x[:, None]
    values = cp.where(cp.isnan(x), x, int(nu <= k))
    for degree in range(1, k + 1):
        starts = last + cp.arange(1 - degree, 1)
        low, high = t[starts], t[starts + degree]
        shares = cp.where(high == low, 0 * values, values / (high - low))
        falling, rising = (-degree, degree) if degree > k - nu else (high - x, x - low)
        values = cp.pad(shares * falling, [(0, 0), (0, 1)]) + cp.pad(
            shares * rising, [(0, 0), (1, 0)]
        )
    return last + cp.arange(-k, 1), values


def checked_knots(t: Any, k: int) -> Array:
    """Return knots that suit a degree."""
    t = reals(t, "t")
    if operator.index(k) < 0:
        raise ValueError("Spline order cannot be negative.")
    if t.ndim != 1 or len(t) < 2 * k + 2:
        raise ValueError(
            f"Need a vector of at least {2 * k + 2} knots for degree {k}, not {t.shape}"
        )
    check_finite(t=t)
    if (cp.diff(t) < 0).any() | (t[k] == t[-k - 1]):
        raise ValueError(
            "Knots must be in a non-decreasing order, with two internal ones that differ"
        )
    return t


def _is_inside(t: Array, k: int, x: Array) -> Array:
    return (x >= t[k]) & (x <= t[-k - 1])


def _wrapped(t: Array, k: int, x: Array) -> Array:
    return t[k] + (x - t[k]) % (t[-k - 1] - t[k])


def _padded(c: Array, count: int) -> Array:
    """FITPACK's splines have as many coefficients as knots."""
    return cp.concatenate([c, cp.zeros((count - len(c), *c.shape[1:]), c.dtype)])


def splder(tck: Any, n: int = 1) -> Any:
    """Return the knots, coefficients and degree of a derivative; if `n < 0`, an antiderivative."""
    if isinstance(tck, BSpline):
        return tck.derivative(n)
    t, c, k = reals(tck[0]), precise(tck[1]), tck[2]
    if n > k:
        raise ValueError(f"Order of derivative (n = {n}) must be <= order of spline (k = {k})")
    c = c[: len(t) - k - 1]
    for _ in range(n):
        spans = t[k + 1 : -1] - t[1 : -k - 1]
        if not spans.all():
            raise ValueError(f"The spline has repeated knots, and is not differentiable {n} times")
        t, c, k = t[1:-1], cp.diff(c, axis=0) * k / down(spans, c), k - 1
    for _ in range(-n):
        areas = (c * down(t[k + 1 :] - t[: -k - 1], c)).cumsum(0) / (k + 1)
        t, c, k = cp.pad(t, 1, "edge"), cp.concatenate([cp.zeros_like(c[:1]), areas]), k + 1
    tail = cp.repeat(c[-1:], k + 1, 0) if n < 0 else c[:0]
    return t, _padded(cp.concatenate([c, tail]), len(t)), k


def splantider(tck: Any, n: int = 1) -> Any:
    """Return those of an antiderivative."""
    return splder(tck, -n)


class BSpline:
    """The spline of degree `k` with the knots `t` and the coefficients `c`."""

    def __init__(self, t: Array, c: Array, k: int, extrapolate: Any = True, axis: int = 0) -> None:
        t, c = checked_knots(t, k), precise(c)
        axis = normal_axis(axis, c.ndim)
        if c.shape[axis] < len(t) - k - 1:
            raise ValueError("Knots, coefficients and degree are inconsistent.")
        self._adopt(t, cp.moveaxis(c, axis, 0), operator.index(k), extrapolate, axis)

    def _adopt(self, t: Array, c: Array, k: int, extrapolate: Any, axis: int) -> None:
        self.t, self.c, self.k, self.extrapolate, self.axis = t, c, k, extrapolate, axis

    @classmethod
    def construct_fast(
        cls, t: Array, c: Array, k: int, extrapolate: Any = True, axis: int = 0
    ) -> Any:
        """Return one with no checks, whose `c` has its axis first."""
        result = object.__new__(cls)
        result._adopt(reals(t), precise(c), k, extrapolate, axis)
        return result

    @classmethod
    def basis_element(cls, t: Array, extrapolate: Any = True) -> Any:
        """Return the one B-spline that has these knots."""
        t, k = reals(t), len(t) - 2
        t = cp.concatenate([cp.repeat(t[:1] - 1, k), t, cp.repeat(t[-1:] + 1, k)])
        return cls.construct_fast(t, cp.arange(len(t)) == k, k, extrapolate)

    @classmethod
    def design_matrix(cls, x: Array, t: Array, k: int, extrapolate: Any = False) -> Any:
        """Return the sparse matrix of each B-spline's value at each x."""
        x, t = reals(x), checked_knots(t, k)
        check_finite(x=x)
        if extrapolate == "periodic":
            x = _wrapped(t, k, x)
        elif not extrapolate and not _is_inside(t, k, x).all():
            raise ValueError("Out of bounds: some x is outside the knots' base interval")
        return stencil_matrix(basis(t, k, x), len(t) - k - 1)

    @property
    def tck(self) -> tuple[Array, Array, int]:
        return self.t, self.c, self.k

    def __call__(self, x: Array, nu: int = 0, extrapolate: Any = None) -> Array:
        """Return values or derivatives. `extrapolate` is a bool, or "periodic"."""
        x, extrapolate = reals(x), self.extrapolate if extrapolate is None else extrapolate
        t, flat = reals(self.t), x.ravel()
        flat = _wrapped(t, self.k, flat) if extrapolate == "periodic" else flat
        values = weighted(precise(self.c), [basis(t, self.k, flat, nu)])
        if not extrapolate:
            values = blanked(values, _is_inside(t, self.k, flat))
        return placed(values, x.shape, self.axis)

    def derivative(self, nu: int = 1) -> Any:
        """Return a derivative."""
        extrapolate = False if nu < 0 and self.extrapolate == "periodic" else self.extrapolate
        t, c, k = splder(self.tck, nu)
        return self.construct_fast(t, c, k, extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Any:
        """Return an antiderivative."""
        return self.derivative(-nu)

    def integrate(self, a: float, b: float, extrapolate: Any = None) -> Array:
        """Return the integral from `a` to `b`. Unless it is extrapolated, it is zero outside."""
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        a, b, *ends = map(float, (a, b, self.t[self.k], self.t[-self.k - 1]))
        if extrapolate == "periodic":
            return periodic_integral(self.antiderivative(), a, b, *ends)
        a, b = (a, b) if extrapolate else numpy.clip([a, b], ends[0], ends[1])
        c = spanned(precise(self.c), intervals(reals(self.t), reals([a, b]), self.k), self.k)
        primitive = self.construct_fast(self.t, c, self.k, True, self.axis).antiderivative()
        return primitive(b, 0, True) - primitive(a, 0, True)


class NdBSpline:
    """A sum of products of B-splines, with knots and a degree for each axis."""

    def __init__(self, t: Any, c: Array, k: Any, *, extrapolate: Any = None) -> None:
        self.k = integers(k) if numpy.iterable(k) else integers(k) * len(t)
        if len(self.k) != len(t):
            raise ValueError(f"there are {len(t)} vectors of knots, and {len(self.k)} degrees")
        self.t, self.c = tuple(map(checked_knots, t, self.k)), precise(c)
        self.extrapolate = extrapolate is None or bool(extrapolate)
        counts = tuple(
            len(knots) - 1 - degree for knots, degree in zip(self.t, self.k, strict=True)
        )
        if self.c.shape[: len(t)] != counts:
            raise ValueError(f"Knots and degrees need coefficients of {counts}, not {self.c.shape}")

    def __call__(self, xi: Array, *, nu: Any = None, extrapolate: Any = None) -> Array:
        """Return values, or the derivatives whose order along each axis is in `nu`."""
        xi, orders = reals(xi), (0,) * len(self.t) if nu is None else integers(nu)
        if len(orders) != len(self.t) or xi.shape[-1:] != (len(self.t),):
            raise ValueError(f"nu, and the points' last axis, must be {len(self.t)} long")
        columns = point_rows(xi, len(self.t))[0].T
        values = weighted(self.c, list(map(basis, self.t, self.k, columns, orders)))
        if not (self.extrapolate if extrapolate is None else extrapolate):
            values = blanked(
                values, cp.stack(list(map(_is_inside, self.t, self.k, columns))).all(0)
            )
        return placed(values, xi.shape[:-1], 0)


publish(globals(), but=[basis, checked_knots])
