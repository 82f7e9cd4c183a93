"""Host memory that the driver owns: pinned for fast copies, or an array's own, mapped."""

import contextlib
import ctypes
import functools
import operator
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from clearwing import opencl
from clearwing.array import _absent, _core
from clearwing.array._core import ndarray
from clearwing.opencl._platforms import device_in_use

__all__ = ["PinnedMemory", "PinnedMemoryPointer", "PinnedMemoryPool", "alloc_pinned_memory"]

_READ_AND_WRITE = opencl.CL_MAP_READ | opencl.CL_MAP_WRITE


@functools.cache
def _queue(index: int) -> Any:
    device = device_in_use(opencl.Platforms(), index)
    return opencl.Context(device.platform, [device]).create_queue(device)


def _unmap(queue: Any, buffer: Any, address: int) -> None:
    queue.unmap_buffer(buffer, address).wait()


class PinnedMemory:
    """A block that the driver allocated on the host, which it can copy without staging."""

    def __init__(self, size: int, flags: int = 0) -> None:
        self.size, self.ptr = operator.index(size), 0
        if size:
            queue = _queue(_core.current_device())
            buffer = queue.context.create_buffer(
                opencl.CL_MEM_READ_WRITE | opencl.CL_MEM_ALLOC_HOST_PTR, size=size
            )
            self.ptr = queue.map_buffer(buffer, _READ_AND_WRITE, size)[1]
            weakref.finalize(self, _unmap, queue, buffer, self.ptr).atexit = False

    def __int__(self) -> int:
        return self.ptr


class PinnedMemoryPointer:
    """A place in a pinned block. It is a buffer, so `numpy.frombuffer` takes it."""

    mem: PinnedMemory
    ptr: int

    def __new__(cls, mem: PinnedMemory, offset: int) -> "PinnedMemoryPointer":
        if not 0 <= offset <= mem.size:
            raise ValueError(f"offset {offset} lies outside the block's {mem.size} bytes")
        # Before Python 3.12, only a C type can be a buffer.
        members = {"_type_": ctypes.c_ubyte, "_length_": mem.size - offset}
        sized: Any = type(
            cls.__name__, (ctypes.Array, PinnedMemoryPointer), {**members, "__init__": cls.__init__}
        )
        self = sized.from_address(mem.ptr + offset)
        self.mem, self.ptr = mem, mem.ptr + offset
        return self

    def __init__(self, mem: PinnedMemory, offset: int) -> None:
        """Keep ctypes from taking the arguments for elements."""

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, offset: int) -> "PinnedMemoryPointer":
        return PinnedMemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    def size(self) -> int:
        """Return the bytes from here to the block's end."""
        return self.mem.size - (self.ptr - self.mem.ptr)


def alloc_pinned_memory(size: int) -> PinnedMemoryPointer:
    """Return a new pinned block."""
    return PinnedMemoryPointer(PinnedMemory(size), 0)


class PinnedMemoryPool:
    """Pinned blocks go back to the driver as soon as they are unused, so this keeps none."""

    def __init__(self, allocator: Any = None) -> None:
        self.malloc = allocator or alloc_pinned_memory

    def n_free_blocks(self) -> int:
        """Return the number of blocks that are kept for reuse."""
        return 0

    def free_all_blocks(self) -> None:
        """Give back the blocks that are kept for reuse."""


@contextlib.contextmanager
def mapped(array: ndarray) -> Iterator[np.ndarray[Any, Any]]:
    """Lend an array's own memory to NumPy, with no copy where the device shares the host's.

    Leave the array alone inside the block, and NumPy's outside it.
    """
    if array.size == 0:
        yield np.empty(array.shape, array.dtype)
        return
    queue, whole = _queue(array._device), array.data.mem._bytes
    buffer = opencl.to_buffer(whole)
    address = queue.map_buffer(buffer, _READ_AND_WRITE, whole.size)[1]
    try:
        memory = (ctypes.c_ubyte * whole.size).from_address(address)
        yield np.ndarray(array.shape, array.dtype, memory, array._offset, array.strides)
    finally:
        _unmap(queue, buffer, address)
        buffer.release()


__getattr__ = _absent.other_names(__name__)
