"""Piecewise polynomials, in powers or in Bernstein's basis."""

import math
import operator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import integers, publish
from clearwing.array._each import Array

from ._common import (
    Stencil,
    blanked,
    down,
    intervals,
    placed,
    point_rows,
    precise,
    reals,
    spanned,
    weighted,
)


def _located(breaks: Array, x: Array) -> tuple[Array, Array]:
    """Return the piece that each x is in, and whether it is between the ends. Breaks may fall."""
    sign = cp.where(breaks[-1] >= breaks[0], 1, -1).astype(x.dtype)
    is_inside = ((x - breaks[0]) * sign >= 0) & ((breaks[-1] - x) * sign >= 0)
    return intervals(breaks * sign, x * sign), is_inside


def _order(nu: Any) -> int:
    if operator.index(nu) < 0:
        raise ValueError("Order of derivative cannot be negative")
    return operator.index(nu)


def _powers(offsets: Array, count: int, nu: int) -> Array:
    """Return a derivative of each power from `count - 1` down, in columns."""
    terms = [cp.where(cp.isnan(offsets), offsets, 1)]
    for _ in range(count - 1 - nu):
        terms.append(terms[-1] * offsets)
    return cp.stack([math.perm(p, nu) * terms[max(p - nu, 0)] for p in reversed(range(count))], 1)


def _power_stencil(breaks: Array, x: Array, count: int, nu: int) -> tuple[Stencil, Array]:
    """The coefficients' axes for powers and pieces are taken as one."""
    pieces, is_inside = _located(breaks, x)
    places = cp.arange(count) * (len(breaks) - 1) + pieces[:, None]
    return (places, _powers(x - breaks[pieces], count, _order(nu))), is_inside


def _differentiated(c: Array, nu: int) -> Array:
    if nu >= len(c):
        return cp.zeros_like(c[:1])
    factors = [math.perm(power, nu) for power in range(len(c) - 1, nu - 1, -1)]
    return c[: len(c) - nu] * down(reals(factors), c)


def _before(totals: Array) -> Array:
    """Return the sum of the earlier rows."""
    return cp.concatenate([cp.zeros_like(totals[:1]), totals[:-1].cumsum(0)])


def _integrated(c: Array, breaks: Array) -> Array:
    c = c / down(reals(range(len(c), 0, -1)), c)
    rises = _powers(cp.diff(breaks), len(c) + 1, 0).T[:-1]
    return cp.concatenate([c, _before((c * down(rises, c)).sum(0))[None]])


def _derived(c: Array, breaks: Array, nu: int) -> Array:
    """Return a derivative's coefficients; for a negative order, an antiderivative's."""
    for _ in range(-nu):
        c = _integrated(c, breaks)
    return _differentiated(c, nu) if nu >= 0 else c


def _mixed(matrix: Any, c: Array) -> Array:
    return cp.tensordot(reals(matrix), c, 1)


def periodic_integral(primitive: Any, a: float, b: float, begin: float, end: float) -> Array:
    """Return the integral of a function that repeats, from its antiderivative over one period."""
    turns, rests = numpy.divmod(numpy.array([a, b], float) - begin, end - begin)
    values = [primitive(place, 0, True) for place in (*(begin + rests), begin, end)]
    return values[1] - values[0] + float(turns[1] - turns[0]) * (values[3] - values[2])


