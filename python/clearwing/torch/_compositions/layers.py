"""The ops that `torch.nn`'s layers call only with certain options, or in inference."""

from typing import Any

import torch
from torch.nn import functional

from clearwing.torch._backend import aten
from clearwing.torch._compositions._arrays import widened
from clearwing.torch._long_tail import composition

_PADDING_MASK = 1


@composition(aten.embedding_renorm_.default)
def _renorm(self: torch.Tensor, indices: torch.Tensor, max_norm: float, norm_type: float) -> Any:
    if self.ndim != 2 or indices.dtype not in (torch.int32, torch.int64):
        return NotImplemented
    rows = self[indices]
    norms = torch.linalg.vector_norm(rows, norm_type, -1, keepdim=True)
    return self.index_put_(
        (indices,), rows.where(norms <= max_norm, rows * max_norm / (norms + 1e-7))
    )


@composition(aten._weight_norm_interface.default)
def _weight_norm(v: torch.Tensor, g: torch.Tensor, dim: int = 0) -> Any:
    """PyTorch 2.10's decomposition takes a vector's norm as a whole."""
    others = [axis for axis in range(v.ndim + 1) if axis != dim % v.ndim]
    norms = torch.linalg.vector_norm(widened(v)[..., None], 2, others, True)[..., 0]
    return (v * (g / norms)).to(v.dtype), norms


@composition(aten._nested_tensor_from_mask_left_aligned.default)
def _may_nest(self: torch.Tensor, mask: torch.Tensor) -> bool:
    """The device has no nested tensors, and this answer keeps TransformerEncoder from them."""
    return False


@composition(aten._native_multi_head_attention.default)
def _attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    width: int,
    heads: int,
    weights: torch.Tensor,
    biases: torch.Tensor,
    out_weight: torch.Tensor,
    out_bias: torch.Tensor,
    mask: torch.Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> Any:
    q, k, v = (
        functional.linear(*each).unflatten(-1, (heads, -1)).transpose(1, 2)
        for each in zip((query, key, value), weights.chunk(3), biases.chunk(3), strict=True)
    )
    if mask is not None:
        mask = mask[:, None, None] == 0 if mask_type == _PADDING_MASK else mask == 0
    shares = None
    if need_weights:
        scores = q @ k.mT * (width // heads) ** -0.5
        shares = (scores if mask is None else scores.where(mask, -torch.inf)).softmax(-1)
        mixed, shares = shares @ v, shares.mean(1) if average_weights else shares
    else:
        mixed = functional.scaled_dot_product_attention(q, k, v, mask)
    return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), shares


@composition(aten._transformer_encoder_layer_fwd.default)
def _encoder_layer(x: torch.Tensor, *others: Any) -> torch.Tensor:
    attending, (use_gelu, norm_first, epsilon) = others[:6], others[6:9]
    norms, inner, outer = (others[9:11], others[11:13]), others[13:15], others[15:17]
    mask, mask_type = (*others[17:], None, None)[:2]

    def attend(y: torch.Tensor) -> Any:
        return aten._native_multi_head_attention(y, y, y, *attending, mask, False, True, mask_type)[
            0
        ]

    def feed_forward(y: torch.Tensor) -> Any:
        activate = functional.gelu if use_gelu else functional.relu
        return functional.linear(activate(functional.linear(y, *inner)), *outer)

    for block, (weight, bias) in zip((attend, feed_forward), norms, strict=True):
        norm = (x.shape[-1:], weight, bias, epsilon)
        if norm_first:
            x = x + block(functional.layer_norm(x, *norm))
        else:
            x = functional.layer_norm(x + block(x), *norm)
    return x
