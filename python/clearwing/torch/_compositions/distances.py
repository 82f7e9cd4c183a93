"""Distances between all pairs of rows. The differences fuse with their sums, and are not stored."""

import math
from typing import Any

import torch

from clearwing.torch._backend import aten
from clearwing.torch._long_tail import composition


def _differences(x1: torch.Tensor, x2: torch.Tensor) -> torch.Tensor:
    return x1.unsqueeze(-2) - x2.unsqueeze(-3)


@composition(aten._cdist_forward.default)
def _cdist(x1: torch.Tensor, x2: torch.Tensor, p: float, compute_mode: int | None = None) -> Any:
    if p < 0 or x1.dtype != x2.dtype or x1.shape[-1] != x2.shape[-1] or x1.is_complex():
        return NotImplemented
    differences = _differences(x1, x2)
    return torch.linalg.vector_norm(differences, p if x1.shape[-1] else 1, -1)


@composition(aten._cdist_backward.default)
def _cdist_back(
    gradient: torch.Tensor, x1: torch.Tensor, x2: torch.Tensor, p: float, distances: torch.Tensor
) -> torch.Tensor:
    differences, distances = _differences(x1, x2), distances.unsqueeze(-1)
    if math.isinf(p):
        slopes = differences.sign() * (differences.abs() == distances)
    elif p in (0, 1):
        slopes = differences.sign() * p
    else:
        slopes = differences.sign() * (differences.abs() / distances) ** (p - 1)
    return (slopes.masked_fill(differences == 0, 0) * gradient.unsqueeze(-1)).sum(-2)


def _pairs(self: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return tuple(torch.triu_indices(len(self), len(self), 1, device=self.device))


@composition(aten._pdist_forward.default)
def _pdist(self: torch.Tensor, p: float = 2) -> torch.Tensor:
    return _cdist(self, self, p)[_pairs(self)]


@composition(aten._pdist_backward.default)
def _pdist_back(
    gradient: torch.Tensor, self: torch.Tensor, p: float, distances: torch.Tensor
) -> torch.Tensor:
    upper = self.new_zeros(len(self), len(self)).index_put(_pairs(self), gradient)
    return _cdist_back(upper + upper.T, self, self, p, _cdist(self, self, p))
