"""What every sparse format has: a shape, a dtype, conversions, and ops on its stored values."""

import importlib
from collections.abc import Callable
from typing import Any, ClassVar

import numpy

import clearwing.array as cp
from clearwing.array._common import deliver
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._arguments import checked_shape, is_scalar
from clearwing.array.cupyx.scipy.sparse._entries import Entries, RowOrder, Rows

# An instance of any of the formats.
Sparse = Any

# By format, and whether it is the array form or the matrix form.
CLASSES: dict[tuple[str, bool], Any] = {}


class SparseWarning(Warning):
    """The base of this module's warnings."""


class SparseEfficiencyWarning(SparseWarning):
    """An op had to work on every position of a sparse matrix."""


def issparse(x: Any) -> bool:
    """Return whether `x` is a sparse matrix or array on a device."""
    return isinstance(x, Base)


def build(entries: Entries, format: str | None, array: bool) -> Sparse:
    """Return a matrix, or an `array`, of these entries. The default format is COO."""
    kind = CLASSES.get((format or "coo", array))
    if kind is None:
        raise ValueError(f"the format must be csr, csc, coo or dia, not {format!r}")
    result = kind._blank(entries.shape)
    result._assign(entries)
    return result


class Base:
    """Made from a dense or sparse matrix (SciPy's too), a shape, or the format's own arrays."""

    format: ClassVar[str]
    _is_array: ClassVar[bool]
    # The attributes that hold index arrays.
    _INDICES: ClassVar[tuple[str, ...]]
    data: Array
    ndim = 2
    maxprint = 50
    # These make NumPy's and our own dense operators defer to this class's.
    __array_priority__ = 101
    __array_ufunc__ = None

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        self._begin((0, 0) if shape is None else checked_shape(shape))
        self.maxprint = 50 if maxprint is None else maxprint
        if isinstance(arg1, tuple) and not (len(arg1) == 2 and all(map(is_scalar, arg1))):
            # Repeated entries add up in the dtype that is asked for.
            self._adopt((*(cp.asarray(x, dtype) for x in arg1[:1]), *arg1[1:]), shape is None, copy)
        else:
            source = self._converted(arg1, dtype, copy)
            if shape is not None and self._shape != source.shape:
                raise ValueError(f"shape is {self._shape}, but the matrix's is {source.shape}")
            self._become(source)
        if dtype is not None:
            self.data = self.data.astype(dtype, copy=False)
        if self.dtype == numpy.float16:
            raise ValueError("a sparse matrix cannot hold float16; use float32")

    def _converted(self, source: Any, dtype: Any, copy: bool) -> Sparse:
        if isinstance(source, tuple):
            nothing = cp.zeros(0, numpy.int32)
            data = cp.zeros(0, float if dtype is None else dtype)
            return self._built(Entries(nothing, nothing, data, checked_shape(source)))
        if isinstance(source, Base):
            return source.asformat(self.format, copy)
        if hasattr(source, "tocsr"):
            host = source.asformat(self.format)
            host = host if dtype is None else host.astype(dtype)
            result = self._blank(checked_shape(host.shape))
            for name in ("data", *self._INDICES):
                setattr(result, name, cp.asarray(getattr(host, name)))
            return result
        dense = cp.atleast_2d(cp.asarray(source, dtype))
        if dense.ndim > 2:
            raise ValueError(f"a sparse matrix has 2 dimensions, not {dense.ndim}")
        return self._built(Entries.of_dense(dense))

    def _adopt(self, parts: tuple[Any, ...], infer_shape: bool, copy: bool) -> None:
        """Take the arrays that the constructor was given."""
        raise NotImplementedError

    def _assign(self, entries: Entries) -> None:
        """Replace the contents with entries of the same shape."""
        raise NotImplementedError

    def _entries(self) -> Entries:
        raise NotImplementedError

    def _transposed(self) -> Sparse:
        raise NotImplementedError

    def _begin(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        # This matrix's, and its transpose's.
        self._orders = RowOrder(), RowOrder()

    @classmethod
    def _blank(cls, shape: tuple[int, int]) -> Sparse:
        result = cls.__new__(cls)
        result._begin(shape)
        return result

    def _become(self, other: Sparse) -> None:
        for name in ("_shape", "data", *self._INDICES):
            setattr(self, name, getattr(other, name))

    def _built(self, entries: Entries, format: str | None = None) -> Sparse:
        return build(entries, format or self.format, self._is_array)

    def _structure(self) -> list[Array]:
        return [getattr(self, name) for name in self._INDICES]

    def _rows(self) -> Rows:
        return self._orders[0].rows(self)

    def _holding(self, data: Array) -> Sparse:
        """Return a matrix with a copy of this one's structure."""
        result = self._blank(self.shape)
        result.data = data
        for name in self._INDICES:
            setattr(result, name, getattr(self, name).copy())
        return result

    def _mapped(self, function: Callable[[Array], Array]) -> Sparse:
        """Apply a function that keeps zero; repeated entries must add up before it."""
        if self.format == "dia":
            return self._holding(function(self.data))
        tidy = self.copy()
        tidy.sum_duplicates()
        tidy.data = function(tidy.data)
        return tidy

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("data", *self._INDICES)}
        return {"version": 1, "shape": self.shape, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("version") != 1:
            raise ValueError(f"cannot read a sparse matrix of version {state.get('version')!r}")
        self._begin(state["shape"])
        for name in ("data", *self._INDICES):
            setattr(self, name, state[name])

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<{rows}x{columns} {type(self).__name__} of {self.dtype}, {self.nnz} stored>"

    def __len__(self) -> int:
        raise TypeError("a sparse matrix's length is ambiguous; use nnz or shape[0]")

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError("the truth value of a matrix of several elements is ambiguous")
        return bool(self.toarray())

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._become(self.reshape(shape).asformat(self.format))

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    @property
    def device(self) -> Any:
        return self.data.device

    @property
    def nnz(self) -> int:
        """The number of stored values, zeros and repeats included."""
        return len(self.data)

    @property
    def size(self) -> int:
        return self.nnz

    def get(self, stream: Any = None) -> Any:
        """Return the same matrix in SciPy, which must be installed."""
        host = importlib.import_module("scipy.sparse")
        kind = getattr(host, f"{self.format}_{'array' if self._is_array else 'matrix'}")
        data, *indices = (x.get() for x in (self.data, *self._structure()))
        parts = (data, tuple(indices)) if self.format == "coo" else (data, *indices)
        return kind(parts, shape=self.shape)

    def copy(self) -> Sparse:
        return self._holding(self.data.copy())

    def astype(self, dtype: Any, copy: bool = True) -> Sparse:
        if self.dtype == numpy.dtype(dtype):
            return self.copy() if copy else self
        return self._holding(self.data.astype(dtype))

    def asformat(self, format: str | None, copy: bool = False) -> Sparse:
        if format in (None, self.format):
            return self.copy() if copy else self
        # With shared values and indices of their own, sorting one matrix would corrupt the other.
        entries = self._entries()
        return self._built(entries.holding(entries.data.copy()), format)

    def tocsr(self, copy: bool = False) -> Sparse:
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Sparse:
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> Sparse:
        return self.asformat("coo", copy)

    def todia(self, copy: bool = False) -> Sparse:
        return self.asformat("dia", copy)

    def toarray(self, order: str | None = None, out: Array = None) -> Array:
        """Return the dense array."""
        if order not in (None, "C", "c", "F", "f"):
            raise ValueError(f"order must be 'C' or 'F', not {order!r}")
        dense = self._entries().dense()
        return deliver(dense.copy("F") if order in ("F", "f") and out is None else dense, out)

    todense = toarray

    def transpose(self, axes: Any = None, copy: bool = False) -> Sparse:
        """Return the transpose, which shares this matrix's arrays unless it is DIA."""
        if axes is not None and not numpy.array_equal(axes, (1, 0)):
            raise ValueError("a sparse matrix's axes can only be exchanged")
        result = (self.copy() if copy else self)._transposed()
        result._orders = self._orders[::-1]
        return result

    T = mT = property(transpose)

    def reshape(self, *shape: Any, order: str = "C") -> Sparse:
        wanted = shape[0] if len(shape) == 1 else shape
        rows, columns = checked_shape(numpy.broadcast_to(False, self.shape).reshape(wanted).shape)
        if (rows, columns) == self.shape:
            return self
        if order not in ("C", "F"):
            raise ValueError(f"order must be 'C' or 'F', not {order!r}")
        if order == "F":
            return self.T.reshape(columns, rows).T
        entries = self._entries()
        return self._built(Entries.at(entries.keys(), entries.data.copy(), (rows, columns)), "coo")

    def nonzero(self) -> tuple[Array, Array]:
        found = self._built(self._entries().tidied().without_zeros(), "coo")
        return found.row, found.col
