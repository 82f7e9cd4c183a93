"""Launches filters.cl: a polyphase FIR filter, and a cascade of recursive ones."""

import functools
import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _each
from clearwing.array._common import replaced
from clearwing.array._each import Array

_FILES = ("cupyx/scipy/signal/filters.cl",)
# The most bytes of state that a work-item keeps in registers, beside twice that of coefficients.
_STATE_BYTES = 192
# A GPU is busy with this many work-items, and a CPU with far fewer.
_BUSY_ITEMS = {False: 1 << 16, True: 2 * _each.GROUP}
# The most updates of a state that one work-item does in a launch, for the watchdog's sake.
_LONGEST_TASK = 1 << 20


def polyphase(
    x: Array, taps: Array, axis: int, up: int, down: int, first: int, count: int
) -> Array:
    """Stuff a signal with zeros, filter it, and give `count` samples `down` apart from `first`."""
    shape = replaced(x.shape, axis, count)
    if x.size == 0:
        return cp.zeros(shape, x.dtype)
    result = cp.empty(shape, x.dtype)
    inner = math.prod(x.shape[axis + 1 :])
    geometry = _each.longs(x.shape[axis], inner, count, len(taps), up, down, first)
    largest = max(x.size, result.size, first + count * down, len(taps) + up)
    _each.launch(
        _FILES,
        "upfirdn",
        result.size,
        (result, x, cp.asarray(taps, x.dtype), geometry),
        8 * (len(taps) // up + 8),
        UPFIRDN=1,
        T=x.dtype,
        COMPLEX=int(x.dtype.kind == "c"),
        INDEX=numpy.dtype(numpy.int32 if largest < 2**31 else numpy.int64),
    )
    return result


@functools.lru_cache(maxsize=64)
def _memory(table: bytes, dtype: Any, order: int) -> float:
    """Return the samples after which a cascade's state no longer matters, even to rounding."""
    feedback = numpy.frombuffer(table, dtype).reshape(-1, 2 * order + 1)[:, order + 1 :]
    negligible, total = float(numpy.finfo(dtype).eps) ** 2, 0
    for row in feedback:
        power, samples = numpy.eye(order, k=1, dtype=complex), 1
        power[:, 0] = -row
        while not (size := abs(power).sum(1).max()) < negligible:
            if samples > _LONGEST_TASK or not size < 1e30:
                return math.inf
            power, samples = power @ power, 2 * samples
        total += samples + 2 * order
    return -(-total // 8) * 8


def _chunk_length(lines: int, length: int, memory: float, longest: int, device: int) -> int:
    """Return the samples that a work-item takes of a line that is cut, or else 0."""
    chunks = _BUSY_ITEMS[_each.is_cpu(device)] // lines
    if chunks < 4 or 4 * memory > length or 2 * memory > longest:
        return 0
    return -(-int(min(max(length / chunks, memory), longest - memory)) // 8) * 8


def cascade(x: Array, b: Any, a: Any, axis: int, state: Array) -> tuple[Array, Array]:
    """Return a signal after recursive sections, and their state then.

    `b` and `a` are on the host, with a row for each section, and each `a` starts with 1. A state
    has the signal's other axes, and then one for the sections and one for their delays; or,
    if that is twice as long, for their last inputs and outputs.
    """
    (sections, width), order, length = state.shape[-2:], b.shape[1] - 1, x.shape[axis]
    if x.size == 0:
        return x.copy(), state.copy()
    table = numpy.hstack([b, a[:, 1:]]).astype(x.dtype)
    weights, x, result = cp.asarray(table), cp.ascontiguousarray(x), cp.empty(x.shape, x.dtype)
    lines, inner, states = x.size // length, math.prod(x.shape[axis + 1 :]), sections * width
    is_small, longest = states * x.itemsize <= _STATE_BYTES, max(_LONGEST_TASK // states, 1)
    memory = _memory(table.tobytes(), x.dtype, order) if is_small else math.inf
    chunk = _chunk_length(lines, length, memory, longest, x._device)
    chunks, warm_up = (-(-length // chunk), int(memory)) if chunk else (1, 0)
    macros: dict[str, Any] = {"T": x.dtype, "COMPLEX": int(x.dtype.kind == "c")}
    macros["HISTORY"] = int(width > order)
    form: dict[str, Any] = {"SECTIONS": sections * is_small, "ORDER": order * is_small}
    span, piece = (length, chunk) if chunk else (longest, min(longest, length))
    cost = 8 * states * (piece + warm_up)
    for begin in range(0, length, span):
        end, final = min(begin + span, length), cp.empty(state.shape, x.dtype)
        sizes = length, inner, lines, chunks, piece, warm_up, begin, end, sections, order
        arguments = result, final, x, state, weights, _each.longs(*sizes)
        access = "uw" if begin else "ww"
        _each.launch(_FILES, "recur", lines * chunks, arguments, cost, access, **macros, **form)
        state = final
    if chunks > 1:
        ends = cp.moveaxis(result, axis, -1)[..., chunk - 1 :: chunk]
        numbers = cp.arange(ends.shape[-1], dtype=numpy.int32)
        first_spoiled = cp.where(cp.isfinite(ends), numpy.int32(chunks), numbers).min(-1)
        marks = result, state, first_spoiled, _each.longs(*sizes)
        _each.launch(_FILES, "spoil", lines * chunks, marks, chunk, "uu", **macros, SECTIONS=0)
    return result, state
