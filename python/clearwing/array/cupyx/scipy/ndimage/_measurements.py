"""Labels connected components, and measures the values under each label."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _each
from clearwing.array._common import publish
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._entries import running_starts, spread
from clearwing.array.cupyx.scipy.sparse._products import segment_sums

from ._arguments import deliver, output_dtype
from ._binary import neighbourhood

_FILES = ("cupyx/scipy/ndimage/label.cl",)


def _largest_label(dtype: Any) -> int:
    if dtype.kind in "fc":
        return int(2 ** (numpy.finfo(dtype).nmant + 1))
    return 1 if dtype.kind == "b" else int(numpy.iinfo(dtype).max)


def label(input: Array, structure: Any = None, output: Any = None) -> Any:
    """Number the connected regions that are not zero, in the order of their first elements.

    Return the labels and their count, or only the count if `output` is an array.
    """
    source = cp.asarray(input)
    structure, size = neighbourhood(structure, source.ndim), source.size
    if source.dtype.kind == "c":
        raise TypeError("complex numbers cannot be labelled")
    if structure.ndim != source.ndim:
        raise RuntimeError("structure and input must have the same number of axes")
    if set(structure.shape) - {3} or not numpy.array_equal(structure, numpy.flip(structure)):
        raise ValueError("structure must be 3 long on every axis, and symmetric about its centre")
    if size >= 2**31:
        raise ValueError("label takes fewer than 2**31 elements")
    dtype = output_dtype(output, numpy.int32, source.shape)
    positions = cp.arange(size, dtype=numpy.int32)
    parents = cp.where(source.ravel() != 0, positions, numpy.int32(-1))
    earlier = [tap - 1 for tap in numpy.argwhere(structure) if tuple(tap) < (1,) * source.ndim]
    if earlier:
        taps = cp.asarray(numpy.array(earlier, numpy.int32, order="C"))
        arguments = parents, taps, _each.longs(*source.shape, len(earlier))
        _each.launch(_FILES, "join", size, arguments, 200 * len(earlier), "u", AXES=source.ndim)
        _each.launch(_FILES, "flatten", size, (parents,), 200, "u", AXES=1)
    numbers = cp.cumsum(parents == positions, dtype=numpy.int32)
    count = int(numbers[-1]) if size else 0
    if count > _largest_label(dtype):
        raise RuntimeError(f"{dtype} cannot hold {count} labels")
    labels = cp.where(parents >= 0, numbers[parents], 0) if size else numbers
    labels = deliver(labels.reshape(source.shape), output, dtype)
    return count if labels is output else (labels, count)


class _Regions:
    """The flat positions and the values of each region, one region after another."""

    def __init__(self, input: Array, labels: Any, index: Any) -> None:
        source = cp.asarray(input)
        if source.dtype.kind == "c":
            raise TypeError("complex numbers cannot be measured")
        self.source_shape, self.shape = source.shape, ()
        if labels is not None:
            labels = cp.broadcast_to(cp.asarray(labels), source.shape).ravel()
        if labels is not None and index is not None and (index := cp.asarray(index)).ndim > 0:
            order, self.shape = cp.argsort(labels), index.shape
            ends = [
                cp.searchsorted(labels[order], index.ravel(), side) for side in ("left", "right")
            ]
            self.counts = ends[1] - ends[0]
            self.owner, places = spread(ends[0], self.counts)
            self.positions = order[places]
        else:
            chosen = labels if labels is None else labels > 0 if index is None else labels == index
            self.positions = cp.arange(source.size) if chosen is None else cp.flatnonzero(chosen)
            self.counts = cp.full(1, len(self.positions), numpy.int64)
            self.owner = cp.zeros(len(self.positions), numpy.int64)
        self.starts, self.values = running_starts(self.counts), source.ravel()[self.positions]
        self.real = _each.widest_float()

    def sums(self, values: Array) -> Array:
        return segment_sums(self.starts, values.astype(self.real, copy=False))

    def means(self, values: Array) -> Array:
        return self.sums(values) / self.counts.astype(self.real)

    def coordinates(self, positions: Array) -> list[Array]:
        shape = self.source_shape
        strides = [max(math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape))]
        return [positions // stride % n for stride, n in zip(strides, shape, strict=True)]

    def order(self, keys: Array, nan_first: bool = False) -> Array:
        """Return the places of the values, sorted by `keys` within each region."""
        order = cp.argsort(keys)
        groups = 2 * self.owner + ~cp.isnan(keys) if nan_first else self.owner
        return order[cp.argsort(groups[order])]

    def pick(self, values: Array, rank: Any = 0) -> Array:
        """Return the value at a place in each region, or 0 for an empty region."""
        padded = cp.concatenate([values, cp.zeros(1, values.dtype)])
        return padded[cp.where(self.counts > 0, self.starts[:-1] + rank, len(values))]

    def extreme(self, largest: bool) -> tuple[Array, Array]:
        """Return each region's extreme, and the flat position of its first occurrence.

        As in SciPy, a NaN is the greatest value, and also the least without a list of labels.
        """
        x, are_floats = self.values, self.values.dtype.kind == "f"
        keys = (-x if are_floats else ~x) if largest else x
        order = self.order(keys, nan_first=are_floats and (largest or self.shape == ()))
        return self.pick(x[order]).reshape(self.shape), self.pick(self.positions[order])

    def parts(self, values: Array) -> list[Array]:
        """Return each region's own values."""
        starts = self.starts.tolist()
        return [values[part] for part in map(slice, starts, starts[1:])]

    def tuples(self, columns: list[Array]) -> Any:
        rows = [tuple(row) for row in cp.stack(columns, 1).tolist()]
        return rows if self.shape else rows[0]


