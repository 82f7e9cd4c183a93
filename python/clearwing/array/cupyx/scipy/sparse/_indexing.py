"""Reading and assigning parts of a sparse matrix."""

from collections.abc import Iterator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._base import Sparse, issparse
from clearwing.array.cupyx.scipy.sparse._entries import Entries, are_equal
from clearwing.array.cupyx.scipy.sparse._reductions import Reductions


def _axis_index(index: Any, length: int) -> Any:
    """Return a range for a slice, or else an array of positions from 0."""
    if isinstance(index, slice):
        return range(length)[index]
    if isinstance(index, int | numpy.integer):
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of range for a length of {length}")
        return cp.asarray(int(index) % length)
    array = cp.asarray(index) if index is not None else None
    if array is None or array.ndim > 2 or (array.size and array.dtype.kind not in "biu"):
        raise IndexError(
            "an index must be an integer, a slice, or an array of integers or booleans"
        )
    if array.dtype.kind == "b":
        if array.shape != (length,):
            raise IndexError(f"a mask of shape {array.shape} does not fit a length of {length}")
        return cp.flatnonzero(array)
    if ((array < -length) | (array >= length)).any():
        raise IndexError(f"an index is out of range for a length of {length}")
    return array.astype(numpy.int64) % max(length, 1)


def _positions(index: Any) -> Array:
    if isinstance(index, range):
        return index.start + index.step * cp.arange(len(index))
    return index.ravel()


def _are_paired(rows: Any, columns: Any) -> bool:
    """Whether two indices name elements pair by pair, and not all their combinations."""
    if isinstance(rows, range) or isinstance(columns, range):
        if max(getattr(index, "ndim", 0) for index in (rows, columns)) > 1:
            raise IndexError("this index would give more than 2 dimensions")
        return False
    if rows.shape[1:] == (1,) and columns.shape[:-1] in ((), (1,)):
        return False
    return bool(min(rows.ndim, columns.ndim) > 0 or max(rows.ndim, columns.ndim) == 2)


class Indexing(Reductions):
    """Results have two dimensions, except single elements, and an array's pairs."""

    def _indices(self, key: Any) -> tuple[Any, Any]:
        if getattr(key, "ndim", 0) == 2 and key.dtype.kind == "b":
            if key.shape != self.shape:
                raise IndexError(f"a mask of shape {key.shape} does not fit {self.shape}")
            key = (key if issparse(key) else cp.asarray(key)).nonzero()
        parts = list(key) if isinstance(key, tuple) else [key]
        dots = [place for place, part in enumerate(parts) if part is Ellipsis] or [len(parts)]
        parts[dots[0] : dots[0] + 1] = []
        parts[dots[0] : dots[0]] = [slice(None)] * (2 - len(parts))
        if len(parts) != 2 or len(dots) > 1:
            raise IndexError("a sparse matrix takes at most two indices and one ellipsis")
        rows, columns = map(_axis_index, parts, self.shape)
        return rows, columns

    def _paired_keys(self, rows: Array, columns: Array) -> Array:
        try:
            numpy.broadcast_shapes(rows.shape, columns.shape)
        except ValueError:
            raise IndexError(f"indices of shapes {rows.shape} and {columns.shape} differ") from None
        return rows * self.shape[1] + columns

    def _selected(self, rows: Any, columns: Any) -> Entries:
        if self.format == "csc":
            entries: Entries = self.transpose()._selected(columns, rows)
            return entries.transposed()
        entries = self._rows().taken(_positions(rows))
        if not isinstance(columns, range):
            by_column = self._built(entries.transposed(), "csr")._rows()
            entries = by_column.taken(_positions(columns))
            return entries.transposed()
        if columns == range(self.shape[1]):
            return entries
        place, rest = divmod(entries.col.astype(numpy.int64) - columns.start, columns.step)
        entries = Entries(entries.row, place, entries.data, (entries.shape[0], len(columns)))
        return entries.where(entries.inside() & (rest == 0))

    def __getitem__(self, key: Any) -> Any:
        rows, columns = self._indices(key)
        if _are_paired(rows, columns):
            values = self._entries().values_at(self._paired_keys(rows, columns))
            if values.ndim == 2:
                return self._result(Entries.of_dense(values))
            return values if self._is_array else values[None]
        if all(getattr(index, "ndim", 1) == 0 for index in (rows, columns)):
            row, column = int(rows), int(columns)
            element = self._selected(range(row, row + 1), range(column, column + 1))
            return element.data.sum(dtype=self.dtype)
        return self._result(self._selected(rows, columns))

    def _overwrite(self, kept: Entries, new: Entries) -> None:
        new = new.holding(new.data.astype(self.dtype))
        result = self._built(Entries.joined([kept, new], self.shape).tidied(last_wins=True))
        could_stay = self.format != "coo" and 0 not in self.data.strides
        is_alike = could_stay and result.data.shape == self.data.shape
        if is_alike and are_equal(result._structure(), self._structure()):
            # As in SciPy, whatever else holds these arrays sees the change.
            self.data[...] = result.data
        else:
            self._become(result)

    def __setitem__(self, key: Any, value: Any) -> None:
        rows, columns = self._indices(key)
        kept = self._entries().tidied()
        if _are_paired(rows, columns):
            keys = self._paired_keys(rows, columns)
        else:
            rows, columns = _positions(rows), _positions(columns)
            if issparse(value) and value.shape == (len(rows), len(columns)):
                kept = kept.where(~(cp.isin(kept.row, rows) & cp.isin(kept.col, columns)))
                new = value._entries().tidied()
                self._overwrite(
                    kept, Entries(rows[new.row], columns[new.col], new.data, self.shape)
                )
                return
            keys = self._paired_keys(rows[:, None], columns)
        values = value.toarray() if issparse(value) else cp.asarray(value, self.dtype)
        # A vector fills a row or a column alike.
        if values.squeeze().shape != keys.squeeze().shape:
            values = cp.broadcast_to(values, keys.shape)
        self._overwrite(kept, Entries.at(keys.ravel(), values.ravel(), self.shape))

    def setdiag(self, values: Any, k: int = 0) -> None:
        """Set diagonal k to a scalar, or as much of it as a vector reaches."""
        if not -self.shape[0] < k < self.shape[1] and k != 0:
            raise ValueError(f"k = {k} is outside a matrix of shape {self.shape}")
        keys, values = self._diagonal_keys(k), cp.asarray(values, self.dtype)
        if values.ndim > 1:
            raise ValueError("a diagonal's values must be a scalar or a vector")
        values = values[: len(keys)] if values.ndim else cp.broadcast_to(values, keys.shape)
        new = Entries.at(keys[: len(values)], values, self.shape)
        self._overwrite(self._entries().tidied(), new)

    def __iter__(self) -> Iterator[Sparse]:
        rows = self.tocsr()
        return (rows[row] for row in range(self.shape[0]))
