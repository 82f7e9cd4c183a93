"""Devices, streams, events and memory, as `cupy.cuda` has them."""

from clearwing.array.cuda.device import Device, get_device_id
from clearwing.array.cuda.memory import BaseMemory, Memory, MemoryPointer, MemoryPool, alloc

__all__ = [
    "BaseMemory",
    "Device",
    "Memory",
    "MemoryPointer",
    "MemoryPool",
    "alloc",
    "get_device_id",
]
