"""`torch.distributed`. Gloo works on copies on the host, and a collective ends in its call."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.utils._pytree import tree_leaves, tree_map_only

from clearwing.torch import _placement
from clearwing.torch._backend import KEY, NAME, is_ours, ops_with_kernel, override
from clearwing.torch._patching import Original, comfort, wrap

_library = torch.library.Library("c10d", "IMPL")
_RECEIVING = ("recv_", "recv_any_source_")


def _to_host(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().to("cpu", memory_format=torch.contiguous_format)


def _write_back(tensors: Any, copies: Any) -> None:
    for tensor, copy in zip(tree_leaves(tensors), tree_leaves(copies), strict=True):
        tensor.data.copy_(copy)


def _collective(op: Any, *arguments: Any, **named: Any) -> Any:
    """Each of these ops has its results in its first argument."""
    copies = tree_map_only(torch.Tensor, _to_host, arguments)
    answer = op(*copies, **named)
    if answer is None:
        return None
    dist.Work.unbox(answer[1] if isinstance(answer, tuple) else answer).wait()
    _write_back(arguments[0], copies[0])
    future = torch.futures.Future()
    future.set_result(tree_leaves(arguments[0]))
    work = torch._C._distributed_c10d._create_work_from_future(future).boxed()
    return (arguments[0], work) if isinstance(answer, tuple) else work


def _send(op: Any, tensors: list[torch.Tensor], *arguments: Any) -> Any:
    return op(list(map(_to_host, tensors)), *arguments)


class _Receipt:
    """The work of a receive. It cannot end before it returns, since the peer may receive first."""

    def __init__(self, work: Any, deliver: Callable[[], None]) -> None:
        self._work, self._deliver = work, functools.cache(deliver)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._work, name)

    def wait(self, *arguments: Any, **named: Any) -> Any:
        has_ended = self._work.wait(*arguments, **named)
        self._deliver()
        return has_ended

    def is_completed(self) -> Any:
        if has_ended := self._work.is_completed():
            self._deliver()
        return has_ended


def _receive(original: Original, group: Any, tensors: Any, *arguments: Any, **named: Any) -> Any:
    if not any(map(is_ours, tensors)):
        return original(group, tensors, *arguments, **named)
    copies = [torch.empty(each.shape, dtype=each.dtype, device="cpu") for each in tensors]
    work = original(group, copies, *arguments, **named)
    return _Receipt(work, functools.partial(_write_back, tensors, copies))


def _with_gloo(is_first: bool, original: Original, *arguments: Any, **named: Any) -> Any:
    """Gloo serves a group that names no back end, our device or, under the alias, NCCL."""
    call = inspect.signature(original).bind(*arguments, **named)
    backend = call.arguments.get("backend")
    words = set(str(backend).lower().replace(":", ",").split(","))
    ours = _placement.types | ({"nccl"} if "cuda" in _placement.types else set())
    if words & ours or (is_first and backend is None):
        call.arguments.update(backend="gloo")
        call.arguments.pop("pg_options", None)
    if call.arguments.get("device_id") is not None and _placement.means_us(
        call.arguments["device_id"]
    ):
        del call.arguments["device_id"]
    return original(*call.args, **call.kwargs)


def _backend_for(original: Original, group: Any, device: torch.device) -> Any:
    return original(group, torch.device("cpu") if device.type == NAME else device)


def _with_map_on_host(original: Original, reducer: Any, *arguments: Any, **named: Any) -> None:
    """DDP notes which parameters were used. On a device, that map would need pinned memory."""
    original(reducer, *arguments, **named)
    if is_ours(used := reducer._get_local_used_map()):
        used.data = torch.zeros(used.shape, dtype=used.dtype, device="cpu")


@comfort("`torch.distributed` takes no tensors on the device")
def _stage_through_the_host() -> None:
    for op in ops_with_kernel(KEY, "c10d"):
        name = op.overloadpacket.__name__
        if name not in _RECEIVING:
            kernel = functools.partial(_send if name == "send" else _collective, op)
            override(op, kernel, KEY, _library)
    wrap(dist.ProcessGroup, "recv")(_receive)
    wrap(dist.ProcessGroup, "recv_anysource")(_receive)
    wrap(dist.ProcessGroup, "_get_backend")(_backend_for)
    wrap(dist.Reducer, "__init__")(_with_map_on_host)
    wrap(dist.Reducer, "_set_static_graph")(_with_map_on_host)
    dist.Backend.default_device_backend_map[NAME] = "gloo"
    for name, is_first in (("init_process_group", True), ("new_group", False)):
        wrap(dist.distributed_c10d, name)(functools.partial(_with_gloo, is_first))
        setattr(dist, name, getattr(dist.distributed_c10d, name))


def install() -> None:
    """Register the collectives, if this PyTorch has them."""
    if dist.is_available():
        _stage_through_the_host()
