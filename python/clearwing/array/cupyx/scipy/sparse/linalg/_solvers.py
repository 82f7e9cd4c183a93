"""Krylov solvers of A x = b. Each returns x, and 0 or else the iterations after which it gave up.

They stop when the residual's norm is at most max(rtol * norm(b), atol).
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import named
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy.sparse.linalg._operators import LinearOperator, prepared


def length(x: Array) -> Array:
    """Return a vector's norm."""
    return cp.sqrt(cp.square(abs(x)).sum())


def in_widest_float(x: Array) -> Array:
    """Return x as some of SciPy's and CuPy's solvers do, whatever the steps were in."""
    return x.astype(numpy.promote_types(x.dtype, widest_float()), copy=False)


def working_dtype(operator: LinearOperator, b: Array, x0: Array) -> Any:
    """Check the vectors' shapes, and return the dtype of the steps."""
    for name, vector, size in zip(("b", "x0"), (b, x0), operator.shape, strict=True):
        if vector is not None and vector.shape not in ((size,), (size, 1)):
            raise ValueError(f"{name} has the shape {vector.shape}, and A {operator.shape}")
    return numpy.result_type(operator.dtype or b.dtype, b.dtype, numpy.float32)


def _inner(a: Array, b: Array) -> Array:
    return (a.conj() * b).sum()


class _System:
    def __init__(self, A: Any, M: Any, b: Array, x0: Array, rtol: float, atol: float) -> None:
        operator = prepared(A)
        size = operator.shape[0]
        if operator.shape != (size, size):
            raise ValueError(f"the matrix must be square, not {operator.shape}")
        dtype = working_dtype(operator, b, x0)
        self.times = operator.matvec
        self.precondition: Any = (lambda x: x) if M is None else prepared(M).matvec
        self.b = cp.asarray(b, dtype).ravel()
        self.scale = float(length(self.b))
        self.tolerance = max(rtol * self.scale, atol)
        guess = x0 is not None and self.scale > 0
        self.start = cp.array(x0, dtype).ravel() if guess else cp.zeros(size, dtype)

    def limit(self, maxiter: int | None) -> int:
        if maxiter is not None and maxiter < 1:
            raise ValueError("maxiter must be at least 1")
        return maxiter or 10 * len(self.b)

    def verdict(self, residual: Array, done: int, limit: int) -> int | None:
        """Return the solver's status, or None if it is to go on. A breakdown is -1."""
        size = float(length(residual))
        if not math.isfinite(size + self.scale):
            return -1
        return 0 if size <= self.tolerance else done if done >= limit else None


Iterates = Iterator[tuple[Array, Array]]


def _solver(method: Callable[[_System, Array, Array], Iterates]) -> Callable[..., Any]:
    """Turn a generator of each x and its residual, given the first ones, into a solver."""

    def solve(
        A: Any,
        b: Array,
        x0: Array = None,
        *,
        rtol: float = 1e-5,
        atol: float = 0.0,
        maxiter: int | None = None,
        M: Any = None,
        callback: Any = None,
    ) -> tuple[Array, int]:
        system = _System(A, M, b, x0, rtol, atol)
        x, done, limit = system.start, 0, system.limit(maxiter)
        residual = system.b - system.times(x)
        iterates = method(system, x, residual)
        while (status := system.verdict(residual, done, limit)) is None:
            (x, residual), done = next(iterates), done + 1
            if callback is not None:
                callback(x)
        return x, status

    return named(solve, method.__name__, method.__doc__)


@_solver
def cg(system: _System, x: Array, residual: Array) -> Iterates:
    """Solve a Hermitian positive definite system by conjugate gradients."""
    direction, previous = 0, 1
    while True:
        z = system.precondition(residual)
        rho = _inner(residual, z)
        direction = z + rho / previous * direction
        image = system.times(direction)
        step = rho / _inner(direction, image)
        x, residual, previous = x + step * direction, residual - step * image, rho
        yield x, residual


@_solver
def bicgstab(system: _System, x: Array, residual: Array) -> Iterates:
    """Solve a general system by van der Vorst's stabilised biconjugate gradients."""
    shadow = direction = residual
    while True:
        rho, first = _inner(shadow, residual), system.precondition(direction)
        image = system.times(first)
        alpha = rho / _inner(shadow, image)
        halfway = residual - alpha * image
        second = system.precondition(halfway)
        turn = system.times(second)
        square = _inner(turn, turn)
        # The first half step may have solved the system exactly.
        omega = cp.where(square == 0, 0, _inner(turn, halfway) / square)
        x, residual = x + alpha * first + omega * second, halfway - omega * turn
        yield x, residual
        beta = _inner(shadow, residual) / rho * (alpha / omega)
        direction = residual + beta * (direction - omega * image)


@_solver
def cgs(system: _System, x: Array, residual: Array) -> Iterates:
    """Solve a general system by Sonneveld's conjugate gradients squared."""
    shadow = u = direction = residual
    while True:
        rho = _inner(shadow, residual)
        image = system.times(system.precondition(direction))
        alpha = rho / _inner(shadow, image)
        q = u - alpha * image
        x = x + alpha * system.precondition(u + q)
        # A residual that is only updated drifts far from the true one here.
        residual = system.b - system.times(x)
        yield x, residual
        beta = _inner(shadow, residual) / rho
        u = residual + beta * q
        direction = u + beta * (q + beta * direction)


