"""`cupy.fft.config`: the cache of plans, one for each device."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from clearwing.array import _core

# Programs set these. Transforms go an axis at a time, on one device, whatever they say.
enable_nd_planning = True
use_multi_gpus = False

_UNLIMITED = -1


class PlanCache:
    """The plans used most recently, up to a number of them and of their bytes on the device."""

    def __init__(self, size: int = 16, memsize: int = 1 << 28) -> None:
        self._plans: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.RLock()
        self._size, self._memsize = size, memsize
        self.hits = self.misses = 0

    def fetch(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Return the plan for a key, making it if need be."""
        with self._lock:
            if key in self._plans:
                self.hits += 1
                self._plans.move_to_end(key)
                return self._plans[key]
            self.misses += 1
            plan = make()
            if not 0 <= self._memsize < plan.nbytes:
                self._plans[key] = plan
                self._limit(self._size, self._memsize)
            return plan

    def _limit(self, size: int, memsize: int) -> None:
        if min(size, memsize) < _UNLIMITED:
            raise ValueError("a limit of the plan cache must be 0 or more, or -1 for none")
        with self._lock:
            self._size, self._memsize = size, memsize
            while 0 <= size < len(self._plans) or 0 <= memsize < self.get_curr_memsize():
                self._plans.popitem(last=False)

    def get_size(self) -> int:
        """Return the most plans that are kept."""
        return self._size

    def set_size(self, size: int) -> None:
        """Set the most plans that are kept; -1 means any number."""
        self._limit(size, self._memsize)

    def get_memsize(self) -> int:
        """Return the most bytes that the plans may take."""
        return self._memsize

    def set_memsize(self, memsize: int) -> None:
        """Set the most bytes that the plans may take; -1 means any number."""
        self._limit(self._size, memsize)

    def get_curr_size(self) -> int:
        """Return the number of plans."""
        return len(self._plans)

    def get_curr_memsize(self) -> int:
        """Return the bytes that the plans take."""
        return sum(plan.nbytes for _, plan in self)

    def clear(self) -> None:
        """Drop every plan, and reset the counts."""
        with self._lock:
            self._plans.clear()
            self.hits = self.misses = 0

    def show_info(self) -> None:
        """Print the limits, the counts and the plans."""
        print(self)

    def __iter__(self) -> Iterator[tuple[Hashable, Any]]:
        with self._lock:
            return reversed(list(self._plans.items()))

    def __repr__(self) -> str:
        heading = (
            f"{self.get_curr_size()} of {self._size} plans, {self.get_curr_memsize()} of "
            f"{self._memsize} bytes, {self.hits} hits, {self.misses} misses"
        )
        return "\n".join([heading, *(f"  {key}: {plan.nbytes} bytes" for key, plan in self)])


_caches: dict[int, PlanCache] = {}


def get_plan_cache() -> PlanCache:
    """Return the current device's cache."""
    device = _core.current_device()
    return _caches[device] if device in _caches else _caches.setdefault(device, PlanCache())


def clear_plan_cache() -> None:
    """Drop the current device's plans."""
    get_plan_cache().clear()


def get_plan_cache_size() -> int:
    """Return the most plans that the current device keeps."""
    return get_plan_cache().get_size()


def set_plan_cache_size(size: int) -> None:
    """Set the most plans that the current device keeps."""
    get_plan_cache().set_size(size)


def get_plan_cache_max_memsize() -> int:
    """Return the most bytes that the current device's plans may take."""
    return get_plan_cache().get_memsize()


def set_plan_cache_max_memsize(size: int) -> None:
    """Set the most bytes that the current device's plans may take."""
    get_plan_cache().set_memsize(size)


def show_plan_cache_info() -> None:
    """Print the cache of each device that has one."""
    for device, cache in sorted(_caches.items()):
        print(f"Device {device}: {cache}")


def set_cufft_gpus(gpus: Any) -> None:
    """Refuse: one transform cannot span several devices."""
    raise NotImplementedError("a transform runs on one device; give each device its own array")


def set_cufft_callbacks(*arguments: Any, **options: Any) -> None:
    """Refuse: callbacks are CUDA code for cuFFT."""
    raise NotImplementedError("there are no cuFFT callbacks; use array operations, which fuse")
