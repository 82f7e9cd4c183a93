"""Resampling by splines of the orders 0 to 5: maps, shifts, zooms, rotations and affine maps."""

import functools
import math
import operator
import warnings
from collections.abc import Set
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core, _each
from clearwing.array._common import normal_axes, publish
from clearwing.array._each import Array
from clearwing.array._ufuncs import join_parts

from ._arguments import MODES, checked_mode, deliver, output_dtype, packed, per_axis, working_float
from ._linear import symmetric_passes

_FILES = ("cupyx/scipy/ndimage/boundary.cl", "cupyx/scipy/ndimage/spline.cl")
# SciPy pads by this much in the modes for which its prefilter has no boundary condition.
_PADDING = 12
_PREFILTER_MODES = {"reflect": "reflect", "nearest": "reflect", "grid-wrap": "grid-wrap"}


def _check_order(order: int) -> None:
    if not 0 <= operator.index(order) <= 5:
        raise RuntimeError(f"spline order {order} is not supported; use 0 to 5")


@functools.cache
def _prefilter_weights(order: int, epsilon: float) -> Any:
    """Return the inverse of the sampled B-spline, as far as it is above rounding.

    The usual recursive filter has this response, but is serial along each line.
    """
    half = order // 2
    knots = numpy.arange(-half, half + 1)[:, None] + (order + 1) / 2 - numpy.arange(order + 2)
    signs = [(-1) ** k * math.comb(order + 1, k) for k in range(order + 2)]
    samples = numpy.maximum(knots, 0) ** order @ signs / math.factorial(order)
    poles = numpy.array([z for z in numpy.roots(samples).real if abs(z) < 1])
    radius = math.ceil(math.log(epsilon / 8) / math.log(abs(poles).max()))
    powers = poles ** (numpy.arange(radius + 1)[:, None] + half - 1)
    side = (powers / numpy.polyval(numpy.polyder(samples), poles)).sum(1)
    weights = numpy.concatenate([side[:0:-1], side])
    return weights / weights.sum()


def _prefiltered(input: Array, order: int, axes: Any, output: Any, mode: str) -> Array:
    _check_order(order)
    source, edge = cp.asarray(input), _PREFILTER_MODES.get(checked_mode(mode), "mirror")
    if source.dtype.kind == "c" and not isinstance(output, _core.ndarray):
        output = numpy.promote_types(output or source.dtype, numpy.complex64)
    work = working_float(source.dtype, output_dtype(output, source.dtype, source.shape))
    epsilon = float(numpy.finfo(work).eps)
    axes = normal_axes(axes, source.ndim)
    passes = [(axis, _prefilter_weights(order, epsilon), edge) for axis in axes if order > 1]
    return symmetric_passes(source, passes, output, 0.0)


