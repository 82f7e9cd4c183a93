"""FITPACK's smoothing splines, by the method of Dierckx's "Curve and surface fitting with splines".

Knots are added until the nearest spline is within `s` of the samples. Then the jumps of its highest
derivative are penalised until it is just that far. The host chooses the knots, and the device fits.
"""

import copy
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.sparse._products import segment_sums

from . import _common
from ._bsplines import BSpline, basis
from ._common import reals, stencil_matrix
from ._fitting import clamped, least_squares, not_a_knot

_EXTENSIONS = ("extrapolate", "zeros", "raise", "const")
# The sum of squares may miss `s` by this share.
_TOLERANCE = 1e-3
# With more coefficients, the first penalty comes from no dense factorisation.
_MOST_DENSE = 2048


def _extension(ext: Any) -> int:
    if ext not in (*_EXTENSIONS, *range(4)):
        raise ValueError(f"Unknown extrapolation mode {ext}: choose from {_EXTENSIONS}")
    return _EXTENSIONS.index(ext) if isinstance(ext, str) else int(ext)


def _with_more_knots(places: list[int], squares: Array, count: int) -> list[int]:
    """Halve the intervals that fit worst. Each knot, and each end, is the place of a sample."""
    at = cp.asarray(places)
    halves = cp.where((at > 0) & (at < places[-1]), squares[at] / 2, 0)
    sums = (segment_sums(at + (at == places[-1]), squares) + cp.diff(halves)).tolist()
    places = list(places)
    for _ in range(count):
        inside = numpy.diff(places) - 1
        worst = int(numpy.where(inside > 0, sums, -1).argmax())
        before, whole = int(inside[worst]) // 2, int(inside[worst])
        places.insert(worst + 1, places[worst] + before + 1)
        sums[worst : worst + 1] = [sums[worst] * n / whole for n in (before, whole - before - 1)]
    return places


def _find_root(excess: Callable[[float], float], p: float, ends: Any, tolerance: float) -> bool:
    """Call a falling, convex function until it is near zero. `ends` has it at 0 and at infinity."""
    (low, above), (high, below) = (0.0, ends[0]), (math.inf, ends[1])
    has_low = has_high = False
    for _ in range(20):
        if abs(now := excess(p)) < tolerance:
            return True
        if not has_high and now - below <= tolerance:
            high, below, p = p, now, p / 25 if p / 25 > low else 0.9 * low + 0.1 * p
            continue
        has_high |= now < 0
        if not has_low and above - now <= tolerance:
            low, above, p = p, now, p * 25 if p * 25 < high else 0.9 * high + 0.1 * p
            continue
        has_low |= now > 0
        if not below < now < above:
            return False
        # The root of (u p + v) / (p + w) through the three points.
        a, b, c = above * (now - below), now * (below - above), below * (above - now)
        root = -(low * p * c / high + p * a + low * b) / ((low * a + p * b) / high + c)
        low, above, high, below = (low, above, p, now) if now < 0 else (p, now, high, below)
        p = root
    return False


