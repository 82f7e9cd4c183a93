"""LinearOperator: a matrix that is known only by its products."""

import functools
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy.sparse._arguments import checked_shape, is_scalar
from clearwing.array.cupyx.scipy.sparse._base import issparse


class LinearOperator:
    """Give it functions, or subclass it with `_matvec` or `_matmat`, and `_rmatvec` or `_adjoint`.

    A subclass calls `__init__(dtype, shape)`.
    """

    ndim = 2
    __array_ufunc__ = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return super().__new__(_Functions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any) -> None:
        self.dtype: Any = None if dtype is None else numpy.dtype(dtype)
        self.shape = checked_shape(shape)

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} LinearOperator of {self.dtype}>"

    def _defines(self, name: str) -> bool:
        return name in vars(self) or getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Array) -> Array:
        if not self._defines("_matmat"):
            raise NotImplementedError("this operator defines no product")
        return self._matmat(x.reshape(-1, 1))

    def _matmat(self, x: Array) -> Array:
        return cp.stack([self.matvec(column) for column in x.T], 1)

    def _rmatvec(self, x: Array) -> Array:
        if self._defines("_adjoint"):
            return self._adjoint().matvec(x)
        if not self._defines("_rmatmat"):
            raise NotImplementedError("this operator defines no product with its adjoint")
        return self._rmatmat(x.reshape(-1, 1))

    def _rmatmat(self, x: Array) -> Array:
        return cp.stack([self.rmatvec(column) for column in x.T], 1)

    def _adjoint(self) -> Any:
        shape = self.shape[::-1]
        return _Functions(shape, self.rmatvec, self.matvec, self.rmatmat, self.dtype, self.matmat)

    def _checked(self, x: Array, axis: int, vector: bool) -> Array:
        fits = x.shape[1:] in ((), (1,)) if vector else x.ndim == 2
        if not fits or x.shape[:1] != (self.shape[axis],):
            raise ValueError(f"dimension mismatch: {self.shape} and {x.shape}")
        return x

    def matvec(self, x: Array) -> Array:
        """Return the product with a vector or a column."""
        return self._matvec(self._checked(x, 1, True)).reshape(self.shape[0], *x.shape[1:])

    def rmatvec(self, x: Array) -> Array:
        """Return the adjoint's product with a vector or a column."""
        return self._rmatvec(self._checked(x, 0, True)).reshape(self.shape[1], *x.shape[1:])

    def matmat(self, X: Array) -> Array:
        """Return the product with a matrix."""
        return self._matmat(self._checked(X, 1, False))

    def rmatmat(self, X: Array) -> Array:
        """Return the adjoint's product with a matrix."""
        return self._rmatmat(self._checked(X, 0, False))

    def adjoint(self) -> Any:
        return self._adjoint()

    def transpose(self) -> Any:
        return _pair(
            self.shape[::-1],
            self.dtype,
            lambda x: (self.H @ x.conj()).conj(),
            lambda x: (self @ x.conj()).conj(),
        )

    H, T = property(adjoint), property(transpose)

    def dot(self, x: Any) -> Any:
        """Return the product with a dense array; with a scalar or an operator, another operator."""
        if isinstance(x, LinearOperator):
            if x.shape[0] != self.shape[1]:
                raise ValueError(f"dimension mismatch: {self.shape} and {x.shape}")
            shape, dtype = (self.shape[0], x.shape[1]), numpy.result_type(self.dtype, x.dtype)
            return _pair(shape, dtype, lambda v: self @ (x @ v), lambda v: x.H @ (self.H @ v))
        if is_scalar(x):
            dtype = numpy.result_type(self.dtype, getattr(x, "dtype", x))
            return _pair(
                self.shape, dtype, lambda v: x * (self @ v), lambda v: x.conjugate() * (self.H @ v)
            )
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    __call__ = __mul__ = dot

    def __matmul__(self, x: Any) -> Any:
        if is_scalar(x):
            raise ValueError("@ takes no scalar; use *")
        return self.dot(x)

    def __rmatmul__(self, x: Any) -> Any:
        return (self.T @ cp.asarray(x).T).T

    def __rmul__(self, x: Any) -> Any:
        return self.dot(x) if is_scalar(x) else self.__rmatmul__(x)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, LinearOperator):
            return NotImplemented
        if other.shape != self.shape:
            raise ValueError(f"inconsistent shapes {self.shape} and {other.shape}")
        dtype = numpy.result_type(self.dtype, other.dtype)
        return _pair(
            self.shape, dtype, lambda v: self @ v + other @ v, lambda v: self.H @ v + other.H @ v
        )

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __pow__(self, power: int) -> Any:
        if self.shape[0] != self.shape[1] or power != int(power) or power < 0:
            raise ValueError("a power needs a square operator, and an integer from 0 up")

        def repeated(step: Any, x: Array) -> Array:
            return functools.reduce(lambda v, _: step @ v, range(int(power)), x.copy())

        return _pair(
            self.shape, self.dtype, lambda x: repeated(self, x), lambda x: repeated(self.H, x)
        )


class _Functions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Any,
        rmatvec: Any = None,
        matmat: Any = None,
        dtype: Any = None,
        rmatmat: Any = None,
    ) -> None:
        super().__init__(dtype, shape)
        given = {"_matvec": matvec, "_rmatvec": rmatvec, "_matmat": matmat, "_rmatmat": rmatmat}
        vars(self).update({name: call for name, call in given.items() if call is not None})
        if dtype is None:
            self.dtype = self.matvec(cp.zeros(self.shape[1], widest_float())).dtype


def _pair(shape: Any, dtype: Any, forward: Any, backward: Any) -> LinearOperator:
    """Return an operator from two functions that take vectors and matrices alike."""
    return _Functions(shape, forward, backward, forward, dtype, backward)


def aslinearoperator(A: Any) -> LinearOperator:
    """Return the operator of a matrix, or of an object with `shape` and `matvec`."""
    if isinstance(A, LinearOperator):
        return A
    if isinstance(A, _core.ndarray) or issparse(A):
        matrix = A if issparse(A) else cp.atleast_2d(A)
        return _pair(
            matrix.shape, A.dtype, lambda x: matrix @ x, lambda x: (matrix.T @ x.conj()).conj()
        )
    if not (hasattr(A, "shape") and hasattr(A, "matvec")):
        raise TypeError(f"a {type(A).__name__} is not a device matrix or a linear operator")
    optional = (getattr(A, name, None) for name in ("rmatvec", "matmat", "dtype", "rmatmat"))
    return _Functions(A.shape, A.matvec, *optional)


def prepared(A: Any) -> LinearOperator:
    """Return an operator for many products, with a sparse matrix or with its adjoint."""
    if not issparse(A):
        return aslinearoperator(A)
    rows, adjoint = A.tocsr(), functools.cache(lambda: A.T.conj().tocsr())
    return _pair(A.shape, A.dtype, lambda x: rows @ x, lambda x: adjoint() @ x)
