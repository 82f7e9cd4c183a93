"""Filters that multiply an image's Fourier transform."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import normal_axis, positions, publish
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy import special

from ._arguments import deliver, per_axis, working_float


def _multiplied(
    input: Any,
    sizes: Any,
    n: int,
    axis: int,
    output: Any,
    gain: Callable[[list[Array]], Array],
    is_periodic: bool = False,
) -> Array:
    """`gain` takes, for each axis, the frequencies times that axis's size. Its period may be 1."""
    source = cp.asarray(input)
    axis, work, scaled = normal_axis(axis, source.ndim), working_float(source.dtype), []
    for own, size in enumerate(per_axis(sizes, source.ndim, "the filter's size")):
        length = source.shape[own]
        bins = positions(length, own, source.ndim)
        if own == axis and n >= 0:
            length = n
        else:
            bins = cp.where(2 * bins < length, bins, bins - length)
        turns = bins.astype(widest_float() if is_periodic else work) * (size / max(length, 1))
        scaled.append((turns - cp.rint(turns)).astype(work) if is_periodic else turns)
    values = source * gain(scaled)
    return deliver(values, output, values.dtype)


def _product(factors: Any) -> Array:
    return functools.reduce(operator.mul, factors)


def fourier_gaussian(
    input: Array, sigma: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Array:
    """Blur by a Gaussian. If the transform along `axis` was a real one, `n` was its length."""

    def gain(scaled: list[Array]) -> Array:
        return _product(cp.exp(-2 * math.pi**2 * each * each) for each in scaled)

    return _multiplied(input, sigma, n, axis, output, gain)


def fourier_uniform(
    input: Array, size: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Array:
    """Blur by a box."""
    return _multiplied(input, size, n, axis, output, lambda scaled: _product(map(cp.sinc, scaled)))


def fourier_shift(
    input: Array, shift: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Array:
    """Move the image."""

    def gain(scaled: list[Array]) -> Array:
        return _product(cp.exp(-2j * math.pi * each) for each in scaled)

    return _multiplied(input, shift, n, axis, output, gain, is_periodic=True)


def _of_ball(scaled: list[Array]) -> Array:
    if len(scaled) == 1:
        return cp.sinc(scaled[0])
    r = math.pi * cp.sqrt(sum(each * each for each in scaled))
    if len(scaled) == 2:
        return cp.where(r > 0, 2 * special.j1(r) / r, 1)
    # Near zero, the closed form cancels.
    series = 1 - r * r / 10 * (1 - r * r / 28 * (1 - r * r / 54))
    is_small = r < 3 * numpy.finfo(r.dtype).eps ** 0.1
    return cp.where(is_small, series, 3 * (cp.sin(r) - r * cp.cos(r)) / r**3)


def fourier_ellipsoid(
    input: Array, size: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Array:
    """Blur by an ellipsoid, in up to three dimensions."""
    if numpy.ndim(input) > 3:
        raise NotImplementedError("Only 1d, 2d and 3d inputs are supported")
    return _multiplied(input, size, n, axis, output, _of_ball)


publish(globals())
