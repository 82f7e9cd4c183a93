"""Solves a banded system by cyclic reduction, in as many steps as its length has bits.

The unknowns are cut into blocks as wide as the band, so that each block of equations ties two
neighbours. A QR factorisation of each pair of those removes the block that they share, which halves
the system. Since that is orthogonal it needs no pivots: see Wright, "Stable parallel algorithms for
two-point boundary value problems" (1992).
"""

from typing import NamedTuple

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.lib.stride_tricks import sliding_window_view
from clearwing.array.linalg._stacks import adjoint

from ._factored import solve_triangular


class _Level(NamedTuple):
    """Gives each removed block z by `triangle z + ties (left, right) = top half of (turn b)`."""

    turn: Array
    triangle: Array
    ties: Array


def _blocks(bands: Array, width: int) -> Array:
    """Return the equations as (block, width, 2 width). Each row starts a column after the last."""
    rows = cp.pad(bands, [(0, 0), (0, 2 * width + 1 - bands.shape[1])])
    skewed = rows.reshape(-1, width * (2 * width + 1))[:, : 2 * width * width]
    return skewed.reshape(-1, width, 2 * width)


def _largest(sizes: Array) -> Array:
    largest = sizes.max(1, keepdims=True)
    return cp.where(largest > 0, largest, 1)


def _balanced(bands: Array, lower: int) -> tuple[Array, Array, Array]:
    """Return bands whose rows and columns each peak at 1, and what those were divided by.

    If columns go first, one large row swamps its neighbours, and the other way round likewise. So
    the order is the one that leaves the larger determinant. A symmetric matrix ties, and there
    it is rows that the caller has weighted, as for a boundary's penalty.
    """
    sizes, last = abs(bands), bands.shape[1] - 1
    offsets = cp.arange(last + 1)

    def of_columns(sizes: Array) -> Array:
        padded = cp.pad(sizes, [(last - lower, lower), (0, 0)])
        return _largest(padded[cp.arange(len(sizes))[:, None] + last - offsets, offsets])

    def in_bands(columns: Array) -> Array:
        padded = cp.pad(columns[:, 0], (lower, last - lower), constant_values=1)
        return sliding_window_view(padded, last + 1)

    rows, columns = _largest(sizes), of_columns(sizes)
    later_rows, later_columns = _largest(sizes / in_bands(columns)), of_columns(sizes / rows)
    gains = cp.log(columns) - cp.log(later_columns) + cp.log(later_rows) - cp.log(rows)
    rows_go_first = gains.sum() > -1
    rows = cp.where(rows_go_first, rows, later_rows)
    columns = cp.where(rows_go_first, later_columns, columns)
    return bands / rows / in_bands(columns), rows, columns


class BandedFactors:
    """Factors the square matrix whose element (i, i + j - lower) is `bands[i, j]`."""

    def __init__(self, bands: Array, lower: int) -> None:
        self.size, self.lower, self.width = len(bands), lower, max(bands.shape[1] - 1, 1)
        self.dtype, width = bands.dtype, self.width
        bands, self.row_scales, self.column_scales = _balanced(bands, lower)
        bands = cp.pad(bands, [(0, -self.size % width), (0, 0)])
        bands[self.size :, lower] = 1
        blocks, self.levels = _blocks(bands, width), list[_Level]()
        while pairs := len(blocks) // 2:
            first, second = blocks[0 : 2 * pairs : 2], blocks[1::2]
            shared = cp.concatenate([first[..., width:], second[..., :width]], 1)
            q, r = cp.linalg.qr(shared, "complete")
            turn = adjoint(q)
            outer = turn[..., :width] @ first[..., :width], turn[..., width:] @ second[..., width:]
            ties = cp.concatenate(outer, 2)
            self.levels.append(_Level(turn, r[:, :width].copy(), ties[:, :width].copy()))
            blocks = cp.concatenate([ties[:, width:], blocks[2 * pairs :]])
        # The first block starts, and the last ends, with unknowns that are outside the matrix.
        q, self.last_triangle = cp.linalg.qr(blocks[:, :, lower : lower + width])
        self.last_turn = adjoint(q)

    def is_singular(self) -> bool:
        """Return whether some column is, to rounding, a combination of the others."""
        triangles = [self.last_triangle, *(level.triangle for level in self.levels)]
        least = cp.stack([abs(each.diagonal(0, 1, 2)).min() for each in triangles]).min()
        return not least > numpy.finfo(self.dtype).eps

    def solve(self, b: Array) -> Array:
        """Return the solution for each column of a matrix."""
        width, columns, tops = self.width, b.shape[1], []
        if columns == 0:
            return b.astype(numpy.result_type(self.dtype, b.dtype))
        b = cp.pad(b / self.row_scales, [(0, -self.size % width), (0, 0)])
        b = b.reshape(-1, width, columns)
        for level in self.levels:
            paired = 2 * len(level.turn)
            turned = level.turn @ b[:paired].reshape(-1, 2 * width, columns)
            tops.append(turned[:, :width])
            b = cp.concatenate([turned[:, width:], b[paired:]])
        ends = solve_triangular(self.last_triangle, self.last_turn @ b)[0]
        z = cp.pad(ends, [(self.lower, width - self.lower), (0, 0)]).reshape(2, width, columns)
        for level, top in zip(reversed(self.levels), reversed(tops), strict=True):
            pairs = len(top)
            around = cp.concatenate([z[:pairs], z[1 : pairs + 1]], 1)
            removed = solve_triangular(level.triangle, top - level.ties @ around)
            woven = cp.stack([z[:pairs], removed], 1).reshape(-1, width, columns)
            z = cp.concatenate([woven, z[pairs:]])
        return z.reshape(-1, columns)[self.lower : self.lower + self.size] / self.column_scales
