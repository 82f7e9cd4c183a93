"""The format DIA: data[k, j] is the element in column j of the diagonal offsets[k]."""

from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array.cupyx.scipy.sparse._arguments import as_indices, vectors
from clearwing.array.cupyx.scipy.sparse._base import Sparse
from clearwing.array.cupyx.scipy.sparse._entries import Entries, Rows, index_dtype
from clearwing.array.cupyx.scipy.sparse._forms import sparray, spmatrix
from clearwing.array.cupyx.scipy.sparse._indexing import Indexing


class _Diagonals(Indexing):
    format = "dia"
    _INDICES = ("offsets",)

    def _adopt(self, parts: tuple[Any, ...], infer_shape: bool, copy: bool) -> None:
        if len(parts) != 2 or infer_shape:
            raise ValueError("expected (data, offsets) and a shape")
        data = cp.atleast_2d(cp.asarray(parts[0]))
        offsets = vectors("offsets", cp.atleast_1d(cp.asarray(parts[1])), copy=copy)
        self.data, (self.offsets,) = data.copy() if copy else data, as_indices(offsets, *self.shape)
        if data.ndim != 2 or len(data) != len(self.offsets):
            raise ValueError("data must be 2-dimensional, with a row for each offset")
        if len(cp.unique(self.offsets)) != len(data):
            raise ValueError("an offset is repeated")

    def _assign(self, entries: Entries) -> None:
        entries = entries.tidied()
        offsets = entries.col.astype(numpy.int64) - entries.row
        self.offsets = cp.unique(offsets).astype(index_dtype(*self.shape))
        self.data = cp.zeros((len(self.offsets), self.shape[1]), entries.data.dtype)
        self.data[cp.searchsorted(self.offsets, offsets), entries.col] = entries.data

    def _rows(self) -> Rows:
        # Every row gets a place for every diagonal. Those outside have a column that is outside.
        (count, width), rows = self.data.shape, self.shape[0]
        dtype = index_dtype(*self.shape, rows * count)
        col = cp.arange(rows)[:, None] + self.offsets
        inside = (col >= 0) & (col < min(width, self.shape[1]))
        data = cp.zeros(col.shape, self.dtype)
        if self.data.size:
            data = cp.where(inside, self.data[cp.arange(count), cp.where(inside, col, 0)], data)
        indices = cp.where(inside, col, -1).astype(dtype).ravel()
        return Rows(cp.arange(rows + 1, dtype=dtype) * count, indices, data.ravel(), self.shape[1])

    def _entries(self) -> Entries:
        rows = self._rows()
        row = cp.arange(len(rows.data)) // max(len(self.data), 1)
        return Entries(row, rows.indices, rows.data, self.shape).without_zeros()

    def _transposed(self) -> Sparse:
        result = self._blank((self.shape[1], self.shape[0]))
        result.offsets = -self.offsets
        result.data = self._rows().data.reshape(self.shape[0], len(self.data)).T.copy()
        return result

    @property
    def nnz(self) -> int:
        """The number of stored values that lie inside the matrix, zeros included."""
        offsets, width = self.offsets.astype(numpy.int64), min(self.data.shape[1], self.shape[1])
        lengths = cp.minimum(self.shape[0] + offsets, width) - cp.maximum(offsets, 0)
        return int(cp.maximum(lengths, 0).sum())


class dia_matrix(spmatrix, _Diagonals):
    """A matrix of diagonals: (data, offsets)."""


class dia_array(sparray, _Diagonals):
    """An array of diagonals: (data, offsets)."""
