"""Finds the points near others. It has no tree, but measures every pair, a few rows at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import integers
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy import sparse

from . import distance

# The most distances that are stored at once.
_ELEMENTS = 1 << 24


def parts(count: int, cost: int) -> Iterator[slice]:
    """Cut points into runs, of which there is at least one. Each point stores `cost` elements."""
    step = max(_ELEMENTS // max(cost, 1), 1)
    return (slice(first, first + step) for first in range(0, max(count, 1), step))


def in_parts(function: Callable[[slice], Any], count: int, cost: int) -> list[Array]:
    """Call a function on each such run, and join each of its results along the first axis."""
    found = zip(*map(function, parts(count, cost)), strict=True)
    return [cp.concatenate(each) for each in found]


def coordinates(given: Any) -> Array:
    """Return real numbers in the device's widest float."""
    if numpy.iscomplexobj(given):
        raise TypeError("points must have real coordinates")
    return cp.asarray(given, widest_float())


class KDTree:
    """The rows of `data`. Answers are exact whatever `eps`, and a tree's options do nothing."""

    def __init__(
        self,
        data: Array,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Any = None,
    ) -> None:
        self.data = coordinates(data).copy() if copy_data else coordinates(data)
        if self.data.ndim != 2:
            raise ValueError(f"data must be of shape (n, m), not {self.data.shape}")
        if not cp.isfinite(self.data).all():
            raise ValueError("data must be finite, check for nan or inf values")
        (self.n, self.m), self.leafsize = self.data.shape, leafsize
        self.size, self.boxsize = self.n, None
        ends = self.data if self.n else cp.zeros((1, self.m), self.data.dtype)
        self.mins, self.maxes = ends.min(0), ends.max(0)
        if boxsize is not None:
            self.boxsize = cp.broadcast_to(coordinates(boxsize), (self.m,))
            if ((self.boxsize > 0) & ((self.mins < 0) | (self.maxes >= self.boxsize))).any():
                raise ValueError("Some input data are outside of the periodic box")

    def _rows(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        if (x := coordinates(x)).shape[-1:] != (self.m,):
            raise ValueError(
                f"x must consist of vectors of length {self.m} but has shape {x.shape}"
            )
        return x.reshape(-1, self.m), x.shape[:-1]

    def _distances(self, rows: Array, p: float) -> Array:
        if not p >= 1:
            raise ValueError("Only p-norms with 1<=p<=infinity permitted")
        gaps = rows[:, None] - self.data
        if (box := self.boxsize) is not None:
            gaps = cp.where(box > 0, gaps - box * cp.rint(gaps / box), gaps)
        return distance.minkowski(gaps, cp.zeros(self.m, gaps.dtype), p)

    def query(
        self,
        x: Array,
        k: Any = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
    ) -> tuple[Array, Array]:
        """Return the distances and indices of the k nearest, or of the ranks that `k` lists.

        One that is missing, or is not nearer than the bound, has infinity and `n`.
        """
        if k is None or min(listed := integers(k), default=0) < 1:
            raise ValueError("k must be an integer from 1 up, or a sequence of them")
        ranks = numpy.array(listed) - 1 if numpy.iterable(k) else numpy.arange(listed[0])
        (rows, shape), columns = self._rows(x), cp.asarray(ranks)

        def nearest(part: slice) -> tuple[Array, Array]:
            if self.n == 0:
                nothing = cp.zeros((len(rows[part]), len(ranks)), numpy.int64)
                return nothing.astype(rows.dtype), nothing
            every = self._distances(rows[part], p)
            if listed == (1,):
                return every.min(1, keepdims=True), every.argmin(1, keepdims=True)
            places = every.argsort(1)[:, columns.clip(0, self.n - 1)]
            return cp.take_along_axis(every, places, 1), places

        lengths, places = in_parts(nearest, len(rows), self.n)
        is_found = (columns < self.n) & (lengths < distance_upper_bound)
        shape = (*shape, len(ranks)) if numpy.iterable(k) or len(ranks) > 1 else shape
        lengths, places = cp.where(is_found, lengths, math.inf), cp.where(is_found, places, self.n)
        return lengths.reshape(shape), places.reshape(shape)

    def _within(self, rows: Array, r: Any, p: float) -> list[Array]:
        """Return the row, the point and the distance of each pair, in that order."""
        radii = cp.broadcast_to(coordinates(r), (len(rows),))

        def pairs(part: slice) -> tuple[Array, Array, Array]:
            every = self._distances(rows[part], p)
            own, others = cp.nonzero(every <= radii[part, None])
            return own + part.start, others, every[own, others]

        return in_parts(pairs, len(rows), self.n)

    def query_ball_point(
        self,
        x: Array,
        r: Any,
        p: float = 2.0,
        eps: float = 0,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """Return the rising indices of those within `r`: a flat list with an array for each x."""
        rows, shape = self._rows(x)
        own, others, _ = self._within(rows, cp.broadcast_to(coordinates(r), shape).ravel(), p)
        starts = cp.searchsorted(own, cp.arange(len(rows) + 1))
        if return_length:
            return cp.diff(starts).reshape(shape)
        bounds = starts.tolist()
        return [others[part] for part in map(slice, bounds, bounds[1:])] if shape else others

    def query_ball_tree(self, other: "KDTree", r: float, p: float = 2.0, eps: float = 0.0) -> Any:
        """Return the same of the other's points, for each of these."""
        return other.query_ball_point(self.data, r, p)

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0, output_type: str = "ndarray"
    ) -> Any:
        """Return the pairs i < j that are within `r`, as rows, or as a "set" on the host."""
        if output_type not in ("ndarray", "set"):
            raise ValueError(f"output_type must be 'ndarray' or 'set', not {output_type!r}")
        own, others, _ = self._within(self.data, r, p)
        pairs = cp.stack([own, others], 1)[own < others]
        return set(map(tuple, pairs.tolist())) if output_type == "set" else pairs

    def count_neighbors(
        self, other: "KDTree", r: Any, p: float = 2.0, weights: Any = None, cumulative: bool = True
    ) -> Array:
        """Return how many pairs are within each radius, or between it and the one before."""
        if weights is not None:
            raise NotImplementedError("count_neighbors takes no weights")
        rows, radii = other._rows(self.data)[0], coordinates(r)

        def counted(part: slice) -> tuple[Array]:
            return ((other._distances(rows[part], p) <= radii[..., None, None]).sum(-1).T,)

        counts = in_parts(counted, len(rows), other.n)[0].sum(0)
        return counts if cumulative or not counts.ndim else cp.diff(counts, prepend=0)

    def sparse_distance_matrix(
        self, other: "KDTree", max_distance: float, p: float = 2.0, output_type: str = "coo_matrix"
    ) -> Any:
        """Return the distances up to a bound, as a "coo_matrix" or a dense "ndarray"."""
        if output_type not in ("coo_matrix", "ndarray"):
            raise ValueError(f"output_type must be 'coo_matrix' or 'ndarray', not {output_type!r}")
        own, others, lengths = other._within(other._rows(self.data)[0], max_distance, p)
        matrix = sparse.coo_matrix((lengths, (own, others)), (self.n, other.n))
        return matrix.toarray() if output_type == "ndarray" else matrix
