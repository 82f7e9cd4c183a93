"""A sparse matrix as a list of entries, which every conversion and structural op goes through.

Only the core's checked indexing touches memory here. An entry whose indices lie outside the shape
is given the key just past the last position, and dropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._products import segment_sums


def index_dtype(*sizes: int) -> Any:
    """Return int32 if it can count to all of these, or else int64."""
    return numpy.int32 if max(sizes) < 2**31 else numpy.int64


def owners(starts: Array, count: int) -> Array:
    """Return, for each of `count` entries, the segment that holds it."""
    return cp.searchsorted(starts, cp.arange(count, dtype=starts.dtype), side="right") - 1


def segment_starts(sorted_owners: Array, count: int) -> Array:
    """The inverse of `owners`: where each of `count` segments starts, and the last one ends."""
    return cp.searchsorted(sorted_owners, cp.arange(count + 1))


def running_starts(lengths: Array) -> Array:
    """Return where segments of these lengths start, and the last one ends."""
    return cp.concatenate([cp.zeros(1, numpy.int64), cp.cumsum(lengths, dtype=numpy.int64)])


def spread(firsts: Array, lengths: Array) -> tuple[Array, Array]:
    """Lay ranges end to end; return each element's range, and its value."""
    starts = running_starts(cp.maximum(lengths, 0))
    count = int(starts[-1])
    owner = owners(starts, count)
    return owner, cp.arange(count) + (firsts - starts[:-1])[owner]


def increases(keys: Array, strictly: bool = True) -> Array:
    """Return whether keys are in order, as an array."""
    return (keys[1:] > keys[:-1] if strictly else keys[1:] >= keys[:-1]).all()


@dataclass(frozen=True)
class Entries:
    """Entries at one position add up. `tidy` ones are in row-major order, without repeats."""

    row: Array
    col: Array
    data: Array
    shape: tuple[int, int]
    tidy: bool = False

    @staticmethod
    def at(keys: Array, data: Array, shape: tuple[int, int], tidy: bool = False) -> "Entries":
        """Return entries at positions that count along the rows."""
        width = max(shape[1], 1)
        return Entries(keys // width, keys % width, data, shape, tidy)

    @staticmethod
    def of_dense(dense: Array) -> "Entries":
        keys = cp.flatnonzero(dense)
        return Entries.at(keys, dense.ravel()[keys], dense.shape, tidy=True)

    @staticmethod
    def joined(parts: Sequence["Entries"], shape: tuple[int, int]) -> "Entries":
        row, col, data = (
            cp.concatenate([getattr(part, name) for part in parts])
            for name in ("row", "col", "data")
        )
        return Entries(row, col, data, shape)

    @property
    def positions(self) -> int:
        if (count := self.shape[0] * self.shape[1]) >= 2**63:
            raise ValueError(f"this needs fewer than 2**63 positions, not the shape {self.shape}")
        return count

    def inside(self) -> Array:
        rows, columns = self.shape
        row, col = self.row.astype(numpy.int64), self.col.astype(numpy.int64)
        return (row >= 0) & (row < rows) & (col >= 0) & (col < columns)

    def keys(self) -> Array:
        keys = self.row.astype(numpy.int64) * self.shape[1] + self.col
        return cp.where(self.inside(), keys, self.positions)

    def transposed(self) -> "Entries":
        return Entries(self.col, self.row, self.data, (self.shape[1], self.shape[0]))

    def moved(self, down: int, right: int) -> "Entries":
        row, col = self.row.astype(numpy.int64) + down, self.col.astype(numpy.int64) + right
        return replace(self, row=row, col=col)

    def holding(self, data: Array) -> "Entries":
        return replace(self, data=data)

    def taken(self, order: Array) -> "Entries":
        return Entries(self.row[order], self.col[order], self.data[order], self.shape)

    def where(self, mask: Array) -> "Entries":
        return replace(self.taken(cp.flatnonzero(mask)), tidy=self.tidy)

    def without_zeros(self) -> "Entries":
        return self.where(self.data != 0)

    def tidied(self, last_wins: bool = False) -> "Entries":
        """Return tidy entries. Repeats add up, in their order, unless the last is to win."""
        if self.tidy or len(self.data) == 0:
            return replace(self, tidy=True)
        keys = self.keys()
        if increases(keys) & (keys[-1] < self.positions):
            return replace(self, tidy=True)
        order = cp.argsort(keys.astype(index_dtype(self.positions)))
        keys, data = keys[order], self.data[order]
        # With a key outside at each end, the last start is where the entries inside end.
        ends = cp.full(1, -1, numpy.int64), cp.full(1, self.positions, numpy.int64)
        padded = cp.concatenate([ends[0], keys, ends[1]])
        starts = cp.flatnonzero(padded[1:] != padded[:-1])
        if len(starts) <= len(data):
            data = data[starts[1:] - 1] if last_wins else segment_sums(starts, data)
        return Entries.at(keys[starts[:-1]], data, self.shape, tidy=True)

    def values_at(self, keys: Array) -> Array:
        """Return the matrix's elements at row-major positions."""
        tidy = self.tidied()
        if len(tidy.data) == 0:
            return cp.zeros(keys.shape, self.data.dtype)
        own = tidy.keys()
        place = cp.minimum(cp.searchsorted(own, keys), len(own) - 1)
        return cp.where(own[place] == keys, tidy.data[place], self.data.dtype.type(0))

    def dense(self) -> Array:
        tidy = self.tidied()
        flat = cp.zeros(self.positions, self.data.dtype)
        flat[tidy.keys()] = tidy.data
        return flat.reshape(self.shape)


@dataclass(frozen=True)
class Rows:
    """The three arrays of a CSR matrix, in any order within a row."""

    starts: Array
    indices: Array
    data: Array
    columns: int

    def lengths(self, rows: Array) -> Array:
        bounds = cp.clip(self.starts.astype(numpy.int64), 0, len(self.data))
        return cp.maximum(bounds[1:] - bounds[:-1], 0)[rows]

    def taken(self, rows: Array) -> Entries:
        """Return the matrix made of these rows, in work proportional to its own size."""
        owner, place = spread(self.starts[rows], self.lengths(rows))
        return Entries(owner, self.indices[place], self.data[place], (len(rows), self.columns))


class RowOrder:
    """Remembers how a matrix's entries sort into rows, since solvers multiply by it many times.

    Programs can write to index arrays at any time, so each use compares them with a copy.
    """

    def __init__(self) -> None:
        self._saved: Any = None

    def rows(self, matrix: Any) -> Rows:
        saved, structure = self._saved, matrix._structure()
        if not (saved and saved[0] == matrix.shape and are_equal(saved[1], structure)):
            entries, dtype = matrix._entries(), index_dtype(*matrix.shape, len(matrix.data))
            order = cp.argsort(entries.row).astype(dtype)
            starts = segment_starts(entries.row[order], matrix.shape[0]).astype(dtype)
            copies = [x.copy() for x in structure]
            saved = self._saved = matrix.shape, copies, order, starts, entries.col[order]
        order, starts, indices = saved[2:]
        return Rows(starts, indices, matrix.data[order], matrix.shape[1])


def are_equal(these: Sequence[Array], those: Sequence[Array]) -> bool:
    """Return whether the arrays are the same, pair by pair."""
    return all(map(cp.array_equal, these, those))
