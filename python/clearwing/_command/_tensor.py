"""Just enough of the C API, on NumPy arrays, for the subcommands that exercise a device."""

import ctypes
import functools
import itertools
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearwing import _library

_REDUCE_SUM = 0


def _call(name: str, result: Any, *arguments: Any) -> Any:
    function = _library.library[name]  # a copy, so its result type is ours to set
    function.restype = result
    return function(*arguments)


@functools.cache
def number(naming_function: str, name: str) -> int:
    """Return the enumerator to which one of the library's functions gives this name."""
    names = (_call(naming_function, ctypes.c_char_p, index) for index in itertools.count())
    return next(i for i, found in enumerate(names) if found.decode().lower() == name)


def int64s(numbers: Sequence[int]) -> Any:
    """Return numbers as a C array."""
    return (ctypes.c_int64 * len(numbers))(*numbers)


class Tensor:
    """A value on the first device in use."""

    def __init__(self, function: str, *arguments: Any) -> None:
        """Hold what a function of the C API returns."""
        self._as_parameter_ = ctypes.c_void_p(_call(function, ctypes.c_void_p, *arguments))
        if not self._as_parameter_:
            raise _library.last_error()
        weakref.finalize(self, _library.library.cw_release, self._as_parameter_)

    def __matmul__(self, other: "Tensor") -> "Tensor":
        return Tensor("cw_matmul", self, other, False, False)

    def apply(self, op: str, *others: "Tensor") -> "Tensor":
        """Apply an elementwise op, by its name in clearwing_ops.def."""
        function = "cw_binary" if others else "cw_unary"
        return Tensor(function, number("cw_op_name", op), self, *others)

    def sum(self, *axes: int) -> "Tensor":
        """Sum over some axes."""
        return Tensor("cw_reduce", _REDUCE_SUM, self, sum(1 << axis for axis in axes), False)

    def take(self, indices: "Tensor") -> "Tensor":
        """Look up positions along the first axis."""
        return Tensor("cw_gather", self, indices, 0)

    def numpy(self) -> NDArray[Any]:
        """Compute the value, and copy it to the host."""
        rank = _library.library.cw_value_rank(self)
        shape = _call("cw_value_shape", ctypes.POINTER(ctypes.c_int64), self)[:rank]
        dtype = _call("cw_dtype_name", ctypes.c_char_p, _library.library.cw_value_dtype(self))
        array: NDArray[Any] = np.empty(shape, dtype.decode())
        _library.check(_library.library.cw_download(self, array.ctypes))
        return array


def upload(array: NDArray[Any]) -> Tensor:
    """Copy an array to the first device in use."""
    dtype = number("cw_dtype_name", array.dtype.name)
    data = np.ascontiguousarray(array).ctypes
    return Tensor("cw_upload", _library.devices()[0], dtype, array.ndim, int64s(array.shape), data)


def flush() -> None:
    """Start the pending work of the first device in use, without waiting for it."""
    _library.check(_library.library.cw_flush(_library.devices()[0]))


def relative_error(result: NDArray[Any], expected: NDArray[Any]) -> float:
    """Return the largest difference as a share of the largest expected value; NaN counts as inf."""
    error = np.abs(result - expected).max() / np.abs(expected).max()
    return float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))
