"""The formats COO, CSR and CSC: how each stores a list of entries."""

from typing import Any

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._arguments import as_indices, vectors
from clearwing.array.cupyx.scipy.sparse._base import CLASSES, Sparse
from clearwing.array.cupyx.scipy.sparse._entries import (
    Entries,
    Rows,
    increases,
    index_dtype,
    owners,
    segment_starts,
)
from clearwing.array.cupyx.scipy.sparse._forms import sparray, spmatrix
from clearwing.array.cupyx.scipy.sparse._indexing import Indexing


def _extent(indices: Array) -> int:
    if indices.size == 0:
        raise ValueError("cannot infer the shape from no indices")
    return int(indices.max()) + 1


class _Listed(Indexing):
    """A format that lists its entries. Its flags are worked out when read, so none goes stale."""

    def _stored(self) -> Entries:
        """The entries of the matrix, or of its transpose if it is stored by columns."""
        return self._entries()

    def _store(self, entries: Entries) -> None:
        self._assign(entries)

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted, with no repeats. Assigning to it has no effect."""
        return bool(increases(self._stored().keys()))

    @has_canonical_format.setter
    def has_canonical_format(self, claim: bool) -> None:
        pass

    def sum_duplicates(self) -> None:
        """Sort the entries, and add up those at one position, in place."""
        if not self.has_canonical_format:
            self._store(self._stored().tidied())

    def eliminate_zeros(self) -> None:
        """Remove the entries that are zero, in place."""
        self._store(self._stored().without_zeros())

    def check_format(self, full_check: bool = True) -> None:
        """Raise ValueError if an entry lies outside the matrix."""
        if not self._stored().inside().all():
            raise ValueError(f"an index is outside the shape {self.shape}")


class _Coordinates(_Listed):
    format = "coo"
    _INDICES = ("row", "col")

    def _adopt(self, parts: tuple[Any, ...], infer_shape: bool, copy: bool) -> None:
        try:
            data, (row, col) = parts
        except (TypeError, ValueError):
            raise TypeError("invalid input format: expected (data, (row, col))") from None
        self.data, row, col = vectors("data, row and col", data, row, col, copy=copy)
        if not len(self.data) == len(row) == len(col):
            raise ValueError("data, row and col must have the same length")
        if infer_shape:
            self._shape = _extent(row), _extent(col)
        self.row, self.col = as_indices([row, col], *self.shape)
        self.check_format()

    def _assign(self, entries: Entries) -> None:
        dtype = index_dtype(*self.shape)
        self.row, self.col = entries.row.astype(dtype), entries.col.astype(dtype)
        self.data = entries.data

    def _entries(self) -> Entries:
        return Entries(self.row, self.col, self.data, self.shape)

    def _transposed(self) -> Sparse:
        result = self._blank((self.shape[1], self.shape[0]))
        result.row, result.col, result.data = self.col, self.row, self.data
        return result

    @property
    def coords(self) -> tuple[Array, Array]:
        return self.row, self.col


class _Compressed(_Listed):
    _INDICES = ("indices", "indptr")

    def _oriented(self, pair: tuple[int, int]) -> tuple[int, int]:
        """Turn (rows, columns) into (compressed axis, indexed axis), or back."""
        return pair if self.format == "csr" else (pair[1], pair[0])

    def _adopt(self, parts: tuple[Any, ...], infer_shape: bool, copy: bool) -> None:
        if len(parts) == 2:
            listed = coo_matrix(parts, None if infer_shape else self.shape)
            self._become(listed.asformat(self.format))
            return
        if len(parts) != 3:
            raise ValueError("expected (data, (row, col)) or (data, indices, indptr)")
        self.data, indices, starts = vectors("data, indices and indptr", *parts, copy=copy)
        if len(self.data) != len(indices):
            raise ValueError("data and indices must have the same length")
        if infer_shape:
            self._shape = self._oriented((max(len(starts) - 1, 0), _extent(indices)))
        self.indices, self.indptr = as_indices([indices, starts], *self.shape, len(indices))
        self._compressed()

    def _compressed(self) -> Rows:
        major, minor = self._oriented(self.shape)
        if self.indptr.shape != (major + 1,):
            raise ValueError(f"indptr has the shape {self.indptr.shape}, not ({major + 1},)")
        return Rows(self.indptr, self.indices, self.data, minor)

    def _rows(self) -> Rows:
        return self._compressed() if self.format == "csr" else super()._rows()

    def _stored(self) -> Entries:
        major = owners(self._compressed().starts, len(self.data))
        return Entries(major, self.indices, self.data, self._oriented(self.shape))

    def _store(self, entries: Entries) -> None:
        dtype = index_dtype(*self.shape, len(entries.data))
        self.indptr = segment_starts(entries.row, entries.shape[0]).astype(dtype)
        self.indices, self.data = entries.col.astype(dtype), entries.data

    def _entries(self) -> Entries:
        return self._stored() if self.format == "csr" else self._stored().transposed()

    def _assign(self, entries: Entries) -> None:
        self._store((entries if self.format == "csr" else entries.transposed()).tidied())

    def _transposed(self) -> Sparse:
        other = CLASSES["csc" if self.format == "csr" else "csr", self._is_array]
        result = other._blank((self.shape[1], self.shape[0]))
        result.data, result.indices, result.indptr = self.data, self.indices, self.indptr
        return result

    def check_format(self, full_check: bool = True) -> None:
        """Raise ValueError if indptr is out of order, or an entry lies outside the matrix."""
        starts = self._compressed().starts
        if not increases(starts, strictly=False) & (starts[0] == 0) & (starts[-1] == self.nnz):
            raise ValueError("indptr must rise from 0 to the number of entries")
        super().check_format()

    @property
    def has_sorted_indices(self) -> bool:
        """Whether each row's, or column's, indices are sorted. Assigning to it has no effect."""
        return bool(increases(self._stored().keys(), strictly=False))

    @has_sorted_indices.setter
    def has_sorted_indices(self, claim: bool) -> None:
        pass

    def sort_indices(self) -> None:
        """Sort each row's, or column's, entries in place."""
        if not self.has_sorted_indices:
            order = cp.argsort(self._stored().keys())
            self.indices[...], self.data[...] = self.indices[order], self.data[order]

    def sorted_indices(self) -> Sparse:
        """Return a copy with sorted indices."""
        result = self.copy()
        result.sort_indices()
        return result

    def prune(self) -> None:
        """Drop what `data` and `indices` hold past the end of the last row, or column."""
        end = int(self.indptr[-1])
        self.indices, self.data = self.indices[:end], self.data[:end]


class coo_matrix(spmatrix, _Coordinates):
    """A matrix of (data, (row, col)). Entries at one position add up."""


class coo_array(sparray, _Coordinates):
    """An array of (data, (row, col)). Entries at one position add up."""


class csr_matrix(spmatrix, _Compressed):
    """A matrix of compressed rows: (data, indices, indptr)."""

    format = "csr"


class csr_array(sparray, _Compressed):
    """An array of compressed rows: (data, indices, indptr)."""

    format = "csr"


class csc_matrix(spmatrix, _Compressed):
    """A matrix of compressed columns: (data, indices, indptr)."""

    format = "csc"


class csc_array(sparray, _Compressed):
    """An array of compressed columns: (data, indices, indptr)."""

    format = "csc"


publish(globals())
