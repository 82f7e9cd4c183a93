"""Interpolation over the Delaunay triangles of points in a plane."""

import math
from typing import Any

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.sparse._entries import owners
from clearwing.array.cupyx.scipy.spatial._delaunay import Delaunay, weights_in

from ._common import blanked, placed, point_rows, precise, weighted
from ._scattered import rescaled


class LinearNDInterpolator:
    """A plane over each triangle. `points` may be a `Delaunay`."""

    def __init__(
        self, points: Any, values: Array, fill_value: Any = math.nan, rescale: bool = False
    ) -> None:
        is_ready = isinstance(points, Delaunay)
        if is_ready and rescale:
            raise ValueError(
                "Rescaling is not supported when passing a Delaunay triangulation as ``points``."
            )
        self.values, self.fill_value = precise(values), fill_value
        self.points, self.scale = rescaled(
            points.points if is_ready else points, self.values, rescale
        )
        self.tri = points if is_ready else Delaunay(self.points)

    def _values(self, found: Array, weights: Array) -> Array:
        return weighted(self.values, [(self.tri.simplices[found], weights)])

    def __call__(self, *args: Any) -> Array:
        """Return the values at points, or `fill_value` outside the hull."""
        points, shape = point_rows(args, 2)
        found, weights = self.tri._located(points / self.scale)
        return placed(blanked(self._values(found, weights), found >= 0, self.fill_value), shape, 0)


def _gradients(tri: Delaunay, values: Array, steps: int) -> Array:
    """Return, as (point, axis, column), those that bend the cubics along the edges least.

    That is Nielson's minimum norm network. Each of Jacobi's steps at least halves the error.
    """
    starts, others = tri.vertex_neighbor_vertices()
    own, count = owners(starts, len(others)), len(others)
    adding = sparse.csr_matrix(
        (cp.ones(count, "f"), cp.arange(count), starts), (len(values), count)
    )
    edges = tri.points[others] - tri.points[own]
    pulls = edges / ((edges * edges).sum(1, keepdims=True)) ** 1.5
    a, b, _, d = (adding @ (4 * pulls[:, :, None] * edges[:, None]).reshape(count, 4)).T
    inverses = cp.stack([d, -b, -b, a], 1).reshape(-1, 2, 2) / (a * d - b * b)[:, None, None]
    pulls = (inverses[own] * pulls[:, None]).sum(2)[..., None]
    rises = 6 * (values[others] - values[own])
    gradients = cp.zeros((len(values), 2, values.shape[1]), values.dtype)
    for _ in range(steps):
        wanted = rises - 2 * (gradients[others] * edges[..., None]).sum(1)
        gradients = (adding @ (pulls * wanted[:, None]).reshape(count, -1)).reshape(gradients.shape)
    return gradients


def _ordinates(tri: Delaunay, values: Array, gradients: Array) -> Array:
    """Return the ten Bezier ordinates of each triangle's three parts, as (triangle, part, 10, ...).

    A part joins the centre to the edge that faces a corner. Along that edge, the derivative towards
    the neighbour's centre is linear, so that the two agree.
    """

    def turned(x: Array, places: int = 1) -> Array:
        return cp.roll(x, -places, 1)

    corners, own, slopes = (each[tri.simplices] for each in (tri.points, values, gradients))
    ahead, behind = (
        own + (slopes * (turned(corners, places) - corners)[..., None]).sum(2) / 3
        for places in (1, 2)
    )
    inward = (own + ahead + behind) / 3
    beyond = weights_in(corners[:, None], corners.mean(1)[tri.neighbors])
    facing, first = (each.diagonal(0, 1, 2) for each in (beyond, cp.roll(beyond, -1, 2)))
    is_open = (tri.neighbors < 0) | tri._are_flat[tri.neighbors] | tri._are_flat[:, None]
    u = cp.where(is_open, -0.5, (facing - first) / (1 - 3 * facing))[..., None]
    edge = turned(own), turned(ahead), turned(behind, 2), turned(own, 2)
    left, between, right = (u * edge[i] - (1 + u) * edge[i + 1] for i in range(3))
    middle = (left + turned(inward) + right + turned(inward, 2)) / 2 - between
    inner = (inward + turned(middle) + turned(middle, 2)) / 3
    centre = cp.broadcast_to(inner.mean(1, keepdims=True), inner.shape)
    rest = turned(inward), middle, turned(inward, 2), turned(inner), turned(inner, 2), centre
    return cp.stack([*edge, *rest], 2)


class CloughTocher2DInterpolator(LinearNDInterpolator):
    """Three cubics over each triangle, whose slopes are continuous."""

    def __init__(
        self,
        points: Any,
        values: Array,
        fill_value: Any = math.nan,
        tol: float = 1e-6,
        maxiter: int = 400,
        rescale: bool = False,
    ) -> None:
        super().__init__(points, values, fill_value, rescale)
        columns = self.values.reshape(len(self.values), -1)
        steps = min(maxiter, 4 + math.ceil(-math.log2(max(tol, 1e-16))))
        gradients = _gradients(self.tri, columns, steps)
        self.grad = gradients.swapaxes(1, 2)
        ordinates = _ordinates(self.tri, columns, gradients)
        self._ordinates = ordinates.reshape(30 * len(ordinates), *self.values.shape[1:])

    def _values(self, found: Array, weights: Array) -> Array:
        part = weights.argmin(1, keepdims=True)
        least, a, b = cp.take_along_axis(weights, (part + cp.arange(3)) % 3, 1).T
        a, b, c = a - least, b - least, 3 * least
        terms = [
            math.comb(3, k) * math.comb(3 - k, j) * a ** (3 - k - j) * b**j * c**k
            for k in range(4)
            for j in range(4 - k)
        ]
        places = 30 * found[:, None].astype(part.dtype) + 10 * part + cp.arange(10)
        return weighted(self._ordinates, [(places, cp.stack(terms, 1))])


publish(globals())
