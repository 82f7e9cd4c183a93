"""Linear filters along an axis, given as a ratio of polynomials or as second-order sections.

A filter's state is CuPy's: its last inputs and then its last outputs, each oldest first. SciPy's
state is taken too wherever it has another length.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import along, normal_axis, publish, replaced
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.linalg._special_matrices import block_diag

from ._arguments import common_float, extended, stood_along
from ._convolution import convolve
from ._host import coefficients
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


def _taps(b: Any, a: Any, x: Array) -> Array:
    return cp.asarray(b, x.dtype) / a.astype(x.dtype)[0]


def _transposed_form(b: Any, a: Any, x: Array, axis: int, state: Array) -> tuple[Array, Array]:
    """Filter with a state of SciPy's."""
    if len(a) > 1:
        return _recursive(b, a, x, axis, state)
    length = x.shape[axis]
    y = polyphase(x, _taps(b, a, x), axis, 1, 1, 0, length + len(b) - 1)
    y = y + extended(state, axis, 0, length, "constant")
    return y[along(axis, slice(length))], y[along(axis, slice(length, None))]


def _recursive(b: Any, a: Any, x: Array, axis: int, state: Array) -> tuple[Array, Array]:
    b, a, taps = coefficients(b).astype(x.dtype), a.astype(x.dtype), max(len(a), len(b))
    b, a = (numpy.pad(each / a[0], (0, taps - len(each)))[None] for each in (b, a))
    y, state = cascade(x, b, a, axis, cp.moveaxis(state, axis, -1)[..., None, :])
    return y, cp.moveaxis(state[..., 0, :], -1, axis)


def _direct_form(b: Any, a: Any, x: Array, axis: int, state: Array) -> tuple[Array, Array]:
    """Filter with a state of CuPy's."""
    inputs, outputs, length = len(b) - 1, len(a) - 1, x.shape[axis]
    if outputs == 0:
        whole = cp.concatenate([state, x], axis) if inputs else x
        y = polyphase(whole, _taps(b, a, x), axis, 1, 1, inputs, length)
        return y, whole[along(axis, slice(length, None))].copy()
    order = max(inputs, outputs)
    places = along(
        axis, cp.asarray(numpy.r_[order - inputs : order, 2 * order - outputs : 2 * order])
    )
    padded = cp.zeros(replaced(x.shape, axis, 2 * order), x.dtype)
    padded[places] = state
    y, padded = _recursive(b, a, x, axis, padded)
    return y, padded[places]


def _ratio(b: Any, a: Any) -> tuple[Any, Any]:
    """Return a numerator wherever it is, and a denominator on the host."""
    b, a = _polynomial(b, "b"), coefficients(_polynomial(a, "a"))
    if a[0] == 0:
        raise ValueError("the first coefficient of a must not be zero")
    return b, a


def lfilter(b: Any, a: Any, x: Array, axis: int = -1, zi: Any = None) -> Any:
    """Return a signal filtered by b / a; given the initial state `zi`, the final one too."""
    b, a = _ratio(b, a)
    (x, axis), order, history = (
        _signal(x, axis, b, a, zi),
        max(len(a), len(b)) - 1,
        len(a) + len(b) - 2,
    )
    if zi is None and len(a) == 1:
        return polyphase(x, _taps(b, a, x), axis, 1, 1, 0, x.shape[axis])
    is_scipys = zi is None or (order != history and numpy.shape(zi)[axis : axis + 1] == (order,))
    shape = replaced(x.shape, axis, order if is_scipys else history)
    state = _initial_state(zi, shape, axis, x.dtype)
    y, state = (_recursive if is_scipys else _direct_form)(b, a, x, axis, state)
    return y if zi is None else (y, state)


