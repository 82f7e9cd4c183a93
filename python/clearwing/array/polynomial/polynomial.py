"""`cupy.polynomial.polynomial`: values and matrices of power series."""

import functools
import operator
from typing import Any

import clearwing.array as cp
from clearwing.array._common import floating, publish
from clearwing.array._core import ndarray
from clearwing.array.polynomial.polyutils import as_series


def polyvander(x: Any, deg: int) -> ndarray:
    """Return the powers of `x` from 0 to `deg`, along a new last axis."""
    if operator.index(deg) < 0:
        raise ValueError("deg must be non-negative")
    x = floating(cp.atleast_1d(x))
    powers = cp.vander(x.ravel(), deg + 1, increasing=True)
    return powers.astype(x.dtype, copy=False).reshape(*x.shape, deg + 1)


def polycompanion(c: Any) -> ndarray:
    """Return a matrix whose eigenvalues are a series' roots."""
    (c,) = as_series([c])
    if len(c) < 2:
        raise ValueError("Series must have maximum degree of at least 1.")
    companion = cp.eye(len(c) - 1, k=-1, dtype=c.dtype)
    companion[:, -1] -= c[:-1] / c[-1]
    return companion


def _beside(x: Any, series: Any, tensor: bool) -> tuple[Any, ndarray]:
    """Return points, and series along a first axis whose other axes broadcast with them."""
    series = floating(cp.atleast_1d(series))
    if isinstance(x, int | float | complex):
        return x, series
    x = cp.asarray(x)
    return x, series.reshape(*series.shape, *(1,) * x.ndim) if tensor else series


def polyval(x: Any, c: Any, tensor: bool = True) -> ndarray:
    """Return the values of the series down the first axis of `c`: with `tensor`, each at all x."""
    x, c = _beside(x, c, tensor)
    return functools.reduce(lambda total, term: total * x + term, c[-2::-1], c[-1] + x * 0)


def polyvalfromroots(x: Any, r: Any, tensor: bool = True) -> ndarray:
    """Return the same of the polynomials that have those roots."""
    x, r = _beside(x, r, tensor)
    if getattr(x, "ndim", 0) >= r.ndim:
        raise ValueError("x.ndim must be < r.ndim when tensor == False")
    return (x - r).prod(0)


publish(globals())
