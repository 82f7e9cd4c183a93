"""Elementwise arithmetic, comparisons and products of sparse matrices."""

import itertools
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._common import named
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse import _products
from clearwing.array.cupyx.scipy.sparse._arguments import is_scalar
from clearwing.array.cupyx.scipy.sparse._base import Base, Sparse, SparseEfficiencyWarning, issparse
from clearwing.array.cupyx.scipy.sparse._entries import Entries, running_starts, spread

# A product of sparse matrices holds about this many terms at a time, at some 80 bytes each.
_TERMS = 1 << 22


def _is_operand(x: Any) -> bool:
    return (
        issparse(x) or isinstance(x, _core.ndarray | numpy.ndarray | list | tuple) or is_scalar(x)
    )


def _as_operand(x: Any) -> Any:
    return x if _is_operand(x) else cp.asarray(x)


def _stretched(entries: Entries, shape: tuple[int, ...]) -> Entries:
    """Broadcast a single row or column to a shape."""
    for axis in (0, 1):
        if entries.shape[0] != shape[axis]:
            count, copies = len(entries.data), shape[axis]
            col, data = cp.tile(entries.col, copies), cp.tile(entries.data, copies)
            row = cp.arange(count * copies) // max(count, 1)
            entries = Entries(row, col, data, (copies, entries.shape[1]))
        entries = entries.transposed()
    return entries


def _combined(function: Callable[..., Array], a: Entries, b: Entries) -> Entries:
    """Apply a function that keeps zeros, wherever either matrix has an entry."""
    a, b = a.tidied(), b.tidied()
    keys = Entries.joined([a, b], a.shape).tidied(last_wins=True).keys()
    values = function(a.values_at(keys), b.values_at(keys))
    return Entries.at(keys, values, a.shape, tidy=True).without_zeros()


def _sparse_product(a: Sparse, b: Sparse) -> Entries:
    """Form every term, then sort and add them, a band of rows at a time."""
    left, right = a._entries().tidied(), b._rows()
    shape, lengths = (a.shape[0], b.shape[1]), right.lengths(left.col)
    before = running_starts(lengths)
    marks = cp.searchsorted(before, cp.arange(_TERMS, max(int(before[-1]), _TERMS), _TERMS))
    cuts = cp.searchsorted(left.row, left.row[marks - 1]).tolist() if len(marks) else []
    bands = []
    for first, end in itertools.pairwise([0, *cuts, len(lengths)]):
        owner, place = spread(right.starts[left.col[first:end]], lengths[first:end])
        terms = left.data[owner + first] * right.data[place]
        band = Entries(left.row[owner + first], right.indices[place], terms, shape)
        bands.append(band.tidied().without_zeros())
    return bands[0] if len(bands) == 1 else Entries.joined(bands, shape)


