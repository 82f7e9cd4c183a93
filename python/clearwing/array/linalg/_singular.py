"""Singular value decompositions of stacks, by one-sided Jacobi rotations."""

import numpy
from numpy.linalg import LinAlgError

import clearwing.array as cp

from ._hermitian import LARGEST_JACOBI, decompose, sort_columns
from ._householder import apply_q, factor_qr, form_q
from ._kernels import Array, launch
from ._stacks import adjoint, by_columns, diagonals, identities, real_dtype

_MOST_SWEEPS = 60


def _sweep_until_settled(a: Array) -> None:
    count, rows, size = a.shape
    for _ in range(_MOST_SWEEPS):
        unsettled = cp.zeros((count, size // 2), numpy.int32)
        for turn in range((size - 1) | 1):
            launch(
                "jacobi.orthogonalize_round",
                (a, unsettled, turn),
                "UU",
                tasks=unsettled.size,
                work=8 * rows,
                width=size,
            )
        if not unsettled.any():
            return
    raise LinAlgError("SVD did not converge")


def _orthogonalize(square: Array, has_vectors: bool) -> Array:
    """Return `square @ v`, whose columns are orthogonal, perhaps with the unitary `v` below it."""
    count, size, _ = square.shape
    is_small = size <= LARGEST_JACOBI
    if is_small:
        v = identities(count, size, size, square.dtype)
    else:
        # These vectors are right but for the small singular values, which the rotations then mend
        # in a few sweeps. Averaging makes the product exactly Hermitian.
        gram = adjoint(square) @ square
        v = decompose((gram + adjoint(gram)) * 0.5, has_vectors=True)[1][:, :, ::-1]
        square = square @ v
    a = by_columns(cp.concatenate((square, v), axis=1) if has_vectors else square)
    if is_small:
        work, width = 48 * size**3, 4 * size if size <= 16 else 64
        launch("jacobi.orthogonalize_all", (a,), "U", tasks=count, work=work, width=width)
    else:
        _sweep_until_settled(a)
    return a


def decompose_tall(stack: Array, u_columns: int) -> tuple[Array, Array, Array]:
    """Return U, the descending singular values and V of normalized matrices that are not wide.

    If `u_columns` is 0, U and V are None.
    """
    count, rows, size = stack.shape
    square = stack
    if rows > size:
        reflectors, taus = factor_qr(stack, stack.dtype)
        square = cp.triu(reflectors[:, :size])
    a = _orthogonalize(square, has_vectors=u_columns > 0)
    lengths = cp.zeros((count, size), real_dtype(a.dtype))
    launch("jacobi.column_lengths", (a[:, :size], lengths), "RU", tasks=lengths.size, work=4 * size)
    values, a = sort_columns(lengths, a if u_columns else a[:, :0], descends=True)
    if not u_columns:
        return None, values, None
    # Dividing by the lengths would not do: columns of length zero need directions too.
    r, r_taus = factor_qr(a[:, :size], a.dtype)
    u = form_q(r, r_taus, size)
    u = cp.where(diagonals(r).real[:, None] < 0, -u, u)
    if rows > size:
        top, u = u, identities(count, rows, u_columns, a.dtype)
        u[:, :size, :size] = top
        apply_q(reflectors, taus, u)
    return u, values, a[:, size:]