def sum_labels(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the sum under each label in `index`; with no index, under all labels together."""
    regions = _Regions(input, labels, index)
    if regions.shape == ():
        return regions.values.sum()
    return regions.sums(regions.values).reshape(regions.shape)


sum = sum_labels


def mean(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the mean under each label in `index`."""
    regions = _Regions(input, labels, index)
    return regions.means(regions.values).reshape(regions.shape)


def variance(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the variance under each label in `index`."""
    regions = _Regions(input, labels, index)
    centred = regions.values.astype(regions.real) - regions.means(regions.values)[regions.owner]
    return regions.means(centred * centred).reshape(regions.shape)


def standard_deviation(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the standard deviation under each label in `index`."""
    return cp.sqrt(variance(input, labels, index))


def median(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the median under each label in `index`."""
    regions = _Regions(input, labels, index)
    values = regions.values[regions.order(regions.values)]
    values = values if values.dtype.kind == "f" else values.astype(regions.real)
    low, high = (regions.pick(values, (regions.counts - less) // 2) for less in (1, 0))
    if regions.shape == ():
        high = cp.where(cp.isnan(values).any(), math.nan, high)
    return (low / 2 + high / 2).reshape(regions.shape)


def minimum(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the least value under each label in `index`."""
    return _Regions(input, labels, index).extreme(largest=False)[0]


def maximum(input: Array, labels: Any = None, index: Any = None) -> Array:
    """Return the greatest value under each label in `index`."""
    return _Regions(input, labels, index).extreme(largest=True)[0]


def minimum_position(input: Array, labels: Any = None, index: Any = None) -> Any:
    """Return where each label's least value is, as tuples on the host."""
    regions = _Regions(input, labels, index)
    return regions.tuples(regions.coordinates(regions.extreme(largest=False)[1]))


def maximum_position(input: Array, labels: Any = None, index: Any = None) -> Any:
    """Return where each label's greatest value is, as tuples on the host."""
    regions = _Regions(input, labels, index)
    return regions.tuples(regions.coordinates(regions.extreme(largest=True)[1]))


def extrema(input: Array, labels: Any = None, index: Any = None) -> tuple[Any, ...]:
    """Return the least values, the greatest, and the positions of each."""
    regions = _Regions(input, labels, index)
    values, positions = zip(*map(regions.extreme, (False, True)), strict=True)
    return *values, *(regions.tuples(regions.coordinates(flat)) for flat in positions)


def center_of_mass(input: Array, labels: Any = None, index: Any = None) -> Any:
    """Return each label's mean position, weighted by the values, as tuples on the host."""
    regions = _Regions(input, labels, index)
    mass = regions.values.astype(regions.real)
    places = (x.astype(regions.real) for x in regions.coordinates(regions.positions))
    total = regions.sums(mass)
    return regions.tuples([regions.sums(mass * place) / total for place in places])


def find_objects(input: Array, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """Return the slices of the box around each label from 1 up, or None for one that is absent."""
    labels = cp.asarray(input)
    if labels.dtype.kind not in "biu":
        raise TypeError(f"labels must be integers, not {labels.dtype}")
    count = max_label if max_label >= 1 else int(labels.max())
    regions = _Regions(labels, labels, cp.arange(1, count + 1))
    bounds = []
    for place in regions.coordinates(regions.positions):
        ordered = place[regions.order(place)]
        ends = regions.pick(ordered), regions.pick(ordered, regions.counts - 1) + 1
        bounds.append(list(map(slice, *(end.tolist() for end in ends))))
    present = regions.counts.tolist()
    return [tuple(axis[n] for axis in bounds) if present[n] else None for n in range(len(present))]


def histogram(
    input: Array, min: float, max: float, bins: int, labels: Any = None, index: Any = None
) -> Any:
    """Return the counts in equal bins; for several labels, a list, with None for an absent one."""
    regions = _Regions(input, labels, index)
    edges = cp.linspace(min, max, bins + 1, dtype=regions.real)
    values = regions.values.astype(regions.real)
    places = cp.searchsorted(edges, values, "right") - 1 - (values == edges[-1])
    keys = (regions.owner * bins + places)[(places >= 0) & (places < bins)]
    counts = cp.zeros(len(regions.counts) * bins, numpy.int64)
    cp.add.at(counts, keys, 1)
    rows = zip(counts.reshape(-1, bins), regions.counts.tolist(), strict=True)
    found = [row if is_present or labels is None else None for row, is_present in rows]
    return found if regions.shape else found[0]


def labeled_comprehension(
    input: Array,
    labels: Any,
    index: Any,
    func: Any,
    out_dtype: Any,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """Return `func` of the values under each label, and perhaps of their flat positions."""
    if labels is None and index is not None:
        raise ValueError("index without defined labels")
    regions = _Regions(input, labels, index)
    given = [regions.values, regions.positions][: 1 + bool(pass_positions)]
    if index is None:
        return func(*given) if labels is not None else func(cp.asarray(input), *given[1:])
    each_region = zip(*map(regions.parts, given), strict=True)
    results = [func(*parts) if parts[0].size else default for parts in each_region]
    arrays = [cp.asarray(each).astype(out_dtype).reshape(1) for each in results]
    return cp.concatenate([cp.zeros(0, out_dtype), *arrays]).reshape(regions.shape)


def value_indices(
    arr: Array, *, ignore_value: Any = None, adaptive_index_dtype: bool = False
) -> dict[int, tuple[Array, ...]]:
    """Return, for each integer in an array, what `nonzero` gives for the elements that have it."""
    arr = cp.asarray(arr)
    if arr.dtype.kind not in "iu":
        raise ValueError("Parameter 'arr' must be an integer array")
    values = cp.unique(arr)
    regions = _Regions(arr, arr, values)
    dtype = numpy.min_scalar_type(numpy.max(arr.shape)) if adaptive_index_dtype else numpy.int64
    columns = (regions.parts(each.astype(dtype)) for each in regions.coordinates(regions.positions))
    found = zip(values.tolist(), zip(*columns, strict=True), strict=True)
    return {value: places for value, places in found if value != ignore_value}


publish(globals())
