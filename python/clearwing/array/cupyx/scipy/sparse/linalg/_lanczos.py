"""A few eigenvalues or singular values, by Lanczos's method with Wu and Simon's thick restarts.

The host solves only the projected problem, of `ncv` rows, and waits once for each restart.
"""

import warnings
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse.linalg._operators import LinearOperator, prepared
from clearwing.array.cupyx.scipy.sparse.linalg._solvers import length

# What is least in the eigenvalues that are wanted.
_KEYS: dict[str, Any] = {"LM": lambda w: -abs(w), "SM": abs, "LA": lambda w: -w, "SA": lambda w: w}


class _Krylov:
    """Orthonormal rows, of which the unused are zero, and the operator's projection on them.

    The operator is divided by `scale`, so that the squares in a norm stay within the dtype's range.
    """

    def __init__(self, operator: LinearOperator, size: int, dtype: Any, v0: Any) -> None:
        self.operator, self.size, self.random = operator, size, cp.random.default_rng(0)
        self.rows = cp.zeros((size + 1, operator.shape[0]), dtype)
        self.projection = numpy.zeros((size + 1, size + 1))
        self.precision = numpy.finfo(dtype)
        self._begin(0)
        self.scale = float(abs(operator.matvec(self.rows[0].copy())).max()) or 1.0
        if v0 is not None:
            self._begin(0, cp.asarray(v0, dtype))

    def _orthogonal(self, w: Array, count: int) -> Array:
        # Rows are taken by eights, so that the steps share plans.
        rows = self.rows[: count + -count % 8]
        return w - (rows @ w.conj()).conj() @ rows

    def _begin(self, row: int, w: Array = None) -> None:
        self.rows[row:] = 0
        if w is None:
            w = self.random.random(self.rows.shape[1], self.precision.dtype) - 0.5
        for _ in range(2 * bool(row)):
            w = self._orthogonal(w, row)
        self.rows[row] = w / length(w)

    def _steps(self, first: int) -> Any:
        elements: list[Array] = []
        for row in range(first, self.size):
            v = self.rows[row].copy()
            w = self.operator.matvec(v) / self.scale
            alpha = (v.conj() * w).sum().real
            if row == first:
                w = self._orthogonal(w, row + 1)
            else:
                w = w - alpha * v - elements[-1] * self.rows[row - 1]
            w = self._orthogonal(w, row + 1)
            elements += [alpha, length(w)]
            self.rows[row + 1] = w / cp.where(elements[-1] > 0, elements[-1], 1)
        return cp.stack(elements).get().reshape(-1, 2)

    def fill(self, first: int) -> None:
        """Make the rows after `first`. Where they span an invariant space, start another."""
        while first < self.size:
            for alpha, beta in self._steps(first):
                if not numpy.isfinite(beta):
                    raise FloatingPointError("the matrix or v0 gave a NaN or an infinity")
                self.projection[first, first], first = alpha, first + 1
                if beta <= 4 * self.precision.eps * abs(self.projection).max():
                    if first < self.size:
                        self._begin(first)
                    break
                self.projection[first, first - 1] = beta

    def combined(self, vectors: Any) -> Array:
        """Return the rows that some columns of the projected problem stand for."""
        return cp.asarray(vectors.T, self.rows.dtype) @ self.rows[:-1]

    def restart(self, values: Any, vectors: Any) -> None:
        kept, couplings = len(values), self.projection[-1, :-1] @ vectors
        self.rows[:kept], self.rows[kept] = self.combined(vectors), self.rows[-1]
        self.rows[kept + 1 :] = self.projection[...] = 0
        self.projection[:kept, :kept], self.projection[kept, :kept] = numpy.diag(values), couplings


def eigsh(
    a: Any,
    k: int = 6,
    *,
    which: str = "LM",
    v0: Array = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
) -> Any:
    """Return `k` eigenvalues of a Hermitian matrix, in rising order, and their vectors.

    `which` asks for the largest or smallest in magnitude, or algebraically. As in CuPy, `maxiter`
    counts products. If that many are not enough, there is a warning.
    """
    if len(a.shape) != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(f"expected a square matrix, not the shape {a.shape}")
    operator, n = prepared(a), a.shape[0]
    if operator.dtype.char not in "fdFD":
        raise TypeError(f"unsupported dtype {operator.dtype}: use floats")
    if not 0 < k < n:
        raise ValueError(f"k must be greater than 0 and smaller than {n}, not {k}")
    if which not in _KEYS:
        raise ValueError(f"which must be one of {', '.join(_KEYS)}, not {which!r}")
    if v0 is not None and v0.shape != (n,):
        raise ValueError(f"v0 has the shape {v0.shape}, and the matrix {a.shape}")
    size = min(max(2 * k, k + 32) if ncv is None else max(ncv, k + 2), n)
    space, kept, products = _Krylov(operator, size, operator.dtype, v0), 0, 0
    eps = space.precision.eps
    while True:
        space.fill(kept)
        products += size - kept
        values, vectors = numpy.linalg.eigh(space.projection[:-1, :-1])
        best = numpy.argsort(_KEYS[which](values), kind="stable")
        errors = abs(space.projection[-1, :-1] @ vectors)
        is_found = errors <= numpy.maximum(tol * abs(values), eps * abs(values).max())
        if size == n or is_found[best[:k]].all():
            break
        if products >= (maxiter or max(10 * n, 1000)):
            worst = errors[best[:k]].max() * space.scale
            message = f"eigsh has not converged: a residual is still {worst:.3g}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            break
        kept = k + (size - k) // 3
        space.restart(values[best[:kept]], vectors[:, best[:kept]])
    chosen = numpy.sort(best[:k])
    found = cp.asarray(values[chosen] * space.scale, space.precision.dtype)
    return (found, space.combined(vectors[:, chosen]).T) if return_eigenvectors else found


def svds(
    a: Any,
    k: int = 6,
    *,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    maxiter: int | None = None,
    return_singular_vectors: bool = True,
) -> Any:
    """Return U, the `k` largest singular values in rising order, and V^H; or only the values."""
    if len(a.shape) != 2:
        raise ValueError(f"expected a matrix, not the shape {a.shape}")
    if which != "LM":
        raise ValueError(f"which must be 'LM', not {which!r}")
    is_wide = a.shape[0] < a.shape[1]
    tall = prepared(a).H if is_wide else prepared(a)
    _, basis = eigsh(tall.H @ tall, k, ncv=ncv, maxiter=maxiter, tol=tol)
    # The image's own decomposition keeps the digits that squaring would lose.
    u, values, turn = cp.linalg.svd(tall.matmat(basis), full_matrices=False)
    u, values, v = u[:, ::-1], values[::-1].copy(), (basis @ turn.conj().T)[:, ::-1]
    u, v = (v, u) if is_wide else (u, v)
    return (u.copy(), values, v.conj().T.copy()) if return_singular_vectors else values
