"""Sparse tensors in the COO layout, with the ops that sparse gradients and their optimisers need.

PyTorch keeps such a tensor as two dense ones, of indices and of values, which are on the device.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from clearwing.torch import _long_tail
from clearwing.torch._backend import KEY, SPARSE_KEY, aten, has_kernel, library, override

_Key = torch._C.DispatchKey
# The CPU's kernels of these touch no element themselves, but only call other ops.
_FOR_ANY_DEVICE = """
    _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors empty.memory_format
    empty_like _indices _values indices values _nnz sparse_dim dense_dim is_coalesced _coalesced_
    clone copy_ copy_sparse_to_sparse_ resize_as_sparse_ sparse_resize_ sparse_resize_and_clear_
    zero_ zeros.out _to_dense add.Tensor add_.Tensor sub.Tensor sub_.Tensor sub.out neg neg_ neg.out
    abs abs_ sqrt sqrt_ isnan isinf pow.Tensor_Scalar pow.Tensor_Scalar_out
"""
_fallback_library = torch.library.Library("_", "IMPL")


def _made(indices: torch.Tensor, values: torch.Tensor, shape: Any, is_coalesced: bool) -> Any:
    return aten._sparse_coo_tensor_unsafe(
        indices,
        values,
        shape,
        dtype=values.dtype,
        layout=torch.sparse_coo,
        device=values.device,
        is_coalesced=is_coalesced,
    )


def _coalesce(self: torch.Tensor) -> Any:
    indices, values, sizes = self._indices(), self._values(), self.shape[: self.sparse_dim()]
    flat = indices.new_zeros(self._nnz())
    for row, size in zip(indices, sizes, strict=True):
        flat = flat * size + row
    distinct, places = flat.unique(return_inverse=True)
    sums = values.new_zeros(len(distinct), *values.shape[1:]).index_add_(0, places, values)
    kept = indices.new_zeros(len(sizes), len(distinct)).index_copy_(1, places, indices)
    return _made(kept, sums, self.shape, True)


def _add(self: torch.Tensor, other: torch.Tensor, *, alpha: Any = 1, out: torch.Tensor) -> Any:
    is_alike = self.shape == other.shape and self.dtype == other.dtype == out.dtype
    if not (is_alike and other.is_sparse and other.sparse_dim() and out.layout == self.layout):
        return NotImplemented
    indices, values = other._indices(), other._values() if alpha == 1 else other._values() * alpha
    if not self.is_sparse:
        if out.shape != self.shape:
            out.resize_(self.shape)
        return out.copy_(self).index_put_(tuple(indices), values, accumulate=True)
    if self._nnz():
        indices, values = (
            torch.cat([self._indices(), indices], 1),
            torch.cat([self._values(), values]),
        )
    total = _made(indices, values, self.shape, False)
    # Momentum would otherwise grow with every step.
    is_long = total._nnz() > math.prod(total.shape[: total.sparse_dim()])
    return out.copy_(total.coalesce() if is_long else total)


def _mask(self: torch.Tensor, mask: torch.Tensor) -> Any:
    if self.is_sparse or self.shape != mask.shape or not mask.sparse_dim():
        return NotImplemented
    indices = mask._indices().clone()
    return _made(indices, self[tuple(indices)], self.shape, mask.is_coalesced())


def _is_number(value: Any) -> bool:
    return not torch.is_tensor(value) or not (value.ndim or value.is_sparse)


def _scaled(op: Any, self: Any, other: Any) -> Any:
    if op is torch.mul and _is_number(self):
        self, other = other, self
    if not _is_number(other) or not self.is_sparse:
        return NotImplemented
    return _made(
        self._indices().clone(), op(self._values(), other), self.shape, self.is_coalesced()
    )


def _scale(op: Any, self: torch.Tensor, other: Any, *, out: torch.Tensor | None = None) -> Any:
    result, out = _scaled(op, self, other), self if out is None else out
    if result is NotImplemented or not (out.is_sparse and torch.can_cast(result.dtype, out.dtype)):
        return NotImplemented
    return out.copy_(result)


_COMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten._coalesce.default: _coalesce,
    aten.add.out: _add,
    aten.sparse_mask.default: _mask,
    aten.mul.Tensor: functools.partial(_scaled, torch.mul),
    aten.div.Tensor: functools.partial(_scaled, torch.div),
    aten.mul_.Tensor: functools.partial(_scale, torch.mul),
    aten.div_.Tensor: functools.partial(_scale, torch.div),
    aten.mul.out: functools.partial(_scale, torch.mul),
    aten.div.out: functools.partial(_scale, torch.div),
}


def _run(op: Any, /, *arguments: Any, **named: Any) -> Any:
    return _long_tail.run_by(_COMPOSITIONS.get(op), op, arguments, named)


@_long_tail.composition(aten._embedding_bag_backward.default)
def _bags_back(*arguments: Any) -> Any:
    grad, indices, offsets, bags, sizes, _, rows, by_frequency, mode, is_sparse, *more = arguments
    if not is_sparse:
        return NotImplemented
    shared = grad, indices, offsets, bags, sizes, rows, by_frequency, mode
    return aten._embedding_bag_sparse_backward(*shared, *more)


def install() -> None:
    """Give the device sparse tensors. Their other ops run on the CPU."""
    _fallback_library.fallback(_run, SPARSE_KEY)
    for op in _COMPOSITIONS:
        library.impl(op, functools.partial(_run, op), SPARSE_KEY)
    for name in _FOR_ANY_DEVICE.split():
        packet, _, overload = name.partition(".")
        op = getattr(getattr(aten, packet), overload or "default")
        if has_kernel(op, "SparseCPU") and not has_kernel(op, SPARSE_KEY):
            library.impl(op, functools.partial(op._op_dk, _Key.SparseCPU), SPARSE_KEY)
    for op in (aten._to_sparse.default, aten._to_sparse.sparse_dim):
        override(op, functools.partial(op._op_dk, _Key.CPU), KEY)
