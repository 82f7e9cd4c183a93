"""`cupy.linalg`: NumPy's linear algebra, on the device. See docs/linear-algebra.md."""

from numpy.linalg import LinAlgError

from ._decompositions import cholesky, eig, eigh, eigvals, eigvalsh, qr, svd, svdvals
from ._norms import cond, matrix_norm, matrix_rank, norm, vector_norm
from ._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    trace,
    vecdot,
)
from ._solving import det, inv, lstsq, pinv, slogdet, solve, tensorinv, tensorsolve

__all__ = [name for name in dir() if not name.startswith("_")]
