"""Devices, streams, events and memory, as `cupy.cuda` has them."""

import importlib
from typing import Any

from clearwing.array.cuda import compiler, device, driver, memory, nvtx, runtime, stream
from clearwing.array.cuda.device import Device, get_device_id
from clearwing.array.cuda.memory import (
    BaseMemory,
    Memory,
    MemoryAsyncPool,
    MemoryPointer,
    MemoryPool,
    UnownedMemory,
    alloc,
    get_allocator,
    malloc_async,
    malloc_managed,
    set_allocator,
    using_allocator,
)
from clearwing.array.cuda.stream import Event, Stream, get_current_stream, get_elapsed_time

__all__ = [
    "BaseMemory",
    "Device",
    "Event",
    "Memory",
    "MemoryAsyncPool",
    "MemoryPointer",
    "MemoryPool",
    "Stream",
    "UnownedMemory",
    "alloc",
    "compiler",
    "device",
    "driver",
    "get_allocator",
    "get_current_stream",
    "get_device_id",
    "get_elapsed_time",
    "is_available",
    "malloc_async",
    "malloc_managed",
    "memory",
    "nvtx",
    "runtime",
    "set_allocator",
    "set_pinned_memory_allocator",
    "stream",
    "using_allocator",
]
# These bring in the raw bindings, so they are imported when they are first used.
_PINNED = (
    "PinnedMemory",
    "PinnedMemoryPointer",
    "PinnedMemoryPool",
    "alloc_pinned_memory",
    "mapped",
)


def __getattr__(name: str) -> Any:
    if name == "pinned_memory" or name in _PINNED:
        module = importlib.import_module(f"{__name__}.pinned_memory")
        return getattr(module, name, module)
    raise AttributeError(f"cupy.cuda has no {name!r} on OpenCL")


def is_available() -> bool:
    """Return whether there is a device."""
    try:
        return runtime.getDeviceCount() > 0
    except runtime.CUDARuntimeError:
        return False


def set_pinned_memory_allocator(allocator: Any = None) -> None:
    """Accept any allocator: the engine stages its own copies, and so never calls it."""
