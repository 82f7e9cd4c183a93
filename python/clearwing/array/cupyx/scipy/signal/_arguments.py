"""What signal's functions share: their dtypes, and how a signal goes on past its ends."""

from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._common import along, is_inexact, positions, replaced
from clearwing.array._each import Array, widest_float

# SciPy's names for extensions, and the arguments of `pad` that make them.
_PADDINGS: dict[str, dict[str, Any]] = {
    **{mode: {"mode": mode} for mode in ("wrap", "edge", "symmetric", "reflect")},
    "even": {"mode": "reflect"},
    "odd": {"mode": "reflect", "reflect_type": "odd"},
    "antireflect": {"mode": "reflect", "reflect_type": "odd"},
}


def common_float(*operands: Any) -> numpy.dtype[Any]:
    """Return the dtype that NumPy gives these arrays: float64 for integers, and never float16.

    Coefficients on the host do not ask for float64 from a device that lacks it.
    """
    given = [
        x if isinstance(x, cp.ndarray) else numpy.asarray(x) for x in operands if x is not None
    ]
    if any(x.dtype.kind in "OSUMm" for x in given):
        raise TypeError("a signal and its coefficients must be numbers")
    dtype = numpy.result_type(*(x.dtype for x in given))
    dtype = numpy.promote_types(dtype, "f" if is_inexact(dtype) else "d")
    are_floats = all(is_inexact(x.dtype) for x in given if isinstance(x, cp.ndarray))
    if are_floats and widest_float() == numpy.float32:
        return numpy.dtype("F" if dtype.kind == "c" else "f")
    return _core.device_dtype(dtype)


def floats(x: Any) -> Array:
    """Return an array in its own `common_float`."""
    return cp.asarray(x, common_float(x))


def precise(x: Any) -> Array:
    """Return an array in float64 or complex128, on a device that has them."""
    return cp.asarray(x, common_float(x, 0.0))


def ramp(count: int) -> Array:
    """Return `arange` in the device's widest float."""
    return cp.arange(count, dtype=widest_float())


def bin_frequencies(length: int, rate: float, one_sided: bool = False) -> Array:
    """Return `fftfreq` or `rfftfreq` in the device's widest float."""
    bins = ramp(length // 2 + 1 if one_sided else length)
    return (bins if one_sided else cp.where(2 * bins < length, bins, bins - length)) * (
        rate / length
    )


def stood_along(line: Array, axis: int, rank: int) -> Array:
    """Return a vector that broadcasts along one of `rank` axes."""
    return line.reshape(replaced((1,) * rank, axis, len(line)))


def extended(x: Array, axis: int, before: int, after: int, mode: str, fill: Any = 0) -> Array:
    """Return a signal with more samples at its ends, in any mode of `upfirdn` or `filtfilt`."""
    widths = [(before, after) if each == axis else (0, 0) for each in range(x.ndim)]
    if mode == "constant":
        return cp.pad(x, widths, constant_values=fill)
    if mode in _PADDINGS:
        return cp.pad(x, widths, **_PADDINGS[mode])
    length = x.shape[axis]
    place = positions(before + length + after, axis, x.ndim) - before
    if mode == "antisymmetric":
        mirrored = cp.pad(x, widths, "symmetric")
        return cp.where(place // length % 2 == 0, mirrored, -mirrored)
    if mode not in ("smooth", "line"):
        known = ", ".join([*_PADDINGS, "constant", "antisymmetric", "smooth", "line"])
        raise ValueError(f"Unknown mode {mode!r}: choose from {known}")
    if length < 2:
        raise ValueError(f"the mode {mode!r} needs two samples")
    reach = 1 if mode == "smooth" else length - 1
    rises = (x[along(axis, slice(reach, None))] - x[along(axis, slice(-reach))]) / reach
    slope = cp.where(place < 0, rises[along(axis, slice(1))], rises[along(axis, slice(-1, None))])
    beyond = (place - place.clip(0, length - 1)).astype(x.dtype)
    return cp.pad(x, widths, "edge") + cp.where(beyond == 0, 0, beyond * slope)


def overlap_added(frames: Array, hop: int) -> Array:
    """Return the sum of frames (..., count, length), each of which starts `hop` after the last."""
    *others, count, length = frames.shape
    parts, last = -(-length // hop), frames.ndim - 1
    # Frame i's part j goes to hop i + j. Rows that are read one hop too short are skewed so.
    split = extended(frames, last, 0, parts * hop - length, "constant")
    rows = split.reshape(*others, count, parts, hop).swapaxes(-2, -3)
    hops = count + parts - 1
    if parts == 2:
        both = enumerate((rows[..., 0, :, :], rows[..., 1, :, :]))
        total = cp.add(*(extended(row, last - 1, j, 1 - j, "constant") for j, row in both))
    else:
        flat = extended(rows, last, 0, parts, "constant").reshape(*others, parts * (hops + 1) * hop)
        total = flat[..., : parts * hops * hop].reshape(*others, parts, hops, hop).sum(-3)
    return total.reshape(*others, hops * hop)[..., : (count - 1) * hop + length]
