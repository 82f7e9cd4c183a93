"""Distinct elements, histograms and samplers of counts. Most of them wait for the device."""

import math
from typing import Any

import torch

from clearwing.torch._backend import aten
from clearwing.torch._compositions._arrays import on_arrays, widened
from clearwing.torch._long_tail import composition


def _distinct(
    self: torch.Tensor, dim: int | None, has_inverse: bool, has_counts: bool, is_in_runs: bool
) -> Any:
    import clearwing.array as cp

    rows = self.reshape(-1) if dim is None else self.movedim(dim, 0)
    if self.is_complex() or (dim is not None and not self.numel()):
        return NotImplemented
    if is_in_runs:
        starts = torch.ones(len(rows), dtype=torch.bool, device=self.device)
        starts[1:] = (rows[1:] != rows[:-1]).unsqueeze(-1).flatten(1).any(1)
        firsts, inverse = starts.nonzero()[:, 0], starts.cumsum(0) - 1
        counts = firsts.diff(append=firsts.new_full((1,), len(rows)))
    else:
        axis = None if dim is None else 0
        firsts, inverse, counts = on_arrays(
            lambda x: cp.unique(x, True, True, True, axis, equal_nan=False)[1:], widened(rows)
        )
    nothing = firsts.new_empty(0)
    if dim is not None:
        return rows[firsts].movedim(0, dim), inverse.reshape(-1), counts
    inverse = inverse.reshape(self.shape) if has_inverse or has_counts else nothing
    return rows[firsts], inverse, counts if has_counts else nothing


@composition(aten._unique.default)
def _unique(self: torch.Tensor, sorted: bool = True, return_inverse: bool = False) -> Any:
    return _distinct(self, None, return_inverse, False, False)[:2]


@composition(aten._unique2.default)
def _unique2(
    self: torch.Tensor, sorted: bool = True, return_inverse: bool = False, counts: bool = False
) -> Any:
    return _distinct(self, None, return_inverse, counts, False)


@composition(aten.unique_dim.default)
def _unique_slices(self: torch.Tensor, dim: int, *options: bool) -> Any:
    return _distinct(self, dim, True, True, False)


@composition(aten.unique_dim_consecutive.default)
def _runs_of_slices(self: torch.Tensor, dim: int, *options: bool) -> Any:
    return _distinct(self, dim, True, True, True)


@composition(aten.unique_consecutive.default)
def _runs(
    self: torch.Tensor, return_inverse: bool = False, counts: bool = False, dim: int | None = None
) -> Any:
    return _distinct(self, dim, return_inverse, counts, True)


@composition(aten.histc.default)
def _histogram(self: torch.Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Any:
    """It takes integers too, as CUDA's does, which mixtures of experts rely on."""
    if low == high and self.numel():
        low, high = map(float, self.aminmax())
    if low == high:
        low, high = low - 1, high + 1
    if bins <= 0 or not 0 < high - low < math.inf or self.is_complex() or self.dtype == torch.bool:
        return NotImplemented
    x = widened(self).reshape(-1)
    places = ((x - low) * bins / (high - low)).long().clamp(0, bins - 1)
    is_counted = (x >= low) & (x <= high)
    return places.new_zeros(bins).index_add(0, places, is_counted.long()).to(self.dtype)


def _generator(like: torch.Tensor, generator: Any) -> Any:
    import clearwing.array as cp

    seed = like.new_empty((), dtype=torch.int64).random_(generator=generator)
    return cp.random.default_rng(int(seed))


@composition(aten.poisson.default)
def _poisson(self: torch.Tensor, generator: Any = None) -> Any:
    if not self.is_floating_point():
        return NotImplemented
    return on_arrays(_generator(self, generator).poisson, widened(self)).to(self.dtype)


@composition(aten.binomial.default)
def _binomial(count: torch.Tensor, prob: torch.Tensor, generator: Any = None) -> Any:
    if not count.is_floating_point() or count.dtype != prob.dtype:
        return NotImplemented
    draw = _generator(count, generator).binomial
    return on_arrays(draw, count.long(), widened(prob)).to(count.dtype)
