"""`torch.accelerator`, whose calls into C++ would reach a guard that knows nothing of our work."""

from collections.abc import Callable
from typing import Any

import torch

from clearwing.torch import _current, _memory, _random, _streams
from clearwing.torch._patching import wrap

_CALLS: dict[str, Callable[..., Any]] = {
    "getDeviceIndex": _current.current_device,
    "setDeviceIndex": _current.set_device,
    "exchangeDevice": _current.exchange_device,
    "maybeExchangeDevice": _current.exchange_device,
    "synchronizeDevice": _current.synchronize,
    "getDefaultGenerator": _random.DefaultGenerator,
    "getStream": _streams.current_stream,
    "setStream": _streams.set_stream,
    "isAllocatorInitialized": _current.is_available,
    "emptyCache": _memory.empty_cache,
    "emptyHostCache": lambda: None,
    "getDeviceStats": _memory.memory_stats_as_nested_dict,
    "getMemoryInfo": _memory.mem_get_info,
    "resetAccumulatedStats": _memory.reset_accumulated_memory_stats,
    "resetPeakStats": _memory.reset_peak_memory_stats,
}


def install() -> None:
    """Answer those of the calls that this PyTorch has."""
    for name, call in _CALLS.items():
        if hasattr(torch._C, f"_accelerator_{name}"):
            wrap(torch._C, f"_accelerator_{name}")(lambda _, *given, call=call: call(*given))
