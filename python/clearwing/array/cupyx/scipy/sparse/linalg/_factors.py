"""`splu` and `spilu`, whose results solve with a matrix, its transpose or its adjoint."""

import functools
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.linalg._factored import lu
from clearwing.array.cupyx.scipy.sparse._base import Sparse

from ._direct import Solver, band_of, factorized, for_any_columns, square

# Of the iterations that find incomplete factors, and of those that solve with each.
_MOST_SWEEPS, _SOLVING_SWEEPS = 30, 8


class SuperLU:
    """Solves as `factorized` does. Reading `L`, `U` or `perm_r` factors again, densely."""

    def __init__(self, A: Sparse) -> None:
        self._matrix = square(A).astype(numpy.result_type(A.dtype, numpy.float32)).tocsr()
        self.shape, self.perm_c = A.shape, cp.arange(A.shape[0], dtype=numpy.int32)
        self._solvers = {False: self._solver(False)}

    def _solver(self, is_transposed: bool) -> Solver:
        return factorized(self._matrix.T if is_transposed else self._matrix)

    @functools.cached_property
    def _factors(self) -> tuple[Sparse, Sparse, Array]:
        permutation, lower, upper = lu(self._matrix.toarray(), check_finite=False)
        rows = abs(permutation).argmax(1).astype(numpy.int32)
        return sparse.csc_matrix(lower), sparse.csc_matrix(upper), rows

    L = property(lambda self: self._factors[0])
    U = property(lambda self: self._factors[1])
    perm_r = property(lambda self: self._factors[2])
    nnz = property(lambda self: self.L.nnz + self.U.nnz)

    def solve(self, rhs: Array, trans: str = "N") -> Array:
        """Solve for a vector or a matrix. `trans` is "N", "T" or "H"."""
        if trans not in ("N", "T", "H"):
            raise ValueError(f"trans must be 'N', 'T' or 'H', not {trans!r}")
        if trans == "H":
            return self.solve(rhs.conj(), "T").conj()
        if (is_transposed := trans == "T") not in self._solvers:
            self._solvers[is_transposed] = self._solver(is_transposed)
        return self._solvers[is_transposed](rhs)


class _Incomplete(SuperLU):
    """Factors with the matrix's own pattern, by Chow and Patel's fixed point iteration."""

    @functools.cached_property
    def _factors(self) -> tuple[Sparse, Sparse, Array]:
        rest = matrix = self._matrix
        pattern, least = matrix != 0, 1e-5 * float(abs(matrix).max())
        for _ in range(_MOST_SWEEPS):
            lower = sparse.tril(rest, -1, "csr").multiply(1 / rest.diagonal()[None]).tocsr()
            earlier, rest = rest, matrix - (lower @ sparse.triu(rest, 1, "csr")).multiply(pattern)
            if not float(abs(rest - earlier).max()) > least:
                break
        if not (earlier.diagonal().all() and cp.isfinite(rest.data).all()):
            raise RuntimeError("Factor is singular: incomplete factors have no pivoting")
        lower += sparse.identity(self.shape[0], lower.dtype)
        return lower.tocsc(), sparse.triu(earlier, 0, "csc"), self.perm_c

    def _solver(self, is_transposed: bool) -> Solver:
        triangles = (self.U.T, self.L.T) if is_transposed else (self.L, self.U)
        steps = [(each.diagonal()[:, None], each.tocsr()) for each in triangles]

        def solve(b: Array) -> Array:
            # Substitution is serial. A fixed number of Jacobi's steps is still a linear map.
            for diagonal, triangle in steps:
                x = b / diagonal
                for _ in range(_SOLVING_SWEEPS):
                    x = x + (b - triangle @ x) / diagonal
                b = x
            return b

        return for_any_columns(solve, self._matrix)


def splu(
    A: Sparse,
    permc_spec: Any = None,
    diag_pivot_thresh: Any = None,
    relax: Any = None,
    panel_size: Any = None,
    options: Any = None,
) -> SuperLU:
    """Factor a matrix. The options are SuperLU's own, and do nothing."""
    return SuperLU(A)


def spilu(
    A: Sparse,
    drop_tol: Any = None,
    fill_factor: float | None = None,
    drop_rule: Any = None,
    permc_spec: Any = None,
    diag_pivot_thresh: Any = None,
    relax: Any = None,
    panel_size: Any = None,
    options: Any = None,
) -> SuperLU:
    """Return exact factors if the band has at most `fill_factor` (10) times the matrix's entries.

    Otherwise they have no fill, and serve as a preconditioner. The other options do nothing.
    """
    size, (_, lower, upper) = square(A).shape[0], band_of(A.tocoo())
    room = (10 if fill_factor is None else fill_factor) * A.nnz
    return SuperLU(A) if size * min(lower + upper + 1, size) <= room else _Incomplete(A)
