"""Piecewise cubics through samples. They differ in how they choose the slopes there."""

from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array

from ._common import check_finite, down, precise, reals, samples, solved, stencil_matrix
from ._pieces import PPoly


class _Samples:
    def __init__(self, x: Any, y: Any, axis: int) -> None:
        self.x, self.y, self.axis = samples(x, y, axis)
        if len(self.x) < 2:
            raise ValueError("`x` must contain at least 2 elements.")
        check_finite(x=self.x, y=self.y)
        self.widths = down(cp.diff(self.x), self.y)
        if not (self.widths > 0).all():
            raise ValueError("`x` must be strictly increasing sequence.")
        self.chords = cp.diff(self.y, axis=0) / self.widths


class CubicHermiteSpline(PPoly):
    """The cubics that have the values `y` and the slopes `dydx`."""

    def __init__(
        self, x: Array, y: Array, dydx: Array, axis: int = 0, extrapolate: Any = None
    ) -> None:
        given, slopes = _Samples(x, y, axis), precise(dydx)
        if slopes.shape != precise(y).shape:
            raise ValueError("The shapes of `y` and `dydx` must be identical.")
        check_finite(dydx=slopes)
        self._join(given, cp.moveaxis(slopes, axis, 0), extrapolate)

    def _join(self, given: _Samples, slopes: Array, extrapolate: Any) -> None:
        left, right = slopes[:-1] - given.chords, slopes[1:] - given.chords
        cubic, square = (left + right) / given.widths**2, -(2 * left + right) / given.widths
        c = cp.stack([cubic, square, slopes[:-1], given.y[:-1]])
        self._adopt(c, given.x, extrapolate, given.axis)


def _monotone_end(widths: Array, chords: Array) -> Array:
    slope = chords[0] + (chords[0] - chords[1]) * widths[0] / (widths[0] + widths[1])
    overshoots = (cp.sign(chords[0]) != cp.sign(chords[1])) & (abs(slope) > 3 * abs(chords[0]))
    slope = cp.where(overshoots, 3 * chords[0], slope) * (cp.sign(slope) == cp.sign(chords[0]))
    return slope[None]


class PchipInterpolator(CubicHermiteSpline):
    """The cubics of Fritsch and Butland, which are monotone wherever the samples are."""

    def __init__(self, x: Array, y: Array, axis: int = 0, extrapolate: Any = None) -> None:
        given = _Samples(x, reals(y, "y"), axis)
        h, m = given.widths, given.chords
        parts = [m, m]
        if len(m) > 1:
            mean = (
                3
                * (h[1:] + h[:-1])
                / ((2 * h[1:] + h[:-1]) / m[:-1] + (h[1:] + 2 * h[:-1]) / m[1:])
            )
            inner = cp.where(cp.sign(m[1:]) * cp.sign(m[:-1]) > 0, mean, 0)
            parts = [_monotone_end(h, m), inner, _monotone_end(h[::-1], m[::-1])]
        self._join(given, cp.concatenate(parts), extrapolate)


pchip = PchipInterpolator


def pchip_interpolate(xi: Array, yi: Array, x: Array, der: Any = 0, axis: int = 0) -> Any:
    """Return their values, or a derivative, or a list of several."""
    curve = PchipInterpolator(xi, yi, axis)
    return [curve(x, order) for order in der] if numpy.iterable(der) else curve(x, der)


