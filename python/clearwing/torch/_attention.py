"""Sends `scaled_dot_product_attention` to the fused op, which PyTorch chooses only in C++."""

from typing import Any

import torch

from clearwing.torch._backend import aten, is_ours, kernel

_OP = aten.scaled_dot_product_attention.default
_FUSED = aten._scaled_dot_product_fused_attention_overrideable.default


def _suits(query: Any, key: Any, value: Any, mask: Any, shares_heads: bool) -> bool:
    if not (
        query.ndim == key.ndim == value.ndim == 4
        and query.numel()
        and key.numel()
        and value.numel()
    ):
        return False
    batch, heads, queries, depth = query.shape
    own_heads, keys = key.shape[1:3]
    grid = (batch, heads, queries, keys)
    return (
        query.is_floating_point()
        and query.dtype == key.dtype == value.dtype
        and query.device == key.device == value.device
        and key.shape == (batch, own_heads, keys, depth)
        and value.shape[:3] == key.shape[:3]
        and (heads % own_heads == 0 if shares_heads else heads == own_heads)
        and (
            mask is None
            or (
                is_ours(mask)
                and mask.dtype in (torch.bool, query.dtype, torch.float32)
                and not mask.requires_grad
                and mask.ndim <= 4
                and all(
                    own in (1, size)
                    for own, size in zip(mask.shape[::-1], grid[::-1], strict=False)
                )
            )
        )
    )


def _attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """The rest is PyTorch's composition, in which the planner may yet find attention."""
    is_allowed = (
        torch.backends.cuda.flash_sdp_enabled() or torch.backends.cuda.mem_efficient_sdp_enabled()
    )
    is_valid = 0 <= dropout_p <= 1 and not (is_causal and attn_mask is not None)
    arguments = (query, key, value, attn_mask, dropout_p, is_causal)
    # `vmap` has no rule for the fused op.
    is_allowed = is_allowed and not torch._C._are_functorch_transforms_active()
    if is_allowed and is_valid and _suits(query, key, value, attn_mask, enable_gqa):
        return _FUSED(*arguments, scale=scale)[0]
    return _OP.decompose(*arguments, scale=scale, enable_gqa=enable_gqa)


def install() -> None:
    """Register it both above autograd, and for inference mode."""
    kernel(_OP)(_attend)
    kernel(_OP, key="AutogradPrivateUse1")(_attend)
