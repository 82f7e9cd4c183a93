"""cupyx.scipy.sparse.linalg: norms, linear operators and iterative solvers."""

# ruff: noqa: F401

from clearwing.array import _absent
from clearwing.array.cupyx.scipy.sparse._forms import matrix_power
from clearwing.array.cupyx.scipy.sparse.linalg._norm import norm
from clearwing.array.cupyx.scipy.sparse.linalg._operators import LinearOperator, aslinearoperator
from clearwing.array.cupyx.scipy.sparse.linalg._solvers import bicgstab, cg, gmres

__getattr__ = _absent.other_names(__name__)
