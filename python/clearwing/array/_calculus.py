"""Differences, slopes, areas and interpolation of samples."""

import math
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._common import (
    Axes,
    along,
    floating,
    normal_axes,
    normal_axis,
    replaced,
    widened,
)
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray, full
from clearwing.array._joining import concatenate
from clearwing.array._searching import searchsorted, where
from clearwing.array._shapes import moveaxis
from clearwing.array._ufuncs import isnan, join_parts

__all__ = ["diff", "ediff1d", "gradient", "interp", "trapezoid", "trapz", "unwrap"]


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> ndarray:
    """Return the differences of neighbours, taken `n` times."""
    a = asarray(a)
    if n < 0 or a.ndim == 0:
        raise ValueError("diff needs an order that is not negative, and at least one dimension")
    if n == 0:
        return a
    axis = normal_axis(axis, a.ndim)
    parts = [asarray(part) for part in (prepend, a, append) if part is not None]
    if len(parts) > 1:
        a = concatenate([p if p.ndim else full(replaced(a.shape, axis, 1), p) for p in parts], axis)
    for _ in range(n):
        later, earlier = a[along(axis, slice(1, None))], a[along(axis, slice(-1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def ediff1d(arr: Any, to_end: Any = None, to_begin: Any = None) -> ndarray:
    """Return the differences of the flattened elements, between other numbers."""
    flat = asarray(arr).reshape(-1)
    parts = (to_begin, flat[1:] - flat[:-1], to_end)
    return concatenate([part for part in parts if part is not None], None, dtype=flat.dtype)


def _parabola_slope(values: list[ndarray], gaps: list[Any], at: int) -> ndarray:
    """Return the slope, at one of three points, of the parabola through them."""
    first, second = (values[1] - values[0]) / gaps[0], (values[2] - values[1]) / gaps[1]
    bend = (second - first) / (gaps[0] + gaps[1])
    return [first - bend * gaps[0], first + bend * gaps[0], second + bend * gaps[1]][at]


def _slope(f: ndarray, spacing: Any, edge_order: int) -> ndarray:
    """Along the last axis."""
    length = f.shape[-1]
    if length <= edge_order:
        raise ValueError(f"a gradient needs at least {edge_order + 1} elements along its axis")
    is_even = np.ndim(spacing) == 0
    gaps = full(length - 1, spacing, f.real.dtype) if is_even else diff(floating(asarray(spacing)))
    if gaps.shape != (length - 1,):
        raise ValueError("distances must be scalars, or 1d and as long as their axis")

    def parabolas(start: int, count: int, at: int) -> ndarray:
        spans = [slice(start + i, start + i + count) for i in range(3)]
        return _parabola_slope([f[..., span] for span in spans], [gaps[s] for s in spans[:2]], at)

    inside = (f[..., 2:] - f[..., :-2]) / (2 * gaps[1:]) if is_even else parabolas(0, length - 2, 1)
    if edge_order == 2:
        return concatenate([parabolas(0, 1, 0), inside, parabolas(length - 3, 1, 2)], -1)
    return concatenate([diff(f[..., :2]) / gaps[:1], inside, diff(f[..., -2:]) / gaps[-1:]], -1)


def gradient(f: Any, *varargs: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    """Return the slope along each axis, by central differences."""
    f = floating(asarray(f))
    axes = normal_axes(axis, f.ndim)
    spacings = varargs or (1,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError("give no spacing, one scalar, or a spacing for each axis")
    if edge_order not in (1, 2):
        raise ValueError("edge_order must be 1 or 2")
    slopes = tuple(
        moveaxis(_slope(moveaxis(widened(f), at, -1), spacing, edge_order), -1, at).astype(
            f.dtype, "C"
        )
        for at, spacing in zip(axes, spacings, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> ndarray:
    """Return the area under samples, by the trapezoidal rule."""
    y = moveaxis(asarray(y), axis, -1)
    if x is not None:
        x = asarray(x)
        dx = diff(x if x.ndim == 1 else moveaxis(x, axis, -1))
    return (dx * (y[..., 1:] + y[..., :-1]) / 2.0).sum(-1)


def unwrap(
    p: Any, discont: float | None = None, axis: int = -1, *, period: Any = 2 * math.pi
) -> ndarray:
    """Return angles with whole periods added so that neighbours differ least."""
    p = asarray(p)
    dtype = np.result_type(p.dtype, period)
    lines = moveaxis(p.astype(dtype), axis, -1)
    steps = diff(lines)
    half = period // 2 if dtype.kind in "iu" else period / 2
    folded = (steps + half) % period - half
    if half * 2 == period:
        folded = where((folded == -half) & (steps > 0), half, folded)
    is_smooth = abs(steps) < (period / 2 if discont is None else discont)
    lines[..., 1:] += where(is_smooth, 0, folded - steps).cumsum(-1, dtype)
    return moveaxis(lines, -1, axis)


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: float | None = None
) -> ndarray:
    """Return, at `x`, the straight lines between the points that rising `xp` and `fp` give."""
    x, xp, fp = asarray(x), asarray(xp), asarray(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0:
        raise ValueError("xp and fp must be 1-D sequences of the same length, and not empty")
    if "c" in (x.dtype.kind, xp.dtype.kind):
        raise TypeError("x and xp must be real")
    x, xp, fp = (
        x.astype(float),
        xp.astype(float),
        fp.astype(complex if fp.dtype.kind == "c" else float),
    )
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        span = abs(period)
        order = (xp % span).argsort()
        x, xp, fp, left, right = x % span, (xp % span)[order], fp[order], None, None
        xp, fp = (
            concatenate([xp[-1:] - span, xp, xp[:1] + span]),
            concatenate([fp[-1:], fp, fp[:1]]),
        )
    after = searchsorted(xp, x, "right")
    (x0, y0), (x1, y1) = (
        (_core.gather(xp, at), _core.gather(fp, at))
        for at in ((after - 1).clip(0), after.clip(max=xp.size - 1))
    )

    def between(low: ndarray, high: ndarray) -> ndarray:
        slope = (high - low) / (x1 - x0)
        forward, backward = low + slope * (x - x0), high + slope * (x - x1)
        # From an infinite end only the other end's line is a number.
        return where((x == x0) | (low == high), low, where(isnan(forward), backward, forward))

    result = (
        join_parts(between(y0.real, y1.real), between(y0.imag, y1.imag))
        if fp.dtype.kind == "c"
        else between(y0, y1)
    )
    result = where(x < xp[0], fp[0] if left is None else left, result)
    return where(isnan(x), x, where(x > xp[-1], fp[-1] if right is None else right, result))


trapz = trapezoid
