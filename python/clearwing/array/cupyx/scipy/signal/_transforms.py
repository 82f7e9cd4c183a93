"""Analytic signals, chirp z-transforms, and spectra of samples at uneven times."""

import cmath
import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import integers, normal_axes, normal_axis, publish
from clearwing.array._each import Array, widest_float

from ._arguments import common_float, floats, ramp, stood_along
from ._convolution import fftconvolve
from ._host import coefficients


def _analytic(x: Any, lengths: Any, axes: tuple[int, ...], keeps_highest: bool) -> Array:
    if x.dtype.kind == "c":
        raise ValueError("x must be real.")
    lengths = [x.shape[axis] for axis in axes] if lengths is None else integers(lengths)
    if len(lengths) != len(axes) or min(lengths) < 1:
        raise ValueError(f"N must be positive, with one length an axis, not {lengths}")
    spectrum = cp.fft.fftn(floats(x), lengths, axes)
    for axis, length in zip(axes, lengths, strict=True):
        twice = 2 * cp.arange(length)
        gain = (twice < length + keeps_highest).astype("B") + ((twice > 0) & (twice < length))
        spectrum = spectrum * stood_along(gain, axis, x.ndim)
    return cp.fft.ifftn(spectrum, axes=axes)


def hilbert(x: Array, N: int | None = None, axis: int = -1) -> Array:
    """Return the analytic signal, whose imaginary part is the Hilbert transform."""
    x = cp.asarray(x)
    return _analytic(x, N, (normal_axis(axis, x.ndim),), keeps_highest=True)


def hilbert2(x: Array, N: Any = None, axes: Any = (-2, -1)) -> Array:
    """Return the signal that has one quadrant of this one's spectrum."""
    x = cp.atleast_2d(x)
    if len(axes := normal_axes(axes, x.ndim)) != 2:
        raise ValueError("axes must be a tuple of length 2")
    return _analytic(x, (N, N) if isinstance(N, int) else N, axes, keeps_highest=False)


def _size(count: Any, what: str) -> int:
    if not isinstance(count, int | numpy.integer) or count < 1:
        raise ValueError(f"Invalid number of CZT {what} points ({count}): use a positive integer")
    return int(count)


def czt_points(m: int, w: complex | None = None, a: complex = 1 + 0j) -> Array:
    """Return the points a / w^k at which a chirp z-transform is taken."""
    steps = ramp(_size(m, "output"))
    return complex(a) * cp.exp(steps * (2j * math.pi / m if w is None else -cmath.log(w)))


class CZT:
    """The z-transform of `n` samples at `m` points of a spiral, as Bluestein's convolution."""

    def __init__(
        self, n: int, m: int | None = None, w: complex | None = None, a: complex = 1 + 0j
    ) -> None:
        self.n, self.m = _size(n, "data"), _size(n if m is None else m, "output")
        squares = cp.arange(max(self.n, self.m)) ** 2
        if w is None:
            self._prepare(-2j * math.pi / self.m, cmath.log(a), squares % (2 * self.m))
        else:
            self._prepare(cmath.log(w), cmath.log(a), squares)

    def _prepare(self, log_w: complex, log_a: complex, squares: Array) -> None:
        self.w, self.a = cmath.exp(log_w), cmath.exp(log_a)
        chirp = cp.exp(squares.astype(widest_float()) * (log_w / 2))
        self._before, self._after = chirp[: self.n] * cp.exp(-log_a * ramp(self.n)), chirp[: self.m]
        self._taps = 1 / cp.concatenate([chirp[1 : self.n][::-1], self._after])

    def __call__(self, x: Array, *, axis: int = -1) -> Array:
        """Return the transform along an axis."""
        lines = cp.moveaxis(cp.asarray(x), axis, -1)
        if lines.shape[-1] != self.n:
            raise ValueError(f"CZT defined for length {self.n}, not {lines.shape[-1]}")
        taps = stood_along(self._taps, lines.ndim - 1, lines.ndim)
        sums = fftconvolve(lines * self._before, taps, "valid", -1)
        return cp.moveaxis(sums * self._after, -1, axis)

    def points(self) -> Array:
        """Return the points at which the transform is taken."""
        return czt_points(self.m, self.w, self.a)