def _check_hermitian(name: str, times: Callable[[Array], Array], v: Array) -> None:
    image = times(v)
    square, other = _inner(image, image), _inner(v, times(image))
    if abs(square - other) > abs(square) * numpy.finfo(v.dtype).eps ** (1 / 3):
        raise ValueError(f"non-symmetric {name}")


def minres(
    A: Any,
    b: Array,
    x0: Array = None,
    shift: float = 0.0,
    tol: float = 1e-5,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
    check: bool = False,
    *,
    rtol: float | None = None,
) -> tuple[Array, int]:
    """Solve a Hermitian (A - shift I) x = b by Paige and Saunders's method. `rtol` is `tol`.

    Norms are those that M gives. A singular system ends once x is a least-squares solution.
    """
    system = _System(A, M, b, x0, 0, 0)
    x, limit, tol = system.start, system.limit(maxiter), tol if rtol is None else rtol
    if check:
        _check_hermitian("matrix", system.times, system.b)
        _check_hermitian("preconditioner", system.precondition, system.b)

    def measured(r: Array) -> tuple[Array, float]:
        z = system.precondition(r)
        if (square := float(_inner(r, z).real)) < 0:
            raise ValueError("indefinite preconditioner")
        return z, math.sqrt(square)

    r = system.b - system.times(x) + shift * x
    goal, (z, beta) = tol * measured(system.b)[1], measured(r)
    # Lanczos's tridiagonal is made triangular by a rotation a step. `left` is the residual's norm.
    cosine, sine, left, near, far, largest = -1.0, 0.0, beta, 0.0, 0.0, 0.0
    precision = max(float(numpy.finfo(x.dtype).eps) * 10, min(tol, 1e-8))
    before = older = old = cp.zeros_like(x)
    for _ in range(limit):
        if not left > goal:
            return in_widest_float(x), 0 if math.isfinite(left) else -1
        v, u = z / beta, r / beta
        r = system.times(v) - shift * v - beta * before
        on_device = _inner(v, r).real
        r, before = r - on_device * u, u
        (z, beta), alpha = measured(r), float(on_device)
        above, diagonal = cosine * near + sine * alpha, sine * near - cosine * alpha
        largest = max(largest, math.hypot(alpha, beta))
        if math.hypot(diagonal, cosine * beta) <= largest * precision:
            return in_widest_float(x), 0
        pivot = math.hypot(diagonal, beta)
        older, old = old, (v - far * older - above * old) / pivot
        far, near = sine * beta, -cosine * beta
        cosine, sine = diagonal / pivot, beta / pivot
        x, left = x + cosine * left * old, sine * left
        if callback is not None:
            callback(x)
    return in_widest_float(x), 0 if left <= goal else limit


def _gmres_cycle(system: _System, residual: Array, most: int) -> tuple[Array, int]:
    """Return the correction that minimises the residual, and the steps that it took.

    The images of the directions are kept orthonormal, so no least-squares problem is left to solve.
    """
    images = cp.zeros((most, len(residual)), residual.dtype)
    directions, correction = cp.zeros_like(images), cp.zeros_like(residual)
    source, steps = residual, 0
    while steps < most:
        direction = system.precondition(source)
        image = system.times(direction)
        before = length(image)
        # A second pass restores the orthogonality that the first loses to rounding.
        for _ in range(2):
            weights = (images.conj() * image).sum(1)[:, None]
            image = image - (weights * images).sum(0)
            direction = direction - (weights * directions).sum(0)
        size, steps = length(image), steps + 1
        if not size > before * numpy.finfo(residual.dtype).eps:
            break
        images[steps - 1], directions[steps - 1] = image / size, direction / size
        weight, previous = _inner(image, residual) / size**2, length(residual)
        correction, residual = correction + weight * direction, residual - weight * image
        if length(residual) <= system.tolerance:
            break
        # Both span the same space. Jiranek and Rozloznik showed when each is well conditioned.
        source = cp.where(length(residual) < 0.9 * previous, residual, image / size)
    return correction, steps


def gmres(
    A: Any,
    b: Array,
    x0: Array = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
    callback_type: str | None = None,
) -> tuple[Array, int]:
    """Solve a general system by restarted GMRES. As in CuPy, `maxiter` counts inner steps.

    After each cycle, `callback` gets "x", or by default the relative residual, "pr_norm".
    """
    if callback_type not in (None, "x", "pr_norm"):
        raise ValueError("callback_type must be 'x' or 'pr_norm'")
    if restart is not None and restart < 1:
        raise ValueError("restart must be at least 1")
    system = _System(A, M, b, x0, rtol, atol)
    x, done, limit = system.start, 0, system.limit(maxiter)
    residual = system.b - system.times(x)
    while (status := system.verdict(residual, done, limit)) is None:
        correction, steps = _gmres_cycle(system, residual, min(restart or 20, len(x), limit - done))
        x, done = x + correction, done + steps
        residual = system.b - system.times(x)
        if callback is not None:
            callback(x if callback_type == "x" else length(residual) / system.scale)
    return x, status
