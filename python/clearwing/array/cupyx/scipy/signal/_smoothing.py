"""Filters that smooth by rank, by local statistics or by fitted polynomials; and `detrend`."""

import math
import operator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import along, integers, normal_axis, publish
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy import ndimage
from clearwing.array.linalg._stacks import real_dtype

from ._arguments import common_float, floats, precise
from ._convolution import correlate
from ._host import scipy_signal


def _box(size: Any, rank: int) -> tuple[int, ...]:
    sizes = integers(3 if size is None else size)
    return sizes * rank if numpy.ndim(size) == 0 else sizes


def _ranked(a: Any, footprint: Any, rank: int) -> Array:
    a = cp.asarray(a)
    if a.dtype.kind in "bc" or a.dtype == numpy.float16:
        raise ValueError(f"dtype={a.dtype} is not supported by rank filters")
    if footprint.ndim != a.ndim or any(length % 2 == 0 for length in footprint.shape):
        raise ValueError(
            f"the window must have an odd length for each of {a.ndim} axes, not {footprint.shape}"
        )
    return ndimage.rank_filter(a, rank, footprint=footprint, mode="constant")


def order_filter(a: Array, domain: Any, rank: int) -> Array:
    """Return the element of a rank among those that `domain` marks, with zeros outside."""
    return _ranked(a, cp.asnumpy(domain) != 0, rank)


def medfilt(volume: Array, kernel_size: Any = None) -> Array:
    """Return the median of a box around each element, with zeros outside."""
    volume = cp.atleast_1d(volume)
    box = _box(kernel_size, volume.ndim)
    return _ranked(volume, numpy.ones(box, bool), math.prod(box) // 2)


def medfilt2d(input: Array, kernel_size: Any = 3) -> Array:
    """Return the same of a matrix."""
    if numpy.ndim(input) != 2:
        raise ValueError(f"input must have two axes, not {numpy.ndim(input)}")
    return medfilt(input, kernel_size)


def wiener(im: Array, mysize: Any = None, noise: Any = None) -> Array:
    """Return an array drawn towards its local mean, wholly where its variance is just `noise`."""
    im = precise(im)
    box = cp.ones(_box(mysize, im.ndim), widest_float())
    mean, square = (correlate(each, box, "same") / box.size for each in (im, im * im))
    variance = square - mean * mean
    noise = variance.mean() if noise is None else noise
    return cp.where(variance < noise, mean, mean + (im - mean) * (1 - noise / variance))


def savgol_filter(
    x: Array,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: float = 0.0,
) -> Array:
    """Return the value, or a derivative, of the polynomial that fits the window at each sample."""
    if mode not in ("mirror", "constant", "nearest", "interp", "wrap"):
        raise ValueError("mode must be 'mirror', 'constant', 'nearest', 'wrap' or 'interp'")
    x, delta = cp.asarray(x), float(delta)
    x = x if x.dtype.char in "fF" else x.astype(common_float(x, 0.0), copy=False)
    axis, half = normal_axis(axis, x.ndim), operator.index(window_length) // 2
    taps = scipy_signal().savgol_coeffs(window_length, polyorder, deriv, delta)
    y = ndimage.convolve1d(x, taps, axis, mode="constant" if mode == "interp" else mode, cval=cval)
    if mode != "interp":
        return y
    if window_length > x.shape[axis]:
        raise ValueError("in the mode 'interp', window_length must be at most the size of x")
    # Near an end, the samples are those of the one polynomial that fits the outermost window.
    places, basis = numpy.linspace(-1, 1, window_length), numpy.polynomial.legendre
    fit = numpy.linalg.pinv(basis.legvander(places, polyorder))
    derived = basis.legder(numpy.eye(polyorder + 1), deriv, 2 / max(window_length - 1, 1) / delta)
    values = basis.legval(places, derived).T
    for part, window in (
        (slice(half), slice(window_length)),
        (slice(-half, None), slice(-window_length, None)),
    ):
        if half:
            samples = cp.moveaxis(x[along(axis, window)], axis, -1)
            fitted = samples @ cp.asarray(fit.T, x.dtype) @ cp.asarray(values[part].T, x.dtype)
            y[along(axis, part)] = cp.moveaxis(fitted, -1, axis)
    return y


def _without_line(x: Array) -> Array:
    count = x.shape[-1]
    centred = x - x.mean(-1, keepdims=True)
    if count < 2:
        return centred
    times = cp.arange(count, dtype=real_dtype(x.dtype)) - (count - 1) / 2
    return centred - times * ((centred * times).sum(-1, keepdims=True) * (12 / (count**3 - count)))


def detrend(
    data: Array, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False
) -> Array:
    """Return a signal less its mean, or less the line that fits each part between those `bp`."""
    if type not in ("linear", "l", "constant", "c"):
        raise ValueError(f"Trend type must be 'linear' or 'constant', not {type!r}")
    data = floats(data)
    if type in ("constant", "c"):
        return data - data.mean(axis, keepdims=True)
    lines = cp.moveaxis(data, axis, -1)
    breaks = sorted({0, *integers(bp), lines.shape[-1]})
    if breaks[0] < 0 or breaks[-1] > lines.shape[-1]:
        raise ValueError("Breakpoints must be less than length of data along given axis.")
    parts = [_without_line(lines[..., part]) for part in map(slice, breaks, breaks[1:])]
    return cp.moveaxis(cp.concatenate(parts, -1), -1, axis).copy() if parts else data.copy()


publish(globals())
