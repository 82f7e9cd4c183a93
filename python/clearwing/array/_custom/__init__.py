"""Kernels that a program writes itself, in CUDA C or OpenCL C."""

from clearwing.array._custom.elementwise import ElementwiseKernel
from clearwing.array._custom.fusion import fuse
from clearwing.array._custom.raw import RawKernel, RawModule
from clearwing.array._custom.reduction import ReductionKernel

__all__ = ["ElementwiseKernel", "RawKernel", "RawModule", "ReductionKernel", "fuse"]
