"""Linear filters along an axis, given as a ratio of polynomials or as second-order sections."""

import operator
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import along, normal_axis, publish, replaced
from clearwing.array._each import Array

from ._arguments import common_float, extended, stood_along
from ._convolution import convolve
from ._host import coefficients, scipy_signal
from ._kernels import cascade, polyphase


def _polynomial(given: Any, name: str) -> Any:
    result = (
        given.reshape(given.shape or 1) if isinstance(given, cp.ndarray) else coefficients(given)
    )
    if result.ndim != 1 or result.size == 0:
        raise ValueError(f"{name} must be a vector of coefficients, not of shape {result.shape}")
    return result


def _signal(x: Any, axis: int, *others: Any) -> tuple[Array, int]:
    x = cp.asarray(x, common_float(x, *others))
    if x.ndim == 0:
        raise ValueError("x must be at least 1-D")
    return x, normal_axis(axis, x.ndim)


def _initial_state(zi: Any, shape: tuple[int, ...], axis: int, dtype: Any) -> Array:
    zi = cp.zeros(shape, dtype) if zi is None else cp.asarray(zi, dtype)
    fits = zi.ndim == len(shape) and zi.shape[axis] == shape[axis]
    if not fits or any(got not in (1, want) for got, want in zip(zi.shape, shape, strict=True)):
        raise ValueError(f"Unexpected shape for zi: expected {shape}, found {zi.shape}")
    return cp.broadcast_to(zi, shape)


def lfilter(b: Any, a: Any, x: Array, axis: int = -1, zi: Any = None) -> Any:
    """Return a signal filtered by b / a; given the initial state `zi`, the final one too."""
    b, a = _polynomial(b, "b"), _polynomial(a, "a")
    x, axis = _signal(x, axis, b, a, zi)
    order, length, a = max(len(a), len(b)) - 1, x.shape[axis], coefficients(a).astype(x.dtype)
    if a[0] == 0:
        raise ValueError("the first coefficient of a must not be zero")
    state = _initial_state(zi, replaced(x.shape, axis, order), axis, x.dtype)
    if len(a) == 1:
        taps = cp.asarray(b, x.dtype) / a[0]
        y = polyphase(x, taps, axis, 1, 1, 0, length if zi is None else length + order)
        if zi is None:
            return y
        y = y + extended(state, axis, 0, length, "constant")
        return y[along(axis, slice(length))], y[along(axis, slice(length, None))]
    b = coefficients(b).astype(x.dtype)
    b, a = (numpy.pad(each / a[0], (0, order + 1 - len(each)))[None] for each in (b, a))
    y, state = cascade(x, b, a, axis, cp.moveaxis(state, axis, -1)[..., None, :])
    return y if zi is None else (y, cp.moveaxis(state[..., 0, :], -1, axis))


def checked_sections(sos: Any) -> numpy.ndarray[Any, Any]:
    """Return second-order sections on the host."""
    sos = numpy.atleast_2d(coefficients(sos))
    if sos.ndim != 2 or sos.shape[1] != 6 or len(sos) == 0:
        raise ValueError(f"sos array must be shape (n_sections, 6), not {sos.shape}")
    if not (sos[:, 3] == 1).all():
        raise ValueError("sos[:, 3] should be all ones")
    return sos


def sosfilt(sos: Any, x: Array, axis: int = -1, zi: Any = None) -> Any:
    """Return a signal filtered by second-order sections; given `zi`, the final state too."""
    sos = checked_sections(sos)
    x, axis = _signal(x, axis, sos, zi)
    shape = (len(sos), *replaced(x.shape, axis, 2))
    if zi is not None and numpy.shape(zi) != shape:
        raise ValueError(f"Invalid zi shape: expected {shape}, found {numpy.shape(zi)}")
    state = cp.moveaxis(_initial_state(zi, shape, 0, x.dtype), (0, axis + 1), (-2, -1))
    y, state = cascade(x, sos[:, :3], sos[:, 3:], axis, state)
    return y if zi is None else (y, cp.moveaxis(state, (-2, -1), (0, axis + 1)))


def _both_ways(
    run: Callable[[Array, Array], Array], x: Array, axis: int, padtype: Any, margin: Any
) -> Array:
    """Filter forwards and backwards. `run` takes a signal, and the level that it has rested at."""
    if padtype not in ("even", "odd", "constant", None):
        raise ValueError(f"padtype must be 'even', 'odd', 'constant' or None, not {padtype!r}")
    margin = 0 if padtype is None else operator.index(margin)
    if x.shape[axis] <= margin:
        raise ValueError(
            f"The length of the input vector x must be greater than padlen, which is {margin}."
        )
    y = extended(x, axis, margin, margin, padtype if padtype in ("even", "odd") else "edge")
    for _ in range(2):
        y = cp.flip(run(y, y[along(axis, slice(1))]), axis)
    return y[along(axis, slice(margin, margin + x.shape[axis]))]


def filtfilt(
    b: Any,
    a: Any,
    x: Array,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
    method: str = "pad",
    irlen: int | None = None,
) -> Array:
    """Return a signal filtered forwards and then backwards, which leaves its phase alone."""
    if method == "gust":
        raise NotImplementedError("filtfilt does not implement Gustafsson's method")
    if method != "pad":
        raise ValueError(f"method must be 'pad' or 'gust', not {method!r}")
    b, a = coefficients(_polynomial(b, "b")), coefficients(_polynomial(a, "a"))
    (x, axis), taps = _signal(x, axis, b, a), max(len(a), len(b))
    at_rest = scipy_signal().lfilter_zi(b, a) if taps > 1 else numpy.zeros(0)
    unit = stood_along(cp.asarray(at_rest.astype(x.dtype)), axis, x.ndim)

    def run(y: Array, level: Array) -> Array:
        return lfilter(b, a, y, axis, unit * level)[0]

    return _both_ways(run, x, axis, padtype, 3 * taps if padlen is None else padlen)


def sosfiltfilt(
    sos: Any, x: Array, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None
) -> Array:
    """Return a signal filtered forwards and then backwards by second-order sections."""
    sos = checked_sections(sos)
    x, axis = _signal(x, axis, sos)
    taps = 2 * len(sos) + 1 - int((sos[:, [2, 5]] == 0).sum(0).min())
    at_rest = cp.asarray(scipy_signal().sosfilt_zi(sos).astype(x.dtype))
    unit = at_rest.reshape(len(sos), *replaced((1,) * x.ndim, axis, 2))

    def run(y: Array, level: Array) -> Array:
        return sosfilt(sos, y, axis, unit * level)[0]

    return _both_ways(run, x, axis, padtype, 3 * taps if padlen is None else padlen)


def deconvolve(signal: Array, divisor: Array) -> tuple[Array, Array]:
    """Return the quotient and the remainder of two polynomials."""
    signal, divisor = cp.asarray(_polynomial(signal, "signal")), _polynomial(divisor, "divisor")
    count = len(signal) - len(divisor) + 1
    if count < 1:
        return cp.zeros(0, common_float(signal, divisor)), signal
    quotient = lfilter(numpy.ones(1), divisor, signal[:count])
    return quotient, signal - convolve(cp.asarray(divisor, quotient.dtype), quotient)


publish(globals(), but=[checked_sections])
