"""cupyx.scipy.sparse: sparse matrices on the device, in the formats CSR, CSC, COO and DIA."""

# ruff: noqa: F401, F403, F405

from clearwing.array import _absent
from clearwing.array.cupyx.scipy.sparse import linalg
from clearwing.array.cupyx.scipy.sparse._base import SparseEfficiencyWarning, SparseWarning
from clearwing.array.cupyx.scipy.sparse._base import issparse as issparse
from clearwing.array.cupyx.scipy.sparse._construct import *
from clearwing.array.cupyx.scipy.sparse._diagonals import dia_array, dia_matrix
from clearwing.array.cupyx.scipy.sparse._formats import *
from clearwing.array.cupyx.scipy.sparse._forms import sparray, spmatrix


def isspmatrix(x: object) -> bool:
    """Return whether `x` is a sparse matrix, and not a sparse array."""
    return isinstance(x, spmatrix)


def isspmatrix_coo(x: object) -> bool:
    """Return whether `x` is a coo_matrix."""
    return isinstance(x, coo_matrix)


def isspmatrix_csr(x: object) -> bool:
    """Return whether `x` is a csr_matrix."""
    return isinstance(x, csr_matrix)


def isspmatrix_csc(x: object) -> bool:
    """Return whether `x` is a csc_matrix."""
    return isinstance(x, csc_matrix)


def isspmatrix_dia(x: object) -> bool:
    """Return whether `x` is a dia_matrix."""
    return isinstance(x, dia_matrix)


__getattr__ = _absent.other_names(__name__)
