"""Launches the few kernels, in .cl files beside this one, that no composition does as well."""

import functools
from importlib import resources
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._core import ndarray

GROUP = 256
C_TYPES = {
    "?": "uchar", "b": "char", "h": "short", "i": "int", "l": "long",
    "B": "uchar", "H": "ushort", "I": "uint", "L": "ulong",
    "f": "float", "d": "double", "F": "float2", "D": "double2",
}  # fmt: skip


@functools.cache
def _build(device: int, name: str, letter: str) -> _core.Kernel:
    source = resources.files(__package__).joinpath(f"{name}.cl").read_text("utf-8")
    prelude = f"typedef {C_TYPES[letter]} T;\n#define IS_COMPLEX {int(letter in 'FD')}\n"
    if letter in "dD":
        prelude = f"#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n{prelude}"
    return _core.Kernel(device, name, prelude + source)


def launch(
    name: str,
    dtype: Any,
    items: int,
    inputs: list[ndarray],
    result: ndarray,
    *numbers: int,
    access: str = "w",
) -> ndarray:
    """Run a kernel, whose T is `dtype`, on packed arrays and then `long` numbers."""
    if items:
        arrays = [a if a._c_contiguous else a.copy() for a in inputs]
        arguments = [*arrays, result, *(np.int64(number).tobytes() for number in numbers)]
        kernel = _build(result._device, name, np.dtype(dtype).char)
        kernel.launch(
            -(-items // GROUP), GROUP, arguments, "r" * len(inputs) + access + "r" * len(numbers)
        )
    return result
