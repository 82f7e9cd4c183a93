"""LSQR and LSMR, which minimise |A x - b|^2 + |damp x|^2 over Golub and Kahan's vectors."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse.linalg._operators import prepared
from clearwing.array.cupyx.scipy.sparse.linalg._solvers import (
    in_widest_float,
    length,
    working_dtype,
)


def _unit(x: Array) -> tuple[Array, Array]:
    size = length(x)
    return x / cp.where(size > 0, size, 1), size


def _rotation(a: float, b: float) -> tuple[float, float, float]:
    """Return the cosine and sine that turn (a, b) onto the first axis, and its length."""
    radius = math.hypot(a, b)
    return (a / radius, b / radius, radius) if radius else (1.0, 0.0, 0.0)


class _Bidiagonal:
    """The latest vector `v` and the elements `alpha` and `beta`, and when to stop making them."""

    def __init__(self, A: Any, b: Any, x0: Any, damp: float) -> None:
        self.operator, b = prepared(A), cp.asarray(b)
        self.columns, dtype = self.operator.shape[1], working_dtype(self.operator, b, x0)
        self.x = cp.zeros(self.columns, dtype) if x0 is None else cp.array(x0, dtype).ravel()
        b, self.v = b.astype(dtype).ravel(), cp.zeros(self.columns, dtype)
        self.scale, self.damp, self.rounding = float(length(b)), damp, numpy.finfo(dtype).eps / 2
        self._take(b if x0 is None else b - self.operator.matvec(self.x))
        self.norm = 0.0

    def _take(self, u: Array) -> None:
        self.u, beta = _unit(u)
        self.v, alpha = _unit(self.operator.rmatvec(self.u) - beta * self.v)
        # The one wait of a step.
        self.alpha, self.beta, self.x_norm = cp.stack([alpha, beta, length(self.x)]).tolist()

    def advance(self) -> None:
        alpha = self.alpha
        self._take(self.operator.matvec(self.v) - alpha * self.u)
        self.norm = math.hypot(self.norm, alpha, self.beta, self.damp)

    def solution(self) -> Array:
        """Return x in the widest float, as SciPy and CuPy do, whatever the steps were in."""
        return in_widest_float(self.x)

    def reason(self, residual: float, slope: float, condition: float, *limits: float) -> int:
        """Return SciPy's `istop` for the norms of r and of A^H r, or 0 to go on."""
        (atol, btol, conlim), reach = limits, self.norm * self.x_norm
        if not math.isfinite(residual):
            raise FloatingPointError("the matrix or the vector has a NaN or an infinity")
        tests = (
            residual <= btol * self.scale + atol * reach,
            slope <= atol * self.norm * residual,
            0 < conlim <= condition,
            residual <= self.rounding * (self.scale + reach),
            slope <= self.rounding * self.norm * residual,
            self.rounding * condition >= 1,
        )
        return tests.index(True) + 1 if any(tests) else 0


def lsqr(
    A: Any,
    b: Array,
    damp: float = 0.0,
    atol: float = 0.0,
    btol: float = 0.0,
    conlim: float = 0.0,
    iter_lim: int | None = None,
    *,
    x0: Array = None,
) -> tuple[Any, ...]:
    """Return SciPy's ten results, by Paige and Saunders's method. The last, `var`, is None.

    CuPy's is a direct solver, so by default this goes on until only rounding is left.
    """
    steps = _Bidiagonal(A, b, x0, damp)
    limit = 20 * steps.columns if iter_lim is None else iter_lim
    direction, diagonal, left = steps.v, steps.alpha, steps.beta
    residual, slope, damped, condition, done, stop = left, diagonal * left, 0.0, 0.0, 0, 0
    spread: Array = 0.0
    while slope != 0 and not stop and done < limit:
        steps.advance()
        cosine, sine, diagonal = _rotation(diagonal, damp)
        damped, left = math.hypot(damped, sine * left), cosine * left
        cosine, sine, pivot = _rotation(diagonal, steps.beta)
        condition = steps.norm * math.sqrt(spread) if conlim else 0.0
        steps.x, spread = (
            steps.x + cosine * left / pivot * direction,
            spread + (length(direction) / pivot) ** 2,
        )
        direction = steps.v - sine * steps.alpha / pivot * direction
        diagonal, left, done = -cosine * steps.alpha, sine * left, done + 1
        residual, slope = math.hypot(left, damped), abs(diagonal * left)
        stop = steps.reason(residual, slope, condition, atol, btol, conlim) or 7 * (done >= limit)
    moved = steps.x if x0 is None else steps.x - x0.ravel()
    plain = math.sqrt(max(residual**2 - (damp * float(length(moved))) ** 2, 0))
    norms = plain, residual, steps.norm, steps.norm * math.sqrt(spread), slope
    return steps.solution(), stop, done, *norms, float(length(steps.x)), None