class _Piecewise:
    """`c[m, i]` is coefficient m of the piece from `x[i]` to `x[i + 1]`."""

    def __init__(self, c: Array, x: Array, extrapolate: Any = None, axis: int = 0) -> None:
        c, x = precise(c), reals(x)
        if not 0 <= axis < c.ndim - 1:
            raise ValueError(
                f"axis={axis} must be between 0 and {c.ndim - 1}, c having two or more"
            )
        c = cp.moveaxis(c, (axis, axis + 1), (0, 1))
        if x.ndim != 1 or len(x) < 2 or len(c) == 0 or c.shape[1] != len(x) - 1:
            raise ValueError(
                f"breakpoints of shape {x.shape} do not suit coefficients of {c.shape}"
            )
        if not ((cp.diff(x) >= 0).all() | (cp.diff(x) <= 0).all()):
            raise ValueError("`x` must be strictly increasing or decreasing.")
        self._adopt(c, x, extrapolate, axis)

    def _adopt(self, c: Array, x: Array, extrapolate: Any, axis: int) -> None:
        self.c, self.x, self.axis = c, x, axis
        self.extrapolate = True if extrapolate is None else extrapolate

    @classmethod
    def construct_fast(cls, c: Array, x: Array, extrapolate: Any = None, axis: int = 0) -> Any:
        """Return one with no checks, whose `c` has its two axes first."""
        result = object.__new__(cls)
        result._adopt(precise(c), reals(x), extrapolate, axis)
        return result

    def _values(self, x: Array, nu: int) -> tuple[Array, Array]:
        raise NotImplementedError

    def _derived(self, nu: int) -> Array:
        raise NotImplementedError

    def _raised(self, c: Array, count: int) -> Array:
        """Return the same polynomials with more coefficients."""
        raise NotImplementedError

    def __call__(self, x: Array, nu: int = 0, extrapolate: Any = None) -> Array:
        """Return values or derivatives. `extrapolate` is a bool, or "periodic"."""
        x, extrapolate = reals(x), self.extrapolate if extrapolate is None else extrapolate
        if extrapolate == "periodic":
            x = self.x[0] + (x - self.x[0]) % (self.x[-1] - self.x[0])
        values, is_inside = self._values(x.ravel(), _order(nu))
        return placed(values if extrapolate else blanked(values, is_inside), x.shape, self.axis)

    def derivative(self, nu: int = 1) -> Any:
        """Return a derivative."""
        extrapolate = False if nu < 0 and self.extrapolate == "periodic" else self.extrapolate
        return self.construct_fast(self._derived(nu), self.x, extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Any:
        """Return the antiderivative that is zero at the first breakpoint."""
        return self.derivative(-nu)

    def integrate(self, a: float, b: float, extrapolate: Any = None) -> Array:
        """Return the integral from `a` to `b`."""
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if extrapolate == "periodic":
            ends = map(float, (a, b, self.x[0], self.x[-1]))
            return periodic_integral(self.antiderivative(), *ends)
        c = spanned(self.c.swapaxes(0, 1), _located(self.x, reals([a, b]))[0]).swapaxes(0, 1)
        primitive = self.construct_fast(c, self.x, False, self.axis).antiderivative()
        return primitive(b, 0, extrapolate) - primitive(a, 0, extrapolate)

    def extend(self, c: Array, x: Array) -> None:
        """Add pieces at one end, with the breakpoints that are new."""
        c, x = precise(c), reals(x)
        if x.ndim != 1 or c.ndim != self.c.ndim or c.shape[1:] != (len(x), *self.c.shape[2:]):
            raise ValueError(
                f"c of shape {c.shape} does not suit x of {x.shape}, or this polynomial"
            )
        if c.size == 0:
            return
        sign = 1 if self.x[-1] >= self.x[0] else -1
        both = [self._raised(each, max(len(c), len(self.c))) for each in (self.c, c)]
        for step in (1, -1):
            breaks = cp.concatenate([self.x, x][::step])
            if (sign * cp.diff(breaks) >= 0).all():
                self.c, self.x = cp.concatenate(both[::step], 1), breaks
                return
        raise ValueError("`x` must be in the order of `self.x`, and to its left or its right")


class PPoly(_Piecewise):
    """Pieces in powers of the distance from their starts, the highest first."""

    def _values(self, x: Array, nu: int) -> tuple[Array, Array]:
        stencil, is_inside = _power_stencil(self.x, x, len(self.c), nu)
        rows = self.c.reshape(len(self.c) * self.c.shape[1], *self.c.shape[2:])
        return weighted(rows, [stencil]), is_inside

    def _derived(self, nu: int) -> Array:
        return _derived(self.c, self.x, nu)

    def _raised(self, c: Array, count: int) -> Array:
        return cp.concatenate([cp.zeros((count - len(c), *c.shape[1:]), c.dtype), c])

    def solve(self, *arguments: Any, **options: Any) -> Array:
        """As in CuPy, there is no search for roots."""
        raise NotImplementedError("PPoly does not implement `solve` or `roots`")

    roots = solve

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Any = None) -> Any:
        """Return a `BSpline`, or a tuple of its knots, coefficients and degree, in this form."""
        from ._bsplines import BSpline

        if extrapolate is None:
            extrapolate = getattr(tck, "extrapolate", None)
        spline = BSpline(*getattr(tck, "tck", tck))
        rows = [spline(spline.t[:-1], m) / math.factorial(m) for m in range(spline.k, -1, -1)]
        return cls.construct_fast(cp.stack(rows), spline.t, extrapolate)

    @classmethod
    def from_bernstein_basis(cls, bp: "BPoly", extrapolate: Any = None) -> Any:
        """Return a `BPoly` in this form."""
        if not isinstance(bp, BPoly):
            raise TypeError(f"from_bernstein_basis takes a BPoly, not {type(bp).__name__}")
        k = len(bp.c) - 1
        matrix = [
            [(-1) ** (p + j) * math.comb(k, p) * math.comb(p, j) for j in range(k + 1)]
            for p in range(k, -1, -1)
        ]
        c = _mixed(matrix, bp.c) / down(_powers(cp.diff(bp.x), k + 1, 0).T, bp.c)
        return cls.construct_fast(
            c, bp.x, bp.extrapolate if extrapolate is None else extrapolate, bp.axis
        )


