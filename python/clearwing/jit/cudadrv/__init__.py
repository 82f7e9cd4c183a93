"""The one part of Numba's driver layer that programs import: its device arrays."""

from clearwing.jit.cudadrv import devicearray

__all__ = ["devicearray"]