def spline_filter1d(
    input: Array, order: int = 3, axis: int = -1, output: Any = numpy.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the splines through each line along an axis."""
    return _prefiltered(input, order, axis, output, mode)


def spline_filter(
    input: Array, order: int = 3, output: Any = numpy.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the spline through an array."""
    return _prefiltered(input, order, None, output, mode)


def _spline_values(
    source: Array,
    points: Array,
    shape: tuple[int, ...],
    affine: bool,
    work: Any,
    order: int,
    mode: str,
    cval: float,
    prefilter: bool,
    carried: Set[int],
) -> Array:
    padding = 0
    if prefilter and order > 1:
        source = source.astype(work)
        widths = [(0, 0) if axis in carried else (_PADDING,) * 2 for axis in range(source.ndim)]
        if mode == "nearest":
            source, padding = cp.pad(source, widths, "edge"), _PADDING
        elif mode == "grid-constant":
            source, padding = cp.pad(source, widths, constant_values=cval), _PADDING
        source = _prefiltered(source, order, sorted({*range(source.ndim)} - carried), work, mode)
    source, result, axes = packed(source), cp.empty(shape, work), shape if affine else ()
    geometry = _each.longs(*source.shape, MODES.index(mode), padding, result.size, *axes, 0)
    _each.launch(
        _FILES,
        "interpolate",
        result.size,
        (result, source, points, geometry, work.type(cval).tobytes()),
        20 * source.ndim * (order + 1) ** source.ndim,
        SOURCE=source.dtype,
        WORK=work,
        PLACE=points.dtype,
        INDEX=numpy.dtype(numpy.int32 if max(source.size, result.size) < 2**30 else numpy.int64),
        AXES=source.ndim,
        RESULT_AXES=len(axes),
        ORDER=order,
        CARRIED=sum(1 << axis for axis in carried),
    )
    return result


def _resampled(
    source: Array,
    points: Any,
    shape: tuple[int, ...],
    output: Any,
    order: int,
    mode: str,
    cval: Any,
    prefilter: bool,
    carried: Set[int] = frozenset(),
) -> Array:
    """`points` are coordinates on the device, or a host matrix whose last column is an offset.

    Nothing is interpolated along the `carried` axes, whose rows of the matrix are not read.
    """
    _check_order(order)
    if source.ndim < 1 or (source.size == 0 and math.prod(shape) > 0):
        raise RuntimeError(f"an input of shape {source.shape} cannot be interpolated")
    dtype, affine = output_dtype(output, source.dtype, shape), isinstance(points, numpy.ndarray)
    if dtype.kind in "biu" and mode in ("constant", "grid-constant") and not numpy.isfinite(cval):
        raise NotImplementedError(f"{dtype} cannot hold the cval {cval}")
    if math.prod(shape) == 0:
        return deliver(cp.empty(shape, dtype), output, dtype)
    points = cp.ascontiguousarray(cp.asarray(points, working_float(points.dtype)))
    settings = points, shape, affine, working_float(source.dtype, dtype), order, checked_mode(mode)
    values = _spline_values(source.real, *settings, cval.real, prefilter, carried)
    if source.dtype.kind == "c":
        imaginary = _spline_values(source.imag, *settings, cval.imag, prefilter, carried)
        values = join_parts(values, imaginary)
    if dtype.kind in "iu":
        # Unlike the filters, this rounds and saturates. The largest integer may not be a float.
        limits, whole = numpy.iinfo(dtype), cp.copysign(cp.floor(abs(values) + 0.5), values)
        inside = cp.maximum(whole, float(limits.min)).astype(dtype)
        values = cp.where(whole >= float(limits.max), dtype.type(limits.max), inside)
    return deliver(values, output, dtype)


def map_coordinates(
    input: Array,
    coordinates: Array,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Return the input at points whose coordinates run along the first axis of `coordinates`."""
    source = cp.asarray(input)
    if isinstance(coordinates, list | tuple):
        coordinates = cp.stack([cp.asarray(axis) for axis in coordinates])
    points = cp.asarray(coordinates)
    if points.ndim < 2 or len(points) != source.ndim or points.dtype.kind == "c":
        raise RuntimeError(f"coordinates must be real, and of shape ({source.ndim}, ...)")
    return _resampled(source, points, points.shape[1:], output, order, mode, cval, prefilter)


def affine_transform(
    input: Array,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    texture_memory: bool = False,
    float64_coords: bool = False,
) -> Array:
    """Return the input at matrix @ position + offset. The matrix may be diagonal or homogeneous."""
    source, matrix = cp.asarray(input), cp.asnumpy(matrix).astype(float)
    default = output.shape if isinstance(output, _core.ndarray) else source.shape
    shape, rank = tuple(map(int, default if output_shape is None else output_shape)), source.ndim
    matrix = numpy.diag(matrix) if matrix.ndim == 1 else matrix
    if matrix.shape == (rank + 1, len(shape) + 1):
        if not numpy.array_equal(matrix[-1], [0] * len(shape) + [1]):
            raise ValueError("a homogeneous matrix's last row must be 0, ..., 0, 1")
        matrix = matrix[:-1]
    if matrix.shape == (rank, len(shape)):
        matrix = numpy.column_stack([matrix, [float(x) for x in per_axis(offset, rank, "offset")]])
    if matrix.shape != (rank, len(shape) + 1) or not shape:
        raise RuntimeError(f"this matrix cannot map {len(shape)} axes to {rank}")
    return _resampled(source, matrix, shape, output, order, mode, cval, prefilter)


def shift(
    input: Array,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Return the input moved by a distance along each axis."""
    source = cp.asarray(input)
    offset, scale = [-x for x in per_axis(shift, source.ndim, "shift")], [1] * source.ndim
    return affine_transform(
        source, scale, offset, source.shape, output, order, mode, cval, prefilter
    )


def zoom(
    input: Array,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Return the input resized. The outer elements' middles align, or with grid_mode, edges."""
    source = cp.asarray(input)
    factors = per_axis(zoom, source.ndim, "zoom")
    shape = [round(length * factor) for length, factor in zip(source.shape, factors, strict=True)]
    old, new = (numpy.array(lengths) - (not grid_mode) for lengths in (source.shape, shape))
    scale = numpy.where(new > 0, old / numpy.maximum(new, 1), 1)
    if not grid_mode and mode in ("constant", "wrap"):
        # Every point is inside, although rounding can put the last one just past the end.
        mode = "mirror"
    elif mode in ("constant", "wrap"):
        advice = f"It is recommended to use mode = grid-{mode} instead of {mode} with grid_mode"
        warnings.warn(advice, stacklevel=2)
    offset = (scale - 1) / 2 * grid_mode
    return affine_transform(source, scale, offset, shape, output, order, mode, cval, prefilter)


def rotate(
    input: Array,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Return the input turned by degrees in the plane of two axes; `reshape` fits all of it in."""
    source = cp.asarray(input)
    if len(plane := sorted(normal_axes(axes, source.ndim))) != 2:
        raise ValueError("axes must be two different axes")
    # Right angles are taken off first, since they must give exact zeros and ones.
    quarters, rest = divmod(float(angle), 90)
    turn = complex(math.cos(math.radians(rest)), math.sin(math.radians(rest))) * 1j ** int(
        quarters % 4
    )
    rotation = numpy.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    old = numpy.array(source.shape)[plane]
    new = (abs(rotation) @ old + 0.5).astype(int) if reshape else old
    matrix, shape = numpy.zeros((source.ndim, source.ndim + 1)), numpy.array(source.shape)
    matrix[numpy.ix_(plane, plane)], shape[plane] = rotation, new
    matrix[plane, -1] = (old - 1) / 2 - rotation @ ((new - 1) / 2)
    settings = output, order, mode, cval, prefilter, {*range(source.ndim)} - {*plane}
    return _resampled(source, matrix, tuple(shape.tolist()), *settings)


publish(globals())
