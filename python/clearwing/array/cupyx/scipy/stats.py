"""cupyx.scipy.stats: entropy, standard scores, and the few other statistics that CuPy has."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import floating, publish, widened
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import special


def _reals(x: Any) -> Array:
    x = cp.asarray(x)
    if x.dtype.kind == "c":
        raise TypeError("complex numbers are not supported")
    return widened(floating(x))


def entropy(pk: Array, qk: Array = None, base: float | None = None, axis: Any = 0) -> Array:
    """Return the entropy of a distribution, or its divergence from `qk`. Neither need sum to 1."""
    if base is not None and base <= 0:
        raise ValueError("`base` must be a positive number or `None`.")
    given = [_reals(pk)] if qk is None else cp.broadcast_arrays(_reals(pk), _reals(qk))
    shares = [each / each.sum(axis, keepdims=True) for each in given]
    total = (special.entr if qk is None else special.rel_entr)(*shares).sum(axis)
    return total if base is None else total / math.log(base)


def trim_mean(a: Array, proportiontocut: float, axis: int | None = 0) -> Array:
    """Return the mean without that share of the least values, and that of the greatest."""
    a = cp.asarray(a)
    if a.size == 0:
        return cp.full((), math.nan, floating(a).dtype)
    lines = a.ravel() if axis is None else cp.moveaxis(a, axis, -1)
    cut = int(proportiontocut * lines.shape[-1])
    if not 0 <= 2 * cut <= lines.shape[-1]:
        raise ValueError(f"Proportion {proportiontocut} is too big, or negative")
    mean = cp.sort(lines)[..., cut : lines.shape[-1] - cut].mean(-1)
    return cp.where(cp.isnan(lines).any(-1), math.nan, mean)


def zmap(
    scores: Array, compare: Array, axis: Any = 0, ddof: int = 0, nan_policy: str = "propagate"
) -> Array:
    """Return how many of `compare`'s standard deviations each score is above its mean."""
    if nan_policy not in ("propagate", "raise", "omit"):
        raise ValueError(f"nan_policy must be 'propagate', 'raise' or 'omit', not {nan_policy!r}")
    is_own = scores is compare
    scores, compare = cp.asarray(scores), floating(cp.asarray(compare))
    dtype = numpy.result_type(floating(scores).dtype, compare.dtype)
    if compare.size == 0:
        return cp.zeros(compare.shape, dtype)
    if nan_policy == "raise" and cp.isnan(compare).any():
        raise ValueError("The input contains nan values")
    sample, omits = widened(compare), nan_policy == "omit"
    mean = (cp.nanmean if omits else cp.mean)(sample, axis, keepdims=True)
    spread = (cp.nanstd if omits else cp.std)(sample, axis, ddof=ddof, keepdims=True)
    is_constant = spread <= abs(mean) * numpy.finfo(sample.dtype).eps
    values = (scores - mean) / spread
    # A constant sample's own scores are only rounding.
    return (cp.where(is_constant, math.nan, values) if is_own else values).astype(dtype, copy=False)


def zscore(a: Array, axis: Any = 0, ddof: int = 0, nan_policy: str = "propagate") -> Array:
    """Return the same of a sample's own values."""
    return zmap(a, a, axis, ddof, nan_policy)


def boxcox_llf(lmb: float, data: Array) -> Array:
    """Return the log-likelihood that Box and Cox's power `lmb` makes each column normal."""
    data = floating(cp.asarray(data))
    logs, lmb, dtype = cp.log(widened(data)), float(lmb), data.dtype
    if len(logs) == 0:
        return cp.full((), math.nan, dtype)
    # The largest power is taken out of the variance, which could overflow.
    largest = (lmb * logs.real).max(0)
    transformed = cp.expm1(lmb * logs - largest) / lmb if lmb else logs
    spread = cp.log(transformed.var(0)) / 2 + largest
    return ((lmb - 1) * logs.sum(0) - len(logs) * spread).astype(dtype, copy=False)


publish(globals())
