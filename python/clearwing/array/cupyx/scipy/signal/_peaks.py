"""Finds a signal's peaks, and measures how far they stand out."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _each
from clearwing.array._common import normal_axis, publish
from clearwing.array._each import Array

from ._arguments import extended

_FILES = ("cupyx/scipy/signal/peaks.cl",)
_BLOCK = 256
_OPEN_QUESTION, _KEPT = 0, 1
# The neighbours that one work-item may look at in a launch.
_LONGEST_TASK = 1 << 18


class PeakPropertyWarning(RuntimeWarning):
    """A peak has no prominence, or no width."""


def _samples(x: Any) -> Array:
    x = cp.asarray(x)
    if x.ndim != 1 or x.dtype.kind == "c":
        raise ValueError(f"`x` must be a 1-D array of real numbers, not {x.shape} of {x.dtype}")
    return x.astype(_each.widest_float() if x.dtype.kind == "f" else float, copy=False)


def _indices(given: Any, name: str, length: int) -> Array:
    indices = cp.asarray(given) if numpy.size(given) else cp.zeros(0, numpy.int64)
    if indices.dtype.kind not in "iu":
        raise TypeError(f"cannot safely cast `{name}` of {indices.dtype} to indices")
    if indices.ndim != 1:
        raise ValueError(f"`{name}` must be a 1-D array")
    if ((indices < 0) | (indices >= length)).any():
        raise ValueError(f"`{name}` has an index that is not valid for `x`")
    return indices.astype(numpy.int64, copy=False)


def _blocks(x: Array) -> Array:
    return extended(x, 0, 0, -len(x) % _BLOCK, "constant").reshape(-1, _BLOCK)


def _walked(name: str, x: Array, other: Array, peaks: Array, limits: Array) -> Array:
    """Return where the walks of a kernel end, with a column for each side."""
    ends = cp.empty((len(peaks), 2), numpy.int64)
    arguments = ends, x, _blocks(x).min(1), other, peaks, limits
    # Few walks are long.
    _each.launch(_FILES, name, ends.size, arguments, 16 * _BLOCK, T=x.dtype, BLOCK=_BLOCK)
    return ends


def _prominences(x: Array, peaks: Array, wlen: Any) -> tuple[Array, Array, Array]:
    if wlen is not None and not wlen > 1:
        raise ValueError(f"`wlen` must be larger than 1, was {wlen}")
    reach = len(x) if wlen is None else math.ceil(min(wlen, 2 * len(x))) // 2
    limits = cp.stack([peaks - reach, peaks + reach], 1).clip(0, len(x) - 1)
    bases = _walked("find_bases", x, _blocks(x).max(1), peaks, limits)
    return x[peaks] - x[bases].max(1), bases[:, 0].copy(), bases[:, 1].copy()


def peak_prominences(x: Array, peaks: Array, wlen: Any = None) -> tuple[Array, Array, Array]:
    """Return each peak's height over the higher of its two bases, and where those are."""
    x = _samples(x)
    result = _prominences(x, _indices(peaks, "peaks", len(x)), wlen)
    if (result[0] == 0).any():
        warnings.warn("some peaks have a prominence of 0", PeakPropertyWarning, 2)
    return result


def _widths(x: Array, peaks: Array, rel_height: float, data: Any) -> tuple[Array, ...]:
    if rel_height < 0:
        raise ValueError("`rel_height` must be greater or equal to 0.0")
    levels = x[peaks] - data[0] * float(rel_height)
    ends = _walked("find_crossings", x, levels, peaks, cp.stack(data[1:], 1))
    inwards = 2 * cp.arange(1, -1, -1) - 1
    shares = (levels[:, None] - x[ends]) / (x[ends + inwards] - x[ends])
    shares = cp.where(x[ends] < levels[:, None], shares, 0)
    # A difference of the places would lose a narrow peak's digits far along a float32 signal.
    widths = (ends[:, 1] - ends[:, 0]).astype(x.dtype) - shares.sum(1)
    places = ends.astype(x.dtype)
    return widths, levels, places[:, 0] + shares[:, 0], places[:, 1] - shares[:, 1]


def peak_widths(
    x: Array, peaks: Array, rel_height: float = 0.5, prominence_data: Any = None, wlen: Any = None
) -> tuple[Array, ...]:
    """Return each peak's width at a share of its prominence below it, that level, and its ends."""
    x = _samples(x)
    peaks = _indices(peaks, "peaks", len(x))
    if prominence_data is None:
        data = peak_prominences(x, peaks, wlen)
    else:
        heights, left, right = prominence_data
        left, right = (_indices(each, "prominence_data", len(x)) for each in (left, right))
        data = cp.asarray(heights, x.dtype), left, right
        if any(each.shape != peaks.shape for each in data):
            raise ValueError("arrays in `prominence_data` must have the same shape as `peaks`")
        if ((left > peaks) | (right < peaks)).any():
            raise ValueError("prominence data is invalid: a peak is not between its bases")
    result = _widths(x, peaks, rel_height, data)
    if (result[0] == 0).any():
        warnings.warn("some peaks have a width of 0", PeakPropertyWarning, 2)
    return result


