"""Knyazev's locally optimal block preconditioned conjugate gradients.

The host solves only the projected problems, of three times as many rows as there are vectors.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse.linalg._operators import prepared

Product = Callable[[Array], Array]


def _product(given: Any, name: str, size: int) -> Product:
    if given is None:
        return lambda block: block
    if not hasattr(given, "shape"):
        return given
    if given.shape != (size, size):
        raise ValueError(f"{name} has the shape {given.shape}, and X has {size} rows")
    return prepared(given).matmat


def _gram(left: Array, right: Array) -> Any:
    gram = (left.conj().T @ right).get()
    if not numpy.isfinite(gram).all():
        raise FloatingPointError("a matrix or X has a NaN or an infinity")
    return ((gram + gram.conj().T) / 2).astype(numpy.promote_types(gram.dtype, "d"))


def _orthonormal(block: Array, weigh: Product, *others: tuple[Array, Array]) -> Array:
    """Return a basis of what a block adds to others, each of which comes with its image under B."""
    eps = numpy.finfo(block.dtype).eps
    for least in (16 * eps * block.shape[1], 0.01):
        for basis, image in others:
            block = block - basis @ (image.conj().T @ block)
        gram = _gram(block, weigh(block))
        # The second pass starts from unit vectors, and drops those that were only rounding.
        sizes = numpy.sqrt(abs(gram.diagonal())) if least < 0.01 else numpy.ones(len(gram))
        sizes[sizes == 0] = 1
        squares, axes = numpy.linalg.eigh(gram / sizes / sizes[:, None])
        is_kept = squares > least
        turn = axes[:, is_kept] / numpy.sqrt(squares[is_kept]) / sizes[:, None]
        block = block @ cp.asarray(turn, block.dtype)
    return block


def lobpcg(
    A: Any,
    X: Array,
    B: Any = None,
    M: Any = None,
    Y: Array = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
) -> tuple[Any, ...]:
    """Return the extreme eigenvalues of A x = w B x, outermost first, and vectors that start as X.

    The vectors are B-orthogonal to Y. If `maxiter`, by default 20, is too few, there is a warning.
    """
    if X.ndim != 2 or not 0 < X.shape[1] <= len(X):
        raise ValueError(f"X must be a matrix with no more columns than rows, not {X.shape}")
    size, count = X.shape
    times, weigh, precondition = map(_product, (A, B, M), "ABM", [size] * 3)
    dtypes = (getattr(each, "dtype", None) or X.dtype for each in (A, B, X))
    X = X.astype(numpy.result_type(*dtypes, numpy.float32))
    precision = numpy.finfo(X.dtype)
    tol = tol if tol and tol > 0 else size * float(precision.eps) ** 0.5
    fixed = [] if Y is None else [(Y := _orthonormal(Y.astype(X.dtype), weigh), weigh(Y))]
    basis = _orthonormal(X, weigh, *fixed)
    if basis.shape[1] < count:
        raise ValueError("Linearly dependent initial approximations")
    image, history, norms = times(basis), [], []
    for left in reversed(range((20 if maxiter is None else max(maxiter, 0)) + 1)):
        found, axes = numpy.linalg.eigh(_gram(basis, image))
        best = slice(-1, -count - 1, -1) if largest else slice(count)
        values, turn = cp.asarray(found[best], precision.dtype), cp.asarray(axes[:, best], X.dtype)
        X, moves = basis @ turn, basis[:, count:] @ turn[count:]
        image, weighed = image @ turn, weigh(X)
        residuals = image - weighed * values
        history.append(values)
        norms.append(cp.linalg.norm(residuals, axis=0))
        worst = float(norms[-1].max())
        if verbosityLevel:
            print(f"iteration {len(norms) - 1}: eigenvalues {values}, residual norms {norms[-1]}")
        if worst <= tol or not left:
            break
        news = cp.concatenate([precondition(residuals), moves], 1)
        news = _orthonormal(news, weigh, *fixed, (X, weighed))
        if news.size == 0:
            break
        basis, image = cp.concatenate([X, news], 1), cp.concatenate([image, times(news)], 1)
    if worst > tol:
        message = f"lobpcg has not reached the tolerance {tol:.3g}: a residual is still {worst:.3g}"
        warnings.warn(message, stacklevel=2)
    return values, X, *[history] * bool(retLambdaHistory), *[norms] * bool(retResidualNormsHistory)
