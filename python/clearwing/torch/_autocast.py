"""Autocast, with CUDA's rules. PyTorch says which ops have one, and these tables say which."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from clearwing.torch._backend import NAME, is_ours, library, ops_with_kernel
from clearwing.torch._patching import Original, wrap

_KEY = "AutocastPrivateUse1"
_OFF = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)
_everything = torch.library.Library("_", "IMPL")

_LOWERED = """
    _convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d
    convolution prelu addbmm addmm addmv addr baddbmm bmm chain_matmul einsum linalg_multi_dot
    linalg_vecdot linear matmul mm mv _thnn_fused_gru_cell _thnn_fused_lstm_cell gru_cell lstm_cell
    rnn_relu_cell rnn_tanh_cell scaled_dot_product_attention _scaled_dot_product_flash_attention
"""
_WIDEST = """
    addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot vdot
"""
_ACCUMULATED = """
    cumprod cumsum linalg_matrix_norm linalg_vector_norm log_softmax prod softmax sum
"""
# CUDA's own ops, which never reach us.
_FOREIGN = ("cudnn", "_cudnn", "miopen")


class _Thread(threading.local):
    def __init__(self) -> None:
        # Each weight is kept with its cast, so that its id stays its own.
        self.casts: dict[tuple[int, torch.dtype], tuple[torch.Tensor, torch.Tensor]] = {}


_thread = _Thread()


def _is_eligible(value: Any) -> bool:
    return is_ours(value) and value.is_floating_point() and value.dtype != torch.float64


def _is_weight(tensor: torch.Tensor) -> bool:
    is_trained = tensor.requires_grad and tensor.is_leaf and not tensor._is_view()
    return bool(is_trained and tensor.dtype == torch.float32)


def _cast(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, list):
        return [_cast(each, dtype) for each in value]
    if not _is_eligible(value) or value.dtype == dtype:
        return value
    is_cached = torch.is_autocast_cache_enabled() and not torch.is_inference_mode_enabled()
    if not (is_cached and _is_weight(value)):
        return value.to(dtype)
    key = id(value), dtype
    if key not in _thread.casts:
        with torch.enable_grad():  # which a later use may have
            _thread.casts[key] = value, value.to(dtype)
    return _thread.casts[key][1]


def _in_dtype(dtype: torch.dtype, op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    return op(*_cast(list(arguments), dtype), **{name: _cast(named[name], dtype) for name in named})


def _lowered(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    return _in_dtype(torch.get_autocast_dtype(NAME), op, arguments, named)


def _in_float32(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    return _in_dtype(torch.float32, op, arguments, named)


def _widest(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    dtypes = {each.dtype for each in (*arguments, *named.values()) if _is_eligible(each)}
    rule = _lowered if dtypes <= {torch.get_autocast_dtype(NAME)} else _in_float32
    return rule(op, arguments, named)


def _accumulated(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    """The result has float32, unless the call says otherwise."""
    given = any(isinstance(each, torch.dtype) for each in (*arguments, *named.values()))
    if not given and _is_eligible(arguments[0]):
        named["dtype"] = torch.float32
    return op(*arguments, **named)


def _refused(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    raise RuntimeError(
        "binary_cross_entropy and BCELoss are unsafe to autocast; give the logits to "
        "binary_cross_entropy_with_logits or BCEWithLogitsLoss"
    )


_RULES = {
    **dict.fromkeys(_LOWERED.split(), _lowered),
    **dict.fromkeys(_WIDEST.split(), _widest),
    **dict.fromkeys(_ACCUMULATED.split(), _accumulated),
    "binary_cross_entropy": _refused,
}


def _run(rule: Callable[..., Any], op: Any, /, *arguments: Any, **named: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(_OFF):
        return rule(op, arguments, named)


def install() -> None:
    """An op that no table names runs in float32, which is safe for one that a release adds."""
    _everything.fallback(torch.library.fallthrough_kernel, _KEY)
    for op in ops_with_kernel("AutocastCUDA"):
        name = op.overloadpacket.__name__
        if not name.startswith(_FOREIGN):
            library.impl(op, functools.partial(_run, _RULES.get(name, _in_float32), op), _KEY)

    @wrap(torch, "clear_autocast_cache")
    def _(original: Original) -> None:
        _thread.casts.clear()
        original()
