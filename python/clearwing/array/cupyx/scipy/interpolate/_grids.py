"""Interpolation on a grid whose lines may be unevenly spaced."""

import math
from typing import Any

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array

from ._bsplines import NdBSpline
from ._common import Stencil, blanked, intervals, placed, point_rows, precise, reals, weighted
from ._cubics import PchipInterpolator
from ._fitting import make_interp_spline

_DEGREES = {"linear": 0, "nearest": 0, "slinear": 1, "cubic": 3, "quintic": 5, "pchip": 3}
_DEGREES |= {f"{name}_legacy": _DEGREES[name] for name in ("slinear", "cubic", "quintic")}
# The most elements that pchip's passes hold at once.
_PCHIP_ELEMENTS = 1 << 24


def _stencil(line: Array, x: Array, is_nearest: bool) -> Stencil:
    if len(line) == 1:
        return cp.zeros((len(x), 1), int), cp.ones((len(x), 1), x.dtype)
    low = intervals(line, x)[:, None]
    share = (x[:, None] - line[low]) / (line[low + 1] - line[low])
    if is_nearest:
        return low + (share > 0.5), cp.ones_like(share)
    return low + cp.arange(2), cp.where(cp.arange(2) == 1, share, 1 - share)


class RegularGridInterpolator:
    """A function with `values` where the lines in `points` cross."""

    def __init__(
        self,
        points: Any,
        values: Array,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: Any = math.nan,
    ) -> None:
        lines, values = [reals(each) for each in points], cp.asarray(values)
        values = values if values.dtype.kind in "fc" else precise(values)
        if tuple(each.shape for each in lines) != tuple((n,) for n in values.shape[: len(lines)]):
            shapes = [each.shape for each in lines]
            raise ValueError(f"There are points of shapes {shapes}, but values of {values.shape}")
        for axis, line in enumerate(lines):
            if line[0] > line[-1]:
                lines[axis], values = line[::-1], cp.flip(values, axis)
            if not (cp.diff(lines[axis]) > 0).all():
                raise ValueError(
                    f"The points in dimension {axis} must be strictly ascending or descending"
                )
        if fill_value is not None and precise(fill_value).dtype.kind == "c" != values.dtype.kind:
            raise ValueError("fill_value must be either 'None' or of a type compatible with values")
        self.grid, self.values, self.method = tuple(lines), values, self._checked(method, lines)
        self.bounds_error, self.fill_value = bounds_error, fill_value
        self._splines: dict[int, NdBSpline] = {}

    @staticmethod
    def _checked(method: str, lines: Any) -> str:
        if method not in _DEGREES:
            raise ValueError(f"Method {method!r} is not defined: choose from {', '.join(_DEGREES)}")
        if any(len(line) <= _DEGREES[method] for line in lines):
            raise ValueError(
                f"method {method} requires at least {_DEGREES[method] + 1} points an axis"
            )
        return method

    def _spline(self, k: int) -> NdBSpline:
        if k not in self._splines:
            c, knots = self.values, list[Array]()
            for axis, line in enumerate(self.grid):
                spline = make_interp_spline(line, c, k, axis=axis, check_finite=False)
                c, knots = cp.moveaxis(spline.c, 0, axis), [*knots, spline.t]
            self._splines[k] = NdBSpline(knots, c, k)
        return self._splines[k]

    def _by_pchip(self, points: Array) -> Array:
        """It is not linear in the values, so each point has its own curves after the last axis."""
        last = len(self.grid) - 1
        values = cp.moveaxis(
            PchipInterpolator(self.grid[last], self.values, last)(points[:, last]), last, 0
        )
        for axis in reversed(range(last)):
            line, x = self.grid[axis], points[:, axis]
            c, pieces = PchipInterpolator(line, values, axis + 1).c, intervals(line, x)
            own = cp.moveaxis(c[:, pieces, cp.arange(len(x))], 1, -1)
            values = cp.moveaxis(
                cp.polynomial.polynomial.polyval(x - line[pieces], own[::-1], False), -1, 0
            )
        return values

    def _values(self, points: Array, method: str, nu: Any) -> Array:
        if nu is not None and method in ("linear", "nearest", "pchip"):
            raise ValueError(f"the method {method!r} has no derivatives")
        if method == "pchip":
            step = max(_PCHIP_ELEMENTS // self.values.size, 1)
            parts = (
                cp.nan_to_num(points[i : i + step]) for i in range(0, max(len(points), 1), step)
            )
            return cp.concatenate(list(map(self._by_pchip, parts)))
        if _DEGREES[method]:
            return self._spline(_DEGREES[method])(points, nu=nu)
        pairs = zip(self.grid, points.T, strict=True)
        values = weighted(self.values, [_stencil(*pair, method == "nearest") for pair in pairs])
        return values.astype(self.values.dtype) if method == "nearest" else values

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> Array:
        """Return the values at points, or for a spline the derivatives of the orders `nu`."""
        points, shape = point_rows(xi, len(self.grid))
        lows, highs = (cp.stack([line[end] for line in self.grid]) for end in (0, -1))
        is_inside = (points >= lows) & (points <= highs)
        if self.bounds_error and not is_inside.all():
            axis = int(is_inside.all(0).argmin())
            raise ValueError(f"One of the requested xi is out of bounds in dimension {axis}")
        values = self._values(points, self._checked(method or self.method, self.grid), nu)
        if self.fill_value is not None:
            values = blanked(values, is_inside.all(1), cp.asarray(self.fill_value, values.dtype))
        return placed(blanked(values, ~cp.isnan(points).any(1)), shape, 0)


def interpn(
    points: Any,
    values: Array,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = math.nan,
) -> Array:
    """Return such a function's values at `xi`."""
    return RegularGridInterpolator(points, values, method, bounds_error, fill_value)(xi)


publish(globals())
