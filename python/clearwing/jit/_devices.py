"""Devices, streams and events, by Numba's names. They are those of `clearwing.array`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import clearwing
import clearwing.array as cp
from clearwing import _library
from clearwing.array import _core
from clearwing.jit._compiler.warps import warpsize


class CudaSupportError(RuntimeError):
    """There is no device."""


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Device:
    """A device in use. It is its own context, and `with` makes it the current one."""

    WARP_SIZE = warpsize
    supports_float16 = True

    def __init__(self, index: int) -> None:
        about = _library.in_use()[index]
        self.id, self.device = index, self
        self.name = about.name.encode()
        self.MULTIPROCESSOR_COUNT = about.compute_units

    @property
    def compute_capability(self) -> tuple[int, ...]:
        return tuple(map(int, cp.cuda.Device(self.id).compute_capability))

    @property
    def _limits(self) -> Any:
        return _core.Kernel(self.id, "empty", "kernel void empty(void) {}")

    @property
    def MAX_THREADS_PER_BLOCK(self) -> int:
        return int(self._limits.device_largest_group)

    @property
    def MAX_SHARED_MEMORY_PER_BLOCK(self) -> int:
        return int(self._limits.device_local_bytes)

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(*cp.cuda.Device(self.id).mem_info)

    def synchronize(self) -> None:
        _core.synchronize(self.id)

    def reset(self) -> None:
        """Wait, and give idle memory back to the driver. Arrays stay valid."""
        self.synchronize()
        _core.release_idle_memory(self.id)

    def __enter__(self) -> "Device":
        cp.cuda.Device(self.id).__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        cp.cuda.Device(self.id).__exit__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.id == self.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<OpenCL device {self.id} '{self.name.decode()}'>"


class _Devices(Sequence[Device]):
    def __len__(self) -> int:
        return int(_library.library.cw_device_count())

    def __getitem__(self, index: Any) -> Any:
        if problem := cuda_error():
            raise CudaSupportError(problem)
        return [Device(each) for each in range(len(self))][index]

    @property
    def current(self) -> Device:
        return get_current_device()

    def __repr__(self) -> str:
        return ", ".join(map(repr, self))


gpus = _Devices()


def cuda_error() -> str | None:
    """Return why there is no device, or None if there is one."""
    return None if len(gpus) else str(_library.last_error())


def is_available() -> bool:
    """Say whether there is a device."""
    return len(gpus) > 0


def list_devices() -> Sequence[Device]:
    """Return the devices in use, which CLEARWING_DEVICE chooses."""
    return gpus


def get_current_device() -> Device:
    """Return the calling thread's device."""
    device: Device = gpus[_core.current_device()]
    return device


def select_device(device_id: int) -> Device:
    """Make a device the calling thread's, and return it."""
    _core.set_current_device(device_id)
    return get_current_device()


def current_context(devnum: int | None = None) -> Device:
    """Return a device, which has the methods of a context."""
    return get_current_device() if devnum is None else select_device(devnum)


def detect() -> bool:
    """Print the devices in use, and say whether there is one."""
    print(cuda_error() or f"Found {len(gpus)} OpenCL devices")
    for index, about in enumerate(_library.in_use() if is_available() else ()):
        float64 = "float64" if about.has_float64 else "no float64"
        print(f"id {index}    {about.name} ({about.platform}, {float64})    [SUPPORTED]")
    return is_available()


def synchronize() -> None:
    """Wait for all the work that has been given."""
    clearwing.synchronize()


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """Wait before a block and after it. To see inside it, use `clearwing profile`."""
    synchronize()
    try:
        yield
    finally:
        synchronize()


def close() -> None:
    """Wait for the current device, and give its idle memory back."""
    get_current_device().reset()


class Stream:
    """All streams are the device's one queue, so work runs in the order in which it was given."""

    def __init__(self) -> None:
        self._device = _core.current_device()

    def synchronize(self) -> None:
        _core.synchronize(self._device)

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator["Stream"]:
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[["Stream", int, Any], Any], arg: Any = None) -> None:
        """Wait for the stream, and then call `callback(stream, 0, arg)`."""
        self.synchronize()
        callback(self, 0, arg)


class Event:
    """A point in the device's work."""

    def __init__(self, timing: bool = True) -> None:
        self._event = cp.cuda.Event(disable_timing=not timing)

    def record(self, stream: Any = 0) -> None:
        self._event.record()

    def synchronize(self) -> None:
        self._event.synchronize()

    def query(self) -> bool:
        return bool(self._event.done)

    def wait(self, stream: Any = 0) -> None:
        """Do nothing: later work already follows this event."""

    def elapsed_time(self, evtend: "Event") -> float:
        """Return the milliseconds from this event to a later one."""
        return float(cp.cuda.get_elapsed_time(self._event, evtend._event))
