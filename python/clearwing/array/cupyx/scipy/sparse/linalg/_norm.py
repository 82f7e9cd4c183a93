"""Norms of a sparse matrix, and of its rows or columns."""

import math
from typing import Any

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._base import Sparse, issparse
from clearwing.array.cupyx.scipy.sparse._reductions import checked_axis, is_whole
from clearwing.array.cupyx.scipy.sparse.linalg._lanczos import svds


def _vector_norms(sizes: Sparse, order: Any, axis: int) -> Array:
    if isinstance(order, str):
        raise ValueError(f"{order!r} is not a norm of vectors")
    if order in (math.inf, -math.inf):
        return (sizes.max(axis) if order > 0 else sizes.min(axis)).toarray().ravel()
    if order == 0:
        return sizes.count_nonzero(axis)
    return sizes.power(order).sum(axis).ravel() ** (1 / order)


def norm(x: Sparse, ord: Any = None, axis: Any = None) -> Array:
    """Return a matrix norm ("fro", 1, -1, 2, inf or -inf), or any vector norm along one axis."""
    if not issparse(x):
        raise TypeError("the input is not sparse; use linalg.norm")
    x = x if x.dtype.kind in "fc" else x.astype(float)
    sizes = abs(x.tocsr())
    if not is_whole(axis):
        return _vector_norms(sizes, 2 if ord is None else ord, checked_axis(axis))
    axes = axis or (0, 1)
    if ord in (None, "f", "fro"):
        return cp.sqrt(cp.square(sizes.data).sum())
    if ord == 2 and min(x.shape) > 1:
        return svds(x, 1, return_singular_vectors=False)[0]
    if ord == 2:
        return norm(x)
    if ord == -2:
        raise NotImplementedError("the least singular value of a sparse matrix is not implemented")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"{ord!r} is not a norm of matrices")
    sums = sizes.sum(axes[0] if abs(ord) == 1 else axes[1])
    return sums.max() if ord > 0 else sums.min()
