"""The exact Euclidean distance transform."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core, _each
from clearwing.array._common import positions, publish
from clearwing.array._each import Array

from ._arguments import deliver, per_axis

_FILES = ("cupyx/scipy/ndimage/nearest.cl",)


def _nearest_zeros(is_zero: Array) -> Array:
    """Return the place of the nearest along the first axis. A line with none gives any."""
    length = len(is_zero)
    own = positions(length, 0, is_zero.ndim)
    before = _core.scan("max", cp.where(is_zero, own, -2 * length), 0)
    after = _core.scan("min", cp.where(is_zero, own, 3 * length)[::-1], 0)[::-1]
    return cp.where(own - before <= after - own, before, after).clip(0, length - 1)


def _nearest_rows(costs: Array, axis: int, spacing: float) -> Array:
    columns = cp.ascontiguousarray(cp.moveaxis(costs, axis, 0))
    nearest, hull = (cp.empty(columns.shape, numpy.int32) for _ in range(2))
    rows, count = len(columns), columns.size // len(columns)
    sizes = _each.longs(rows), _each.longs(count), costs.dtype.type(spacing).tobytes()
    arguments = nearest, hull, columns, *sizes
    _each.launch(_FILES, "nearest_rows", count, arguments, 100 * rows, "ww", real=costs.dtype)
    return cp.moveaxis(nearest, 0, axis)


def _check_output(name: str, given: Any, is_wanted: bool, dtype: Any) -> None:
    if given is not None and not is_wanted:
        raise RuntimeError(f"return_{name} must be True if {name} is supplied")
    if given is not None and given.dtype != dtype:
        raise RuntimeError(f"{name} array must be {numpy.dtype(dtype)}")


def _holds_places(dtype: Any, shape: tuple[int, ...]) -> bool:
    """CuPy takes any integers but bytes for the indices, where SciPy takes only int32."""
    return bool(dtype.kind in "iu" and dtype.itemsize > 1 and max(shape) <= numpy.iinfo(dtype).max)


def distance_transform_edt(
    image: Array,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array = None,
    indices: Array = None,
    *,
    block_params: Any = None,
    float64_distances: bool = True,
) -> Any:
    """Return each element's distance from the nearest zero, or that zero's indices, or both.

    What is given an array to go in is not returned. With no zero, they are infinity and -1.
    """
    if not (return_distances or return_indices):
        raise RuntimeError("at least one of return_distances/return_indices must be True")
    is_zero, work = cp.atleast_1d(image) == 0, _each.widest_float()
    dtype = work if float64_distances else numpy.float32
    _check_output("distances", distances, return_distances, dtype)
    holds_places = indices is not None and _holds_places(indices.dtype, is_zero.shape)
    _check_output("indices", indices, return_indices, indices.dtype if holds_places else "int32")
    spacings = per_axis(1.0 if sampling is None else sampling, is_zero.ndim, "sampling")
    costs = cp.where(is_zero, work.type(0), work.type(math.inf))
    found: list[Array] = []
    for axis, spacing in enumerate(spacings if is_zero.size else ()):
        nearest = _nearest_rows(costs, axis, abs(spacing)) if axis else _nearest_zeros(is_zero)
        gaps = (nearest - positions(costs.shape[axis], axis, costs.ndim)).astype(work) * spacing
        costs = cp.take_along_axis(costs, nearest, axis) + gaps * gaps
        if return_indices:
            found = [*(cp.take_along_axis(each, nearest, axis) for each in found), nearest]
    results = [deliver(cp.sqrt(costs), distances, dtype)] if return_distances else []
    if return_indices:
        places = cp.where(cp.isinf(costs), -1, cp.stack(found or [is_zero] * is_zero.ndim))
        results.append(deliver(places, indices, numpy.int32))
    results = [each for each in results if each is not distances and each is not indices]
    return tuple(results) if len(results) == 2 else results[0] if results else None


publish(globals())