def lfiltic(b: Any, a: Any, y: Any, x: Any = None) -> Array:
    """Return the state after the outputs `y` and the inputs `x`, which have the latest first."""
    (b, a), parts = _ratio(b, a), []
    dtype = common_float(b, a, y, x)
    for given, count in (x, len(b) - 1), (y, len(a) - 1):
        latest = cp.asarray([] if given is None else given, dtype)[:count]
        parts.append(extended(latest, 0, 0, count - len(latest), "constant")[::-1])
    return cp.concatenate(parts)


def lfilter_zi(b: Any, a: Any) -> Array:
    """Return the state after ones for ever."""
    b, a = map(coefficients, _ratio(b, a))
    if a.sum() == 0:
        raise ValueError("a filter with a pole at 1 never settles")
    levels = numpy.repeat([1, b.sum() / a.sum()], [len(b) - 1, len(a) - 1])
    return cp.asarray(levels, common_float(b, a))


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
    is_scipys = zi is None or numpy.shape(zi)[axis + 1 : axis + 2] == (2,)
    shape = (len(sos), *replaced(x.shape, axis, 2 if is_scipys else 4))
    if zi is not None and numpy.shape(zi) != shape:
        raise ValueError(f"Invalid zi shape: expected {shape}, found {numpy.shape(zi)}")
    state = cp.moveaxis(_initial_state(zi, shape, 0, x.dtype), (0, axis + 1), (-2, -1))
    y, state = cascade(x, sos[:, :3], sos[:, 3:], axis, state)
    return y if zi is None else (y, cp.moveaxis(state, (-2, -1), (0, axis + 1)))


def sosfilt_zi(sos: Any) -> Array:
    """Return the sections' state after ones for ever."""
    sos = checked_sections(sos)
    if not sos[:, 3:].sum(1).all():
        raise ValueError("a filter with a pole at 1 never settles")
    levels = numpy.append(1, (sos[:, :3].sum(1) / sos[:, 3:].sum(1)).cumprod())
    return cp.asarray(numpy.stack([levels[:-1], levels[1:]], 1).repeat(2, 1), common_float(sos))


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


def _gustafsson(b: Any, a: Any, x: Array, irlen: int | None) -> Array:
    """Filter columns both ways, from the states that make the order of the passes matter least."""

    def forwards(y: Array) -> Array:
        return lfilter(b, a, y, 0)

    def backwards(y: Array) -> Array:
        return forwards(y[::-1])[::-1]

    order, y = max(len(a), len(b)) - 1, backwards(forwards(x))
    reach = len(x) if irlen is None or len(x) <= 2 * irlen else irlen
    if order == 0 or reach == 0:
        return y
    # What each state at the start, and each at the end, adds to the two orders of the passes.
    units = cp.eye(order, dtype=x.dtype)
    free = _transposed_form(b, a, cp.zeros((reach, order), x.dtype), 0, units)[0]
    twice = backwards(free)
    join = (lambda *pair: cp.hstack(pair)) if reach == len(x) else block_diag
    rows = cp.arange(reach) if reach == len(x) else cp.r_[:reach, len(x) - reach : len(x)]
    gaps = (forwards(backwards(x)) - y)[rows]
    states = cp.linalg.lstsq(join(twice - free, (free - twice)[::-1]), gaps, None)[0]
    y[rows] += join(twice, free[::-1]) @ states
    return y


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
    if method not in ("pad", "gust"):
        raise ValueError(f"method must be 'pad' or 'gust', not {method!r}")
    b, a = map(coefficients, _ratio(b, a))
    (x, axis), taps = _signal(x, axis, b, a), max(len(a), len(b))
    if method == "gust":
        lines = cp.moveaxis(x, axis, 0)
        y = _gustafsson(b, a, lines.reshape(len(lines), -1), irlen)
        return cp.moveaxis(y.reshape(lines.shape), 0, axis)
    unit = stood_along(lfilter_zi(b, a), axis, x.ndim)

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
    unit = sosfilt_zi(sos).reshape(len(sos), *replaced((1,) * x.ndim, axis, 4))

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
