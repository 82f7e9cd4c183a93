"""QR factorisations of stacks, and products with their Q, which stays a list of reflectors."""

import numpy

import clearwing.array as cp

from ._elimination import panel_width, substitute
from ._kernels import Array, is_cpu, launch
from ._stacks import (
    Dtype,
    adjoint,
    by_columns,
    conjugate,
    identities,
    split,
    subtract_product,
)

# How many reflectors reach other columns as one product.
_BLOCK = 128
# Up to this many elements, a kernel reflects a matrix sooner than products would.
_SMALL = 1 << 14
# A taller column is too much for one team, and is left to the whole device.
_TALLEST = 1 << 15


def _apply_block(a: Array, taus: Array, b: Array, is_adjoint: bool) -> None:
    """The reflectors together take b to b - V y, where a triangular system gives y."""
    _, rows, width = a.shape
    row, column = cp.arange(rows, dtype=numpy.int32)[:, None], cp.arange(width, dtype=numpy.int32)
    v = by_columns(cp.where(row > column, a, row == column))
    factors = (conjugate(taus) if is_adjoint else taus)[:, :, None]
    y = factors * (adjoint(v) @ b)
    substitute(factors * (adjoint(v) @ v), y, lower=is_adjoint, unit=True)
    subtract_product(b, v, y)


def apply_q(a: Array, taus: Array, b: Array, *, is_adjoint: bool = False) -> None:
    """Overwrite `b` with its product by the Q of a factored stack, or by Q's adjoint."""
    count, rows, columns = b.shape
    reflectors = taus.shape[1]
    if b.size == 0 or reflectors == 0:
        return
    if rows * max(columns, reflectors) <= _SMALL:
        strip = 1 if is_cpu(b._device) or rows <= 32 else 8
        launch(
            "householder.apply_q",
            (a[:, :, :reflectors], taus, b, strip, is_adjoint),
            "RRU",
            tasks=count * -(-columns // strip),
            work=2 * rows * reflectors * strip,
            width=strip * strip,
        )
        return
    starts = range(0, reflectors, _BLOCK)
    for first in starts if is_adjoint else reversed(starts):
        block = slice(first, min(first + _BLOCK, reflectors))
        _apply_block(a[:, first:, block], taus[:, block], b[:, first:], is_adjoint)


def _reflect_column(x: Array, tau: Array) -> None:
    """Do what the kernels' make_reflector does, with array operations."""
    scale = cp.maximum(abs(x).max(axis=1, keepdims=True), numpy.finfo(x.dtype).tiny)
    head, tail = x[:, :1] / scale, x[:, 1:] / scale
    rest = (tail * conjugate(tail)).real.sum(axis=1, keepdims=True)
    beta = -cp.copysign(cp.sqrt(abs(head) ** 2 + rest), head.real)
    stays = (rest == 0) & (head == head.real)
    tau[...] = cp.where(stays, 0, (beta - head) / beta)
    x[:, 1:] = cp.where(stays, 0, tail / (head - beta))
    x[:, :1] = cp.where(stays, head, beta) * scale


def _factor(a: Array, taus: Array) -> None:
    count, rows, width = a.shape
    leaf = panel_width(rows) if rows <= _TALLEST else 1
    if width > leaf:
        middle = split(width, leaf)
        _factor(a[:, :, :middle], taus[:, :middle])
        apply_q(a, taus[:, :middle], a[:, :, middle:], is_adjoint=True)
        _factor(a[:, middle:, middle:], taus[:, middle:])
    elif rows > _TALLEST:
        _reflect_column(a[:, :, 0], taus)
    else:
        work, lanes = rows * width**2, rows * width // 4 + 1
        launch("householder.factor_qr", (a, taus), "UU", tasks=count, work=work, width=lanes)


def factor_qr(stack: Array, dtype: Dtype) -> tuple[Array, Array]:
    """Return R over the reflectors, in one stack, and the reflectors' taus, as LAPACK does."""
    a = by_columns(stack, dtype)
    size = min(a.shape[1:])
    taus = cp.zeros((len(a), size), dtype)
    if a.size:
        _factor(a[:, :, :size], taus)
        apply_q(a, taus, a[:, :, size:], is_adjoint=True)
    return a, taus


def form_q(a: Array, taus: Array, columns: int) -> Array:
    """Return the first columns of a factored stack's Q."""
    q = identities(len(a), a.shape[1], columns, a.dtype)
    # A reflector changes none of the identity's columns before its own.
    for first in reversed(range(0, taus.shape[1], _BLOCK)):
        apply_q(a[:, first:, first:], taus[:, first : first + _BLOCK], q[:, first:, first:])
    return q
