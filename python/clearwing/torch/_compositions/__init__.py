"""Ops that are written as other ops, where PyTorch has no decomposition. Importing lists them."""

from clearwing.torch._compositions import masks, transfers

__all__ = ["masks", "transfers"]
