"""A filter's window, and the launch of window.cl over it."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core, _each
from clearwing.array._each import Array

from ._arguments import MODES, checked_mode, packed, per_axis

_FILES = ("cupyx/scipy/ndimage/boundary.cl", "cupyx/scipy/ndimage/window.cl")
# To a filter, these names mean their "grid-" forms.
_GRID_MODES = ("wrap", "constant")


@functools.lru_cache(maxsize=64)
def _uploaded(device: int, data: bytes, dtype: Any) -> Array:
    return cp.asarray(numpy.frombuffer(data, dtype))


def _table(values: Any, dtype: Any, device: int) -> Array:
    """Return small host values on the device; a loop over images uploads them once."""
    if isinstance(values, _core.ndarray):
        return cp.ascontiguousarray(values, dtype)
    return _uploaded(device, numpy.asarray(values, dtype).tobytes(), dtype)


class Window:
    """The true places of a footprint over some axes. `reflected` turns it about its centre."""

    def __init__(
        self,
        footprint: Any,
        axes: Sequence[int],
        origin: Any,
        mode: Any,
        cval: Any,
        reflected: bool = False,
    ) -> None:
        if footprint.ndim != len(axes) or footprint.size == 0:
            raise RuntimeError(f"a filter of shape {footprint.shape} cannot span {len(axes)} axes")
        centre = []
        for length, shift in zip(
            footprint.shape, per_axis(origin, len(axes), "origin"), strict=True
        ):
            centre.append(length // 2 + operator.index(shift))
            if not 0 <= centre[-1] < length:
                raise ValueError(f"invalid origin {shift} for a filter of length {length}")
        self.offsets = (numpy.argwhere(footprint) - numpy.array(centre, int)) * (
            -1 if reflected else 1
        )
        self.axes = list(axes)
        modes = map(checked_mode, per_axis(mode, len(axes), "mode"))
        self.modes = [f"grid-{name}" if name in _GRID_MODES else name for name in modes]
        self.fill = cval if "grid-constant" in self.modes else 0

    def apply(
        self,
        operation: str,
        source: Array,
        work: Any,
        weights: Any = None,
        option: int = 0,
        divisor: int = 1,
        **macros: Any,
    ) -> Array:
        """Run an operation of window.cl, in the dtype `work`. There is a weight for each tap."""
        result = cp.empty(source.shape, work)
        if source.size == 0:
            return result
        source, device, offsets = packed(source), result._device, self.offsets
        # With no axes, the one tap is the element itself, as it is along an axis of length 1.
        lengths = [source.shape[axis] for axis in self.axes] or [1]
        strides = [math.prod(source.shape[axis + 1 :]) for axis in self.axes] or [1]
        modes = [MODES.index(mode) for mode in self.modes] or [0]
        offsets = offsets if self.axes else numpy.zeros((1, 1), int)
        taps = numpy.column_stack([offsets, offsets @ strides])
        index = numpy.dtype(numpy.int32 if source.size + abs(taps).max() < 2**30 else numpy.int64)
        reach = *offsets.min(0, initial=0), *offsets.max(0, initial=0)
        run = 16 if _each.is_cpu(device) else 2 if operation == "NETWORK" else 4
        arguments = (
            result,
            source,
            _table(taps, index, device),
            None if weights is None else _table(weights, work, device),
            _each.longs(*strides, *lengths, *reach, *modes, source.size, len(taps), option),
            work.type(self.fill).tobytes(),
            work.type(divisor).tobytes(),
        )
        _each.launch(
            _FILES,
            "filter",
            -(-source.size // run),
            arguments,
            len(taps) * run * {"RANK": 100, "NETWORK": 24}.get(operation, 8),
            "w",
            **(macros | {operation: 1}),
            SOURCE=source.dtype,
            WORK=work,
            INDEX=index,
            AXES=len(lengths),
            RUN=run,
        )
        return result
