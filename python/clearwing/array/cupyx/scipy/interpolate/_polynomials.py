"""The one polynomial through all the samples."""

import math
from typing import Any

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array

from ._common import blanked, down, placed, reals, samples


class BarycentricInterpolator:
    """The polynomial as a weighted mean of the samples, which is stable at any degree."""

    def __init__(self, xi: Array, yi: Array = None, axis: int = 0) -> None:
        self.axis = axis
        self._set_xi(reals(xi))
        self.set_yi(yi)

    def _set_xi(self, xi: Array) -> None:
        # Sums of logarithms, since the products of the distances would overflow.
        self.xi, self.n, count = xi, len(xi), cp.arange(len(xi))
        logs = cp.log(abs(xi[:, None] - xi) + (count[:, None] == count)).sum(1)
        if not cp.isfinite(logs).all():
            raise ValueError("Interpolation points xi must be distinct and finite.")
        self.wi = cp.exp(logs.min() - logs) * (1 - 2 * ((xi[:, None] < xi).sum(1) % 2)).astype(
            xi.dtype
        )

    def set_yi(self, yi: Array, axis: int | None = None) -> None:
        """Change the values."""
        self.yi = None
        if yi is not None:
            _, self.yi, self.axis = samples(self.xi, yi, self.axis if axis is None else axis)

    def add_xi(self, xi: Array, yi: Array = None) -> None:
        """Add samples."""
        if (yi is None) != (self.yi is None):
            raise ValueError("give new values if, and only if, there are values already")
        if yi is not None:
            self.yi = cp.concatenate([self.yi, samples(xi, yi, self.axis)[1]])
        self._set_xi(cp.concatenate([self.xi, reals(xi)]))

    def __call__(self, x: Array) -> Array:
        """Return the polynomial's values."""
        if self.yi is None:
            raise ValueError("there are no values: call set_yi")
        x = reals(x)
        gaps = x.reshape(-1, 1) - self.xi
        weights = blanked(self.wi / gaps, gaps.all(1), gaps == 0)
        values = cp.tensordot(weights, self.yi, 1)
        return placed(values / down(weights.sum(1), values), x.shape, self.axis)


def barycentric_interpolate(xi: Array, yi: Array, x: Array, axis: int = 0) -> Array:
    """Return its values."""
    return BarycentricInterpolator(xi, yi, axis)(x)


class KroghInterpolator:
    """The polynomial in Newton's form. A repeated x has successive derivatives."""

    def __init__(self, xi: Array, yi: Array, axis: int = 0) -> None:
        self.xi, self.yi, self.axis = samples(xi, yi, axis)
        self.n, column = len(self.xi), None
        firsts = (self.xi[:, None] == self.xi).argmax(1)
        self.c = cp.empty_like(self.yi)
        for order in range(self.n):
            rest = self.n - order
            derivatives = self.yi[firsts[:rest] + order] / float(math.factorial(min(order, 170)))
            if column is not None:
                spans = self.xi[order:] - self.xi[:rest]
                derivatives = blanked(
                    cp.diff(column, axis=0) / down(spans, column), spans != 0, derivatives
                )
            column = derivatives
            self.c[order] = column[0]

    def derivatives(self, x: Array, der: int | None = None) -> Array:
        """Return the first `der` derivatives, from the value up, along a new first axis."""
        x, count = reals(x), self.n if der is None else der
        # Horner's rule on Taylor's series.
        series = cp.zeros((x.size, count, *self.c.shape[1:]), self.c.dtype)
        for node, coefficient in zip(self.xi[::-1], self.c[::-1], strict=True):
            lower = cp.concatenate(
                [cp.broadcast_to(coefficient, series[:, :1].shape), series[:, :-1]], 1
            )
            series = series * down(x.ravel() - node, series) + lower
        factorials = reals([float(math.factorial(order)) for order in range(count)])
        return placed(series * down(factorials[None], series), x.shape, self.axis + 1)

    def derivative(self, x: Array, der: int = 1) -> Array:
        """Return one derivative."""
        return self.derivatives(x, der + 1)[der]

    def __call__(self, x: Array) -> Array:
        """Return the polynomial's values."""
        return self.derivative(x, 0)


def krogh_interpolate(xi: Array, yi: Array, x: Array, der: Any = 0, axis: int = 0) -> Array:
    """Return its values, or a derivative, or several."""
    orders = cp.asnumpy(der)
    return KroghInterpolator(xi, yi, axis).derivatives(x, int(orders.max()) + 1)[orders.tolist()]


publish(globals())
