"""Builds and launches the kernels of `random` and `cupyx.scipy` that give each element a work-item.

Source files are named by their path under `clearwing/array`, and follow `prelude.cl`.
"""

import functools
import math
import struct
from collections.abc import Sequence
from importlib import resources
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._common import widest_float as widest_float
from clearwing.array._launching import C_TYPES
from clearwing.array.linalg._kernels import is_cpu as is_cpu

# An array of `clearwing.array`.
Array = Any

GROUP = 128
# Operations in one launch: a tenth of a second in float64 on an old GPU, whose watchdog allows 2 s.
_LAUNCH_COST = 1 << 32


def longs(*numbers: int) -> bytes:
    """Return a `long` argument, or a vector or structure of them."""
    return struct.pack(f"{len(numbers)}q", *numbers)


@functools.lru_cache(maxsize=1024)
def _kernel(device: int, files: tuple[str, ...], name: str, **macros: Any) -> Any:
    lines = [f"#define GROUP {GROUP}"]
    for macro, value in macros.items():
        typed = isinstance(value, numpy.dtype)
        lines.append(f"#define {macro} {C_TYPES[numpy.dtype(value.str).char] if typed else value}")
    if any(line.endswith(("double", "double2")) for line in lines):
        lines += ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "#define WIDE"]
    folder = resources.files("clearwing.array")
    lines += [folder.joinpath(file).read_text() for file in ("_each/prelude.cl", *files)]
    return _core.Kernel(device, name, "\n".join(lines))


def launch(
    files: tuple[str, ...],
    name: str,
    count: int,
    arguments: Sequence[Any],
    cost: int = 1,
    access: str = "w",
    **macros: Any,
) -> None:
    """Run `count` work-items of about `cost` operations each, in as many launches as that needs.

    The kernel writes (`access`) its first argument, and reads the others, which are packed arrays,
    None or bytes. A macro's value is text, a number, or a dtype that stands for its C type.
    """
    if count == 0:
        return
    kernel = _kernel(arguments[0]._device, files, name, **macros)
    step = max(_LAUNCH_COST // (max(cost, 1) * GROUP), 64) * GROUP
    for first in range(0, count, step):
        end = min(first + step, count)
        letters = "r" + ("u" if first else access) + "r" * (len(arguments) - 1)
        groups = -(-(end - first) // GROUP)
        kernel.launch((groups,), (GROUP,), (longs(first, end), *arguments), letters)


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

    It can also use the element's position `i`, and the ulong2 `extra`.
    """
    result = cp.empty(shape, dtype)
    packed = [
        x if x.size == 1 else cp.ascontiguousarray(cp.broadcast_to(x, shape)) for x in operands
    ]
    packed += packed[-1:] * (3 - len(packed))
    steps = struct.pack("4i", *(x.size != 1 for x in packed), 0)
    launch(
        (*files, "_each/evaluate.cl"),
        "evaluate",
        math.prod(shape),
        (result, *packed, steps, extra),
        cost,
        EXPRESSION=expression,
        RESULT=result.dtype,
        FIRST=packed[0].dtype,
        SECOND=packed[1].dtype,
        THIRD=packed[2].dtype,
        **macros,
    )
    return result
