"""`cupyx.linalg`: solvers for positive definite matrices."""

import clearwing.array as cp
from clearwing.array.cupyx.lapack import posv
from clearwing.array.cupyx.scipy.linalg import cho_solve
from clearwing.array.linalg._stacks import Array, matrices

__all__ = ["cho_solve", "invh"]


def invh(a: Array) -> Array:
    """Return the inverses of positive definite matrices."""
    a = matrices(a, square=True)
    return posv(a, cp.broadcast_to(cp.eye(a.shape[-1], dtype=a.dtype), a.shape))
