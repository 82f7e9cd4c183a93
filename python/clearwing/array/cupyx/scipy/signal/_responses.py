"""A filter's response at many frequencies."""

import math
import operator
import warnings
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import publish
from clearwing.array._each import Array

from ._arguments import precise, ramp
from ._filtering import checked_sections
from ._host import downloaded, scipy_signal

_TURN = 2 * math.pi


def _vector(given: Any) -> Array:
    return cp.atleast_1d(precise(given))


def _count(given: Any) -> int | None:
    """Return the number of frequencies that is asked for, or None if they are given."""
    if numpy.ndim(given) or not isinstance(downloaded(given), int | numpy.integer):
        return None
    if given < 0:
        raise ValueError(f"worN must be nonnegative, got {given}")
    return operator.index(given)


def _grid(worN: Any, whole: bool, fs: float, closed: bool = False) -> tuple[Array, Array]:
    """Return frequencies in the units of `fs`, and in radians a sample."""
    if fs is None or numpy.ndim(fs):
        raise ValueError("Sampling frequency fs must be a single scalar, and not none")
    count, fs = _count(512 if worN is None else worN), float(fs)
    if count is None:
        w = _vector(worN)
    else:
        w = ramp(count) * ((fs if whole else fs / 2) / max(count - (closed and not whole), 1))
    return w, w * (_TURN / fs)


def _delayed(weights: Any, angles: Array) -> Array:
    """Return the sum of weights[k] exp(-i k angle). Their other axes broadcast with the angles."""
    weights = cp.moveaxis(_vector(weights), 0, -1)
    return (weights * cp.exp(-1j * angles[..., None] * ramp(weights.shape[-1]))).sum(-1)


def _from_roots(x: Array, z: Any, p: Any, k: Any) -> Array:
    above, below = ((x[..., None] - _vector(roots)).prod(-1) for roots in (z, p))
    return _vector(k) * above / below


def _plotted(plot: Any, w: Array, h: Array) -> tuple[Array, Array]:
    if plot is not None:
        plot(w, h)
    return w, h


def freqz(
    b: Any,
    a: Any = 1,
    worN: Any = 512,
    whole: bool = False,
    plot: Any = None,
    fs: float = _TURN,
    include_nyquist: bool = False,
) -> tuple[Array, Array]:
    """Return frequencies, and the response of the digital filter b / a at each."""
    w, angles = _grid(worN, whole, fs, include_nyquist)
    return _plotted(plot, w, _delayed(b, angles) / _delayed(a, angles))


def freqz_zpk(
    z: Any, p: Any, k: Any, worN: Any = 512, whole: bool = False, fs: float = _TURN
) -> tuple[Array, Array]:
    """Return the same of a digital filter's zeros, poles and gain."""
    w, angles = _grid(worN, whole, fs)
    return w, _from_roots(cp.exp(1j * angles), z, p, k)


def freqz_sos(
    sos: Any, worN: Any = 512, whole: bool = False, fs: float = _TURN
) -> tuple[Array, Array]:
    """Return the same of second-order sections."""
    columns, (w, angles) = checked_sections(sos).T, _grid(worN, whole, fs)
    above, below = (_delayed(part, angles[..., None]) for part in (columns[:3], columns[3:]))
    return w, (above / below).prod(-1)


sosfreqz = freqz_sos


def group_delay(
    system: Any, w: Any = 512, whole: bool = False, fs: float = _TURN
) -> tuple[Array, Array]:
    """Return frequencies, and the samples by which the filter (b, a) delays each."""
    (w, angles), (b, a) = _grid(w, whole, fs), map(_vector, system)
    product = cp.convolve(b, a[::-1].conj())
    response = _delayed(product, angles)
    delay = (_delayed(product * ramp(len(product)), angles) / response).real - (len(a) - 1)
    if not (abs(response) >= 10 * numpy.finfo(angles.dtype).eps).all():
        warnings.warn("The group delay is singular at some of the frequencies", stacklevel=2)
    return w, cp.where(cp.isfinite(delay), delay, 0)


def _analogue_grid(worN: Any, above: Any, below: Any, kind: str) -> Array:
    if (count := _count(200 if worN is None else worN)) is not None:
        worN = scipy_signal().findfreqs(downloaded(above), downloaded(below), count, kind)
    return _vector(worN)


def freqs(b: Any, a: Any, worN: Any = 200, plot: Any = None) -> tuple[Array, Array]:
    """Return angular frequencies, and the response of the analogue filter b / a at each."""
    w = _analogue_grid(worN, b, a, "ba")
    return _plotted(plot, w, cp.polyval(_vector(b), 1j * w) / cp.polyval(_vector(a), 1j * w))


def freqs_zpk(z: Any, p: Any, k: Any, worN: Any = 200) -> tuple[Array, Array]:
    """Return the same of an analogue filter's zeros, poles and gain."""
    if numpy.size(k) > 1:
        raise ValueError("k must be a single scalar gain")
    w = _analogue_grid(worN, z, p, "zp")
    return w, _from_roots(1j * w, z, p, k)


publish(globals())
