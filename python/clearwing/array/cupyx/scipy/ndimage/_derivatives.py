"""The filters that estimate derivatives: edges, Laplacians and gradient magnitudes."""

from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import named, normal_axes, publish
from clearwing.array._each import Array

from ._arguments import deliver, each_axis, output_dtype, per_axis, working_float
from ._linear import gaussian_filter, symmetric_passes


def _edges(input: Array, axis: int, middle: int, output: Any, mode: Any, cval: Any) -> Array:
    rank = numpy.ndim(input)
    (axis,), modes = normal_axes(axis, rank), per_axis(mode, rank, "mode")
    across = [(other, (1, middle, 1), modes[other]) for other in range(rank) if other != axis]
    return symmetric_passes(input, [(axis, (-1, 0, 1), modes[axis]), *across], output, cval)


def prewitt(
    input: Array, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Array:
    """Return the difference along an axis, smoothed by (1, 1, 1) along the others."""
    return _edges(input, axis, 1, output, mode, cval)


def sobel(
    input: Array, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Array:
    """Return the difference along an axis, smoothed by (1, 2, 1) along the others."""
    return _edges(input, axis, 2, output, mode, cval)


def _derivatives(
    input: Array, derivative: Any, output: Any, mode: Any, cval: Any, extras: Any, axes: Any
) -> list[Array]:
    source, (arguments, keywords) = cp.asarray(input), extras
    dtype = output_dtype(output, source.dtype, source.shape)
    return [
        derivative(source, axis, dtype, edge, cval, *arguments, **(keywords or {}))
        for axis, edge in each_axis(normal_axes(axes, source.ndim), mode=mode)
    ]


def generic_laplace(
    input: Array,
    derivative2: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Array:
    """Return the sum over the axes of derivative2(input, axis, output, mode, cval)."""
    extras = extra_arguments, extra_keywords
    first, *rest = _derivatives(input, derivative2, output, mode, cval, extras, axes) or [
        cp.array(input)
    ]
    return deliver(sum(rest, first), output, first.dtype)


def generic_gradient_magnitude(
    input: Array,
    derivative: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Array:
    """Return the root of the sum of the squares of derivative(input, axis, output, mode, cval)."""
    parts = _derivatives(
        input, derivative, output, mode, cval, (extra_arguments, extra_keywords), axes
    )
    if not parts:
        return symmetric_passes(input, [], output, cval)
    total: Array = sum(part * part for part in parts)
    real = total.dtype if total.dtype.kind in "fc" else working_float(total.dtype)
    return deliver(cp.sqrt(total.astype(real, copy=False)), output, parts[0].dtype)


def laplace(
    input: Array, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Array:
    """Return the sum of the second differences."""

    def difference(source: Array, axis: int, dtype: Any, edge: str, fill: Any) -> Array:
        return symmetric_passes(source, [(axis, (1, -2, 1), edge)], dtype, fill)

    return generic_laplace(input, difference, output, mode, cval, axes=axes)


def _gaussian_operator(name: str, order: int, combine: Any, doc: str) -> Callable[..., Array]:
    def function(
        input: Array,
        sigma: Any,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        *,
        axes: Any = None,
        **kwargs: Any,
    ) -> Array:
        def derivative(source: Array, axis: int, dtype: Any, edge: str, fill: Any) -> Array:
            # In SciPy, only a Laplacian along some of the axes matches its sigmas to `axes`.
            smooth = normal_axes(axes, source.ndim)
            if order == 1 or len(smooth) == source.ndim:
                smooth = tuple(range(source.ndim))
            orders = [order * (other == axis) for other in smooth]
            return gaussian_filter(source, sigma, orders, dtype, edge, fill, axes=smooth, **kwargs)

        return combine(input, derivative, output, mode, cval, axes=axes)

    return named(function, name, doc)


gaussian_laplace = _gaussian_operator(
    "gaussian_laplace", 2, generic_laplace, "Return the sum of the second Gaussian derivatives."
)
gaussian_gradient_magnitude = _gaussian_operator(
    "gaussian_gradient_magnitude",
    1,
    generic_gradient_magnitude,
    "Return the length of the vector of first Gaussian derivatives.",
)


publish(globals())
