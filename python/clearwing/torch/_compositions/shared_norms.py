"""The halves of batch norm, between which `SyncBatchNorm` exchanges sums. The CPU has none."""

from typing import Any

import torch
from torch import Tensor

from clearwing.torch._backend import aten
from clearwing.torch._compositions._arrays import widened
from clearwing.torch._long_tail import composition


def _others(x: Tensor) -> list[int]:
    return [0, *range(2, x.ndim)]


def _across(channels: Tensor, x: Tensor) -> Tensor:
    return channels.reshape(-1, *[1] * (x.ndim - 2))


def _scale(invstd: Tensor, weight: Tensor | None, x: Tensor) -> Tensor:
    return _across(invstd if weight is None else invstd * weight, x)


@composition(aten.batch_norm_stats.default)
def _statistics(x: Tensor, eps: float) -> Any:
    variance, mean = torch.var_mean(widened(x), _others(x), correction=0)
    return mean, (variance + eps).rsqrt()


@composition(aten.batch_norm_gather_stats_with_counts.default)
def _gathered(
    x: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor,
) -> Any:
    counts = counts.to(means.dtype)[:, None]
    total = counts.sum()
    mean = (counts * means).sum(0) / total
    spreads = (invstds**-2 - eps).clamp(min=0) + (means - mean) ** 2
    variance = (counts * spreads).where(counts > 0, 0).sum(0) / total
    for running, now in (running_mean, mean), (running_var, variance * total / (total - 1)):
        if running is not None:
            running.copy_(widened(running).lerp(now, momentum))
    return mean, (variance + eps).rsqrt()


@composition(aten.batch_norm_elemt.default)
def _normalized(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, invstd: Tensor, eps: float
) -> Tensor:
    y = (x - _across(mean, x)) * _scale(invstd, weight, x)
    return (y if bias is None else y + _across(bias, x)).to(x.dtype)


@composition(aten.batch_norm_backward_reduce.default)
def _gradient_sums(
    gradient: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Tensor | None, *wanted: bool
) -> Any:
    plain = widened(gradient).sum(_others(x))
    weighed = (gradient * (x - _across(mean, x))).sum(_others(x))
    dtype = mean.dtype if weight is None else weight.dtype
    sums = plain, weighed, (weighed * invstd).to(dtype), plain.to(dtype, copy=True)
    is_wanted = wanted[0], *wanted
    return tuple(each if asked else None for each, asked in zip(sums, is_wanted, strict=True))


@composition(aten.batch_norm_backward_elemt.default)
def _gradient(
    gradient: Tensor,
    x: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    plain: Tensor,
    weighed: Tensor,
    counts: Tensor,
) -> Tensor:
    total = counts.sum()
    slope = _across(weighed * invstd**2 / total, x)
    centred = gradient - _across(plain / total, x) - (x - _across(mean, x)) * slope
    return (centred * _scale(invstd, weight, x)).to(x.dtype)
