"""The copies under `nn.DataParallel`, which PyTorch's C++ makes only between CUDA devices."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.parallel import comm

from clearwing.torch import _placement
from clearwing.torch._backend import NAME
from clearwing.torch._patching import Original, comfort, wrap

Tensors = Sequence[torch.Tensor]


def _at(device: Any) -> torch.device:
    is_host = device == -1 or str(device) == "cpu"
    return torch.device("cpu") if is_host else torch.device(NAME, _placement.index_of(device))


def _scatter(
    tensor: torch.Tensor, devices: Any, chunk_sizes: Any = None, dim: int = 0, streams: Any = None
) -> Tensors:
    parts = tensor.split(list(chunk_sizes), dim) if chunk_sizes else tensor.chunk(len(devices), dim)
    return tuple(part.to(_at(device)) for part, device in zip(parts, devices, strict=False))


def _gather(tensors: Tensors, dim: int = 0, destination: Any = None) -> torch.Tensor:
    return torch.cat([tensor.to(_at(destination)) for tensor in tensors], dim)


def _broadcast(tensors: Tensors, devices: Any, buffer_size: int = 0) -> list[Tensors]:
    return [[tensor.to(_at(device)) for tensor in tensors] for device in devices]


def _sum(inputs: Tensors, destination: Any = None) -> torch.Tensor:
    first, *others = (tensor.to(_at(destination)) for tensor in inputs)
    return sum(others, first.clone())


def _unless_cuda(name: str, ours: Callable[..., Any]) -> None:
    @wrap(comm, name)
    def _(original: Original, *arguments: Any, **named: Any) -> Any:
        is_for_cuda = torch.cuda.is_available() or "out" in named
        return (original if is_for_cuda else ours)(*arguments, **named)


@comfort("`nn.DataParallel` does not work: use `DistributedDataParallel`")
def install() -> None:
    """Replace them, where there is no real CUDA device to serve."""
    _unless_cuda("scatter", _scatter)
    _unless_cuda("gather", _gather)
    _unless_cuda("broadcast_coalesced", _broadcast)
    _unless_cuda("reduce_add", _sum)
