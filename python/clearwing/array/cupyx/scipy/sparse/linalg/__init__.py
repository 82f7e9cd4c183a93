"""cupyx.scipy.sparse.linalg: norms, linear operators, solvers and eigenvalues."""

# ruff: noqa: F401

from clearwing.array import _absent
from clearwing.array.cupyx.scipy.sparse._forms import matrix_power
from clearwing.array.cupyx.scipy.sparse.linalg._direct import (
    factorized,
    spsolve,
    spsolve_triangular,
)
from clearwing.array.cupyx.scipy.sparse.linalg._factors import SuperLU, spilu, splu
from clearwing.array.cupyx.scipy.sparse.linalg._lanczos import eigsh, svds
from clearwing.array.cupyx.scipy.sparse.linalg._least_squares import lsmr, lsqr
from clearwing.array.cupyx.scipy.sparse.linalg._lobpcg import lobpcg
from clearwing.array.cupyx.scipy.sparse.linalg._norm import norm
from clearwing.array.cupyx.scipy.sparse.linalg._operators import LinearOperator, aslinearoperator
from clearwing.array.cupyx.scipy.sparse.linalg._solvers import bicgstab, cg, cgs, gmres, minres

__getattr__ = _absent.other_names(__name__)
