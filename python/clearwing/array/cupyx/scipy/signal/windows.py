"""cupyx.scipy.signal.windows: tapers, computed on the device in its widest float.

With `sym=False` a window is periodic: the symmetric one of a sample more, less its last sample.
"""

import functools
import inspect
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import named, publish
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy import special

from ._arguments import ramp

Window = Callable[..., Array]


def _window(symmetric: Window) -> Window:
    """Give a function of a length from 2 up the parameter `sym`, and the shorter lengths."""
    own = inspect.signature(symmetric)
    flag = inspect.Parameter("sym", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=True)
    signature = own.replace(parameters=[*own.parameters.values(), flag])

    @functools.wraps(symmetric)
    def window(*arguments: Any, **options: Any) -> Array:
        given = signature.bind(*arguments, **options).arguments
        length, is_periodic = given.pop("M"), not given.pop("sym", True)
        if int(length) != length or length < 0:
            raise ValueError(f"Window length M must be a non-negative integer, not {length}")
        if length < 2:
            return cp.ones(int(length), widest_float())
        return symmetric(int(length) + is_periodic, **given)[: int(length)]

    vars(window)["__signature__"] = signature
    return window


def _offsets(count: int) -> Array:
    """Return each sample's distance from the middle."""
    return abs(ramp(count) - (count - 1) / 2)


def _spread(count: int) -> Array:
    """Return the same as a share of the ends' distance, which is exactly 1 there."""
    return cp.minimum(_offsets(count) / ((count - 1) / 2), 1)


def _cosines(angles: Array, weights: Any) -> Array:
    weights = cp.asarray(weights, angles.dtype)
    return (weights * cp.cos(angles[:, None] * ramp(len(weights)))).sum(1)


@_window
def general_cosine(M: int, a: Any) -> Array:
    """Return a sum of cosines about the middle, with the weights `a`."""
    return _cosines(math.pi * _spread(M), a)


def _cosine_sum(name: str, *weights: float) -> Window:
    def window(M: int, sym: bool = True) -> Array:
        return general_cosine(M, weights, sym)

    return named(window, name, f"Return the sum of cosines with the weights {weights}.")


hann = _cosine_sum("hann", 0.5, 0.5)
hamming = _cosine_sum("hamming", 0.54, 0.46)
blackman = _cosine_sum("blackman", 0.42, 0.5, 0.08)
nuttall = _cosine_sum("nuttall", 0.3635819, 0.4891775, 0.1365995, 0.0106411)
blackmanharris = _cosine_sum("blackmanharris", 0.35875, 0.48829, 0.14128, 0.01168)
flattop = _cosine_sum("flattop", 0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368)


def general_hamming(M: int, alpha: float, sym: bool = True) -> Array:
    """Return `alpha` plus a cosine, with a peak of 1."""
    return general_cosine(M, [alpha, 1 - alpha], sym)


@_window
def boxcar(M: int) -> Array:
    """Return ones."""
    return cp.ones(M, widest_float())