class Arithmetic(Base):
    """`*` and `**` are left to the matrix and array forms."""

    @property
    def _result_format(self) -> str:
        return "csc" if self.format == "csc" else "csr"

    def _result(self, entries: Entries) -> Sparse:
        return self._built(entries, self._result_format)

    def _same_shape(self, other: Sparse) -> Entries:
        if other.shape != self.shape:
            raise ValueError(f"inconsistent shapes {self.shape} and {other.shape}")
        entries: Entries = other._entries()
        return entries

    def _elementwise(self, function: Callable[..., Array], other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        if not (issparse(other) or is_scalar(other)):
            return function(self.toarray(), cp.asarray(other))
        entries, operand, zero = self._entries(), other, cp.zeros((), self.dtype)
        if issparse(other):
            shape = numpy.broadcast_shapes(self.shape, other.shape)
            entries, operand = _stretched(entries, shape), _stretched(other._entries(), shape)
        if function(zero, zero if issparse(other) else other):
            message = "zeros do not stay zero, so the result has an entry at most positions"
            warnings.warn(message, SparseEfficiencyWarning, stacklevel=3)
            dense = function(entries.dense(), operand.dense() if issparse(other) else other)
            return self._result(Entries.of_dense(dense))
        if issparse(other):
            return self._result(_combined(function, entries, operand))
        entries = entries.tidied()
        return self._result(entries.holding(function(entries.data, other)).without_zeros())

    def __add__(self, other: Any) -> Any:
        if is_scalar(other):
            if other != 0:
                raise NotImplementedError("adding a nonzero scalar would fill a sparse matrix")
            return self.copy()
        if not issparse(other):
            return self._elementwise(operator.add, other)
        both = Entries.joined([self._entries(), self._same_shape(other)], self.shape)
        return self._result(both.tidied().without_zeros())

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if issparse(other):
            self._same_shape(other)
        return self + other if is_scalar(other) else self._elementwise(operator.sub, other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other if is_scalar(other) else self._elementwise(lambda a, b: b - a, other)

    def __eq__(self, other: Any) -> Any:
        return self._elementwise(operator.eq, other)

    def __ne__(self, other: Any) -> Any:
        return self._elementwise(operator.ne, other)

    def __lt__(self, other: Any) -> Any:
        return self._elementwise(operator.lt, other)

    def __le__(self, other: Any) -> Any:
        return self._elementwise(operator.le, other)

    def __gt__(self, other: Any) -> Any:
        return self._elementwise(operator.gt, other)

    def __ge__(self, other: Any) -> Any:
        return self._elementwise(operator.ge, other)

    def maximum(self, other: Any) -> Any:
        return self._elementwise(cp.maximum, _as_operand(other))

    def minimum(self, other: Any) -> Any:
        return self._elementwise(cp.minimum, _as_operand(other))

    def multiply(self, other: Any) -> Sparse:
        """Return the elementwise product, with broadcasting. It is sparse whatever `other` is."""
        if is_scalar(other):
            return self._holding(self.data * other)
        if issparse(other):
            return self._elementwise(operator.mul, other)
        return self._with_dense(operator.mul, cp.asarray(other), self._result_format)

    def _with_dense(self, function: Callable[..., Array], dense: Array, format: str) -> Sparse:
        """Combine each entry with the dense element at its place."""
        shape = numpy.broadcast_shapes(self.shape, dense.shape)
        if len(shape) > 2:
            raise ValueError(f"a sparse matrix cannot broadcast to the shape {shape}")
        entries = _stretched(self._entries(), shape).tidied()
        others = cp.broadcast_to(dense, shape)[entries.row, entries.col]
        return self._built(entries.holding(function(entries.data, others)), format)

    def __truediv__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        if is_scalar(other):
            return self._holding(self.data / other)
        if issparse(other):
            return self.toarray() / self._same_shape(other).dense()
        divisors = cp.asarray(other)
        divisors = divisors.astype(numpy.promote_types(self.dtype, divisors.dtype), copy=False)
        return self._with_dense(operator.truediv, divisors, "coo")

    def __imul__(self, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        self.data *= other
        return self

    def __itruediv__(self, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        self.data /= other
        return self

    def __neg__(self) -> Sparse:
        return self._holding(-self.data)

    def __abs__(self) -> Sparse:
        return self._mapped(abs)

    def __round__(self, ndigits: int = 0) -> Sparse:
        return self._mapped(lambda data: cp.around(data, ndigits))

    def power(self, n: Any, dtype: Any = None) -> Sparse:
        """Raise each stored value to a power."""
        if not is_scalar(n) or n == 0:
            raise NotImplementedError("the power must be a scalar, and not 0")
        return self._mapped(lambda data: data.astype(dtype or data.dtype, copy=False) ** n)

    def conj(self, copy: bool = True) -> Sparse:
        return (
            self._holding(cp.conj(self.data))
            if self.dtype.kind == "c"
            else self.asformat(None, copy)
        )

    conjugate = conj

    @property
    def real(self) -> Sparse:
        return self._holding(self.data.real.copy())

    @property
    def imag(self) -> Sparse:
        return self._holding(self.data.imag.copy())

    def __matmul__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        if is_scalar(other):
            raise ValueError("@ takes no scalar; use *")
        other = other if issparse(other) else cp.asarray(other)
        if other.ndim > 2 or other.shape[0] != self.shape[1]:
            raise ValueError(f"dimension mismatch: {self.shape} times {other.shape}")
        if issparse(other):
            return self._result(_sparse_product(self, other))
        rows, dense = self._rows(), other if other.ndim == 2 else other[:, None]
        product = _products.multiply(rows.starts, rows.indices, rows.data, dense)
        return product.reshape(self.shape[:1] + other.shape[1:])

    def __rmatmul__(self, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        return (self.transpose() @ cp.asarray(other).T).T

    def dot(self, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self @ _as_operand(other)


def _elementwise_method(name: str) -> Callable[[Arithmetic], Sparse]:
    def method(self: Arithmetic) -> Sparse:
        return self._mapped(getattr(cp, name))

    return named(method, name, f"Return the elementwise {name}.")


_KEEPING_ZERO = """
    arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin sinh sqrt tan
    tanh trunc
"""
for _name in _KEEPING_ZERO.split():
    setattr(Arithmetic, _name, _elementwise_method(_name))
