"""Filters whose function is a user's kernel, which is given copies of the windows or the lines."""

import copy
import functools
import math
import operator
import re
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import normal_axes, normal_axis, publish
from clearwing.array._each import Array, widest_float

from ._arguments import deliver, per_axis
from ._window import Window

_PADDINGS = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "grid-wrap": "wrap",
    "grid-constant": "constant",
}
# The most elements of windows that are stored at once.
_ELEMENTS = 1 << 25
_CALLER = """
extern "C" __global__ void each_row(double *in, double *out, long rows, int length, int results) {{
  long row = (long)blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {name}(in + row * length, length, out + row * results{more});
}}
"""


@functools.lru_cache(maxsize=64)
def _caller(code: str, name: str, options: Any, takes_count: bool) -> Any:
    function = code.replace("__global__", "__device__")
    caller = _CALLER.format(name=name, more=", results" * takes_count)
    return cp.RawKernel(function + caller, "each_row", options)


def _by_rows(function: Any, rows: Array, results: int, takes_count: bool) -> Array:
    kernel = _caller(function.code, function.name, tuple(function.options), takes_count)
    rows, out = cp.ascontiguousarray(rows), cp.zeros((len(rows), results), rows.dtype)
    sizes = numpy.int64(len(rows)), numpy.int32(rows.shape[1]), numpy.int32(results)
    kernel((-(-len(rows) // 64),), (64,), (rows, out, *sizes))
    return out


# What a reduction's code calls its place and its sizes, as they are if one window is all there is.
_IN_A_WINDOW = {
    "_in_ind.size()": "(_in_ind.size() / _out_ind.size())",
    "_out_ind.size()": "1",
    "_i": "0",
    "_j": "_J",
}
_PIECES = re.compile(r"_(?:in|out)_ind\s*\.\s*size\s*\(\s*\)|_raw_\w+\s*\[|\w+|[][]")
_OF_THE_BATCH = re.compile(r"\b(?:_(?:in|out)_ind|_raw_\w+)\b")


def _within_a_row(code: str) -> str:
    closings = []

    def changed(found: re.Match[str]) -> str:
        piece = "".join(found[0].split())
        if piece.endswith("["):
            closings.append("]" if piece == "[" else ")]")
            return piece if piece == "[" else piece + "_i + _out_ind.size() * ("
        return closings.pop() if piece == "]" and closings else _IN_A_WINDOW.get(piece, piece)

    return _PIECES.sub(changed, code)


@functools.lru_cache(maxsize=64)
def _for_rows(function: Any) -> Any:
    """Return a reduction that takes a window in each row, from one that expects a single window."""
    rewritten = _PIECES.findall(f"{function.map_expr};{function.post_map_expr}")
    rest = [each for each in rewritten if each.isidentifier()]
    rest += [function.reduce_expr, str(function.identity), function.preamble]
    if found := _OF_THE_BATCH.search(";".join(rest)):
        raise NotImplementedError(
            f"a generic filter's reduction can use {found[0]} only as `_in_ind.size()`, "
            "`_out_ind.size()` or `_raw_x[i]`, in its map and post-map expressions; use a RawKernel"
        )
    kernel = copy.copy(function)
    kernel.map_expr = _within_a_row(function.map_expr)
    kernel.post_map_expr = _within_a_row(function.post_map_expr)
    return kernel


def _surrounded(source: Array, window: Window) -> Array:
    """Return an array with all that the windows reach beyond its ends."""
    if source.dtype.kind == "c":
        raise TypeError("Complex type not supported")
    source = source.astype(widest_float())
    for axis, mode, offsets in zip(window.axes, window.modes, window.offsets.T, strict=True):
        widths = [(0, 0)] * source.ndim
        widths[axis] = -int(offsets.min(initial=0)), int(offsets.max(initial=0))
        fill = {"constant_values": window.fill} if mode == "grid-constant" else {}
        source = cp.pad(source, widths, _PADDINGS[mode], **fill)
    return source


def generic_filter(
    input: Array,
    function: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Apply a `ReductionKernel` to each window, or a `RawKernel` of (values, count, result)."""
    if not isinstance(function, cp.ReductionKernel | cp.RawKernel):
        raise TypeError("function must be a ReductionKernel or a RawKernel, not Python")
    if size is None and footprint is None:
        raise RuntimeError("no footprint or filter size provided")
    source = cp.asarray(input)
    axes = normal_axes(axes, source.ndim)
    if footprint is None:
        footprint = numpy.ones(per_axis(size, len(axes), "size"), bool)
    window = Window(cp.asnumpy(footprint) != 0, axes, origin, mode, cval)
    if len(window.offsets) == 0:
        raise ValueError("All-zero footprint is not supported.")
    if source.size == 0:
        return deliver(source.copy(), output, source.dtype)
    padded, results = _surrounded(source, window), []
    strides = [math.prod(padded.shape[axis + 1 :]) for axis in range(source.ndim)]
    taps = (window.offsets - window.offsets.min(0, initial=0)) @ [strides[axis] for axis in axes]
    corners = cp.arange(padded.size).reshape(padded.shape)[tuple(map(slice, source.shape))].ravel()
    step = max(_ELEMENTS // len(taps), 1)
    for first in range(0, source.size, step):
        rows = padded.ravel()[corners[first : first + step, None] + cp.asarray(taps, numpy.int64)]
        if isinstance(function, cp.RawKernel):
            results.append(_by_rows(function, rows, 1, takes_count=False))
        else:
            results.append(_for_rows(function)(rows, cp.empty_like(rows[:, 0]), axis=1))
    return deliver(cp.concatenate(results).reshape(source.shape), output, source.dtype)


def generic_filter1d(
    input: Array,
    function: Any,
    filter_size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """Apply a `RawKernel` of (line, its length, results, their count) to each extended line."""
    if not isinstance(function, cp.RawKernel):
        raise TypeError("function must be a RawKernel")
    if operator.index(filter_size) < 1:
        raise RuntimeError("invalid filter size")
    source = cp.asarray(input)
    axis = normal_axis(axis, source.ndim)
    window = Window(numpy.ones(filter_size, bool), [axis], origin, mode, cval)
    if source.size == 0:
        return deliver(source.copy(), output, source.dtype)
    lines = cp.moveaxis(_surrounded(source, window), axis, -1)
    values = _by_rows(function, lines.reshape(-1, lines.shape[-1]), source.shape[axis], True)
    values = cp.moveaxis(values.reshape(*lines.shape[:-1], -1), -1, axis)
    return deliver(cp.ascontiguousarray(values), output, source.dtype)


publish(globals())