class ZoomFFT(CZT):
    """The Fourier transform at `m` frequencies in the band `fn`."""

    def __init__(
        self, n: int, fn: Any, m: int | None = None, *, fs: float = 2, endpoint: bool = False
    ) -> None:
        self.n, self.m = _size(n, "data"), _size(n if m is None else m, "output")
        if (fn := coefficients(fn)).size not in (1, 2):
            raise ValueError("fn must be a scalar or 2-length sequence")
        self.f1, self.f2 = [0.0, *fn.ravel().tolist()][-2:]
        self.fs, turn = fs, 2j * math.pi / fs
        step = (self.f2 - self.f1) / max(self.m - endpoint, 1)
        self._prepare(-turn * step, turn * self.f1, cp.arange(max(self.n, self.m)) ** 2)


def czt(
    x: Array, m: int | None = None, w: complex | None = None, a: complex = 1 + 0j, *, axis: int = -1
) -> Array:
    """Return the z-transform at `czt_points`."""
    return CZT(numpy.shape(x)[axis], m, w, a)(x, axis=axis)


def zoom_fft(
    x: Array,
    fn: Any,
    m: int | None = None,
    *,
    fs: float = 2,
    endpoint: bool = False,
    axis: int = -1,
) -> Array:
    """Return the Fourier transform in one band."""
    return ZoomFFT(numpy.shape(x)[axis], fn, m, fs=fs, endpoint=endpoint)(x, axis=axis)


def lombscargle(
    x: Array, y: Array, freqs: Array, precenter: bool = False, normalize: Any = False
) -> Array:
    """Return the power of the sinusoid that best fits samples `y` at times `x`, by frequency."""
    x, y, freqs = (cp.asarray(each, widest_float()) for each in (x, y, freqs))
    if x.ndim != 1 or x.shape != y.shape or freqs.ndim != 1 or 0 in (x.size, freqs.size):
        raise ValueError("x, y and freqs must be vectors that are not empty, and x as long as y")
    if normalize == "amplitude":
        raise NotImplementedError("lombscargle does not implement normalize='amplitude'")
    if normalize not in (False, True, "power", "normalize"):
        raise ValueError(f"normalize must be a bool, 'power' or 'normalize', not {normalize!r}")
    y = y - y.mean() if precenter else y

    def angles() -> Array:
        """A named array of them would be stored."""
        return freqs[:, None] * x

    # After this shift in time, the sine and the cosine are orthogonal.
    shift = cp.arctan2(cp.sin(2 * angles()).sum(1), cp.cos(2 * angles()).sum(1))[:, None] / 2
    power, least = 0, float(numpy.finfo(x.dtype).epsneg) * len(x)
    for wave in (cp.cos, cp.sin):
        energy = (wave(angles() - shift) ** 2).sum(1)
        power = power + (wave(angles() - shift) * y).sum(1) ** 2 / cp.maximum(energy, least)
    return power / (2 if normalize in (False, "power") else (y * y).sum())


def vectorstrength(events: Array, period: Any) -> tuple[Array, Array]:
    """Return how closely events keep to one phase of each period, and that phase."""
    dtype = common_float(events, period, 0.0)
    events, period = cp.asarray(events, dtype), cp.asarray(period, dtype)
    if events.ndim > 1 or period.ndim > 1:
        raise ValueError("events and period cannot have dimensions more than 1")
    if (period <= 0).any():
        raise ValueError("periods must be positive")
    mean = cp.exp(2j * math.pi / period[..., None] * events).mean(-1)
    return abs(mean), cp.angle(mean)


publish(globals())
