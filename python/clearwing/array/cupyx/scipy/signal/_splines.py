"""Splines through evenly spaced samples, and the symmetric recursive filters that find them."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import ndimage
from clearwing.array.linalg._stacks import real_dtype

from ._arguments import extended, floats, precise
from ._filtering import lfilter

# The pole of the filter that gives each degree's coefficients, and its gain.
_POLES = {2: (math.sqrt(8) - 3, 8), 3: (math.sqrt(3) - 2, 6)}


def _first_order(x: Array, gain: complex, pole: complex, terms: int) -> Array:
    """Filter the last axis both ways. The state at its start is a sum of `terms` samples."""
    if numpy.iscomplexobj([gain, pole]):
        x = x.astype(numpy.promote_types(x.dtype, "F"))
    one, feedback = numpy.ones(1, x.dtype), numpy.array([1, -pole], x.dtype)
    powers = pole ** cp.arange(terms, dtype=real_dtype(x.dtype))
    y = lfilter(one, feedback, x, zi=(x[..., :terms] * powers).sum(-1, keepdims=True))[0]
    state = y[..., -1:] / (1 - pole)
    return gain * lfilter(one, feedback, y[..., ::-1], zi=state)[0][..., ::-1]


def _lines(input: Any) -> Array:
    x = floats(input)
    if x.ndim not in (1, 2) or x.size == 0:
        raise ValueError(f"Input must be 1D or 2D, and not empty, not of shape {x.shape}")
    return x


def symiirorder1(input: Array, c0: Any, z1: Any, precision: float = -1.0) -> Array:
    """Filter mirrored rows by c0 / ((1 - z1 / z) (1 - z1 z))."""
    x, (gain, pole) = _lines(input), (cp.asnumpy(each).item() for each in (c0, z1))
    if abs(pole) >= 1:
        raise ValueError("|z1| must be less than 1.0")
    if not 0 < precision <= 1:
        precision = 1e-6 if x.dtype.char in "fF" else 1e-11
    terms = max(math.ceil(math.log(precision) / math.log(abs(pole))), 1) if pole else 1
    if terms >= x.shape[-1]:
        raise ValueError("Sum to find symmetric boundary conditions did not converge.")
    return _first_order(x, gain, pole, terms)


def symiirorder2(input: Array, r: float, omega: float, precision: float = -1.0) -> Array:
    """Smooth mirrored rows both ways, with poles at r exp(±i omega)."""
    x, r = _lines(input), float(r)
    if not abs(r) < 1:
        raise ValueError("r must be less than 1.0")
    feedback = numpy.array([1, -2 * r * math.cos(omega), r * r], x.dtype)
    margin = int(2 * math.log(numpy.finfo(x.dtype).eps) / math.log(abs(r))) + 2 if r else 0
    y = extended(x, x.ndim - 1, margin, margin, "symmetric")
    for _ in range(2):
        y = lfilter(feedback.sum(keepdims=True), feedback, y)[..., ::-1]
    return y[..., margin : margin + x.shape[-1]].copy()


def _smoothed(x: Array, weight: float) -> Array:
    """The filter is 6 / (z + 4 + 1/z + 6 weight (z - 2 + 1/z)^2)."""
    weight = 6 * float(weight)
    if weight <= 1 / 24:
        raise ValueError("a smoothing spline's lamb must be above 1/144")
    roots = numpy.roots([weight, 1 - 4 * weight, 4 + 6 * weight, 1 - 4 * weight, weight])
    pole = min(roots, key=abs)
    return symiirorder2(x, abs(pole), numpy.angle(pole))


def _through(x: Array, degree: int) -> Array:
    pole, gain = _POLES[degree]
    # SciPy leaves the gain out for a single sample.
    return _first_order(x, -pole * (gain if x.shape[-1] > 1 else 1), pole, min(x.shape[-1], 64))


def _cubic(x: Array, lamb: float) -> Array:
    return _smoothed(x, lamb) if lamb else _through(x, 3)


def _quadratic(x: Array, lamb: float) -> Array:
    if lamb:
        raise ValueError("a quadratic spline cannot be smoothed: lamb must be zero")
    return _through(x, 2)


def cspline1d(signal: Array, lamb: float = 0.0) -> Array:
    """Return the coefficients of the cubic spline through a signal, which `lamb` smooths."""
    return _cubic(_lines(precise(signal)), lamb)


def qspline1d(signal: Array, lamb: float = 0.0) -> Array:
    """Return those of the quadratic spline."""
    return _quadratic(_lines(precise(signal)), lamb)


def _image(signal: Any) -> Array:
    if numpy.ndim(signal) != 2:
        raise ValueError(f"an image must have two axes, not {numpy.ndim(signal)}")
    return _lines(signal)


def cspline2d(signal: Array, lamb: float = 0.0, precision: float = -1.0) -> Array:
    """Return the coefficients of the cubic spline through an image, which `lamb` smooths."""
    lamb = lamb if lamb > 1 / 144 else 0
    return _cubic(_cubic(_image(signal), lamb).T, lamb).T.copy()


def qspline2d(signal: Array, lamb: float = 0.0, precision: float = -1.0) -> Array:
    """Return those of the quadratic spline."""
    return _quadratic(_quadratic(_image(signal), max(lamb, 0)).T, 0).T.copy()


def _evaluated(cj: Any, newx: Any, dx: float, x0: float, degree: int) -> Array:
    cj = floats(cj)
    if cj.size == 0:
        raise ValueError("Spline coefficients 'cj' must not be empty.")
    last = len(cj) - 1
    places = (precise(newx) - x0) / float(dx)
    mirrored = last - abs(places % max(2 * last, 1) - last)
    values = ndimage.map_coordinates(cj, mirrored.reshape(1, -1), None, degree, "nearest", 0, False)
    return values.reshape(places.shape)


def cspline1d_eval(cj: Array, newx: Array, dx: float = 1.0, x0: float = 0) -> Array:
    """Return the values of a cubic spline whose knots are `dx` apart from `x0`."""
    return _evaluated(cj, newx, dx, x0, 3)


def qspline1d_eval(cj: Array, newx: Array, dx: float = 1.0, x0: float = 0) -> Array:
    """Return those of a quadratic spline."""
    return _evaluated(cj, newx, dx, x0, 2)


def sepfir2d(input: Array, hrow: Array, hcol: Array) -> Array:
    """Convolve a mirrored image with one filter along its rows, and another along its columns."""
    if any(numpy.ndim(each) != 1 or len(each) % 2 == 0 for each in (hrow, hcol)):
        raise ValueError("hrow and hcol must be 1 dimensional and odd length")
    image = cp.asarray(input)
    image = _image(image.astype(numpy.promote_types(image.dtype, "f")))
    return ndimage.convolve1d(ndimage.convolve1d(image, hrow, 1), hcol, 0)


def spline_filter(Iin: Array, lmbda: float = 5.0) -> Array:
    """Return an image's cubic smoothing spline, at its own samples."""
    basis = numpy.array([1, 4, 1]) / 6
    return sepfir2d(cspline2d(Iin, lmbda), basis, basis)


def gauss_spline(x: Array, n: int) -> Array:
    """Return the Gaussian that has the variance of the B-spline of degree `n`."""
    return cp.exp(floats(x) ** 2 * (-6 / (n + 1))) * math.sqrt(6 / (n + 1) / math.pi)


publish(globals())
