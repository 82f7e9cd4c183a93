"""`interp1d`."""

import math
from typing import Any

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array

from ._common import blanked, down, placed, precise, reals, samples
from ._fitting import make_interp_spline

_DEGREES = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3}
_SIDES = {"nearest": "left", "nearest-up": "right", "previous": "right", "next": "left"}


class interp1d:
    """A function through samples: lines, steps, or a spline of a degree."""

    def __init__(
        self,
        x: Array,
        y: Array,
        kind: Any = "linear",
        axis: int = -1,
        copy: bool = True,
        bounds_error: bool | None = None,
        fill_value: Any = math.nan,
        assume_sorted: bool = False,
    ) -> None:
        if not isinstance(kind, int) and kind not in ("linear", *_DEGREES, *_SIDES):
            raise NotImplementedError(f"interp1d has no kind {kind!r}")
        self._has_float32 = any(getattr(each, "dtype", None) == "f" for each in (x, y))
        x, y, self.axis = samples(x, y, axis)
        if len(x) == 0:
            raise ValueError("x and y arrays must have at least 1 entry")
        order = cp.arange(len(x)) if assume_sorted else x.argsort()
        self.x, self._rows, self._kind = x[order], y[order], kind
        self.y, self.bounds_error, self.copy = cp.moveaxis(self._rows, 0, axis), bounds_error, copy
        self.fill_value = fill_value
        self._spline = None
        if isinstance(degree := _DEGREES.get(kind, kind), int):
            self._spline = make_interp_spline(self.x, self._rows, degree, check_finite=False)

    @property
    def fill_value(self) -> Any:
        """What lies outside the samples: a value, a pair for the two sides, or "extrapolate"."""
        return self._fill_value

    @fill_value.setter
    def fill_value(self, given: Any) -> None:
        self._fill_value, self._fills = given, []
        if isinstance(given, str) and given == "extrapolate":
            if self.bounds_error:
                raise ValueError("Cannot extrapolate and raise at the same time.")
            self.bounds_error = False
            return
        sides = given if isinstance(given, tuple) and len(given) == 2 else (given, given)
        try:
            self._fills = [
                cp.broadcast_to(precise(side), (1, *self._rows.shape[1:])) for side in sides
            ]
        except ValueError:
            raise ValueError(f"fill_value must broadcast to {self._rows.shape[1:]}") from None
        self.bounds_error = self.bounds_error is None or self.bounds_error

    def _values(self, at: Array) -> Array:
        x, y, kind = self.x, self._rows, self._kind
        if self._spline is not None:
            return self._spline(at)
        if kind == "linear":
            # At a repeated x, SciPy takes the last y wherever it can call `numpy.interp`.
            is_plain = y.ndim == 1 and y.dtype.kind == "f" and self._fills and not self._has_float32
            high = cp.searchsorted(x, at, "right" if is_plain else "left").clip(1, len(x) - 1)
            low = cp.maximum(high - 1, 0)
            share = (at - x[low]) / (x[high] - x[low])
            rise, share = y[high] - y[low], down(share, y)
            between = cp.where(
                cp.isinf(y[low]), y[high] + rise * (share - 1), y[low] + rise * share
            )
            between = blanked(between, at != x[low], y[low])
            return blanked(between, at != x[high], y[high])
        edges = x[1:] / 2 + x[:-1] / 2 if kind.startswith("nearest") else x
        places = cp.searchsorted(edges, at, _SIDES[kind]) - (kind == "previous")
        return blanked(y[places], (places >= 0) & (places < len(x)))

    def __call__(self, x: Array) -> Array:
        """Return the function's values."""
        x = reals(x)
        at, values = x.ravel(), self._values(x.ravel())
        sides = at < self.x[0], at > self.x[-1]
        for is_beyond, words in zip(sides, ("below", "above"), strict=True):
            if self.bounds_error and is_beyond.any():
                raise ValueError(f"A value ({at[is_beyond][0]}) is {words} the interpolation range")
        for is_beyond, fill in zip(sides, self._fills, strict=False):
            values = blanked(values, ~is_beyond, fill)
        return placed(values, x.shape, self.axis)


publish(globals())
