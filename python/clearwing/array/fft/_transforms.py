"""NumPy's transforms: their lengths, axes and normalisation."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._common import along, deliver, normal_axis, replaced
from clearwing.array.linalg._stacks import Array, Dtype, conjugate

Sizes = Sequence[Any] | None
Norm = str | None

# The power of the length that divides a forward transform. An inverse takes the rest.
_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


def norm_power(norm: Norm, is_inverse: bool) -> float:
    """Return the power of the length that divides a transform."""
    if norm not in _POWERS:
        raise ValueError(f'Invalid norm value {norm!r}; should be "backward", "ortho" or "forward"')
    return 1 - _POWERS[norm] if is_inverse else _POWERS[norm]


def complex_dtype(x: Array) -> Dtype:
    """Return the dtype in which `x` is transformed."""
    return numpy.dtype(_core.device_dtype("F" if x.dtype.char in "efF" else "D"))


def axes_and_lengths(x: Array, s: Sizes, axes: Sizes, *, ends_real: bool = False) -> list[Any]:
    """Return each axis to transform with its length. The last may be that of a real result."""
    shape = x.shape
    if axes is None:
        axes = range(len(shape)) if s is None else range(-len(s), 0)
    axes = [normal_axis(axis, len(shape)) for axis in axes]
    if s is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    lengths = [shape[axis] for axis in axes]
    if ends_real and axes:
        lengths[-1] = 2 * (lengths[-1] - 1)
    for place, given in enumerate(() if s is None else s):
        if given is not None:
            lengths[place] = shape[axes[place]] if given == -1 else operator.index(given)
    if min(lengths, default=1) < 1:
        raise ValueError(f"Invalid number of FFT data points ({min(lengths)}) specified.")
    return list(zip(axes, lengths, strict=True))


def one_length(n: int | None) -> list[int | None]:
    """Return `n` as an `s`, in which alone -1 has a meaning."""
    if n is not None and n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    return [n]


def resized(x: Array, length: int, axis: int) -> Array:
    """Return `x` cut or padded with zeros to a length along an axis."""
    if x.shape[axis] == length:
        return x
    if x.shape[axis] > length:
        return x[along(axis, slice(length))]
    padded = cp.zeros(replaced(x.shape, axis, length), x.dtype)
    padded[along(axis, slice(x.shape[axis]))] = x
    return padded


def _finish(x: Array, steps: list[Any], power: float, out: Array | None) -> Array:
    if power:
        x = x * math.prod(length for _, length in steps) ** -power
    return deliver(x, out, "same_kind")


def _along_each(x: Array, steps: list[Any], is_inverse: bool) -> Array:
    x = x.astype(complex_dtype(x), copy=False)
    for axis, length in steps:
        x = _core.fft(resized(x, length, axis), axis, is_inverse)
    return x


def _complex(a: Any, s: Sizes, axes: Sizes, norm: Norm, out: Any, is_inverse: bool) -> Array:
    a, power = cp.asarray(a), norm_power(norm, is_inverse) - is_inverse
    steps = axes_and_lengths(a, s, axes)
    return _finish(_along_each(a, steps[::-1], is_inverse) if steps else a, steps, power, out)


def _from_real(a: Any, s: Sizes, axes: Sizes, norm: Norm, out: Any, is_inverse: bool) -> Array:
    a, power = cp.asarray(a), norm_power(norm, is_inverse)
    if a.dtype.kind == "c":
        raise TypeError(f"this transform takes a real array, not {a.dtype}; use `fft` or `.real`")
    steps = axes_and_lengths(a, s, axes)
    axis, length = steps[-1]
    a = resized(a.astype(complex_dtype(a).char.lower(), copy=False), length, axis)
    x = _along_each(_core.fft_of_real(a, axis), steps[-2::-1], is_inverse=False)
    return _finish(x.conj() if is_inverse else x, steps, power, out)


def _to_real(a: Any, s: Sizes, axes: Sizes, norm: Norm, out: Any, is_inverse: bool) -> Array:
    a, power = cp.asarray(a), norm_power(norm, is_inverse) - 1
    steps = axes_and_lengths(a, s, axes, ends_real=True)
    axis, length = steps[-1]
    x = _along_each(a if is_inverse else conjugate(a), steps[:-1], is_inverse=True)
    real = _core.fft_to_real(resized(x, length // 2 + 1, axis), axis, length)
    return _finish(real, steps, power, out)


def hfftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Array:
    """Return the real transform of half a Hermitian signal, along several axes."""
    return _to_real(a, s, axes, norm, None, is_inverse=False)


def ihfftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Array:
    """Return the inverse of `hfftn`."""
    return _from_real(a, s, axes, norm, None, is_inverse=True)


def fft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Array:
    """Return the discrete Fourier transform, along one axis."""
    return _complex(a, one_length(n), [axis], norm, out, is_inverse=False)


def ifft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Array:
    """Return the inverse transform, along one axis."""
    return _complex(a, one_length(n), [axis], norm, out, is_inverse=True)


def rfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Array:
    """Return the non-negative frequencies of a real array's transform, along one axis."""
    return _from_real(a, one_length(n), [axis], norm, out, is_inverse=False)


def irfft(
    a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """Return the real inverse of a transform's non-negative frequencies, along one axis."""
    return _to_real(a, one_length(n), [axis], norm, out, is_inverse=True)


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Array:
    """Return the real transform of half a Hermitian signal, along one axis."""
    return _to_real(a, one_length(n), [axis], norm, out, is_inverse=False)


def ihfft(
    a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """Return the half of a Hermitian signal whose transform is a real array, along one axis."""
    return _from_real(a, one_length(n), [axis], norm, out, is_inverse=True)


def fft2(
    a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """Return `fft` along two axes."""
    return _complex(a, s, axes, norm, out, is_inverse=False)


def fftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Array:
    """Return `fft` along several axes, by default all."""
    return _complex(a, s, axes, norm, out, is_inverse=False)


def ifft2(
    a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """Return `ifft` along two axes."""
    return _complex(a, s, axes, norm, out, is_inverse=True)


def ifftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Array:
    """Return `ifft` along several axes, by default all."""
    return _complex(a, s, axes, norm, out, is_inverse=True)


def rfft2(
    a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """Return `rfft` along two axes."""
    return _from_real(a, s, axes, norm, out, is_inverse=False)


def rfftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Array:
    """Return `rfft` along several axes, by default all."""
    return _from_real(a, s, axes, norm, out, is_inverse=False)


def irfft2(
    a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """Return `irfft` along two axes."""
    return _to_real(a, s, axes, norm, out, is_inverse=True)


def irfftn(
    a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None
) -> Array:
    """Return `irfft` along several axes, by default all."""
    return _to_real(a, s, axes, norm, out, is_inverse=True)