def _are_apart(peaks: Array, heights: Array, distance: int) -> Array:
    """Return which peaks remain if each, from the highest down, removes those that are near it."""
    order, count = cp.argsort(heights), len(peaks)
    ranks, verdicts = cp.argsort(order), cp.zeros(count, numpy.int32)
    neighbours = min(distance, count) + 1

    def decide(queue: Array, items: int) -> None:
        sizes = map(_each.longs, (count, distance, len(queue) // items))
        arguments = verdicts, peaks, ranks, queue, *sizes
        _each.launch(_FILES, "thin", items, arguments, 8 * neighbours, "u", T="float", BLOCK=_BLOCK)

    queue, before = order[::-1], 2 * count + 1
    while 0 < len(queue) <= before // 2:
        for _ in range(4):
            decide(queue, len(queue))
        queue, before = queue[verdicts[queue] == _OPEN_QUESTION], len(queue)
    # What is left are long slopes of peaks, on which each waits for the next. One item takes them.
    run = max(_LONGEST_TASK // neighbours, 1)
    for first in range(0, len(queue), run):
        decide(queue[first : first + run], 1)
    return verdicts == _KEPT


class _Candidates:
    """The peaks that have met the conditions so far, and what has been measured of them."""

    def __init__(self, x: Array, peaks: Array) -> None:
        self.x, self.peaks = x, peaks
        self.properties: dict[str, Array] = {}

    def keep(self, mask: Array) -> None:
        chosen = cp.flatnonzero(mask)
        self.peaks = self.peaks[chosen]
        self.properties = {name: values[chosen] for name, values in self.properties.items()}

    def _bound(self, given: Any) -> Any:
        if numpy.ndim(given) == 0:
            return given if isinstance(given, cp.ndarray) else float(given)
        if numpy.shape(given) != self.x.shape:
            raise ValueError("array size of an interval's border must match x")
        return cp.asarray(given, self.x.dtype)[self.peaks]

    def keep_within(self, interval: Any, *measures: Array) -> None:
        """`interval` is a least value, or a pair of bounds. Each may be None, or one a sample."""
        is_pair = isinstance(interval, tuple | list) or numpy.shape(interval) == (2,)
        least, most = interval if is_pair else (interval, None)
        mask = cp.ones(len(self.peaks), bool)
        for values in (each.astype(self.x.dtype) for each in measures):
            mask &= True if least is None else values >= self._bound(least)
            mask &= True if most is None else values <= self._bound(most)
        self.keep(mask)


def find_peaks(
    x: Array,
    height: Any = None,
    threshold: Any = None,
    distance: Any = None,
    prominence: Any = None,
    width: Any = None,
    wlen: Any = None,
    rel_height: float = 0.5,
    plateau_size: Any = None,
) -> tuple[Array, dict[str, Array]]:
    """Return the local maxima that meet some conditions, and what those have measured."""
    x = _samples(x)
    if distance is not None and distance < 1:
        raise ValueError("`distance` must be greater or equal to 1")
    # A peak is a rise whose next change is a fall.
    changes = cp.flatnonzero(x[1:] != x[:-1])
    before, after = x[changes], x[changes + 1]
    tops = cp.flatnonzero((before < after)[:-1] & (before > after)[1:])
    left, right = changes[tops] + 1, changes[tops + 1]
    found = _Candidates(x, (left + right) // 2)
    if plateau_size is not None:
        found.properties.update(plateau_sizes=right - left + 1, left_edges=left, right_edges=right)
        found.keep_within(plateau_size, right - left + 1)
    if height is not None:
        found.properties["peak_heights"] = x[found.peaks]
        found.keep_within(height, x[found.peaks])
    if threshold is not None:
        drops = [x[found.peaks] - x[found.peaks + side] for side in (-1, 1)]
        found.properties.update(left_thresholds=drops[0], right_thresholds=drops[1])
        found.keep_within(threshold, *drops)
    if distance is not None:
        found.keep(_are_apart(found.peaks, x[found.peaks], math.ceil(min(distance, len(x)))))
    names: tuple[str, ...] = "prominences", "left_bases", "right_bases"
    if prominence is not None or width is not None:
        found.properties.update(zip(names, _prominences(x, found.peaks, wlen), strict=True))
    if prominence is not None:
        found.keep_within(prominence, found.properties["prominences"])
    if width is not None:
        widths = _widths(x, found.peaks, rel_height, [found.properties[name] for name in names])
        names = "widths", "width_heights", "left_ips", "right_ips"
        found.properties.update(zip(names, widths, strict=True))
        found.keep_within(width, widths[0])
    return found.peaks, found.properties


def argrelextrema(
    data: Array, comparator: Callable[..., Array], axis: int = 0, order: int = 1, mode: str = "clip"
) -> tuple[Array, ...]:
    """Return where `comparator` holds between a sample and `order` neighbours on each side."""
    if int(order) != order or order < 1:
        raise ValueError("Order must be an int >= 1")
    if mode not in ("clip", "wrap"):
        raise ValueError(f"mode must be 'clip' or 'wrap', not {mode!r}")
    data, order = cp.asarray(data), int(order)
    axis = normal_axis(axis, data.ndim)
    if data.size == 0:
        return cp.nonzero(data)
    padded = extended(data, axis, order, order, "edge" if mode == "clip" else mode)
    windows = cp.lib.stride_tricks.sliding_window_view(padded, 2 * order + 1, axis)
    is_centre = cp.arange(2 * order + 1) == order
    return cp.nonzero((comparator(data[..., None], windows) | is_centre).all(-1))


def argrelmax(data: Array, axis: int = 0, order: int = 1, mode: str = "clip") -> tuple[Array, ...]:
    """Return where a sample is greater than its neighbours."""
    return argrelextrema(data, lambda own, other: own > other, axis, order, mode)


def argrelmin(data: Array, axis: int = 0, order: int = 1, mode: str = "clip") -> tuple[Array, ...]:
    """Return where a sample is less than its neighbours."""
    return argrelextrema(data, lambda own, other: own < other, axis, order, mode)


publish(globals(), but=[PeakPropertyWarning])
