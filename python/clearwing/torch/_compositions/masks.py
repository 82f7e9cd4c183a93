"""Ops that select by a mask. The size of a result is data, so they wait for the device."""

from typing import Any

import torch

from clearwing.torch._backend import aten, is_ours
from clearwing.torch._compositions._arrays import on_arrays
from clearwing.torch._long_tail import composition


@composition(aten.nonzero.default)
def _nonzero(self: torch.Tensor) -> torch.Tensor:
    import clearwing.array as cp

    return on_arrays(cp.argwhere, torch.atleast_1d(self != 0))[:, : self.ndim]


@composition(aten.nonzero_static.default)
def _nonzero_static(self: torch.Tensor, *, size: int, fill_value: int = -1) -> Any:
    if size < 0:
        return NotImplemented
    found = _nonzero(self)[:size]
    return torch.cat([found, found.new_full((size - len(found), self.ndim), fill_value)])


@composition(aten.masked_select.default)
def _masked_select(self: torch.Tensor, mask: torch.Tensor) -> Any:
    if mask.dtype != torch.bool:
        return NotImplemented
    self, mask = torch.broadcast_tensors(self, mask)
    return self.reshape(-1)[mask.reshape(-1)]


def _is_mask(index: torch.Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _as_integers(self: torch.Tensor, indices: list[torch.Tensor | None]) -> list[Any] | None:
    """Return indices that the table takes; or None, if these were such already, or do not fit."""
    plain: list[Any] = []
    for index in indices:
        if index is None or not _is_mask(index):
            plain.append(index if index is None else index.to(self.device))
        elif index.shape == self.shape[len(plain) : len(plain) + index.ndim]:
            plain += index.nonzero().to(self.device).unbind(1)
        else:
            return None
    is_same = len(plain) == len(indices) and all(
        a is b for a, b in zip(plain, indices, strict=True)
    )
    return None if is_same or not is_ours(self) else plain


def _with_integers(op: Any) -> None:
    @composition(op)
    def _(self: torch.Tensor, indices: list[torch.Tensor | None], *others: Any) -> Any:
        plain = _as_integers(self, indices)
        return NotImplemented if plain is None else op(self, plain, *others)


for _op in (
    aten.index.Tensor,
    aten.index_put.default,
    aten.index_put_.default,
    aten._index_put_impl_.default,
):
    _with_integers(_op)
