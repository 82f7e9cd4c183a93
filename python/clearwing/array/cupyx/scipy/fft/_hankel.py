"""Hamilton's FFTLog: the Hankel transform of a sequence that is spaced logarithmically."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array.cupyx.scipy import special
from clearwing.array.linalg._kernels import Array


def _multipliers(n: int, dln: float, mu: float, offset: float, bias: float) -> Array:
    """Return what the transform does to each frequency: the Bessel function's Mellin transform."""
    half_frequency = 1j * cp.arange(n // 2 + 1, dtype=numpy.float64) * (math.pi / (n * dln))
    upper, lower = (mu + 1 + bias) / 2, (mu + 1 - bias) / 2
    logarithm = special.loggamma(upper + half_frequency) - special.loggamma(lower - half_frequency)
    factors = cp.exp(logarithm + 2 * (math.log(2) - offset) * half_frequency + bias * math.log(2))
    # At the gamma function's poles, only this form has a value. An infinite one is left out.
    constant = 2**bias * special.poch(cp.asarray(float(lower)), float(bias))
    factors[0] = cp.where(cp.isfinite(constant), constant, 0)
    if n % 2 == 0:
        factors[-1] = factors[-1].real
    return factors


def _transform(
    a: Any, dln: float, mu: float, offset: float, bias: float, is_inverse: bool
) -> Array:
    a = cp.asarray(a)
    n = a.shape[-1]
    factors = _multipliers(n, dln, mu, offset, bias)
    before = after = 1
    if bias:
        logarithm = (cp.arange(n, dtype=numpy.float64) - (n - 1) / 2) * dln
        before, after = cp.exp(-bias * logarithm), cp.exp(-bias * (logarithm + offset))
    if is_inverse:
        factors, before, after = (
            cp.where(factors == 0, 0, 1 / factors.conj()),
            1 / after,
            1 / before,
        )
    spectrum = cp.fft.rfft(a * before)
    return cp.fft.irfft(spectrum * factors.astype(spectrum.dtype), n)[..., ::-1] * after


def fht(a: Any, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> Array:
    """Return the Hankel transform of order `mu` along the last axis."""
    return _transform(a, dln, mu, offset, bias, is_inverse=False)


def ifht(A: Any, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> Array:
    """Return the inverse of `fht`."""
    return _transform(A, dln, mu, offset, bias, is_inverse=True)
