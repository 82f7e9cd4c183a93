"""Runs an op on the CPU, on copies of its tensors, and keeps the accounts of that."""

import time
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map

from clearwing import _fallbacks, _library
from clearwing._fallbacks import Fallback
from clearwing.torch._backend import DTYPES, NAME, is_ours

_accounts = _fallbacks.Accounts("clearwing.torch")
_IS_STRICT = _library.is_on("CLEARWING_STRICT", False)
# Arguments that are on the CPU beside any device.
_HOST_ARGUMENTS = {
    "indices",
    "batch_sizes",
    "lengths",
    "input_lengths",
    "target_lengths",
    "scalars",
    "src",
    "state_steps",
}


def fallbacks() -> dict[str, Fallback]:
    """Return, by name, each op that has run on the CPU for want of an OpenCL kernel."""
    return _accounts.totals()


def _by_argument(op: Any, arguments: Any, named: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    """Yield each tensor of a call, after its argument in the schema."""
    for place, argument in enumerate(op._schema.arguments):
        given = arguments[place] if place < len(arguments) else named.get(argument.name)
        for value in given if isinstance(given, list | tuple) else (given,):
            if isinstance(value, torch.Tensor):
                yield argument, value


def check_devices(op: Any, arguments: Any, named: dict[str, Any]) -> None:
    """Raise PyTorch's error if a call mixes devices."""
    devices = {
        tensor.device: None
        for argument, tensor in _by_argument(op, arguments, named)
        if not tensor.is_cpu
        or ((argument.is_write or tensor.ndim) and argument.name not in _HOST_ARGUMENTS)
    }
    if len(devices) > 1 and "copy" not in op.name():
        first, second, *_ = devices
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{first} and {second}! (in {op.name()})"
        )


class _Trip:
    """The copies of one call, and what they cost."""

    def __init__(self) -> None:
        self.device: torch.device | None = None
        self.pairs: dict[Any, tuple[torch.Tensor, torch.Tensor]] = {}
        self.bytes_copied = 0
        self.seconds = 0.0

    def copy(self, target: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
        start = time.perf_counter()
        target.copy_(source)
        self.bytes_copied += sum(part.nbytes for part in _parts(source))
        self.seconds += time.perf_counter() - start
        return target

    def to_host(self, value: Any) -> Any:
        if isinstance(value, torch.device) and value.type == NAME:
            self.device = value
            return torch.device("cpu")
        if not is_ours(value):
            return value
        self.device = self.device or value.device
        if _identity(value) not in self.pairs:
            distinct = _without_repeats(value)
            host = self.copy(torch.empty_like(distinct, device="cpu"), distinct)
            host = host if distinct is value else host.expand(value.shape)
            self.pairs[_identity(value)] = value, host
        return self.pairs[_identity(value)][1]

    def write_back(self, tensor: torch.Tensor, host: torch.Tensor) -> None:
        if tensor.shape != host.shape and not tensor.is_sparse:
            tensor.resize_(host.shape)
        self.copy(_without_repeats(tensor), _without_repeats(host))

    def to_device(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        for original, host in self.pairs.values():
            if value is host:
                return original
        if value.layout not in (torch.strided, torch.sparse_coo):
            raise NotImplementedError(
                f"an OpenCL device has no tensors of the layout {value.layout}"
            )
        if value.dtype not in DTYPES:
            raise TypeError(f"an OpenCL device has no tensors of the dtype {value.dtype}")
        return self.copy(torch.empty_like(value, device=self.device), value)


def _parts(tensor: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return (tensor._indices(), tensor._values()) if tensor.is_sparse else (tensor,)


def _identity(tensor: torch.Tensor) -> Any:
    """Equal views get one copy, so that the CPU sees when a result would overwrite an operand."""
    if tensor.is_sparse:
        return id(tensor)
    marks = tensor.dtype, tensor.is_conj(), tensor.is_neg()
    return (tensor.data_ptr() or id(tensor), tensor.shape, tensor.stride(), marks)


def _without_repeats(tensor: torch.Tensor) -> torch.Tensor:
    """An expanded tensor stays so on the host, where a write to it is then refused."""
    if tensor.is_sparse:
        return tensor
    shape = [
        min(size, 1) if not stride else size
        for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    ]
    return tensor if shape == list(tensor.shape) else tensor.as_strided(shape, tensor.stride())


def _is_written(op: Any, argument: Any) -> bool:
    # The schemas of batch norm leave that out.
    return bool(argument.is_write) or argument.name in ("running_mean", "running_var")


def run_on_cpu(
    op: Any, arguments: Any, named: dict[str, Any], cause: Exception | None = None
) -> Any:
    """Run an op on the CPU. A bad call raises there, so it is never counted as a fallback."""
    trip = _Trip()
    host_arguments, host_named = tree_map(trip.to_host, (arguments, named))
    results = op(*host_arguments, **host_named)
    name = op.name().removeprefix("aten::")
    if _IS_STRICT:
        raise NotImplementedError(
            f"{name} has no OpenCL kernel for these inputs, "
            "and CLEARWING_STRICT forbids running it on the CPU"
        ) from cause
    hosts = (host for _, host in _by_argument(op, host_arguments, host_named))
    for (argument, tensor), host in zip(_by_argument(op, arguments, named), hosts, strict=True):
        if _is_written(op, argument) and is_ours(tensor):
            trip.write_back(tensor, host)
    results = tree_map(trip.to_device, results)
    _accounts.record(name, trip.bytes_copied, trip.seconds)
    return results
