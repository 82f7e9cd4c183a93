"""Builds and launches the arrays' hand-written kernels, which run over a flat range of work-items.

Source files are named by their path under `clearwing/array`, and follow `prelude.cl`.
"""

import functools
import struct
from collections.abc import Sequence
from importlib import resources
from typing import Any

import numpy

from clearwing._library import checked, in_use
from clearwing.array import _core
from clearwing.array._common import Number
from clearwing.array._common import widest_float as widest_float
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray
from clearwing.array._shapes import broadcast_to

# An array of `clearwing.array`.
Array = Any

GROUP = 128
_BYTE = numpy.dtype(numpy.uint8)
_C_TYPES = {
    "b1": "uchar", "i1": "char", "i2": "short", "i4": "int", "i8": "long",
    "u1": "uchar", "u2": "ushort", "u4": "uint", "u8": "ulong",
    "f4": "float", "f8": "double", "c8": "float2", "c16": "double2",
}  # fmt: skip


@functools.cache
def is_cpu(device: int) -> bool:
    """Return whether a device's tuning profile is the one for CPU runtimes."""
    name: bytes = checked.cw_device_profile(_core.device_handle(device))
    return name.split()[0] == b"cpu"  # a tuned profile is "BASE + FILE"


@functools.cache
def _launch_cost(device: int) -> int:
    """Return the operations in one launch. A watchdog allows 2 s.

    An old GPU of 24 compute units takes a tenth of a second over 2^32 in float64.
    """
    return max(1, in_use()[device].compute_units // 24) << 32


def longs(*numbers: int) -> bytes:
    """Return a `long` argument, or a vector or structure of them."""
    return struct.pack(f"{len(numbers)}q", *numbers)


@functools.lru_cache(maxsize=1024)
def _kernel(device: int, files: tuple[str, ...], name: str, **macros: Any) -> Any:
    lines = []
    for macro, value in macros.items():
        typed = isinstance(value, numpy.dtype)
        lines.append(f"#define {macro} {_C_TYPES[value.str[1:]] if typed else value}")
    if any(line.endswith(("double", "double2")) for line in lines):
        lines += ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "#define WIDE"]
    folder = resources.files("clearwing.array")
    lines += [folder.joinpath(file).read_text("utf-8") for file in ("_each/prelude.cl", *files)]
    return _core.Kernel(device, name, "\n".join(lines))


def _packed(argument: ndarray) -> ndarray:
    is_packed = argument._c_contiguous and argument._offset % argument.itemsize == 0
    return argument if is_packed else argument.copy()


def launch(
    files: tuple[str, ...],
    name: str,
    count: int,
    arguments: Sequence[Any],
    cost: int = 1,
    access: str = "w",
    group: int = GROUP,
    **macros: Any,
) -> None:
    """Run `count` work-items of about `cost` operations each, in as many launches as that needs.

    The kernel writes a first argument, a packed array, for each letter of `access`. It reads the
    others, which are None, bytes, or arrays that it sees packed. A macro's value is text, a number,
    or a dtype that stands for its C type.
    """
    if count == 0:
        return
    result, others = arguments[0], arguments[len(access) :]
    kernel = _kernel(result._device, files, name, GROUP=group, **macros)
    others = [_packed(each) if isinstance(each, ndarray) else each for each in others]
    step = max(_launch_cost(result._device) // (max(cost, 1) * group), 64) * group
    for first in range(0, count, step):
        end = min(first + step, count)
        letters = "r" + ("u" * len(access) if first else access) + "r" * len(others)
        groups = -(-(end - first) // group)
        given = longs(first, end), *arguments[: len(access)], *others
        kernel.launch((groups,), (group,), given, letters)


def operand(value: Any, dtype: Any) -> Any:
    """Return an operand for `evaluate`. A number stays on the host, which saves it a launch."""
    return numpy.dtype(dtype).type(value) if isinstance(value, Number) else asarray(value, dtype)


def evaluate(
    files: tuple[str, ...],
    expression: str,
    operands: Sequence[Array],
    shape: tuple[int, ...],
    dtype: Any,
    cost: int,
    extra: bytes = bytes(16),
    **macros: Any,
) -> Array:
    """Return `expression` of up to three operands, `a`, `b` and `c`, broadcast to `shape`.

    They are arrays, or NumPy's scalars. It can also use the element's position `i`, and the ulong2
    `extra`.
    """
    result = _core.left_unfilled(ndarray(shape, dtype))
    arrays: list[Any] = [None] * 3
    numbers, steps, types = [b"0"] * 3, [-1] * 4, [_BYTE] * 3
    for place, x in enumerate(operands):
        types[place] = x.dtype
        if not isinstance(x, ndarray):
            numbers[place] = x.tobytes()
            continue
        numbers[place], steps[place] = bytes(x.itemsize), x.size != 1
        arrays[place] = x if x.size == 1 or x.shape == shape else broadcast_to(x, shape)
    # A GPU would spend longer starting work-items than on one cheap element for each.
    each = 8 if cost <= 1000 and not is_cpu(result._device) else 1
    launch(
        (*files, "_each/evaluate.cl"),
        "evaluate",
        -(-result.size // (each * GROUP)) * GROUP,
        (result, *arrays, *numbers, struct.pack("4i", *steps), longs(result.size), extra),
        cost * each,
        EACH=each,
        EXPRESSION=expression,
        RESULT=result.dtype,
        FIRST=types[0],
        SECOND=types[1],
        THIRD=types[2],
        **macros,
    )
    return result
