"""Device memory as CuPy shows it: blocks, places in them, and the pool's figures."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

from clearwing import _library
from clearwing.array import _absent, _core
from clearwing.array._common import publish
from clearwing.array._core import OutOfMemoryError as OutOfMemoryError
from clearwing.array._core import ndarray
from clearwing.array.cuda.device import Device


class Memory:
    """A block of bytes on a device. `ptr` tells blocks apart, and is no real address."""

    def __init__(self, size: int) -> None:
        self._bytes = ndarray(size, np.uint8)

    @classmethod
    def under(cls, array: ndarray) -> "Memory":
        """Return the block that an array lies in."""
        block = cls.__new__(cls)
        block._bytes = array._strided(array._cell_bytes, 1, -array._offset, np.uint8, ndarray)
        return block

    @property
    def ptr(self) -> int:
        return self._bytes._address + self._bytes._offset

    @property
    def size(self) -> int:
        return self._bytes.size

    @property
    def device_id(self) -> int:
        return self._bytes._device

    @property
    def device(self) -> Device:
        return Device(self.device_id)

    def __int__(self) -> int:
        return self.ptr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory) and self._bytes._cell == other._bytes._cell

    def __hash__(self) -> int:
        return hash(self._bytes._cell)


class UnownedMemory(Memory):
    """Part of the memory of `owner`, which is an array: an address alone means nothing here."""

    def __init__(self, ptr: int, size: int, owner: Any, device_id: int = -1) -> None:
        if not isinstance(owner, ndarray):
            raise NotImplementedError(
                "OpenCL has no device addresses; use from_dlpack or opencl.to_array"
            )
        self._bytes = owner._strided(size, 1, ptr - owner.data.ptr, np.uint8, ndarray)


BaseMemory = PooledMemory = Memory


def _address(host: Any) -> int:
    return int((host.value or 0) if isinstance(host, ctypes.c_void_p) else host)


class MemoryPointer:
    """A place in a block."""

    def __init__(self, mem: Memory, offset: int) -> None:
        self.mem = mem
        self._offset = offset
        self.ptr = mem.ptr + offset if mem.ptr else 0
        self.device_id = mem.device_id
        self.device = mem.device

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, offset: int) -> "MemoryPointer":
        return MemoryPointer(self.mem, self._offset + offset)

    __radd__ = __add__

    def __sub__(self, offset: int) -> "MemoryPointer":
        return self + -offset

    def _next(self, size: int) -> ndarray:
        return self.mem._bytes._strided(size, 1, self._offset)

    def copy_from_device(self, src: "MemoryPointer", size: int, stream: Any = None) -> None:
        """Copy bytes here from another place."""
        self._next(size)[...] = src._next(size)

    def copy_from_host(self, mem: Any, size: int, stream: Any = None) -> None:
        """Copy bytes here from an address on the host."""
        self._next(size)[...] = _core.upload(_address(mem), np.uint8, size, self.device_id)

    def copy_from(self, mem: Any, size: int, stream: Any = None) -> None:
        """Copy bytes here from either."""
        (self.copy_from_device if isinstance(mem, MemoryPointer) else self.copy_from_host)(
            mem, size
        )

    def copy_to_host(self, mem: Any, size: int, stream: Any = None) -> None:
        """Copy bytes from here to an address on the host."""
        self._next(size)._download(_address(mem))

    def memset(self, value: int, size: int, stream: Any = None) -> None:
        """Set bytes from here on."""
        self._next(size)[...] = value & 255

    copy_from_device_async = copy_from_device
    copy_from_host_async = copy_from_host
    copy_from_async = copy_from
    copy_to_host_async = copy_to_host
    memset_async = memset


def alloc(size: int) -> MemoryPointer:
    """Return a new block on the current device."""
    return MemoryPointer(Memory(size), 0)


class MemoryPool:
    """The engine's pool. Every instance shows that one, summed over the devices."""

    def __init__(self, allocator: Any = None) -> None:
        pass

    def malloc(self, size: int) -> MemoryPointer:
        """Return a new block."""
        return alloc(size)

    def _counter(self, name: str) -> int:
        _core.flush(_core.current_device())
        return _library.counters()[name]

    def used_bytes(self) -> int:
        """Return the bytes that hold arrays, once pending work has been started."""
        return self._counter("bytes_in_use")

    def total_bytes(self) -> int:
        """Return the bytes that have been taken from the driver."""
        return self._counter("bytes_reserved")

    def free_bytes(self) -> int:
        """Return the bytes that are kept for reuse."""
        return self.total_bytes() - self.used_bytes()

    def n_free_blocks(self) -> int:
        """Return 1 if any memory is kept for reuse, and otherwise 0."""
        return int(self.free_bytes() > 0)

    def free_all_blocks(self, stream: Any = None) -> None:
        """Give the memory that is only kept for reuse back to the driver."""
        _core.release_idle_memory(_core.current_device())

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """Lower the current device's budget, to bytes or a share of its memory. 0 undoes that."""
        device = Device()
        if fraction is not None:
            if size is not None or not 0 <= fraction <= 1:
                raise ValueError("give a size, or else a fraction from 0 to 1")
            size = int(fraction * device.mem_info[1])
        if (size := size or 0) < 0:
            raise ValueError(f"the limit cannot be negative, as {size} is")
        _library.checked.cw_limit_memory(_core.device_handle(device.id), int(size))
        _limits[device.id] = int(size)

    def get_limit(self) -> int:
        """Return what `set_limit` was last given for the current device, or 0."""
        return _limits.get(_core.current_device(), 0)


_limits: dict[int, int] = {}
default_pool = MemoryPool()


def set_allocator(allocator: Any = None) -> None:
    """Accept a pool's `malloc`, or None. Arrays always come from the engine's pool."""
    if allocator not in (None, alloc) and not isinstance(
        getattr(allocator, "__self__", 0), MemoryPool
    ):
        raise NotImplementedError(
            "arrays get their memory when they are computed, from the engine's pool alone"
        )


def get_allocator() -> Any:
    """Return the function that allocates from the engine's pool."""
    return default_pool.malloc


@contextlib.contextmanager
def using_allocator(allocator: Any = None) -> Iterator[None]:
    """Accept what `set_allocator` does, for a block."""
    set_allocator(allocator)
    yield


# CUDA's other kinds of device memory are all the one kind here.
malloc_managed = malloc_async = alloc
MemoryAsyncPool = MemoryPool
publish(globals(), but=[default_pool])

__getattr__ = _absent.other_names(__name__)
