"""Triangulates points in a plane, and finds the triangle that a point is in."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _each
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._entries import running_starts

from ._neighbors import coordinates

_FILES = ("cupyx/scipy/spatial/delaunay.cl",)
# The kernels take whole coordinates of so many bits.
_BITS = 29
# The steps after which a point waits for the next launch, and its state when it is done.
_MOST_STEPS, _FINISHED = 1 << 16, 3


def weights_in(corners: Array, x: Array) -> Array:
    """Return a point's barycentric coordinates in a triangle, whose corners are three rows."""
    a, b = (cp.roll(corners - x[..., None, :], -places, -2) for places in (1, 2))
    areas = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return areas / areas.sum(-1, keepdims=True)


class Delaunay:
    """`simplices` has each triangle's corners anticlockwise, and `neighbors` what faces them."""

    def __init__(
        self, points: Array, furthest_site: bool = False, incremental: bool = False
    ) -> None:
        self.points, self.ndim = coordinates(points).copy(), 2
        if self.points.shape[1:] != (2,) or len(self.points) < 3:
            raise ValueError(f"Delaunay takes three or more 2D points, not {self.points.shape}")
        if furthest_site or incremental:
            raise ValueError("furthest_site and incremental are not supported")
        self.npoints = len(self.points)
        self.min_bound, self.max_bound = self.points.min(0), self.points.max(0)
        if not math.isfinite(extent := float((self.max_bound - self.min_bound).max())):
            raise ValueError("Points cannot contain NaN or infinity")
        # A power of two keeps a regular grid exact.
        self._scale = math.ldexp(1, _BITS - math.frexp(extent)[1])
        whole = self._whole(self.points)
        kept = cp.unique(whole[:, 0].astype(numpy.int64) << 32 | whole[:, 1], return_index=True)[1]
        self._sorted, count = whole[kept], len(kept)
        self._cost = 4000 * math.isqrt(count)
        counts = self._wrap(None, None) if count > 2 else cp.zeros(count, numpy.int32)
        self._starts = running_starts(counts)
        self.nsimplex = int(self._starts[-1])
        if self.nsimplex == 0:
            raise ValueError("the points are all on one line, and make no triangle")
        self._corners = cp.zeros((self.nsimplex, 3), numpy.int32)
        self._wrap(self._corners, self._starts)
        self.simplices = kept[self._corners].astype(numpy.int32)
        self.neighbors, self._are_flat = self._find_neighbors(), self._find_flat()

    def _whole(self, x: Array) -> Array:
        scaled = cp.nan_to_num(cp.rint((x - self.min_bound) * self._scale))
        return scaled.clip(0, 1 << _BITS).astype(numpy.int32)

    def _wrap(self, found: Array, starts: Array) -> Array:
        """Return how many triangles each point has."""
        count = len(self._sorted)
        places = cp.zeros((count, 3), numpy.int32)
        numbers = _each.longs(count), _each.longs(_MOST_STEPS)
        while not (places[:, 0] == _FINISHED).all():
            arguments = places, found, self._sorted, starts, *numbers
            _each.launch(
                _FILES, "wrap", count, arguments, self._cost, "u" if found is None else "uu"
            )
        return places[:, 2]

    def _find_flat(self) -> Array:
        """Return whether each triangle is no higher than the rounding of its corners."""
        corners = self._sorted[self._corners].astype(numpy.int64)
        edges = cp.roll(corners, -1, 1) - corners
        areas = edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0]
        rounding = 2 + math.ldexp(float(numpy.finfo(self.points.dtype).eps), _BITS + 1)
        return areas.astype("f") <= rounding * cp.sqrt((edges * edges).sum(2).max(1).astype("f"))

    def _edges(self) -> tuple[Array, Array]:
        """Return where the edge that faces each corner starts, and where it ends."""
        corners = self.simplices.astype(numpy.int64)
        return cp.roll(corners, -1, 1).ravel(), cp.roll(corners, -2, 1).ravel()

    def _find_neighbors(self) -> Array:
        starts, ends = self._edges()
        own, wanted = starts << 32 | ends, ends << 32 | starts
        order = own.argsort()
        twins = order[cp.searchsorted(own[order], wanted).clip(0, len(own) - 1)]
        return cp.where(own[twins] == wanted, twins // 3, -1).astype(numpy.int32).reshape(-1, 3)

    def vertex_neighbor_vertices(self) -> tuple[Array, Array]:
        """Return `indptr` and `indices` of each point's neighbours. It is a method, as in CuPy."""
        starts, ends = self._edges()
        pairs = cp.unique(cp.concatenate([starts << 32 | ends, ends << 32 | starts]))
        indptr = cp.searchsorted(pairs >> 32, cp.arange(self.npoints + 1))
        return indptr.astype(numpy.int32), (pairs & 0xFFFFFFFF).astype(numpy.int32)

    def find_simplex(self, xi: Array, bruteforce: bool = False, tol: Any = None) -> Array:
        """Return the triangle that has each point, or -1 outside the hull."""
        if (xi := coordinates(xi)).shape[-1:] != (2,):
            raise ValueError(f"points must have two coordinates, not the shape {xi.shape}")
        rows, slack = xi.reshape(-1, 2), 1 / self._scale
        queries = self._whole(rows)
        near = self._starts[cp.searchsorted(self._sorted[:, 0], queries[:, 0])]
        is_boxed = ((rows >= self.min_bound - slack) & (rows <= self.max_bound + slack)).all(1)
        found = cp.where(is_boxed, near.clip(0, self.nsimplex - 1), -1).astype(numpy.int32)
        centre = self._sorted.mean(0, rows.dtype).astype(numpy.int32)
        triangles = self._sorted, self._corners, self.neighbors, self._are_flat
        arguments = found, *triangles, queries, centre
        _each.launch(_FILES, "locate", len(rows), arguments, self._cost // 20, "u")
        return found.reshape(xi.shape[:-1])

    def _located(self, rows: Array) -> tuple[Array, Array]:
        """Return each point's triangle, and its barycentric coordinates there."""
        found = self.find_simplex(rows)
        corners = self.points[self.simplices[found]]
        edges = cp.roll(corners, -2, 1) - cp.roll(corners, -1, 1)
        top = (edges * edges).sum(2).argmax(1, keepdims=True)
        turned = cp.take_along_axis(corners, ((top + cp.arange(3)) % 3)[..., None], 1)
        # In a thin triangle, the weight that faces the longest edge is mostly rounding. So the
        # others are made to give the right place along that edge, whatever it is.
        first = cp.nan_to_num(weights_in(turned, rows)[:, 0]).clip(0, 1)
        peak, edge = turned[:, 0] - turned[:, 1], turned[:, 2] - turned[:, 1]
        rest = rows - turned[:, 1] - first[:, None] * peak
        last = (rest * edge).sum(1) / (edge * edge).sum(1)
        weights = cp.stack([first, 1 - first - last, last], 1)
        return found, cp.take_along_axis(weights, (cp.arange(3) - top) % 3, 1)
