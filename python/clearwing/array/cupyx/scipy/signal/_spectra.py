"""Spectra of a signal's overlapping segments, and the way back from them."""

import operator
import warnings
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import normal_axis, publish
from clearwing.array._each import Array, widest_float
from clearwing.array._ufuncs import join_parts
from clearwing.array.lib.stride_tricks import sliding_window_view
from clearwing.array.linalg._stacks import real_dtype

from . import _smoothing
from ._arguments import bin_frequencies, common_float, extended, overlap_added, precise, ramp
from .windows import get_window

_BOUNDARIES = {"even": "even", "odd": "odd", "constant": "edge", "zeros": "constant"}


def _window(window: Any, length: Any, longest: int | None = None) -> Array:
    """Return a named window, cut down to `longest`; or a given one, which must fit."""
    if length is not None and (length := int(length)) < 1:
        raise ValueError(f"nperseg={length} is not a positive integer")
    if isinstance(window, str | tuple):
        length = length or 256
        if longest is not None and length > longest:
            message = f"nperseg={length} is greater than the signal's length, using {longest}"
            warnings.warn(message, stacklevel=4)
        return get_window(window, min(length, longest or length))
    weights = precise(window)
    if weights.ndim != 1:
        raise ValueError("window must be 1-D")
    if longest is not None and len(weights) > longest:
        raise ValueError("window is longer than input signal")
    if length not in (None, len(weights)):
        raise ValueError(f"window must have length of nperseg, {length}, not {len(weights)}")
    return weights


def _hop(length: int, noverlap: Any) -> int:
    noverlap = length // 2 if noverlap is None else int(noverlap)
    if noverlap >= length:
        raise ValueError(f"noverlap={noverlap} must be less than nperseg={length}")
    return length - noverlap


