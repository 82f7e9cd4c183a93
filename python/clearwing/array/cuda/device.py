"""The devices in use, by their index in CLEARWING_DEVICE's list."""

import functools
import operator
import threading
from typing import Any

from clearwing import _library
from clearwing.array import _absent, _core

__all__ = ["Device", "get_compute_capability", "get_device_id"]


class _Entered(threading.local):
    """The devices that this thread's open `with` blocks go back to."""

    def __init__(self) -> None:
        self.previous: list[int] = []


_entered = _Entered()


def get_device_id() -> int:
    """Return the index of this thread's current device."""
    return _core.current_device()


def get_compute_capability() -> str:
    """Return that of the current device."""
    return Device().compute_capability


def describe(index: int) -> Any:
    """Return what is known of a device, which this opens."""
    return _library.describe(_core.device_handle(index))


@functools.total_ordering
class Device:
    """A device; the current one, if none is named. New arrays go to it inside a `with` block."""

    def __init__(self, device: "int | Device | None" = None) -> None:
        self.id = _core.current_device() if device is None else operator.index(device)

    def __index__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<OpenCL Device {self.id}>"

    def __hash__(self) -> int:
        return hash(self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __lt__(self, other: "Device") -> bool:
        return self.id < other.id if isinstance(other, Device) else NotImplemented

    def __enter__(self) -> "Device":
        previous = _core.current_device()
        self.use()
        _entered.previous.append(previous)
        return self

    def __exit__(self, *error: object) -> None:
        _core.set_current_device(_entered.previous.pop())

    def use(self) -> "Device":
        """Make this the thread's current device."""
        _core.set_current_device(self.id)
        return self

    def synchronize(self) -> None:
        """Run all pending work whose results are still held, and wait for it."""
        _core.synchronize(self.id)

    @property
    def mem_info(self) -> tuple[int, int]:
        """The bytes that are left under Clearwing's limit, and the device's total."""
        _core.flush(self.id)
        free = _library.library.cw_memory_available(_core.device_handle(self.id))
        return free, int(describe(self.id).memory_bytes)

    @property
    def attributes(self) -> dict[str, Any]:
        """Those of CUDA's attributes that mean something here. Every device has these limits."""
        return {
            "MultiProcessorCount": describe(self.id).compute_units,
            "MaxThreadsPerBlock": 256,
            "MaxSharedMemoryPerBlock": 32768,
        }

    @property
    def compute_capability(self) -> str:
        """The oldest that CUDA has had, so that programs assume no optional feature."""
        return "30"


__getattr__ = _absent.other_names(__name__)
