"""Devices, streams, events and memory, as `cupy.cuda` has them."""

# ruff: noqa: F401, F403
import importlib as _importlib
from typing import Any as _Any

from clearwing.array import _absent
from clearwing.array.cuda import compiler, device, driver, memory, nvtx, runtime, stream
from clearwing.array.cuda.device import Device as Device
from clearwing.array.cuda.device import get_device_id as get_device_id
from clearwing.array.cuda.graph import Graph as Graph
from clearwing.array.cuda.memory import *
from clearwing.array.cuda.stream import Event as Event
from clearwing.array.cuda.stream import Stream as Stream
from clearwing.array.cuda.stream import get_current_stream as get_current_stream
from clearwing.array.cuda.stream import get_elapsed_time as get_elapsed_time

# These bring in the raw bindings, so they are imported when they are first used.
_PINNED = (
    "PinnedMemory",
    "PinnedMemoryPointer",
    "PinnedMemoryPool",
    "alloc_pinned_memory",
    "mapped",
)


def __getattr__(name: str) -> _Any:
    if name == "pinned_memory" or name in _PINNED:
        module = _importlib.import_module(f"{__name__}.pinned_memory")
        return getattr(module, name, module)
    return _absent.other_names(__name__)(name)


def is_available() -> bool:
    """Return whether there is a device."""
    try:
        return runtime.getDeviceCount() > 0
    except runtime.CUDARuntimeError:
        return False


def set_pinned_memory_allocator(allocator: _Any = None) -> None:
    """Accept any allocator: the engine stages its own copies, and so never calls it."""