class BPoly(_Piecewise):
    """Pieces as Bezier curves."""

    def _values(self, x: Array, nu: int) -> tuple[Array, Array]:
        c, (pieces, is_inside) = self._derived(nu), _located(self.x, x)
        share, count = (x - self.x[pieces]) / cp.diff(self.x)[pieces], len(c)
        weights = _powers(share, count, 0)[:, ::-1] * _powers(1 - share, count, 0)
        weights *= reals([math.comb(count - 1, j) for j in range(count)])
        places = cp.arange(count) * c.shape[1] + pieces[:, None]
        return weighted(c.reshape(count * c.shape[1], *c.shape[2:]), [(places, weights)]), is_inside

    def _derived(self, nu: int) -> Array:
        c, widths = self.c, down(cp.diff(self.x), self.c[0])
        for _ in range(nu):
            c = cp.diff(c, axis=0) * (len(c) - 1) / widths if len(c) > 1 else cp.zeros_like(c)
        for _ in range(-nu):
            c = cp.concatenate([cp.zeros_like(c[:1]), c.cumsum(0) * widths / len(c)])
            c = c + _before(c[-1])
        return c

    def _raised(self, c: Array, count: int) -> Array:
        old, new = len(c) - 1, count - 1
        shares = [
            [
                math.comb(i, j) * math.comb(new - i, old - j) / math.comb(new, old)
                for j in range(old + 1)
            ]
            for i in range(count)
        ]
        return _mixed(shares, c)

    @classmethod
    def from_power_basis(cls, pp: PPoly, extrapolate: Any = None) -> Any:
        """Return a `PPoly` in this form."""
        if not isinstance(pp, PPoly):
            raise TypeError(f"from_power_basis takes a PPoly, not {type(pp).__name__}")
        k = len(pp.c) - 1
        matrix = [
            [math.comb(j, p) / math.comb(k, p) for p in range(k, -1, -1)] for j in range(k + 1)
        ]
        c = _mixed(matrix, pp.c * down(_powers(cp.diff(pp.x), k + 1, 0).T, pp.c))
        return cls.construct_fast(
            c, pp.x, pp.extrapolate if extrapolate is None else extrapolate, pp.axis
        )

    @classmethod
    def from_derivatives(
        cls, xi: Array, yi: Any, orders: Any = None, extrapolate: Any = None
    ) -> Any:
        """Return the pieces whose derivative j at `xi[i]` is `yi[i][j]`."""
        if orders is not None or len({len(each) for each in yi}) > 1:
            raise NotImplementedError(
                "from_derivatives needs as many at every point, and no orders"
            )
        xi, given = reals(xi), cp.moveaxis(precise(yi), 1, 0)
        if given.shape[1:2] != xi.shape or not (cp.diff(xi) > 0).all():
            raise ValueError("xi must be increasing, and as long as yi")
        count = len(given)
        matrix = [
            [math.comb(j, q) / math.perm(2 * count - 1, q) for q in range(count)]
            for j in range(count)
        ]
        left, right = (
            _mixed(matrix, ends * down(_powers(sign * cp.diff(xi), count, 0).T[::-1], ends))
            for sign, ends in ((1, given[:, :-1]), (-1, given[:, 1:]))
        )
        return cls(cp.concatenate([left, right[::-1]]), xi, extrapolate)


