"""Counting, or summing weights, in bins."""

import math
import operator
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._common import is_inexact, replaced, widest_float
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray, beside, zeros
from clearwing.array._joining import stack
from clearwing.array._ranges import linspace
from clearwing.array._searching import searchsorted, where
from clearwing.array._shapes import atleast_2d

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _tally(names: ndarray, bins: int, weights: ndarray | None) -> ndarray:
    """Return the count, or the sum of weights, for each bin. Other names are left out."""
    return _core.bin_totals(names, bins, *(() if weights is None else (weights,)))


def _weights(given: Any, shape: tuple[int, ...], keeps_whole: bool = False) -> ndarray | None:
    if given is None:
        return None
    weights = asarray(given)
    if weights.shape != shape:
        raise ValueError(f"the weights have shape {weights.shape}, but the samples have {shape}")
    if not is_inexact(weights.dtype):
        return weights.reshape(-1).astype(np.int64 if keeps_whole else widest_float())
    return weights.reshape(-1).astype(np.promote_types(weights.dtype, widest_float()))


def bincount(x: Any, weights: Any = None, minlength: int | None = None) -> ndarray:
    """Return how often each number from 0 up occurs. It waits for the largest."""
    x, is_typed = asarray(x), hasattr(x, "dtype")
    if x.ndim != 1:
        raise ValueError(f"x must have one dimension, not {x.ndim}")
    if is_inexact(x.dtype) and (x.size or is_typed):
        raise TypeError(f"x must be integers, not {x.dtype}")
    if weights is not None and asarray(weights).dtype.kind == "c":
        raise TypeError("weights must be real")
    bins = operator.index(minlength or 0)
    least, most = stack((x.min(), x.max())).tolist() if x.size else (0, -1)
    if least < 0 or bins < 0:
        raise ValueError("neither x nor minlength may be negative")
    return _tally(x, max(bins, most + 1), _weights(weights, x.shape))


def _edges(x: ndarray, bins: Any, limits: Any, dtype: Any = None) -> ndarray:
    """Edges that are made here have `dtype` if that is a narrow float, or else the limits'."""
    if isinstance(bins, str):
        raise NotImplementedError("only a number of bins, or their edges, is supported")
    if (bins.ndim if isinstance(bins, ndarray) else np.ndim(bins)) > 0:
        edges = beside(x, bins)
        if edges.ndim != 1 or (edges[1:] < edges[:-1]).any():
            raise ValueError("`bins` must have one dimension, and increase monotonically")
        return edges
    if operator.index(bins) < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if limits is None:
        limits = stack((x.min(), x.max())).get() if x.size else (0, 1)
    first, last = (n.get()[()] if isinstance(n, ndarray) else n for n in limits)
    if not (math.isfinite(first) and math.isfinite(last) and first <= last):
        raise ValueError(f"the range [{first}, {last}] must be finite, and must not fall")
    first, last = (n if isinstance(n, np.floating) else float(n) for n in (first, last))
    margin = 0.5 if first == last else 0
    first, last = first - margin, last + margin
    if dtype is None:
        dtype = np.result_type(first, last)
    return linspace(first, last, bins + 1, dtype=dtype if dtype.char in "ef" else widest_float())


def _samples(given: Any) -> ndarray:
    x = asarray(given)
    if x.dtype.kind == "c":
        raise NotImplementedError("complex numbers have no histogram; count their parts")
    return x.astype(np.uint8) if x.dtype == bool else x


def _bin_of(x: ndarray, edges: ndarray) -> ndarray:
    """The last bin has both its edges. What lies outside gets -1."""
    found = searchsorted(edges, x, "right") - 1 - (x == edges[-1])
    return where(found < edges.size - 1, found, -1)


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> ndarray:
    """Return the edges that `histogram` would use."""
    x = _samples(a)
    return _edges(x, bins, range, x.dtype)


def histogram(
    x: Any, bins: Any = 10, range: Any = None, density: bool = False, weights: Any = None
) -> tuple[ndarray, ndarray]:
    """Return the counts of the elements in bins, and the bins' edges."""
    x = _samples(x)
    edges = _edges(x, bins, range, x.dtype)
    counts = _tally(_bin_of(x.reshape(-1), edges), edges.size - 1, _weights(weights, x.shape, True))
    if not density:
        return counts, edges
    shares = counts if is_inexact(counts.dtype) else counts.astype(widest_float())
    return shares / (edges[1:] - edges[:-1]).astype(widest_float()) / shares.sum(), edges


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False
) -> tuple[ndarray, list[ndarray]]:
    """Return the counts of points, a row each, in a grid of bins, and its edges along each axis."""
    points = _samples(sample)
    columns = atleast_2d(points.T if isinstance(sample, ndarray) else points)
    rank = len(columns)
    per_axis = list(bins) if np.iterable(bins) else [bins] * rank
    limits = [None] * rank if range is None else range
    if len(per_axis) != rank or len(limits) != rank:
        raise ValueError(f"bins and range must have an entry for each of the {rank} dimensions")
    edges = [_edges(x, count, its) for x, count, its in zip(columns, per_axis, limits, strict=True)]
    shape = [its.size - 1 for its in edges]
    names = zeros(columns.shape[1], np.int64)
    for x, its, length in zip(columns, edges, shape, strict=True):
        found = _bin_of(x, its)
        names = where((found < 0) | (names < 0), -1, names * length + found)
    counts = (
        _tally(names, math.prod(shape), _weights(weights, names.shape))
        .reshape(shape)
        .astype(widest_float())
    )
    if density:
        counts = counts / counts.sum()
        for axis, its in enumerate(edges):
            counts /= (its[1:] - its[:-1]).reshape(replaced((1,) * rank, axis, -1))
    return counts, edges


def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    weights: Any = None,
    density: bool | None = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the counts of points in a plane's bins, and their edges along each axis."""
    if hasattr(bins, "__len__") and len(bins) != 2:
        bins = [bins, bins]
    counts, edges = histogramdd([x, y], bins, range, weights, bool(density))
    return counts, edges[0], edges[1]
