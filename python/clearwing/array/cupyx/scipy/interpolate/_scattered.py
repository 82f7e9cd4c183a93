"""Interpolation between points on no grid. Neighbours are found among all the distances."""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import special
from clearwing.array.cupyx.scipy.spatial import KDTree, distance
from clearwing.array.cupyx.scipy.spatial._neighbors import in_parts

from ._common import blanked, placed, point_rows, precise, reals

# Each radial function, and the least degree of polynomial that makes its system regular.
_KERNELS: dict[str, tuple[Callable[[Array], Array], int]] = {
    "linear": (lambda r: -r, 0),
    "thin_plate_spline": (lambda r: special.xlogy(r * r, r), 1),
    "cubic": (lambda r: r**3, 1),
    "quintic": (lambda r: -(r**5), 2),
    "multiquadric": (lambda r: -cp.sqrt(r * r + 1), 0),
    "inverse_multiquadric": (lambda r: 1 / cp.sqrt(r * r + 1), -1),
    "inverse_quadratic": (lambda r: 1 / (r * r + 1), -1),
    "gaussian": (lambda r: cp.exp(-r * r), -1),
}
_SCALE_FREE = ("linear", "thin_plate_spline", "cubic", "quintic")


def rescaled(x: Any, y: Any, rescale: bool) -> tuple[Array, Array]:
    """Return the points that have the values `y`, as rows, and what each axis was divided by."""
    rank = len(x) if isinstance(x, tuple) else (*numpy.shape(x), 1)[1]
    points = point_rows(x, rank)[0]
    if y.shape[:1] != points.shape[:1]:
        raise ValueError("different number of values and points")
    spans = cp.ptp(points, 0)
    scale = cp.where((spans > 0) & bool(rescale), spans, 1)
    return points / scale, scale


class NearestNDInterpolator:
    """The value of the nearest point."""

    def __init__(self, x: Any, y: Array, rescale: bool = False, tree_options: Any = None) -> None:
        self.values = cp.asarray(y)
        self.points, self.scale = rescaled(x, self.values, rescale)
        self.tree = KDTree(self.points)

    def __call__(
        self, *args: Any, p: float = 2, distance_upper_bound: float = math.inf, eps: float = 0
    ) -> Array:
        """Return the values at points, or NaN where none is near enough in the p-norm."""
        points, shape = point_rows(args, self.points.shape[1])
        lengths, nearest = self.tree.query(points / self.scale, 1, eps, p, distance_upper_bound)
        values = self.values if self.values.dtype.kind in "fc" else precise(self.values)
        return placed(blanked(values[nearest], cp.isfinite(lengths)), shape, 0)


class RBFInterpolator:
    """A sum of a radial function about each point `y`, and a polynomial, with the values `d`."""

    def __init__(
        self,
        y: Array,
        d: Array,
        neighbors: int | None = None,
        smoothing: Any = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | None = None,
        degree: int | None = None,
    ) -> None:
        self.y, d, self.kernel = reals(y, "y"), precise(d), kernel.lower()
        if self.y.ndim != 2:
            raise ValueError("`y` must be a 2-dimensional array.")
        count, rank = self.y.shape
        if d.shape[:1] != (count,):
            raise ValueError(f"Expected the first axis of `d` to have length {count}.")
        if numpy.shape(smoothing) not in ((), (count,)):
            raise ValueError(f"Expected `smoothing` to be a scalar or have shape ({count},).")
        if self.kernel not in _KERNELS:
            raise ValueError(f"`kernel` must be one of {', '.join(_KERNELS)}.")
        if epsilon is None and self.kernel not in _SCALE_FREE:
            raise ValueError(
                f"`epsilon` must be specified if `kernel` is not one of {_SCALE_FREE}."
            )
        least = _KERNELS[self.kernel][1]
        degree = max(least, 0) if degree is None else int(degree)
        if degree < -1:
            raise ValueError("`degree` must be at least -1.")
        if -1 < degree < least:
            warnings.warn(f"`degree` should not be below {least} for {self.kernel}", stacklevel=2)
        choices = itertools.combinations_with_replacement(range(rank + 1), max(degree, 0))
        powers = [[each.count(axis) for axis in range(rank)] for each in choices if degree >= 0]
        self.powers = reals(powers).reshape(len(powers), rank)
        self.neighbors = None if neighbors is None else int(min(neighbors, count))
        if len(powers) > (self.neighbors or count):
            raise ValueError(f"At least {len(powers)} data points are required for degree {degree}")
        self.d, self.d_shape = d.reshape(count, -1), d.shape[1:]
        self.smoothing = cp.broadcast_to(reals(smoothing), (count,))
        self.epsilon = 1.0 if epsilon is None else float(epsilon)
        if neighbors is None:
            self._coefficients = self._fitted(self.y, self.d, self.smoothing)
        else:
            self._tree = KDTree(self.y)

    def _terms(self, x: Array, y: Array) -> Array:
        """Return each function's value at each x. Both may be stacks of sets of points."""
        radii = distance.euclidean(x[..., None, :], y[..., None, :, :]) * self.epsilon
        low, high = y.min(-2, keepdims=True), y.max(-2, keepdims=True)
        scaled = (2 * x - low - high) / cp.where(high > low, high - low, 2)
        monomials = (scaled[..., None, :] ** self.powers).prod(-1)
        return cp.concatenate([_KERNELS[self.kernel][0](radii), monomials], -1)

    def _fitted(self, y: Array, d: Array, smoothing: Array) -> Array:
        count, extra, stack = y.shape[-2], len(self.powers), [(0, 0)] * (y.ndim - 2)
        top = self._terms(y, y) + smoothing[..., None] * cp.eye(count, count + extra, dtype=y.dtype)
        bottom = cp.pad(top[..., count:].swapaxes(-1, -2), [*stack, (0, 0), (0, extra)])
        targets = cp.pad(d, [*stack, (0, extra), (0, 0)])
        coefficients = cp.linalg.solve(cp.concatenate([top, bottom], -2), targets)
        if not cp.isfinite(coefficients).all() and cp.isfinite(d).all():
            raise numpy.linalg.LinAlgError(
                "Singular matrix: the points do not determine a function"
            )
        return coefficients

    def _values(self, x: Array) -> Array:
        if self.neighbors is None:
            return self._terms(x, self.y) @ self._coefficients
        near = self._tree.query(x, range(1, self.neighbors + 1))[1]
        coefficients = self._fitted(self.y[near], self.d[near], self.smoothing[near])
        return (self._terms(x[:, None], self.y[near]) @ coefficients)[:, 0]

    def __call__(self, x: Array) -> Array:
        """Return the values at the rows of `x`."""
        if (x := reals(x)).ndim != 2:
            raise ValueError("`x` must be a 2-dimensional array.")
        if x.shape[1] != self.y.shape[1]:
            raise ValueError(f"Expected the second axis of `x` to have length {self.y.shape[1]}.")
        cost = max(len(self.y), (self.neighbors or 0) ** 2)
        (values,) = in_parts(lambda part: [self._values(x[part])], len(x), cost)
        return values.reshape(len(x), *self.d_shape)


publish(globals(), but=[rescaled])
