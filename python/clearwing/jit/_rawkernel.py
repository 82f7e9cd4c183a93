"""`cupyx.jit`: CuPy's spelling of kernels in Python, on the same compiler."""

import builtins
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import clearwing.array as cp
from clearwing.jit._compiler import atomics, intrinsics, warps
from clearwing.jit._compiler.builder import LOWERINGS, Builder, Intrinsic, Options
from clearwing.jit._compiler.flow import UnsupportedError
from clearwing.jit._compiler.objects import from_python
from clearwing.jit._compiler.values import NONE, Value, as_constant, literal
from clearwing.jit._dispatcher import Dispatcher, Launcher, _shape


class RawKernel(Dispatcher):
    """`kernel(grid, block, arguments)` launches it, and so does `kernel[grid, block](...)`."""

    def __call__(
        self, grid: Any, block: Any, args: Any, shared_mem: int = 0, stream: Any = None
    ) -> None:
        self[grid, block, stream, shared_mem or 0](*args)

    def __getitem__(self, configuration: Any) -> Launcher:
        launcher = super().__getitem__(configuration)
        return Launcher(self, _shape(launcher.griddim, launcher.blockdim, *configuration[3:]))

    @property
    def cached_codes(self) -> dict[Any, str]:
        """The OpenCL C for each signature so far."""
        return dict(self.inspect_source())

    @property
    def cached_code(self) -> str:
        """That of the first."""
        if not self.overloads:
            raise RuntimeError("No codes are cached: the kernel has not been launched")
        return next(iter(self.cached_codes.values()))


def rawkernel(*, mode: str = "cuda", device: bool = False) -> Callable[[Any], RawKernel]:
    """Return a decorator that makes a function a kernel, or one that only kernels can call."""
    if mode != "cuda":
        raise NotImplementedError(f"rawkernel has only the mode 'cuda', not {mode!r}")
    return lambda function: RawKernel(function, Options(), device)


def _range(out: Builder, *limits: Value, unroll: Value = NONE) -> Value:
    """Unrolling is left to the driver."""
    if not 1 <= len(limits) <= 3:
        raise UnsupportedError(f"range takes 1 to 3 integers, not {len(limits)}")
    return LOWERINGS[builtins.range](out, *limits)


def _shared_memory(out: Builder, dtype: Value, size: Value, alignment: Value = NONE) -> Value:
    return LOWERINGS[intrinsics.shared.array](out, literal(0) if size == NONE else size, dtype)


def _atomic(
    name: str, out: Builder, array: Value, index: Value, value: Value, alt_value: Value = NONE
) -> Value:
    if (alt_value == NONE) == (name == "cas"):
        raise UnsupportedError("atomic_cas takes two values, and the other atomics one")
    operation = getattr(atomics.atomic, f"{name}_" if name in ("and", "or") else name)
    return LOWERINGS[operation](out, array, index, value, *[alt_value] * (name == "cas"))


def _shuffle(
    kind: str, out: Builder, mask: Value, var: Value, val_id: Value, *, width: Value = NONE
) -> Value:
    lanes = warps.warpsize if width == NONE else as_constant(width, "a shuffle's width")
    if lanes not in (2, 4, 8, 16, 32):
        raise UnsupportedError(f"a shuffle's width is a power of 2 up to 32, not {lanes}")
    return warps.shuffle(kind, lanes, out, mask, var, val_id)


_SHUFFLES = {"shfl": "from", "shfl_up": "up", "shfl_down": "down", "shfl_xor": "xor"}
_OWN_LOWERINGS: dict[str, Any] = {
    "range": _range,
    "shared_memory": _shared_memory,
    "laneid": lambda out: from_python(out, warps.laneid),
    **{f"{name}_sync": functools.partial(_shuffle, kind) for name, kind in _SHUFFLES.items()},
    **{
        f"atomic_{name}": functools.partial(_atomic, name)
        for name in ("add", "sub", "exch", "min", "max", "inc", "dec", "cas", "and", "or", "xor")
    },
}
NAMES: dict[str, Any] = {
    "rawkernel": rawkernel,
    "syncthreads": intrinsics.barrier,
    "syncwarp": warps.syncwarp,
    "warpsize": warps.warpsize,
    **{
        name: getattr(intrinsics, name)
        for name in ("threadIdx", "blockIdx", "blockDim", "gridDim", "grid", "gridsize")
    },
    **{name: Intrinsic(each, f"cupyx.jit.{name}") for name, each in _OWN_LOWERINGS.items()},
}

# CuPy's kernels call its own ufuncs where Numba's call NumPy's.
LOWERINGS.update(
    {
        getattr(cp, name): LOWERINGS[theirs]
        for name, theirs in vars(np).items()
        if isinstance(theirs, np.ufunc) and theirs in LOWERINGS and name in vars(cp)
    }
)
