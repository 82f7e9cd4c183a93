"""The copies that the table declines: across devices, with a cast, or with gaps on the host."""

import warnings
from typing import Any

import torch

from clearwing.torch._backend import DTYPES, aten, is_ours
from clearwing.torch._long_tail import composition

_MOST_AXES = 16


def _real_part(source: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    if dtype == torch.bool:
        return source != 0
    warnings.warn("Casting complex values to real discards the imaginary part", stacklevel=2)
    return source.real


@composition(aten.copy_.default)
def _copy(self: torch.Tensor, source: Any, non_blocking: bool = False) -> torch.Tensor:
    if self.is_meta:
        return self
    source = torch.as_tensor(source, device=None if torch.is_tensor(source) else "cpu")
    for each in (self, source):
        if is_ours(each) and each.dtype not in DTYPES:
            raise TypeError(f"an OpenCL device has no tensors of the dtype {each.dtype}")
    if self.ndim > _MOST_AXES:
        raise RuntimeError(f"a tensor on an OpenCL device has at most {_MOST_AXES} axes")
    if source.is_complex() and not self.is_complex():
        return self.copy_(_real_part(source, self.dtype))
    # This raises for shapes that do not broadcast, and for a target that overlaps itself.
    torch.empty_strided(self.shape, self.stride(), device="meta").copy_(
        torch.empty(source.shape, device="meta")
    )
    if is_ours(source):
        host = torch.empty(source.shape, dtype=source.dtype, device="cpu")
        if source.device == self.device:
            return NotImplemented
        return self.copy_(host.copy_(source))
    plain = source.to("cpu", self.dtype).contiguous()
    return NotImplemented if plain is source else self.copy_(plain)


@composition(aten._to_copy.default)
def _to_copy(
    self: torch.Tensor,
    *,
    dtype: torch.dtype | None = None,
    layout: torch.layout | None = None,
    device: torch.device | None = None,
    pin_memory: bool | None = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format | None = None,
) -> Any:
    """Every copy is done with the host's memory when it returns, so none has to be pinned."""
    result = torch.empty_like(
        self,
        dtype=dtype,
        layout=layout,
        device=device,
        memory_format=memory_format or torch.preserve_format,
    )
    return result.copy_(self)