@_window
def triang(M: int) -> Array:
    """Return a triangle whose ends are above zero."""
    return 1 - _offsets(M) / ((M + 1) // 2)


@_window
def bartlett(M: int) -> Array:
    """Return a triangle whose ends are zero."""
    return 1 - _spread(M)


@_window
def parzen(M: int) -> Array:
    """Return a cubic B-spline."""
    x = _offsets(M) / (M / 2)
    return cp.where(x <= 0.5, 1 - 6 * x**2 * (1 - x), 2 * (1 - x) ** 3)


@_window
def bohman(M: int) -> Array:
    """Return half a period of a cosine, convolved with itself."""
    x = _spread(M)
    return cp.where(x < 1, (1 - x) * cp.cos(math.pi * x) + cp.sin(math.pi * x) / math.pi, 0)


@_window
def barthann(M: int) -> Array:
    """Return a blend of Bartlett's and Hann's windows."""
    x = _spread(M)
    return 0.62 - 0.24 * x + 0.38 * cp.cos(math.pi * x)


@_window
def tukey(M: int, alpha: float = 0.5) -> Array:
    """Return ones, of which the share `alpha` is tapered by a cosine."""
    if alpha <= 0:
        return boxcar(M)
    alpha = min(float(alpha), 1.0)
    return 0.5 + 0.5 * cp.cos(math.pi * cp.maximum(_spread(M) - (1 - alpha), 0) / alpha)


@_window
def cosine(M: int) -> Array:
    """Return half a period of a cosine."""
    return cp.cos(math.pi / M * _offsets(M))


@_window
def lanczos(M: int) -> Array:
    """Return the main lobe of a sinc."""
    return cp.sinc(_spread(M))


@_window
def kaiser(M: int, beta: float) -> Array:
    """Return Kaiser's window, which a larger `beta` makes narrower."""
    beta = abs(float(beta))
    x = beta * cp.sqrt(1 - _spread(M) ** 2)
    return special.i0e(x) / special.i0e(cp.full(1, beta, x.dtype)) * cp.exp(x - beta)


def kaiser_bessel_derived(M: int, beta: float, sym: bool = True) -> Array:
    """Return the window of the modified discrete cosine transform that comes from Kaiser's."""
    if not sym or (M > 0 and M % 2):
        raise ValueError("Kaiser-Bessel Derived windows are symmetric, with an even length")
    if M < 1:
        return cp.zeros(0, widest_float())
    sums = kaiser(M // 2 + 1, beta).cumsum()
    half = cp.sqrt(sums[:-1] / sums[-1])
    return cp.concatenate([half, half[::-1]])


@_window
def gaussian(M: int, std: float) -> Array:
    """Return a Gaussian, whose standard deviation counts samples."""
    return cp.exp(-0.5 * (_offsets(M) / float(std)) ** 2)


@_window
def general_gaussian(M: int, p: float, sig: float) -> Array:
    """Return a Gaussian with the power `2 p` for its square."""
    return cp.exp(-0.5 * abs(_offsets(M) / float(sig)) ** (2 * float(p)))


@_window
def _decay(M: int, center: float | None, tau: float) -> Array:
    return cp.exp(-(_offsets(M) if center is None else abs(ramp(M) - float(center))) / float(tau))


def exponential(M: int, center: float | None = None, tau: float = 1.0, sym: bool = True) -> Array:
    """Return an exponential that decays on both sides of `center`."""
    if sym and center is not None:
        raise ValueError("If sym==True, center must be None.")
    return _decay(M, center, tau, sym)


@_window
def chebwin(M: int, at: float) -> Array:
    """Return the Dolph-Chebyshev window, whose side lobes are all `at` decibels down."""
    if abs(at) < 45:
        warnings.warn("This window is not suitable for spectral analysis under 45dB", stacklevel=3)
    degree, bins = M - 1, ramp(M)
    x = math.cosh(math.acosh(10 ** (abs(at) / 20)) / degree) * cp.cos(math.pi / M * bins)
    outside = cp.cosh(degree * cp.arccosh(cp.maximum(abs(x), 1))) * cp.sign(x) ** (degree % 2)
    response = cp.where(abs(x) > 1, outside, cp.cos(degree * cp.arccos(x.clip(-1, 1))))
    # The delay to the middle is half a turn a bin, less half a sample.
    window = cp.fft.ifft(response * (1 - 2 * (bins % 2)) * cp.exp(1j * math.pi / M * bins)).real
    return window / window.max()


@_window
def taylor(M: int, nbar: int = 4, sll: float = 30, norm: bool = True) -> Array:
    """Return Taylor's window, whose first `nbar` side lobes are `sll` decibels down."""
    width, lobes = math.acosh(10 ** (sll / 20)) / math.pi, numpy.arange(1, nbar)
    zeros = nbar**2 * (width**2 + (lobes - 0.5) ** 2) / (width**2 + (nbar - 0.5) ** 2)
    squares = lobes[:, None] ** 2
    ratios = (1 - squares / zeros) / (1 - squares / lobes**2 + numpy.eye(len(lobes)))
    weights = numpy.append(1, -((-1) ** lobes) * ratios.prod(1))
    return _cosines(2 * math.pi / M * _offsets(M), weights / (weights.sum() if norm else 1))


_OTHER_NAMES: dict[Window, str] = {
    barthann: "brthan bth",
    bartlett: "bart brt",
    blackman: "black blk",
    blackmanharris: "blackharr bkh",
    bohman: "bman bmn",
    boxcar: "box ones rect rectangular",
    chebwin: "cheb",
    cosine: "halfcosine",
    exponential: "poisson",
    flattop: "flat flt",
    gaussian: "gauss gss",
    general_cosine: "",
    general_gaussian: "general_gauss ggs",
    general_hamming: "",
    hamming: "hamm ham",
    hann: "han",
    kaiser: "ksr",
    kaiser_bessel_derived: "kbd",
    lanczos: "sinc",
    nuttall: "nutl nut",
    parzen: "parz par",
    taylor: "taylorwin",
    triang: "triangle tri",
    tukey: "tuk",
}
_BY_NAME = {
    name: window
    for window, names in _OTHER_NAMES.items()
    for name in (window.__name__, *names.split())
}


def get_window(window: Any, Nx: int, fftbins: bool = True) -> Array:
    """Return a window by its name, by a tuple of that and its parameters, or by Kaiser's beta."""
    if isinstance(window, int | float | numpy.number):
        window = "kaiser", window
    name, *parameters = window if isinstance(window, tuple) and window else (window,)
    if not isinstance(name, str):
        raise ValueError(f"{window!r} is not a window's name, or a tuple that starts with one")
    is_symmetric = name.endswith("_symmetric") or not (fftbins or name.endswith("_periodic"))
    name = name.removesuffix("_symmetric").removesuffix("_periodic").replace(" ", "_")
    if name == "dpss":
        raise NotImplementedError("the window 'dpss' is not implemented")
    if name not in _BY_NAME:
        raise ValueError(f"Unknown window type {name!r}")
    try:
        inspect.signature(_BY_NAME[name]).bind(Nx, *parameters, sym=is_symmetric)
    except TypeError as error:
        raise ValueError(f"the window {name!r} has the wrong parameters: {error}") from None
    return _BY_NAME[name](Nx, *parameters, sym=is_symmetric)


publish(globals())
