"""Test signals and wavelets."""

import math
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import integers, publish
from clearwing.array._each import Array, widest_float

from ._arguments import common_float, floats, precise, ramp
from ._convolution import convolve
from ._host import coefficients

_TURN = 2 * math.pi
# For registers of 2 to 32 bits, the taps that give SciPy's sequences.
_TAPS = """
    1 2 3 3 5 6 7,6,1 5 7 9 11,10,4 12,11,8 13,12,2 14 15,13,4 14 11 18,17,14 17 19 21 18 23,22,17
    22 25,24,20 26,25,22 25 27 29,28,7 28 31,30,10
"""


def _phase_and_share(t: Any, share: Any) -> tuple[Array, Array]:
    dtype = common_float(t, 0.0)
    share = cp.asarray(share, dtype)
    return cp.asarray(t, dtype) % _TURN, cp.where((share < 0) | (share > 1), math.nan, share)


def sawtooth(t: Array, width: Any = 1.0) -> Array:
    """Return a wave of period 2 pi that rises from -1 to 1 for a share of it, and then falls."""
    phase, width = _phase_and_share(t, width)
    falling = (math.pi * (width + 1) - phase) / (math.pi * (1 - width))
    return cp.where(phase < width * _TURN, phase / (math.pi * width) - 1, falling)


def square(t: Array, duty: Any = 0.5) -> Array:
    """Return a wave of period 2 pi that is 1 for a share of it, and then -1."""
    phase, duty = _phase_and_share(t, duty)
    return cp.where(phase < duty * _TURN, 1, duty * 0 - 1)


def gausspulse(
    t: Any,
    fc: float = 1000,
    bw: float = 0.5,
    bwr: float = -6,
    tpr: float = -60,
    retquad: bool = False,
    retenv: bool = False,
) -> Any:
    """Return a cosine under a Gaussian; for `t="cutoff"`, when that is `tpr` decibels down."""
    if fc < 0 or bw <= 0 or bwr >= 0:
        raise ValueError(f"gausspulse needs fc >= 0, bw > 0 and bwr < 0, not {fc}, {bw} and {bwr}")
    decay = -((math.pi * fc * bw) ** 2) / (bwr / 5 * math.log(10))
    if isinstance(t, str):
        if t != "cutoff" or tpr >= 0:
            raise ValueError("If `t` is a string, it must be 'cutoff', and tpr must be negative")
        return math.sqrt(-tpr / 20 * math.log(10) / decay)
    t = floats(t)
    envelope, phase = cp.exp(-float(decay) * t * t), _TURN * float(fc) * t
    others = [envelope * cp.sin(phase)] * bool(retquad) + [envelope] * bool(retenv)
    return (envelope * cp.cos(phase), *others) if others else envelope * cp.cos(phase)


def _cycles(t: Array, f0: float, t1: float, f1: float, method: str, vertex_zero: bool) -> Array:
    """Return the integral of a chirp's frequency."""
    if method in ("linear", "lin", "li"):
        return f0 * t + (f1 - f0) / t1 / 2 * t * t
    if method in ("quadratic", "quad", "q"):
        bend = (f1 - f0) / t1**2 / 3
        return f0 * t + bend * t**3 if vertex_zero else f1 * t + bend * ((t1 - t) ** 3 - t1**3)
    if method in ("logarithmic", "log", "lo"):
        if f0 * f1 <= 0:
            raise ValueError("a logarithmic chirp's f0 and f1 must be nonzero, with the same sign")
        rate = math.log(f1 / f0) / t1
        return f0 / rate * cp.expm1(rate * t) if rate else f0 * t
    if method not in ("hyperbolic", "hyp"):
        raise ValueError(f"method must be linear, quadratic, logarithmic or hyperbolic: {method!r}")
    if f0 * f1 == 0:
        raise ValueError("a hyperbolic chirp's f0 and f1 must be nonzero")
    rate = (f0 - f1) / (f1 * t1)
    return f0 / rate * cp.log(abs(1 + rate * t)) if rate else f0 * t


def chirp(
    t: Array,
    f0: float,
    t1: float,
    f1: float,
    method: str = "linear",
    phi: float = 0,
    vertex_zero: bool = True,
    *,
    complex: bool = False,
) -> Array:
    """Return a cosine whose frequency goes from `f0` at time 0 to `f1` at `t1`."""
    cycles = _cycles(floats(t), float(f0), float(t1), float(f1), method, vertex_zero)
    phase = _TURN * cycles + math.radians(phi)
    return cp.exp(1j * phase) if complex else cp.cos(phase)


