"""Convolution and correlation of arrays with any number of axes: by sums, or by transforms."""

import math
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._common import along, is_inexact, normal_axes, publish, widened
from clearwing.array._each import Array, widest_float
from clearwing.array.cupyx.scipy.fft._fourier import next_fast_len
from clearwing.array.lib.stride_tricks import sliding_window_view

from ._arguments import extended, floats, overlap_added

_BOUNDARIES = {
    "fill": "constant",
    "pad": "constant",
    "wrap": "wrap",
    "circular": "wrap",
    "symm": "symmetric",
    "symmetric": "symmetric",
}


def _pair(in1: Any, in2: Any) -> tuple[Array, Array]:
    a, b = cp.asarray(in1), cp.asarray(in2)
    if a.ndim != b.ndim:
        raise ValueError(f"in1 and in2 should have the same dimensionality: {a.shape}, {b.shape}")
    return a, b


def _kept(first: Any, second: Any, mode: str, axes: Any = None) -> tuple[slice, ...]:
    """Return the part of the full convolution that a mode keeps, given two shapes."""
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"acceptable mode flags are 'valid', 'same', or 'full', not {mode!r}")
    axes = range(len(first)) if axes is None else axes
    if mode == "valid" and {-1, 1} <= {numpy.sign(first[i] - second[i]) for i in axes}:
        raise ValueError(
            "For 'valid' mode, one must be at least as large as the other in every dimension"
        )
    parts = []
    for axis, (n, m) in enumerate(zip(first, second, strict=True)):
        full = n + m - 1 if axis in axes else max(n, m)
        length = (
            n if mode == "same" else abs(n - m) + 1 if mode == "valid" and axis in axes else full
        )
        parts.append(slice((full - length) // 2, (full - length) // 2 + length))
    return tuple(parts)


def _summed(a: Array, b: Array, kept: Any, boundary: str = "constant", fill: Any = 0) -> Array:
    """Return a part of the full convolution, as sums of windows of `a`, which are never stored."""
    if a.size == 0 or b.size == 0:
        raise ValueError("neither in1 nor in2 may be empty")
    dtype = numpy.result_type(a.dtype, b.dtype)
    if boundary == "constant" and fill == 0 and b.size > a.size:
        a, b = b, a
    if a.ndim == 1 and boundary == "constant" and fill == 0:
        is_valid = kept[0].start >= len(b) - 1 and kept[0].stop <= len(a)
        whole, first = (
            (cp.convolve(a, b, "valid"), len(b) - 1) if is_valid else (cp.convolve(a, b), 0)
        )
        return whole[kept[0].start - first : kept[0].stop - first]
    a, b = widened(a.astype(dtype, copy=False)), widened(b.astype(dtype, copy=False))
    for axis, (part, taps) in enumerate(zip(kept, b.shape, strict=True)):
        before, after = taps - 1 - part.start, part.stop - a.shape[axis]
        a = extended(a, axis, max(before, 0), max(after, 0), boundary, fill)
        a = a[along(axis, slice(max(-before, 0), a.shape[axis] + min(after, 0)))]
    terms = sliding_window_view(a, b.shape) * cp.flip(b)
    return terms.sum(tuple(range(a.ndim, terms.ndim)), terms.dtype).astype(dtype, copy=False)


def _circular(a: Array, b: Array, lengths: list[int], axes: list[int]) -> Array:
    if not axes:
        return a * b
    is_real = a.dtype.kind == b.dtype.kind == "f"
    there, back = (cp.fft.rfftn, cp.fft.irfftn) if is_real else (cp.fft.fftn, cp.fft.ifftn)
    return back(there(a, lengths, axes) * there(b, lengths, axes), lengths, axes)


def _transformed_axes(a: Array, b: Array, axes: Any) -> list[int]:
    """Return the axes that need a transform: along the others, the arrays only broadcast."""
    if not (chosen := normal_axes(axes, a.ndim)) and a.ndim:
        raise ValueError("when provided, axes cannot be empty")
    long = [axis for axis in range(a.ndim) if a.shape[axis] != 1 != b.shape[axis]]
    if any(a.shape[axis] != b.shape[axis] for axis in long if axis not in chosen):
        raise ValueError(f"incompatible shapes for in1 and in2: {a.shape} and {b.shape}")
    return [axis for axis in long if axis in chosen]


def fftconvolve(in1: Array, in2: Array, mode: str = "full", axes: Any = None) -> Array:
    """Return the convolution of two arrays along some axes, by Fourier transforms."""
    a, b = _pair(in1, in2)
    if a.size == 0 or b.size == 0:
        return cp.zeros(0, widest_float())
    axes = _transformed_axes(a, b, axes)
    kept = _kept(a.shape, b.shape, mode, axes)
    if axes:
        a, b = floats(a), floats(b)
    # What wraps round may land on samples that are not kept.
    needed = (max(kept[i].stop, a.shape[i] + b.shape[i] - 1 - kept[i].start) for i in axes)
    lengths = [2 * next_fast_len(-(-length // 2)) for length in needed]
    return _circular(a, b, lengths, axes)[kept].copy()


def oaconvolve(in1: Array, in2: Array, mode: str = "full", axes: Any = None) -> Array:
    """Return the same by overlap and add, along the axis on which their lengths differ most."""
    a, b = _pair(in1, in2)
    long = _transformed_axes(a, b, axes) if a.size and b.size else []
    axis = max(long, key=lambda i: abs(math.log(a.shape[i] / b.shape[i])), default=None)
    if axis is None:
        return fftconvolve(a, b, mode, axes)
    kept = _kept(a.shape, b.shape, mode, long)
    small, large = sorted((a, b), key=lambda each: each.shape[axis])
    taps, length = small.shape[axis], large.shape[axis]
    hop = max(1 << (8 * taps).bit_length(), 256) - taps + 1
    if length < 2 * hop:
        return fftconvolve(a, b, mode, axes)
    large = cp.moveaxis(extended(large, axis, 0, -length % hop, "constant"), axis, -1)
    blocks = large.reshape(*large.shape[:-1], -1, hop)
    moved = [a.ndim if i == axis else i - (i > axis) for i in long]
    pieces = fftconvolve(blocks, cp.moveaxis(small, axis, -1)[..., None, :], "full", moved)
    return cp.moveaxis(overlap_added(pieces, hop), -1, axis)[kept].copy()


def _is_exact_by_transforms(a: Array, b: Array) -> bool:
    """Return whether rounding would give back integers' exact sums."""
    if is_inexact(numpy.result_type(a.dtype, b.dtype)):
        return True
    if "b" in (a.dtype.kind, b.dtype.kind) or widest_float() != numpy.float64:
        return False
    return math.prod(float(cp.linalg.norm(floats(each).ravel())) for each in (a, b)) < 2**44


def choose_conv_method(in1: Array, in2: Array, mode: str = "full") -> str:
    """Return "fft" or "direct", whichever is quicker.

    Transforms spread a NaN and drown small sums, so vectors are summed wherever SciPy sums them.
    """
    a, b = _pair(in1, in2)
    results = math.prod(part.stop - part.start for part in _kept(a.shape, b.shape, mode))
    full = math.prod(n + m - 1 for n, m in zip(a.shape, b.shape, strict=True))
    steps = max(full, 0) * math.log2(max(full, 2))
    is_quicker = (
        results * min(a.size, b.size) > (25 * steps + 5e6 if a.ndim == 1 else 6 * steps) > 0
    )
    return "fft" if is_quicker and _is_exact_by_transforms(a, b) else "direct"


def convolve(in1: Array, in2: Array, mode: str = "full", method: str = "auto") -> Array:
    """Return the convolution of two arrays, in their common dtype."""
    a, b = _pair(in1, in2)
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"Acceptable method flags are 'auto', 'direct', or 'fft', not {method!r}")
    if a.ndim == 0:
        return a * b
    kept, dtype = _kept(a.shape, b.shape, mode), numpy.result_type(a.dtype, b.dtype)
    if (choose_conv_method(a, b, mode) if method == "auto" else method) == "direct":
        return _summed(a, b, kept)
    result = fftconvolve(a, b, mode)
    if not is_inexact(dtype):
        result = cp.rint(result).astype(numpy.int64) if is_inexact(result.dtype) else result
    return result.astype(dtype, copy=False)


def correlate(in1: Array, in2: Array, mode: str = "full", method: str = "auto") -> Array:
    """Return the cross-correlation of two arrays."""
    return convolve(in1, cp.flip(cp.asarray(in2)).conj(), mode, method)


def _planar(in1: Any, in2: Any, mode: str, boundary: str, fill: Any, correlates: bool) -> Array:
    a, b = cp.asarray(in1), cp.asarray(in2)
    if not a.ndim == b.ndim == 2:
        raise ValueError(f"inputs must both be 2-D arrays, not of shapes {a.shape} and {b.shape}")
    if boundary not in _BOUNDARIES:
        raise ValueError(f"boundary must be 'fill', 'wrap' or 'symm', not {boundary!r}")
    fill, kept = cp.asnumpy(fill), _kept(a.shape, b.shape, mode)
    if fill.size != 1:
        raise ValueError("`fillvalue` must be scalar or an array with one element")
    if fill.dtype.kind == "c" and "c" not in (a.dtype.kind, b.dtype.kind):
        raise ValueError("could not cast `fillvalue` directly to the output type, which is real")
    if correlates and mode == "same":
        # An even kernel's centre is on the other side here than in `correlate`.
        kept = tuple(slice(m // 2, m // 2 + n) for n, m in zip(a.shape, b.shape, strict=True))
    b = cp.flip(b).conj() if correlates else b
    if mode == "valid":
        return _summed(a, b, kept)
    return _summed(a, b, kept, _BOUNDARIES[boundary], fill.item())


def convolve2d(
    in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """Return the convolution of two matrices, the first of which goes on as `boundary` says."""
    return _planar(in1, in2, mode, boundary, fillvalue, correlates=False)


def correlate2d(
    in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """Return their cross-correlation."""
    return _planar(in1, in2, mode, boundary, fillvalue, correlates=True)


def correlation_lags(in1_len: int, in2_len: int, mode: str = "full") -> Array:
    """Return the lag of each result of `correlate`."""
    (part,) = _kept([in1_len], [in2_len], mode)
    start = (in1_len + in2_len - 1) // 2 - in1_len // 2 if mode == "same" else part.start
    return cp.arange(part.stop - part.start) + (start - in2_len + 1)


publish(globals())
