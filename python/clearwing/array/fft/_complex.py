"""Transforms along one axis, with no padding or normalisation: chooses the algorithm."""

import math

import clearwing.array as cp
from clearwing.array._common import along, replaced
from clearwing.array.linalg._kernels import Array, is_cpu
from clearwing.array.linalg._stacks import Dtype, real_dtype

from . import _stockham, _vkfft
from .config import get_plan_cache

# From this many elements, a transform is worth compiling kernels for.
LARGE = 1 << 17
# The largest prime factor that is summed directly, in small and large transforms; and the largest
# that VkFFT has a butterfly for.
_SMALL_PRIME, _LARGE_PRIME, _VKFFT_PRIME = 251, 61, 13


class _Bluestein:
    """A transform of any length, as a convolution with a chirp that is padded to a power of two."""

    def __init__(self, length: int, dtype: Dtype, is_inverse: bool) -> None:
        chirp = _stockham.unit_roots(length, 2 * length, dtype, squares=True)
        self._chirp = chirp.conj() if is_inverse else chirp
        self._padded = 1 << (2 * length - 2).bit_length()
        wrapped = resized(self._chirp.conj(), self._padded, 0)
        wrapped[1 - length :] = self._chirp[:0:-1].conj()
        self._filter = transform(wrapped, 0)
        self.nbytes = int(self._chirp.nbytes + self._filter.nbytes)

    def __call__(self, x: Array) -> Array:
        spectrum = transform(resized(x * self._chirp[:, None], self._padded, 1), 1)
        convolved = transform(spectrum * self._filter[:, None], 1, is_inverse=True, divides=True)
        return convolved[:, : x.shape[1]] * self._chirp[:, None]


def resized(x: Array, length: int, axis: int) -> Array:
    """Return `x` cut or padded with zeros to a length along an axis."""
    if x.shape[axis] >= length:
        return x[along(axis, slice(length))]
    padded = cp.zeros(replaced(x.shape, axis, length), x.dtype)
    padded[along(axis, slice(x.shape[axis]))] = x
    return padded


def uses_vkfft(device: int) -> bool:
    """Return whether large transforms go to VkFFT, whose kernels are shaped for GPUs."""
    return not is_cpu(device) and _vkfft.library() is not None


def _transform_middle(x: Array, is_inverse: bool, divides: bool) -> Array:
    _, length, inner = x.shape
    is_large, prime = x.size >= LARGE, _stockham.prime_factors(length)[-1]
    if is_large and uses_vkfft(x._device) and (inner == 1 or prime <= _VKFFT_PRIME):
        key = ("VkFFT", x.shape, x.dtype, is_inverse, divides)
        plan = get_plan_cache().fetch(key, lambda: _vkfft.Plan(x, is_inverse, divides))
        if not plan.is_refused:
            return plan(x)
    if prime <= (_LARGE_PRIME if is_large else _SMALL_PRIME):
        return _stockham.transform(x, is_inverse, divides, is_large)
    arguments = (length, x.dtype, is_inverse)
    result = get_plan_cache().fetch(("Bluestein", *arguments), lambda: _Bluestein(*arguments))(x)
    return result * (1 / length) if divides else result


def transform(x: Array, axis: int, *, is_inverse: bool = False, divides: bool = False) -> Array:
    """Return a new, packed transform of a complex array. An inverse may divide by its length."""
    length = x.shape[axis]
    if x.size == 0 or length == 1:
        return x.copy(order="C")
    if x.size >= _stockham.MOST_ELEMENTS:
        raise ValueError(f"a transform takes fewer than 2^31 elements, not {x.size}; split it")
    middle = cp.ascontiguousarray(x).reshape(math.prod(x.shape[:axis]), length, -1)
    return _transform_middle(middle, is_inverse, divides).reshape(x.shape)


def transform_real(x: Array, axis: int) -> Array:
    """Return the terms of a real array's transform that are not conjugates of earlier ones."""
    length, dtype = x.shape[axis], x.dtype.char.upper()
    if length % 2 or x.size == 0:
        return resized(transform(x.astype(dtype, order="C"), axis), length // 2 + 1, axis).copy()
    rows = x.swapaxes(axis, -1)
    if not rows.flags.c_contiguous or rows._offset % (2 * x.itemsize):
        rows = rows.copy(order="C")
    spectrum = _stockham.untangle(transform(rows.view(dtype), x.ndim - 1), is_inverse=False)
    return cp.ascontiguousarray(spectrum.swapaxes(axis, -1))


def restore_real(x: Array, axis: int, length: int) -> Array:
    """Return the real array of a length whose `transform_real` is `x`."""
    if length % 2 or x.size == 0:
        mirrored = x[along(axis, slice((length - 1) // 2, 0, -1))].conj()
        whole = cp.concatenate((x, mirrored), axis=axis)
        return transform(whole, axis, is_inverse=True, divides=True).real.copy(order="C")
    pairs = _stockham.untangle(cp.ascontiguousarray(x.swapaxes(axis, -1)), is_inverse=True)
    rows = transform(pairs, x.ndim - 1, is_inverse=True, divides=True).view(real_dtype(x.dtype))
    return cp.ascontiguousarray(rows.swapaxes(axis, -1))
