"""The engine's memory, in the terms of CUDA's allocator. Its counters are sums over the devices."""

from typing import Any

from clearwing import _library
from clearwing.torch import _core, _current
from clearwing.torch._placement import Device

__all__ = [
    *("empty_cache", "get_per_process_memory_fraction", "ipc_collect", "max_memory_allocated"),
    *("max_memory_reserved", "mem_get_info", "memory_allocated", "memory_reserved"),
    *("memory_stats", "memory_stats_as_nested_dict", "memory_summary"),
    *("reset_accumulated_memory_stats", "reset_max_memory_allocated", "reset_peak_memory_stats"),
    "set_per_process_memory_fraction",
]

_fractions: dict[int, float] = {}
# The engine keeps no such peak, so this is the most that has been seen.
_most_reserved = 0


def _launch(device: Device) -> int:
    """A tensor gets its memory when it is computed."""
    index = _current.checked_index(device)
    if _current.is_initialized():
        _core.end_step(index)
    return index


def memory_stats_as_nested_dict(device: Device = None) -> dict[str, Any]:
    """Return the bytes that hold tensors, and those taken from the driver, with their peaks."""
    global _most_reserved
    _launch(device)
    counters = _library.counters()
    _most_reserved = max(_most_reserved, counters["bytes_reserved"], counters["peak_bytes"])
    used = {"all": {"current": counters["bytes_in_use"], "peak": counters["peak_bytes"]}}
    reserved = {"all": {"current": counters["bytes_reserved"], "peak": _most_reserved}}
    return {"active_bytes": used, "allocated_bytes": used, "reserved_bytes": reserved}


def memory_stats(device: Device = None) -> dict[str, int]:
    """Return the same, under keys such as "allocated_bytes.all.peak"."""
    return {
        f"{name}.all.{moment}": size
        for name, pools in memory_stats_as_nested_dict(device).items()
        for moment, size in pools["all"].items()
    }


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """Return the same as a table."""
    rows = memory_stats(device).items()
    return "".join(f"{name:<28}{size / 2**20:12.1f} MiB\n" for name, size in rows)


def memory_allocated(device: Device = None) -> int:
    """Return the bytes that hold tensors, once pending work has been started."""
    return memory_stats(device)["allocated_bytes.all.current"]


def max_memory_allocated(device: Device = None) -> int:
    """Return the peak of `memory_allocated`."""
    return memory_stats(device)["allocated_bytes.all.peak"]


def memory_reserved(device: Device = None) -> int:
    """Return the bytes that have been taken from the driver."""
    return memory_stats(device)["reserved_bytes.all.current"]


def max_memory_reserved(device: Device = None) -> int:
    """Return the peak of `memory_reserved`."""
    return memory_stats(device)["reserved_bytes.all.peak"]


def reset_peak_memory_stats(device: Device = None) -> None:
    """Start both peaks afresh."""
    global _most_reserved
    _launch(device)
    _library.library.cw_reset_peak_bytes()
    _most_reserved = 0


def reset_max_memory_allocated(device: Device = None) -> None:
    """The same, by its older name."""
    reset_peak_memory_stats(device)


def reset_accumulated_memory_stats(device: Device = None) -> None:
    """Do nothing: no figure accumulates."""


def ipc_collect() -> None:
    """Do nothing: no memory is shared with other processes."""


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """Return the bytes that are left under Clearwing's limit, and the device's total."""
    index = _launch(device)
    free = _library.library.cw_memory_available(_core.device_handle(index))
    return free, _current.get_device_properties(index).total_memory


def empty_cache() -> None:
    """Give the memory that is only kept for reuse back to the driver."""
    for index in range(_current.device_count() if _current.is_initialized() else 0):
        memory_stats(index)
        _core.release_idle_memory(index)


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Take at most this share of a device's memory."""
    if not 0 <= fraction <= 1:
        raise ValueError(f"the fraction must be from 0 to 1, and {fraction} is not")
    index = _current.checked_index(device)
    size = int(fraction * _current.get_device_properties(index).total_memory)
    _library.checked.cw_limit_memory(_core.device_handle(index), max(size, 1))
    _fractions[index] = fraction


def get_per_process_memory_fraction(device: Device = None) -> float:
    """Return the share that was last set, or 1."""
    return _fractions.get(_current.checked_index(device), 1.0)