class _Segments:
    """How signals are cut, tapered and transformed. Spectra are (..., segment, frequency)."""

    def __init__(
        self, window: Array, noverlap: Any, nfft: Any, detrend: Any, fs: float, one_sided: bool
    ) -> None:
        self.window, self.hop = window, _hop(len(window), noverlap)
        self.nfft = len(window) if nfft is None else int(nfft)
        if self.nfft < len(window):
            raise ValueError(f"nfft={nfft} must be greater than or equal to nperseg={len(window)}")
        self.detrend, self.fs, self.one_sided = detrend, float(fs), one_sided

    def spectra(self, x: Array, scaling: str) -> Array:
        """Return spectra whose squares are a "density" or a "spectrum" of power."""
        if scaling not in ("density", "spectrum"):
            raise ValueError(f"Unknown scaling: {scaling!r}")
        power = (abs(self.window) ** 2).sum() * self.fs
        gain = cp.sqrt(power) if scaling == "density" else abs(self.window.sum())
        least = "F" if self.window.dtype.kind == "c" else "f"
        taper = (self.window / gain).astype(numpy.promote_types(real_dtype(x.dtype), least))
        frames = sliding_window_view(x, len(taper), -1)[..., :: self.hop, :]
        if callable(self.detrend):
            frames = self.detrend(frames.copy())
        elif self.detrend:
            frames = _smoothing.detrend(frames, type=self.detrend)
        return (cp.fft.rfft if self.one_sided else cp.fft.fft)(frames * taper, self.nfft)

    def folded(self, power: Array) -> Array:
        """Give each bin of a one-sided spectrum the power of its negative frequency too."""
        bins = cp.arange(power.shape[-1], dtype=numpy.int32)
        is_paired = (bins > 0) & (bins < (self.nfft + 1) // 2)
        return cp.where(is_paired, 2 * power, power) if self.one_sided else power

    def frequencies(self) -> Array:
        return bin_frequencies(self.nfft, self.fs, self.one_sided)

    def times(self, count: int, first: float) -> Array:
        return (ramp(count) * self.hop + first) / self.fs


def _lines(axis: int, *signals: Any) -> list[Array]:
    """Return signals along their last axes, in a float as precise as all of them."""
    dtype = common_float(*signals, numpy.float32(0))
    arrays = [cp.moveaxis(cp.asarray(x), int(axis), -1) for x in signals]
    return [x.astype(dtype, copy=False) for x in arrays]


def _power(spectrum: Array) -> Array:
    return spectrum.real**2 + spectrum.imag**2


def _averaged(terms: Array, average: str) -> Array:
    if average == "mean":
        return terms.mean(-2)
    if average != "median":
        raise ValueError(f"average must be 'median' or 'mean', not {average!r}")
    if terms.dtype.kind == "c":
        return join_parts(_averaged(terms.real, average), _averaged(terms.imag, average))
    # The median of n exponential numbers is expected at this share of their mean.
    half = (terms.shape[-2] - 1) // 2
    bias = sum(1 / k for k in range(half + 1, 2 * half + 2))
    return cp.median(terms, -2) / bias


def csd(
    x: Array,
    y: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, Array]:
    """Return frequencies, and the cross spectral density of two signals by Welch's method."""
    signals = _lines(axis, x) if y is x else _lines(axis, x, y)
    try:
        others = numpy.broadcast_shapes(*(each.shape[:-1] for each in signals))
    except ValueError:
        raise ValueError("x and y cannot be broadcast together.") from None
    lengths = [each.shape[-1] for each in signals]
    if any(each.size == 0 for each in signals):
        nothing = cp.moveaxis(cp.zeros((*others, min(lengths)), widest_float()), -1, axis)
        return nothing, nothing.copy()
    one_sided = return_onesided and signals[0].dtype.kind == "f"
    cut = _Segments(_window(window, nperseg, max(lengths)), noverlap, nfft, detrend, fs, one_sided)
    padded = (extended(s, s.ndim - 1, 0, max(lengths) - s.shape[-1], "constant") for s in signals)
    first, *second = (cut.spectra(each, scaling) for each in padded)
    terms = first.conj() * second[0] if second else _power(first)
    return cut.frequencies(), cp.moveaxis(cut.folded(_averaged(terms, average)), -1, axis)


def welch(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, Array]:
    """Return frequencies, and the average power of a signal's overlapping segments at each."""
    options = detrend, return_onesided, scaling, axis, average
    return csd(x, x, fs, window, nperseg, noverlap, nfft, *options)


def periodogram(
    x: Array,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> tuple[Array, Array]:
    """Return frequencies, and the power at each of a signal that is taken as one segment."""
    x = cp.moveaxis(cp.moveaxis(cp.asarray(x), axis, 0)[:nfft], 0, axis)
    window = "boxcar" if window is None else window
    return welch(x, fs, window, x.shape[axis], 0, nfft, detrend, return_onesided, scaling, axis)


def coherence(
    x: Array,
    y: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    axis: int = -1,
) -> tuple[Array, Array]:
    """Return frequencies, and the share of one signal's power at each that the other explains."""
    options = fs, window, nperseg, noverlap, nfft, detrend
    frequencies, cross = csd(x, y, *options, axis=axis)
    first, second = (welch(each, *options, axis=axis)[1] for each in (x, y))
    return frequencies, abs(cross) ** 2 / first / second


def _by_time(values: Array, axis: int) -> Array:
    """Put the frequencies where the signal's axis was, and the segments last."""
    return cp.moveaxis(values, -1, normal_axis(axis, values.ndim - 1))


def spectrogram(
    x: Array,
    fs: float = 1.0,
    window: Any = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> tuple[Array, Array, Array]:
    """Return frequencies, times, and the spectrum of the segment at each time."""
    if mode not in ("psd", "complex", "magnitude", "angle", "phase"):
        raise ValueError(f"mode must be psd, complex, magnitude, angle or phase, not {mode!r}")
    (lines,) = _lines(axis, x)
    if lines.size == 0:
        return tuple(cp.zeros((3, *numpy.shape(x)), widest_float()))
    taper = _window(window, nperseg, lines.shape[-1])
    noverlap = len(taper) // 8 if noverlap is None else noverlap
    cut = _Segments(taper, noverlap, nfft, detrend, fs, return_onesided and lines.dtype.kind == "f")
    values = cut.spectra(lines, scaling)
    if mode == "psd":
        values = cut.folded(_power(values))
    elif mode != "complex":
        values = abs(values) if mode == "magnitude" else cp.angle(values)
        values = cp.unwrap(values) if mode == "phase" else values
    return cut.frequencies(), cut.times(values.shape[-2], len(taper) / 2), _by_time(values, axis)


def _stft_scaling(scaling: str) -> str:
    if scaling not in ("spectrum", "psd"):
        raise ValueError(f"Parameter scaling={scaling!r} not in ['spectrum', 'psd']!")
    return "density" if scaling == "psd" else scaling


def stft(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> tuple[Array, Array, Array]:
    """Return frequencies, times, and the short-time Fourier transform."""
    if boundary is not None and boundary not in _BOUNDARIES:
        raise ValueError(f"Unknown boundary option {boundary!r}: choose from {list(_BOUNDARIES)}")
    (lines,), scaling = _lines(axis, x), _stft_scaling(scaling)
    if lines.size == 0:
        return tuple(cp.zeros((3, *numpy.shape(x)), widest_float()))
    taper, last = _window(window, nperseg, lines.shape[-1]), lines.ndim - 1
    cut = _Segments(taper, noverlap, nfft, detrend, fs, return_onesided and lines.dtype.kind == "f")
    if boundary is not None:
        lines = extended(lines, last, len(taper) // 2, len(taper) // 2, _BOUNDARIES[boundary])
    if padded:
        rest = (len(taper) - lines.shape[-1]) % cut.hop % len(taper)
        lines = extended(lines, last, 0, rest, "constant")
    values = cut.spectra(lines, scaling)
    times = cut.times(values.shape[-2], len(taper) / 2 if boundary is None else 0)
    return cut.frequencies(), times, _by_time(values, axis)


def istft(
    Zxx: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
) -> tuple[Array, Array]:
    """Return times, and the signal whose short-time Fourier transform is nearest to this."""
    values = cp.asarray(Zxx, common_float(Zxx, numpy.complex64(0)))
    if values.ndim < 2:
        raise ValueError("Input stft must be at least 2d!")
    time_axis, freq_axis = (normal_axis(axis, values.ndim) for axis in (time_axis, freq_axis))
    if time_axis == freq_axis:
        raise ValueError("Must specify differing time and frequency axes!")
    values = cp.moveaxis(values, (time_axis, freq_axis), (-2, -1))
    natural = 2 * (values.shape[-1] - 1) if input_onesided else values.shape[-1]
    taper = _window(window, natural if nperseg is None else nperseg)
    if nfft is None:
        nfft = natural + (input_onesided and len(taper) == natural + 1)
    cut = _Segments(taper, noverlap, nfft, False, fs, input_onesided)
    is_density = _stft_scaling(scaling) == "density"
    gain = cp.sqrt((taper**2).sum() * cut.fs) if is_density else taper.sum()
    frames = (cp.fft.irfft if input_onesided else cp.fft.ifft)(values, cut.nfft)[..., : len(taper)]
    x = overlap_added(frames * (taper * gain).astype(frames.dtype), cut.hop)
    cover = overlap_added(cp.broadcast_to(taper**2, frames.shape[-2:]), cut.hop)
    if boundary:
        kept = slice(len(taper) // 2, len(cover) - len(taper) // 2)
        x, cover = x[..., kept], cover[kept]
    if not (cover > 1e-10).all():
        warnings.warn("NOLA condition failed, STFT may not be invertible", stacklevel=2)
    x = x / cp.where(cover > 1e-10, cover, 1).astype(x.dtype)
    return ramp(x.shape[-1]) / cut.fs, cp.moveaxis(x, -1, time_axis - (freq_axis < time_axis))


def _cover(window: Any, nperseg: int, noverlap: int, power: int) -> Array:
    """Return a hop of the sum of a power of all the windows, far from the signal's ends."""
    if operator.index(noverlap) < 0:
        raise ValueError("noverlap must be a nonnegative integer")
    taper = _window(window, nperseg)
    hop = _hop(len(taper), noverlap)
    return extended(taper**power, 0, 0, -len(taper) % hop, "constant").reshape(-1, hop).sum(0)


def check_COLA(window: Any, nperseg: int, noverlap: int, tol: float = 1e-10) -> Array:
    """Return whether the overlapping windows add up to a constant."""
    cover = _cover(window, nperseg, noverlap, 1)
    return abs(cover - cp.median(cover)).max() < tol


def check_NOLA(window: Any, nperseg: int, noverlap: int, tol: float = 1e-10) -> Array:
    """Return whether the overlapping windows leave no sample out."""
    return _cover(window, nperseg, noverlap, 2).min() > tol


publish(globals())
