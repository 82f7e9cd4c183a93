"""Ops that are written as other ops, where PyTorch has no decomposition. Importing lists them."""

from clearwing.torch._compositions import (
    alignments,
    counting,
    distances,
    layers,
    masks,
    matrices,
    shared_norms,
    special,
    transfers,
)

__all__ = [
    "alignments",
    "counting",
    "distances",
    "layers",
    "masks",
    "matrices",
    "shared_norms",
    "special",
    "transfers",
]
