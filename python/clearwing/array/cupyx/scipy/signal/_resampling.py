"""Changes of a signal's rate: by polyphase filters, or by Fourier transforms."""

import math
import operator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import along, normal_axis, publish
from clearwing.array._each import Array
from clearwing.array.linalg._stacks import real_dtype

from ._arguments import bin_frequencies, common_float, extended, floats, ramp
from ._filtering import filtfilt, lfilter, sosfilt, sosfiltfilt
from ._host import coefficients, downloaded, scipy_signal
from ._kernels import polyphase
from .windows import get_window

_LEVELS = {"mean": cp.mean, "median": cp.median, "minimum": cp.min, "maximum": cp.max}


def _factors(up: Any, down: Any) -> tuple[int, int]:
    if up != int(up) or down != int(down) or min(up, down) < 1:
        raise ValueError(f"up and down must be integers >= 1, not {up} and {down}")
    return int(up), int(down)


def _taps(h: Any, dtype: Any) -> Array:
    taps = cp.asarray(h, dtype)
    if taps.ndim != 1 or taps.size == 0:
        raise ValueError(f"a filter must be 1-D with non-zero length, not of shape {taps.shape}")
    return taps


def _filtered(
    x: Array,
    taps: Array,
    axis: int,
    up: int,
    down: int,
    part: tuple[int, int],
    mode: str,
    fill: Any,
) -> Array:
    """`part` is the first result's time at the higher rate, and the number of results."""
    margin = 0 if mode == "constant" and fill == 0 else -(-len(taps) // up)
    x = extended(x, axis, margin, margin, mode, fill) if margin else x
    return polyphase(x, taps, axis, up, down, part[0] + margin * up, part[1])


def upfirdn(
    h: Array,
    x: Array,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: Any = 0,
) -> Array:
    """Put `up - 1` zeros between the samples, apply an FIR filter, and keep one in `down`."""
    dtype, (up, down) = common_float(h, x, numpy.float32(0)), _factors(up, down)
    x, taps = cp.asarray(x, dtype), _taps(h, dtype)
    axis = normal_axis(axis, x.ndim)
    count = max(((x.shape[axis] - 1) * up + len(taps) - 1) // down + 1, 0)
    return _filtered(x, taps, axis, up, down, (0, count), (mode or "constant").lower(), cval)


def resample_poly(
    x: Array,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: Any = None,
) -> Array:
    """Return a signal at `up / down` times its rate, by a low-pass filter with no delay."""
    x, (up, down) = cp.asarray(x), _factors(up, down)
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval has no effect when padtype is {padtype!r}")
    axis, shared = normal_axis(axis, x.ndim), math.gcd(up, down)
    up, down = up // shared, down // shared
    if up == down:
        return x.copy()
    if isinstance(window, list | numpy.ndarray | cp.ndarray):
        x = x.astype(common_float(x, window, numpy.float32(0)), copy=False)
    else:
        x, fastest = floats(x), max(up, down)
        window = scipy_signal().firwin(20 * fastest + 1, 1 / fastest, window=downloaded(window))
    taps = _taps(window, x.dtype) * up
    part = (len(taps) - 1) // 2, -(-x.shape[axis] * up // down)
    if padtype not in _LEVELS:
        return _filtered(x, taps, axis, up, down, part, padtype, cval or 0)
    level = _LEVELS[padtype](x, axis, keepdims=True)  # type: ignore[operator]
    return _filtered(x - level, taps, axis, up, down, part, "constant", 0) + level


def decimate(
    x: Array,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Array:
    """Return one sample in `q`, after a low-pass filter: "iir", "fir", or a `dlti`."""
    x, q, design = cp.asarray(x), _factors(1, operator.index(q))[1], scipy_signal()
    x = floats(x.astype(float) if x.dtype == numpy.float16 else x)
    axis, sos, a = normal_axis(axis, x.ndim), None, numpy.ones(1)
    n = None if n is None else operator.index(n)
    if ftype == "iir":
        sos = design.cheby1(8 if n is None else n, 0.05, 0.8 / q, output="sos").astype(x.dtype)
    elif ftype == "fir":
        b = design.firwin((20 * q if n is None else n) + 1, 1 / q).astype(x.dtype)
    elif getattr(ftype, "dt", None) is not None:
        ratio = ftype.to_tf()
        b, a = coefficients(ratio.num), coefficients(ratio.den)
        if len(a) > 1 and not (numpy.iscomplex(b).any() or numpy.iscomplex(a).any()):
            sos = design.tf2sos(b.real, a.real).astype(x.dtype)
    else:
        raise ValueError(f"invalid ftype {ftype!r}: use 'iir', 'fir' or a dlti")
    if sos is not None:
        y = (sosfiltfilt if zero_phase else sosfilt)(sos, x, axis)
    elif len(a) > 1:
        y = (filtfilt if zero_phase else lfilter)(b, a, x, axis)
    else:
        taps = b / a.astype(real_dtype(x.dtype) if a.dtype.kind != "c" else a.dtype)
        if zero_phase:
            return resample_poly(x, 1, q, axis, taps)
        return upfirdn(taps, x, 1, q, axis)[along(axis, slice(-(-x.shape[axis] // q)))]
    return y[along(axis, slice(None, None, q))]


def _spectral_weights(window: Any, length: int) -> Array:
    if callable(window):
        return cp.asarray(window(bin_frequencies(length, 1)))
    if not hasattr(window, "shape"):
        return cp.fft.fftshift(get_window(window, length))
    if window.shape != (length,):
        raise ValueError(f"window has the shape {window.shape}, and the signal {length} samples")
    return cp.asarray(window)


def resample(
    x: Array, num: int, t: Any = None, axis: int = 0, window: Any = None, domain: str = "time"
) -> Any:
    """Return `num` samples of a periodic signal, by cutting or padding its spectrum."""
    if domain not in ("time", "freq"):
        raise ValueError(f"domain must be 'time' or 'freq', not {domain!r}")
    if operator.index(num) < 1:
        raise ValueError(f"num must be positive, not {num}")
    x = cp.moveaxis(floats(x), axis, -1)
    length, last = x.shape[-1], x.ndim - 1
    weights = None if window is None else _spectral_weights(window, length)
    shorter = min(length, num)
    # An even length has one bin for both of its highest frequencies.
    is_split = shorter % 2 == 0 and num != length
    if domain == "time" and x.dtype.kind == "f":
        spectrum, bins = cp.fft.rfft(x)[..., : shorter // 2 + 1], cp.arange(shorter // 2 + 1)
        if weights is not None:
            spectrum *= (weights[bins] + weights[-bins]) / 2
        if is_split:
            spectrum[..., -1] *= 2 if num < length else 0.5
        y = cp.fft.irfft(spectrum, num)
    else:
        spectrum = cp.fft.fft(x) if domain == "time" else x
        spectrum = spectrum if weights is None else spectrum * weights
        negatives = shorter // 2 if is_split else (shorter - 1) // 2
        low, high = (
            spectrum[..., : shorter // 2 + 1].copy(),
            spectrum[..., length - negatives :].copy(),
        )
        if is_split and num > length:
            low[..., -1] /= 2
            high[..., 0] /= 2
        low = extended(low, last, 0, num - low.shape[-1], "constant")
        y = cp.fft.ifft(low + extended(high, last, num - negatives, 0, "constant"))
    y = cp.moveaxis(y * (num / length), -1, axis)
    return y if t is None else (y, t[0] + (t[1] - t[0]) * (length / num) * ramp(num))


publish(globals())
