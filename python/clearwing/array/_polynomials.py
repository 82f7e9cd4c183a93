"""Polynomials as their coefficients, the highest power's first."""

import functools
import importlib
import operator
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from clearwing.array._common import floating
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray, converters, ones, zeros
from clearwing.array._joining import concatenate, stack, trim_zeros
from clearwing.array._ranges import arange, diag, vander
from clearwing.array._shapes import atleast_1d
from clearwing.array._statistics import convolve
from clearwing.array._ufuncs import sqrt
from clearwing.array.exceptions import RankWarning

__all__ = ["poly", "poly1d", "polyadd", "polyfit", "polymul", "polysub", "polyval", "roots"]


def _linalg() -> Any:
    return importlib.import_module("clearwing.array.linalg")


def _coefficients(given: Any) -> ndarray:
    result = atleast_1d(given)
    if result.ndim > 1:
        raise ValueError("a polynomial's coefficients must have one dimension")
    return result


def _trimmed(given: Any) -> ndarray:
    result = trim_zeros(_coefficients(given), "f")
    return result if result.size else zeros(1, result.dtype)


def _like(result: ndarray, *operands: Any) -> Any:
    return poly1d(result) if any(isinstance(operand, poly1d) for operand in operands) else result


def _aligned(a1: Any, a2: Any) -> list[ndarray]:
    both = _coefficients(a1), _coefficients(a2)
    return [concatenate([zeros(max(map(len, both)) - len(a), a.dtype), a]) for a in both]


def polyadd(a1: Any, a2: Any) -> Any:
    """Return the sum of two polynomials."""
    return _like(operator.add(*_aligned(a1, a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """Return the difference of two polynomials."""
    return _like(operator.sub(*_aligned(a1, a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """Return the product of two polynomials."""
    return _like(convolve(_trimmed(a1), _trimmed(a2)), a1, a2)


def polyval(p: Any, x: Any) -> Any:
    """Return a polynomial's values, by Horner's rule."""
    x = x if isinstance(x, poly1d) else asarray(x)
    start = poly1d(zeros(1, x.coeffs.dtype)) if isinstance(x, poly1d) else zeros(x.shape, x.dtype)
    return functools.reduce(
        lambda total, coefficient: total * x + coefficient, _coefficients(p), start
    )


def poly(seq_of_zeros: Any) -> ndarray:
    """Return the polynomial with those roots, or a square matrix's characteristic one."""
    found = floating(atleast_1d(seq_of_zeros))
    if found.ndim == 2 and found.shape[0] == found.shape[1] != 0:
        found = _linalg().eigvals(found)
    elif found.ndim != 1:
        raise ValueError("input must be 1d or non-empty square 2d array.")
    one = ones((), found.dtype)
    result = functools.reduce(convolve, (stack([one, -root]) for root in found), one[None])
    in_pairs = (
        found.dtype.kind == "c"
        and (found[found.argsort()] == found.conj()[found.conj().argsort()]).all()
    )
    return result.real.copy() if in_pairs else result


def roots(p: Any) -> ndarray:
    """Return a polynomial's roots, as the eigenvalues of its companion matrix."""
    whole = floating(_trimmed(p))
    # A repeated eigenvalue would be far from exact.
    p = trim_zeros(whole, "b")
    exact = zeros(whole.size - max(p.size, 1), p.dtype)
    if p.size < 2:
        return exact
    companion = diag(ones(p.size - 2, p.dtype), -1)
    companion[0] = -p[1:] / p[0]
    return concatenate([_linalg().eigvals(companion), exact])


def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Any = None,
    cov: Any = False,
) -> Any:
    """Return the polynomial of a degree that fits points best, by least squares."""
    x, y, terms = floating(asarray(x)), floating(asarray(y)), int(deg) + 1
    if terms < 1:
        raise ValueError("expected deg >= 0")
    if (
        x.ndim != 1
        or x.size == 0
        or y.ndim not in (1, 2)
        or len(x) != len(y)
        or (w is not None and asarray(w).shape != x.shape)
    ):
        raise TypeError("x must be a vector that is not empty, and y and w must be as long")
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    powers = vander(x, terms)
    if w is not None:
        powers, y = powers * asarray(w)[:, None], (y.T * asarray(w)).T
    scale = sqrt((abs(powers) ** 2).sum(0))
    solution, residuals, rank, singular_values = _linalg().lstsq(powers / scale, y, rcond)
    solution = (solution.T / scale).T
    if full:
        return solution, residuals, rank, singular_values, rcond
    if rank != terms:
        warnings.warn("Polyfit may be poorly conditioned", RankWarning, 2)
    if not cov:
        return solution
    if cov != "unscaled" and len(x) <= terms:
        raise ValueError(
            "the number of data points must exceed order to scale the covariance matrix"
        )
    spread = _linalg().inv((powers / scale).T @ (powers / scale)) / (scale[:, None] * scale)
    return solution, (spread if y.ndim == 1 else spread[..., None]) * (
        1 if cov == "unscaled" else residuals / (len(x) - terms)
    )


class poly1d:
    """A polynomial that can be called, added and multiplied."""

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = None

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        self.variable: str = variable or getattr(c_or_r, "variable", "x")
        self.coeffs = _trimmed(poly(c_or_r) if r else c_or_r)

    c = coef = coefficients = property(lambda self: self.coeffs)
    order = o = property(lambda self: self.coeffs.size - 1)
    roots = r = property(lambda self: roots(self.coeffs))

    def get(self, stream: Any = None) -> np.poly1d:
        """Return NumPy's polynomial."""
        return np.poly1d(self.coeffs.get(), variable=self.variable)

    def deriv(self, m: int = 1) -> "poly1d":
        """Return the m-th derivative."""
        return self if m == 0 else poly1d(self.coeffs[:-1] * arange(self.order, 0, -1)).deriv(m - 1)

    def __repr__(self) -> str:
        return repr(self.get())

    def __str__(self) -> str:
        return str(self.get())

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> ndarray:
        return self.coeffs[-1 - power] if 0 <= power <= self.order else zeros((), self.coeffs.dtype)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, poly1d)
            and self.order == other.order
            and bool((self.coeffs == other.coeffs).all())
        )

    def __neg__(self) -> "poly1d":
        return poly1d(-self.coeffs)

    def __pow__(self, power: int) -> "poly1d":
        if operator.index(power) < 0:
            raise ValueError("Power to non-negative integers only.")
        return poly1d(functools.reduce(convolve, [self.coeffs] * power, ones(1, self.coeffs.dtype)))

    def __truediv__(self, number: Any) -> "poly1d":
        if isinstance(number, poly1d) or np.ndim(number):
            raise NotImplementedError("a poly1d can only be divided by a number")
        return poly1d(self.coeffs / number)

    def __rsub__(self, other: Any) -> "poly1d":
        return polysub(other, self)

    __call__ = polyval
    __add__ = __radd__ = polyadd
    __sub__ = polysub
    __mul__ = __rmul__ = polymul


converters.append(lambda given: given.coeffs if isinstance(given, poly1d) else None)