class _ResidualNorm:
    """Follows the norm of LSMR's residual by a third sequence of rotations, with no vectors."""

    def __init__(self, beta: float) -> None:
        self.last, self.pending, self.damped = beta, 0.0, 0.0
        self.pivot, self.above, self.solved, self.zeta = 1.0, 0.0, 0.0, 0.0

    def after(self, damping: Any, first: Any, above: float, pivot: float, zeta: float) -> float:
        """Take a step's two rotations, its column of the second triangle, and its length."""
        self.damped = math.hypot(self.damped, damping[1] * self.last)
        turned, self.last = first[0] * damping[0] * self.last, -first[1] * damping[0] * self.last
        cosine, sine, radius = _rotation(self.pivot, above)
        self.solved = (self.zeta - self.above * self.solved) / radius
        self.above, self.pivot, self.zeta = sine * pivot, cosine * pivot, zeta
        self.pending = cosine * turned - sine * self.pending
        newest = (zeta - self.above * self.solved) / self.pivot
        return math.hypot(self.damped, self.pending - newest, self.last)


def lsmr(
    A: Any,
    b: Array,
    x0: Array = None,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
) -> tuple[Any, ...]:
    """Return x, istop, itn, normr, normar, norma, conda and normx, as Fong and Saunders do."""
    # As in SciPy, the norm of A leaves the damping out here.
    steps = _Bidiagonal(A, b, x0, 0.0)
    limit = min(steps.operator.shape) if maxiter is None else maxiter
    follower, residual, slope = _ResidualNorm(steps.beta), steps.beta, steps.alpha * steps.beta
    direction, step = steps.v, cp.zeros_like(steps.v)
    diagonal, rho, pivot, cosine, sine = steps.alpha, 1.0, 1.0, 1.0, 0.0
    most, least, condition, done, stop = 0.0, math.inf, 1.0, 0, 0
    while slope != 0 and not stop and done < limit:
        steps.advance()
        *damping, diagonal = _rotation(diagonal, damp)
        earlier, (*first, rho) = rho * pivot, _rotation(diagonal, steps.beta)
        theta, diagonal = first[1] * steps.alpha, first[0] * steps.alpha
        above, newest = sine * rho, cosine * rho
        condition = max(most, newest) / min(least, newest)
        cosine, sine, pivot = _rotation(newest, theta)
        zeta, slope, done = cosine * slope, -sine * slope, done + 1
        step = direction - above * rho / earlier * step
        steps.x = steps.x + zeta / (rho * pivot) * step
        direction = steps.v - theta / rho * direction
        residual = follower.after(damping, first, above, pivot, zeta)
        most, least = max(most, pivot), min(least, pivot)
        stop = steps.reason(residual, abs(slope), condition, atol, btol, conlim)
        stop = stop or 7 * (done >= limit)
    norms = residual, abs(slope), steps.norm, condition, float(length(steps.x))
    return steps.solution(), stop, done, *norms