class Akima1DInterpolator(CubicHermiteSpline):
    """Akima's cubics, whose slopes lean to the side that is straighter."""

    def __init__(
        self, x: Array, y: Array, axis: int = 0, *, method: str = "akima", extrapolate: Any = None
    ) -> None:
        if method not in ("akima", "makima"):
            raise NotImplementedError(f"method must be 'akima' or 'makima', not {method!r}")
        given = _Samples(x, reals(y, "y"), axis)
        m = given.chords
        for _ in range(2):
            inner = min(len(m) - 1, 1)
            m = cp.concatenate([(2 * m[0] - m[inner])[None], m, (2 * m[-1] - m[-1 - inner])[None]])
        bends = abs(cp.diff(m, axis=0)) + (abs(m[1:] + m[:-1]) / 2 if method == "makima" else 0)
        total = bends[2:] + bends[:-2]
        leaning = m[1:-2] + bends[:-2] / total * (m[2:-1] - m[1:-2])
        is_bent = total > 1e-9 * (total.max() if total.size else 0)
        self._join(given, cp.where(is_bent, leaning, (m[3:] + m[:-3]) / 2), extrapolate or False)

    def extend(self, c: Array, x: Array) -> None:
        """Refuse: the slopes at the old end would change."""
        raise NotImplementedError("an Akima interpolator cannot be extended")


def _end_row(
    condition: Any, h: Array, m: Array, inwards: int, other: Any
) -> tuple[Any, Any, Array]:
    """Return the weights of an end's slope and of the next, and their sum.

    The widths and the chords run from that end.
    """
    if isinstance(condition, str) and condition in ("clamped", "natural"):
        condition = 1 + (condition == "natural"), cp.zeros_like(m[0])
    if isinstance(condition, str):
        if condition != "not-a-knot":
            raise ValueError(f"bc_type={condition!r} is not allowed for one end")
        if len(h) == 1:
            return 1, 0, m[0]
        if len(h) == 2 and isinstance(other, str) and other == condition:
            return 1, 1, 2 * m[0]  # one parabola
        span = h[0] + h[1]
        return h[1], span, ((h[0] + 2 * span) * h[1] * m[0] + h[0] ** 2 * m[1]) / span
    if len(condition) != 2 or condition[0] not in (1, 2):
        raise ValueError("an end's condition must be a derivative's order, 1 or 2, and its value")
    if (value := precise(condition[1])).shape != m.shape[1:]:
        raise ValueError(f"an end's derivative has the shape {value.shape}, not {m.shape[1:]}")
    return (1, 0, value) if condition[0] == 1 else (2, 1, 3 * m[0] - inwards * h[0] / 2 * value)


class CubicSpline(CubicHermiteSpline):
    """The cubics whose second derivatives join up too."""

    def __init__(
        self,
        x: Array,
        y: Array,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: Any = None,
    ) -> None:
        given = _Samples(x, y, axis)
        h, m, count = given.widths.ravel(), given.chords, len(given.x)
        is_periodic = isinstance(bc_type, str) and bc_type == "periodic"
        if is_periodic:
            if not cp.allclose(given.y[0], given.y[-1], 1e-15, 1e-15):
                raise ValueError("the first and last `y` must be identical for bc_type='periodic'")
            h, m, count = cp.concatenate([h[-1:], h]), cp.concatenate([m[-1:], m]), count - 1
        weights = cp.stack([h[1:], 2 * (h[1:] + h[:-1]), h[:-1]], 1)
        sums = 3 * (down(h[1:], m) * m[:-1] + down(h[:-1], m) * m[1:])
        if not is_periodic:
            ends = (bc_type, bc_type) if isinstance(bc_type, str) else tuple(bc_type)
            if len(ends) != 2:
                raise ValueError("`bc_type` must contain 2 elements, for the start and the end")
            *first, head = _end_row(ends[0], h, m, 1, ends[1])
            *last, tail = _end_row(ends[1], h[::-1], m[::-1], -1, ends[0])
            weights = cp.concatenate(
                [reals([0, *first])[None], weights, reals([0, *last])[None, ::-1]]
            )
            sums = cp.concatenate([head[None], sums, tail[None]])
        places = cp.arange(count)[:, None] + cp.arange(-1, 2)
        places = places % count if is_periodic else places.clip(0, count - 1)
        slopes = solved(stencil_matrix((places, weights), count), sums, is_periodic)
        if is_periodic:
            slopes = cp.concatenate([slopes, slopes[:1]])
        self._join(
            given, slopes, "periodic" if is_periodic and extrapolate is None else extrapolate
        )


publish(globals())
