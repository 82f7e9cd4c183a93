"""The alias: "cuda" means our device wherever a program names it.

A program is told that its tensors are on CUDA. PyTorch's own code is told the truth, so it takes
the same paths as with no alias, and never one that leads to cuDNN, NCCL or Triton.
"""

import codecs
import functools
import os
from typing import Any, NoReturn

import torch

from clearwing.torch import _current, _device, _placement, _tensor_types
from clearwing.torch._backend import NAME, is_ours, ops_with_kernel, override
from clearwing.torch._patching import (
    Original,
    comfort,
    is_asked_by_program,
    set_on_c_type,
    wrap,
    wrap_constructor,
)
from clearwing.torch._placement import Device, index_of, placed, true_type


class _BothTypes(str):
    """The type of our device: "cuda", which also equals "opencl"."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str(other) in _placement.types

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[Any, ...]:
        # With `weights_only`, `str` may not be called, and this is the one function that makes one.
        return codecs.encode, (codecs.encode(self, "rot13"), "rot13")


_TYPE = _BothTypes("cuda")


def _rename_devices() -> None:
    as_text = torch.device.__str__

    def new(original: Original, kind: type, /, *arguments: Any, **named: Any) -> Any:
        made = original(kind, *arguments, **named)
        return original(kind, NAME, made.index) if true_type(made) == "cuda" else made

    def get_type(self: torch.device) -> Any:
        kind = true_type(self)
        return _TYPE if kind == NAME and is_asked_by_program() else kind

    def get_text(self: torch.device) -> Any:
        text = as_text(self)
        return text.replace(NAME, "cuda") if NAME in text and is_asked_by_program() else text

    wrap_constructor(torch.device, new)
    set_on_c_type(torch.device, "type", property(get_type))
    set_on_c_type(torch.device, "__str__", get_text)


def _make_here(op: Any, /, *arguments: Any, **named: Any) -> Any:
    return op(*arguments, **{**named, "device": placed(named["device"])})


def _redirect_factories() -> None:
    """The dispatcher does it, so factories stay the functions that they were."""
    for op in ops_with_kernel("BackendSelect"):
        if any(each.name == "device" and each.kwarg_only for each in op._schema.arguments):
            override(op, functools.partial(_make_here, op), "CUDA")


def _redirect_methods() -> None:
    @wrap(torch.Tensor, "cuda")
    def _(
        original: Original,
        self: Any,
        device: Device = None,
        non_blocking: bool = False,
        **named: Any,
    ) -> Any:
        return self.to(torch.device(NAME, index_of(device)), **named)

    is_cuda = torch.Tensor.is_cuda.__get__
    torch.Tensor.is_cuda = property(
        lambda self: is_asked_by_program() if is_ours(self) else is_cuda(self)
    )
    for kind in (torch.UntypedStorage, torch.TypedStorage):
        kind.is_cuda = property(lambda self: self.device.type == NAME and is_asked_by_program())
    torch.nn.utils.rnn.PackedSequence.is_cuda = property(
        lambda self: is_ours(self.data) and is_asked_by_program()
    )


def _refuse_graphs(*arguments: Any, **named: Any) -> NoReturn:
    """Beside a real CUDA device, one would capture nothing of ours, and replay that."""
    raise NotImplementedError("an OpenCL device has no CUDA graphs; call the code itself")


def _fill_module() -> None:
    modules = (torch.cuda, torch.cuda.memory, torch.cuda.random, torch.cuda.streams)
    for name in (name for part in _device.PARTS for name in part.__all__):
        for module in modules:
            if hasattr(module, name):
                setattr(module, name, getattr(_device, name))

    def is_available() -> bool:
        """Say whether there is a device."""
        return is_asked_by_program() and _current.is_available()

    torch.cuda.is_available = is_available
    torch.cuda._lazy_init = lambda: _current.init()
    torch.cuda.default_generators = _device.default_generators
    torch.cuda.CUDAGraph.__new__ = _refuse_graphs
    wrap(torch.cuda, "make_graphed_callables")(lambda _, callables, *rest, **named: callables)
    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        wrap(torch.cuda.nvtx, name)(lambda original, *given: 0)


def _disown_libraries() -> None:
    """The flags of cuDNN can still be set, and mean nothing."""
    # Hugging Face's libraries would download binaries for CUDA, and hand them our tensors.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    cudnn = torch.backends.cudnn.m
    wrap(cudnn, "is_available")(lambda original: False)
    wrap(cudnn, "version")(lambda original: None)
    torch.backends.cuda.is_built = lambda: is_asked_by_program()
    if torch.distributed.is_available():
        torch.distributed.is_nccl_available = lambda: torch.distributed.is_gloo_available()


def _set_for_both(original: Original, *arguments: Any, **named: Any) -> None:
    """CUDA's state of autocast follows ours, so every way of asking for it gets the answer."""
    if "device_type" in named:
        arguments = (named.pop("device_type"), *arguments)
    *device_type, value = (*arguments, *named.values())
    for each in _placement.types if _placement.types.issuperset(device_type) else device_type:
        original(each, value)


def _join_autocast() -> None:
    wrap(torch, "set_autocast_enabled")(_set_for_both)
    wrap(torch, "set_autocast_dtype")(_set_for_both)
    torch.set_autocast_enabled(NAME, torch.is_autocast_enabled(NAME))
    torch.set_autocast_dtype(NAME, torch.get_autocast_dtype(NAME))
    wrap(torch, "set_autocast_gpu_dtype")(lambda _, dtype: torch.set_autocast_dtype(NAME, dtype))


def install() -> None:
    """Turn the alias on, for good."""
    if "cuda" in _placement.types:
        return
    _placement.types.add("cuda")
    _rename_devices()
    _placement.install()
    _redirect_factories()
    _redirect_methods()
    _fill_module()
    _tensor_types.install()
    _join_autocast()
    with comfort("a program may take cuDNN to be there"):
        _disown_libraries()