class UnivariateSpline:
    """A spline of degree `k` whose weighted errors' squares sum to `s`: by default, to len(x)."""

    def __init__(
        self,
        x: Array,
        y: Array,
        w: Array = None,
        bbox: Any = (None, None),
        k: int = 3,
        s: float | None = None,
        ext: Any = 0,
        check_finite: bool = False,
    ) -> None:
        self._take(x, y, w, bbox, k, ext, check_finite)
        self.set_smoothing_factor(len(self._x) if s is None else s)

    def _take(self, x: Any, y: Any, w: Any, bbox: Any, k: int, ext: Any, checks: bool) -> None:
        x, y, self._k, self.ext = reals(x), reals(y, "y"), operator.index(k), _extension(ext)
        w = cp.ones_like(x) if w is None else reals(w, "w")
        if x.ndim != 1 or not x.shape == y.shape == w.shape:
            raise ValueError("x, y and w should be 1-D, and have a same length")
        if not 1 <= k <= min(5, len(x) - 1):
            raise ValueError("k should be 1 <= k <= 5, and less than the number of samples")
        if checks:
            _common.check_finite(x=x, y=y, w=w)
        if not (cp.diff(x) >= 0).all():
            raise ValueError("x must be increasing")
        if len(bbox) != 2:
            raise ValueError("bbox shape should be (2,)")
        self._ends = reals([x[end] if bbox[end] is None else bbox[end] for end in (0, -1)])
        self._x, self._w, self._targets = x.copy(), w.copy(), (y * w)[:, None]

    def _design(self, inner: Array) -> tuple[Array, Any]:
        t = clamped(self._ends, inner, self._k)
        return t, sparse.diags(self._w) @ BSpline.design_matrix(self._x, t, self._k)

    def _fit(self, t: Array, design: Any, penalty: Any = None) -> Array:
        """Become the nearest spline with these knots, and return each sample's squared error."""
        whole = design if penalty is None else sparse.vstack([design, penalty], "csr")
        c = least_squares(
            whole, cp.pad(self._targets, [(0, whole.shape[0] - len(self._x)), (0, 0)])
        )
        self._spline = BSpline.construct_fast(t, c[:, 0], self._k)
        squares = (design @ c - self._targets)[:, 0] ** 2
        self._residual = float(squares.sum())
        return squares

    def _smooth(self, t: Array, design: Any, s: float, worst: float) -> None:
        k, knots = self._k, self.get_knots()
        spacing = float(knots[-1] - knots[0]) / (len(knots) - 1)
        tops = stencil_matrix(basis(t, k, (knots[1:] + knots[:-1]) / 2, k), design.shape[1])
        jumps = (tops[1:] - tops[:-1]) * (spacing**k / math.factorial(k))
        normal = design.T.tocsr() @ design
        is_small = normal.shape[0] <= _MOST_DENSE
        sizes = (
            cp.linalg.cholesky(normal.toarray()).diagonal()
            if is_small
            else normal.diagonal() ** 0.5
        )

        def excess(p: float) -> float:
            self._fit(t, design, jumps / p)
            return self._residual - s

        ends = worst - s, self._residual - s
        if not _find_root(excess, 1 / float(sizes.mean()), ends, _TOLERANCE * s):
            warnings.warn(f"the squares sum to {self._residual}, and not to s", stacklevel=4)

    def set_smoothing_factor(self, s: float) -> None:
        """Fit the samples afresh."""
        x, k, s = self._x, self._k, float(s)
        if not s >= 0:
            raise ValueError("s should be s >= 0.0")
        if s == 0 and not cp.diff(x).all():
            raise ValueError("x must be strictly increasing if s = 0")
        places, most, batch, sums = [0, len(x) - 1], len(x) - k - 1, 0, list[float]()
        # SciPy first makes room for so many inner knots, and past that starts its batches again.
        room = max(len(x) // 2 - 2 * k - 2, 0)
        while True:
            count = most if s == 0 else len(places) - 2
            inner = (
                not_a_knot(x, k)[k + 1 : -k - 1] if count == most else x[cp.asarray(places)][1:-1]
            )
            squares = self._fit(*(system := self._design(inner)))
            sums.append(self._residual)
            if not (excess := self._residual - s) > _TOLERANCE * s or count == most:
                break
            if count in (0, room):
                batch = 1
            else:
                gain = sums[-2] - sums[-1]
                needed = int(batch * excess / gain) if gain > _TOLERANCE * s else 2 * batch
                batch = min(2 * batch, max(needed, batch // 2, 1))
            places = _with_more_knots(
                places, squares, min(batch, (room if count < room else most) - count)
            )
        if count and excess < -_TOLERANCE * s:
            self._smooth(*system, s, sums[0])

    def __call__(self, x: Array, nu: int = 0, ext: Any = None) -> Array:
        """Return values or derivatives. `ext` says what is beyond the ends."""
        x, (low, high) = reals(x), self._ends
        mode = _EXTENSIONS[self.ext if ext is None else _extension(ext)]
        is_outside = (x < low) | (x > high)
        if mode == "raise" and is_outside.any():
            raise ValueError("x is out of bounds, and ext is 'raise'")
        values = self._spline(x.clip(low, high) if mode == "const" and not nu else x, nu)
        return cp.where(is_outside, 0, values) if mode == "zeros" else values

    def get_knots(self) -> Array:
        """Return the knots, with one at each end."""
        return self._spline.t[self._spline.k : len(self._spline.t) - self._spline.k]

    def get_coeffs(self) -> Array:
        """Return the B-splines' coefficients."""
        return self._spline.c[: len(self._spline.t) - self._spline.k - 1]

    def get_residual(self) -> float:
        """Return the sum of the weighted errors' squares."""
        return self._residual

    def integral(self, a: float, b: float) -> Array:
        """Return the integral from `a` to `b`, with zero beyond the ends."""
        return self._spline.integrate(a, b, False)

    def derivatives(self, x: float) -> Array:
        """Return the value and every derivative at a point."""
        return cp.stack([self._spline(x, order) for order in range(self._spline.k + 1)])

    def derivative(self, n: int = 1) -> Any:
        """Return a derivative, as another spline."""
        result = copy.copy(self)
        result._spline = self._spline.derivative(n)
        if n > 0 and _EXTENSIONS[self.ext] == "const":
            result.ext = _extension("zeros")
        return result

    def antiderivative(self, n: int = 1) -> Any:
        """Return an antiderivative."""
        return self.derivative(-n)


class InterpolatedUnivariateSpline(UnivariateSpline):
    """The one that passes through the samples."""

    def __init__(
        self,
        x: Array,
        y: Array,
        w: Array = None,
        bbox: Any = (None, None),
        k: int = 3,
        ext: Any = 0,
        check_finite: bool = False,
    ) -> None:
        super().__init__(x, y, w, bbox, k, 0, ext, check_finite)


class LSQUnivariateSpline(UnivariateSpline):
    """The nearest one that has the inner knots `t`."""

    def __init__(
        self,
        x: Array,
        y: Array,
        t: Array,
        w: Array = None,
        bbox: Any = (None, None),
        k: int = 3,
        ext: Any = 0,
        check_finite: bool = False,
    ) -> None:
        self._take(x, y, w, bbox, k, ext, check_finite)
        t, design = self._design(reals(t, "t"))
        rises = cp.diff(t[k:-k]) > 0
        if not (
            rises.all() and (t[k + 1 :] > self._x[0]).all() and (t[: -k - 1] < self._x[-1]).all()
        ):
            raise ValueError("Interior knots t must satisfy Schoenberg-Whitney conditions")
        self._fit(t, design)


publish(globals())
