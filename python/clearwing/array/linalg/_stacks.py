"""Turns arguments into stacks, shaped (matrices, rows, columns), and results back."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

import clearwing.array as cp
from clearwing.array import _core

from ._kernels import Array

Dtype = numpy.dtype[Any]


def common_dtype(*arrays: Array) -> Dtype:
    """Return the dtype that NumPy's linalg gives its results: integers count as float64."""
    if any(array.dtype == numpy.float16 for array in arrays):
        raise TypeError("float16 is unsupported in linalg; convert it with astype('float32')")
    dtypes = [a.dtype if a.dtype.kind in "fc" else numpy.dtype(numpy.float64) for a in arrays]
    return numpy.dtype(_core.device_dtype(numpy.result_type(*dtypes)))


def real_dtype(dtype: Dtype) -> Dtype:
    """Return the dtype of a floating-point dtype's real part."""
    return numpy.dtype(dtype.char.lower())


def matrices(a: Any, *, square: bool = False) -> Array:
    """Return `a` as an array whose last two axes are matrices, or raise."""
    a = cp.asarray(a)
    if a.ndim < 2:
        raise LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    if square and a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square, not {a.shape[-2:]}")
    return a


def stack_of(a: Array, batch: tuple[int, ...] | None = None) -> Array:
    """Return the matrices along one axis, after broadcasting them to `batch`."""
    if batch is not None and batch != a.shape[:-2]:
        a = cp.broadcast_to(a, batch + a.shape[-2:])
    return a.reshape(math.prod(a.shape[:-2]), *a.shape[-2:])


def unstack(stack: Array, batch: tuple[int, ...]) -> Array:
    """Return a stack of anything as a packed array with the leading axes `batch`."""
    return stack.astype(stack.dtype, order="C", copy=False).reshape(batch + stack.shape[1:])


def transposed(a: Array) -> Array:
    """Return a view with the last two axes exchanged."""
    return a.swapaxes(-1, -2)


def adjoint(a: Array) -> Array:
    """Return the conjugate transposes."""
    return conjugate(transposed(a))


def conjugate(a: Array) -> Array:
    """Return the conjugate, which for real numbers is the array itself."""
    return a.conj() if a.dtype.kind == "c" else a


def by_columns(stack: Array, dtype: Dtype | None = None) -> Array:
    """Return a copy whose columns are packed, which is how the kernels read fastest."""
    return transposed(transposed(stack).astype(dtype or stack.dtype, order="C"))


def identities(count: int, rows: int, columns: int, dtype: Dtype) -> Array:
    """Return a new stack of identity matrices, with packed columns."""
    identity = cp.eye(columns, rows, dtype=dtype)
    return transposed(cp.broadcast_to(identity, (count, columns, rows)).copy())


def diagonals(a: Array) -> Array:
    """Return a view of the main diagonals."""
    return a.diagonal(0, -2, -1)


def half_of(a: Array, lower: bool) -> Array:
    """Return the mask of one triangle of square matrices, with the diagonal."""
    if a.shape[-1] != a.shape[-2]:
        raise ValueError(f"expected a square matrix, not one of the shape {a.shape[-2:]}")
    column = cp.arange(a.shape[-1], dtype=numpy.int32)
    return column[:, None] >= column if lower else column[:, None] <= column


def whole_symmetric(a: Array, lower: bool) -> Array:
    """Return the symmetric matrices that one triangle of `a` stands for."""
    return cp.where(half_of(a, lower), a, transposed(a))


def whole_hermitian(a: Array, lower: bool) -> Array:
    """Return the Hermitian matrices that one triangle of `a` stands for."""
    whole = cp.where(half_of(a, lower), a, adjoint(a))
    return (
        cp.where(cp.eye(a.shape[-1], dtype=bool), a.real, whole) if a.dtype.kind == "c" else whole
    )


def subtract_product(target: Array, left: Array, right: Array) -> None:
    """Do `target -= left @ right`, writing along the target's memory."""
    if abs(target.strides[1]) < abs(target.strides[2]):
        target, left, right = transposed(target), transposed(right), transposed(left)
    target -= left @ right


def split(size: int, leaf: int) -> int:
    """Return where a recursion halves `size`, so that its leaves are whole."""
    return (-(-size // leaf) + 1) // 2 * leaf


def normalized(stack: Array) -> tuple[Array, Array]:
    """Return matrices whose largest elements are near 1, and the powers of two that restore them.

    A matrix that is not finite becomes zero, with NaN as its factor, so iterations always end.
    """
    limits = numpy.finfo(stack.dtype)
    largest = abs(stack).max(axis=(1, 2), keepdims=True)
    is_finite = cp.isfinite(largest)
    largest = cp.minimum(cp.maximum(largest, 4 * limits.tiny), limits.max / 16)
    bits = largest.view(f"i{largest.itemsize}")
    scale = ((bits >> limits.nmant) + 1 << limits.nmant).view(largest.dtype)
    scaled = cp.where(is_finite, stack * (1 / scale), 0)
    return scaled, cp.where(is_finite, scale, numpy.nan)[:, 0]


def spoiled(vectors: Array, scale: Array) -> Array:
    """Return the vectors, but NaN for the matrices that `normalized` found not to be finite."""
    return cp.where(cp.isnan(scale)[:, :, None], numpy.nan, vectors)