def sweep_poly(t: Array, poly: Any, phi: float = 0) -> Array:
    """Return a cosine whose frequency is a polynomial of time."""
    integral = numpy.polyint(coefficients(poly))
    t = cp.asarray(t, common_float(t, integral))
    return cp.cos(_TURN * cp.polyval(cp.asarray(integral, t.dtype), t) + math.radians(phi))


def unit_impulse(shape: Any, idx: Any = None, dtype: Any = float) -> Array:
    """Return zeros with a single 1: first, at `idx`, or in the middle for "mid"."""
    result = cp.zeros(shape, dtype)
    if isinstance(idx, str):
        if idx != "mid":
            raise ValueError(f"idx must be None, 'mid' or integers, not {idx!r}")
        idx = [length // 2 for length in result.shape]
    result[integers(idx) if numpy.ndim(idx) else (int(idx or 0),) * result.ndim] = 1
    return result


def max_len_seq(
    nbits: int, state: Any = None, length: int | None = None, taps: Any = None
) -> tuple[Array, Array]:
    """Return the bits that a linear feedback shift register gives, and its state after them."""
    if taps is None and not 2 <= nbits <= 32:
        raise ValueError("nbits must be between 2 and 32 if taps is None")
    taps = set(map(int, _TAPS.split()[nbits - 2].split(",")) if taps is None else integers(taps))
    if not taps or min(taps) < 0 or max(taps) > nbits:
        raise ValueError("taps must be non-empty with values between zero and nbits (inclusive)")
    length = 2**nbits - 1 if length is None else int(length)
    if length < 0:
        raise ValueError("length must be greater than or equal to 0")
    state = cp.ones(nbits, bool) if state is None else cp.asarray(state, bool)
    if state.shape != (nbits,) or not state.any():
        raise ValueError("state must be a 1-D array of size nbits, and not all zeros")
    bits, known = cp.zeros(length + nbits, numpy.int8), nbits
    bits[:known], places = state, [0, *(tap % nbits for tap in taps)]
    while known < len(bits):
        # Squaring the register's polynomial spreads its taps, so more bits can be found at once.
        spread = 1 << (known // nbits).bit_length() - 1
        count = min(spread * (nbits - max(places)), len(bits) - known)
        starts = (known - spread * (nbits - place) for place in places)
        bits[known : known + count] = sum(bits[first : first + count] for first in starts) & 1
        known += count
    return bits[:length], bits[length:]


def qmf(hk: Array) -> Array:
    """Return the high-pass filter that mirrors a low-pass one."""
    hk = cp.asarray(hk)
    return hk[::-1] * (1 - 2 * (cp.arange(len(hk)) % 2))


def morlet(M: int, w: float = 5.0, s: float = 1.0, complete: bool = True) -> Array:
    """Return a complex Morlet wavelet from -2 pi s to 2 pi s."""
    x = cp.linspace(-s * _TURN, s * _TURN, M, dtype=widest_float())
    wave = cp.exp(1j * w * x) - (math.exp(-w * w / 2) if complete else 0)
    return wave * cp.exp(-x * x / 2) * math.pi**-0.25


def _centred(count: Any, scale: float) -> Array:
    return (ramp(math.ceil(count)) - (float(count) - 1) / 2) / float(scale)


def morlet2(M: int, s: float, w: float = 5) -> Array:
    """Return a complex Morlet wavelet of the width `s`, as `cwt` takes it."""
    x = _centred(M, s)
    return cp.exp(1j * w * x - x * x / 2) * (math.pi**-0.25 / math.sqrt(s))


def ricker(points: int, a: float) -> Array:
    """Return the Mexican hat of the width `a`."""
    x = _centred(points, a)
    return (1 - x * x) * cp.exp(-x * x / 2) * (2 * math.pi**-0.25 / math.sqrt(3 * a))


def cwt(data: Array, wavelet: Callable[..., Array], widths: Any) -> Array:
    """Return a signal's correlation with `wavelet(length, width)`, with a row for each width."""
    data = precise(data)
    shapes = (wavelet(min(10 * each, len(data)), each) for each in coefficients(widths).tolist())
    return cp.stack([convolve(data, cp.asarray(each)[::-1].conj(), "same") for each in shapes])


publish(globals())
