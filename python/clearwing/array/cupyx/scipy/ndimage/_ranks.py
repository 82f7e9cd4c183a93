"""The filters that pick one of a window's values: its least, its greatest, or any rank."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import named, normal_axes, publish
from clearwing.array._each import Array, widest_float

from ._arguments import converted, deliver, each_axis, output_dtype, packed, per_axis, working_float
from ._window import Window

# The most bytes of one element's window that a sorting network keeps in registers.
_NETWORK_BYTES = 200


def _footprint(size: Any, footprint: Any, rank: int) -> Any:
    if footprint is None:
        if size is None:
            raise RuntimeError("no footprint or filter size provided")
        return numpy.ones([int(length) for length in per_axis(size, rank, "size")], bool)
    footprint = cp.asnumpy(footprint).astype(bool)
    if footprint.size and not footprint.any():
        raise ValueError("a footprint must have a true element")
    return footprint


def _exact_dtype(source: Array, window: Window) -> Any:
    """Return a dtype that holds the source's values, and the fill value."""
    dtype = numpy.dtype({"?": "B", "e": "f"}.get(source.dtype.char, source.dtype))
    if dtype.kind == "c":
        raise TypeError("complex numbers have no order to filter by")
    if dtype.kind == "f":
        return dtype
    fits = numpy.iinfo(dtype).min <= window.fill <= numpy.iinfo(dtype).max
    return dtype if fits and window.fill == int(window.fill) else widest_float()


def extreme(
    input: Array,
    largest: bool,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    structure: Any = None,
    reflected: bool = False,
) -> Array:
    """Return a window's extreme. A structure is added for the largest, and else subtracted."""
    values = cp.array(input)
    dtype, axes = output_dtype(output, values.dtype, values.shape), normal_axes(axes, values.ndim)
    if structure is not None:
        structure = cp.asnumpy(structure).astype(float)
        footprint = numpy.ones(structure.shape, bool) if footprint is None else footprint
    footprint = _footprint(size, footprint, len(axes))
    window = Window(footprint, axes, origin, mode, cval, reflected)
    work = _exact_dtype(values, window)
    if structure is not None:
        if structure.shape != footprint.shape:
            raise RuntimeError("structure and footprint must have the same shape")
        heights, work = structure[footprint] * (1 if largest else -1), working_float(work, dtype)
        values = window.apply("EXTREME", values, work, heights, largest)
    elif footprint.all():
        for axis, length, edge, shift in each_axis(
            axes, size=footprint.shape, mode=mode, origin=origin
        ):
            if length > 1:
                line = Window(numpy.ones(length, bool), [axis], shift, edge, cval, reflected)
                values = line.apply("EXTREME", values, _exact_dtype(values, line), option=largest)
                values = converted(values, dtype)
    else:
        values = window.apply("EXTREME", values, work, option=largest)
    return deliver(values, output, dtype)


def _extreme_filter(name: str, largest: bool, doc: str) -> Callable[..., Array]:
    def function(
        input: Array,
        size: Any = None,
        footprint: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        axes: Any = None,
    ) -> Array:
        return extreme(input, largest, size, footprint, output, mode, cval, origin, axes)

    return named(function, name, doc)


minimum_filter = _extreme_filter(
    "minimum_filter", False, "Return the least value in a box or a footprint."
)
maximum_filter = _extreme_filter(
    "maximum_filter", True, "Return the greatest value in a box or a footprint."
)


def _extreme_line_filter(name: str, largest: bool, doc: str) -> Callable[..., Array]:
    def function(
        input: Array,
        size: int,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: float = 0.0,
        origin: int = 0,
    ) -> Array:
        return extreme(input, largest, size, None, output, mode, cval, origin, axis)

    return named(function, name, doc)


minimum_filter1d = _extreme_line_filter(
    "minimum_filter1d", False, "Return the least value in a window along one axis."
)
maximum_filter1d = _extreme_line_filter(
    "maximum_filter1d", True, "Return the greatest value in a window along one axis."
)


def _flipped(bits: Any) -> Any:
    """Turn floats' bits into integers of the same order, or back."""
    return bits ^ ((bits >> (8 * bits.itemsize - 1)) & numpy.iinfo(bits.dtype).max)


@functools.cache
def _comparisons(count: int) -> str:
    """Return Batcher's odd-even merge sort of `count` places, as text for window.cl."""
    pairs = []
    for level in range((count - 1).bit_length()):
        run = 1 << level
        for gap in (run >> shift for shift in range(level + 1)):
            pairs += [
                f"ORDER({low}, {low + gap})"
                for low in range(count - gap)
                if bool(low & gap) == (gap < run) and low ^ (low + gap) < 2 * run
            ]
    return " ".join(pairs)


def _select(window: Window, keys: Array, rank: int) -> Array:
    count = len(window.offsets)
    macros: dict[str, Any]
    if count * max(keys.itemsize, 4) <= _NETWORK_BYTES:
        macros = {"TAPS": count, "PLACE": rank, "COMPARISONS": _comparisons(count)}
        return window.apply("NETWORK", keys, keys.dtype, **macros)
    # The least key is written as the complement of the greatest, since C has no literal for it.
    most = f"{numpy.iinfo(keys.dtype).max}UL"
    macros = {"LEAST": f"~{most}", "MOST": most, "MASK": numpy.dtype(f"i{keys.itemsize}")}
    return window.apply("RANK", keys, keys.dtype, None, rank, 1, **macros)


def _ranked(
    input: Array,
    choose: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Array:
    source = cp.asarray(input)
    axes = normal_axes(axes, source.ndim)
    window = Window(_footprint(size, footprint, len(axes)), axes, origin, mode, cval)
    count, dtype = len(window.offsets), _exact_dtype(source, window)
    if not -count <= (rank := choose(count)) < count:
        raise RuntimeError(f"rank {rank} is outside a footprint of {count} elements")
    keys, signed = packed(source.astype(dtype, copy=False)), numpy.dtype(f"i{dtype.itemsize}")
    if dtype.kind == "f":
        # Whatever its sign bit, NaN ranks last.
        keys = _flipped(cp.where(cp.isnan(keys), numpy.nan, keys).view(signed))
        window.fill = _flipped(dtype.type(window.fill).view(signed))
    values = _select(window, keys, rank % count)
    return deliver(
        _flipped(values).view(dtype) if dtype.kind == "f" else values, output, source.dtype
    )


def rank_filter(
    input: Array,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
) -> Array:
    """Return the value that is number `rank` in a window's order; -1 is the greatest."""
    rank = operator.index(rank)
    return _ranked(input, lambda _: rank, size, footprint, output, mode, cval, origin, axes)


def median_filter(
    input: Array,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
) -> Array:
    """Return a window's median, or the greater of its two middle values."""
    return _ranked(input, lambda n: n // 2, size, footprint, output, mode, cval, origin, axes)


def percentile_filter(
    input: Array,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
) -> Array:
    """Return a window's value at a percentile; a negative one counts down from 100."""
    if not -100 <= percentile <= 100:
        raise RuntimeError(f"invalid percentile {percentile}")

    def choose(count: int) -> int:
        return min(int(count * (percentile + 100 * (percentile < 0)) / 100), count - 1)

    return _ranked(input, choose, size, footprint, output, mode, cval, origin, axes)


publish(globals(), but=[extreme])
