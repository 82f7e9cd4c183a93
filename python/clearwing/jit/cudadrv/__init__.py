"""The parts of Numba's driver layer that programs import: its device arrays and its runtime."""

from clearwing.jit.cudadrv import devicearray, runtime

__all__ = ["devicearray", "runtime"]