class NdPPoly:
    """Products of a `PPoly` along each axis. `c` has all the powers' axes, and then the pieces'."""

    def __init__(self, c: Array, x: Any, extrapolate: Any = None) -> None:
        self.c, self.x = precise(c), tuple(map(reals, x))
        self.extrapolate, rank = extrapolate is None or bool(extrapolate), len(self.x)
        if any(each.ndim != 1 or len(each) < 2 or (cp.diff(each) < 0).any() for each in self.x):
            raise ValueError("x arrays must each be 1-dimensional, increasing, and 2 or more long")
        if self.c.shape[rank : 2 * rank] != tuple(len(each) - 1 for each in self.x):
            raise ValueError("x and c do not agree on the number of intervals")

    @classmethod
    def construct_fast(cls, c: Array, x: Any, extrapolate: Any = None) -> Any:
        """Return one."""
        return cls(c, x, extrapolate)

    def _each_axis(self, given: Any, name: str) -> tuple[Any, ...]:
        if not numpy.iterable(given) or len(list(given)) != len(self.x):
            raise ValueError(f"{name} must have an item for each of {len(self.x)} axes")
        return tuple(given)

    def __call__(self, x: Any, nu: Any = None, extrapolate: Any = None) -> Array:
        """Return values, or the derivatives whose order along each axis is in `nu`."""
        rank, c = len(self.x), self.c
        points, shape = point_rows(x, rank)
        orders = [0] * rank if nu is None else self._each_axis(integers(nu), "nu")
        stencils, insides = zip(
            *map(_power_stencil, self.x, points.T, c.shape, orders), strict=True
        )
        paired = cp.moveaxis(c, range(rank), range(0, 2 * rank, 2))
        lengths = [c.shape[axis] * c.shape[rank + axis] for axis in range(rank)]
        values = weighted(paired.reshape(*lengths, *c.shape[2 * rank :]), stencils)
        if not (self.extrapolate if extrapolate is None else extrapolate):
            values = blanked(values, cp.stack(insides).all(0))
        return placed(values, shape, 0)

    def derivative(self, nu: Any) -> Any:
        """Return the derivative with an order for each axis."""
        c = self.c
        for axis, order in enumerate(integers(nu)):
            own = axis, len(self.x) + axis
            c = cp.moveaxis(_derived(cp.moveaxis(c, own, (0, 1)), self.x[axis], order), (0, 1), own)
        return type(self)(c, self.x, self.extrapolate)

    def antiderivative(self, nu: Any) -> Any:
        """Return the antiderivative with an order for each axis."""
        return self.derivative([-order for order in integers(nu)])

    def integrate_1d(self, a: float, b: float, axis: int, extrapolate: Any = None) -> Any:
        """Return the integral along one axis, as a polynomial of the others."""
        extrapolate = self.extrapolate if extrapolate is None else bool(extrapolate)
        axis, rank = axis % len(self.x), len(self.x)
        c = cp.moveaxis(self.c, (axis, rank + axis), (0, 1))
        c = PPoly.construct_fast(c, self.x[axis], extrapolate).integrate(a, b)
        return type(self)(c, self.x[:axis] + self.x[axis + 1 :], extrapolate) if rank > 1 else c

    def integrate(self, ranges: Any, extrapolate: Any = None) -> Array:
        """Return the integral over a box."""
        result = self
        for a, b in self._each_axis(ranges, "ranges"):
            result = result.integrate_1d(a, b, 0, extrapolate)
        return result


publish(globals(), but=[periodic_integral])
