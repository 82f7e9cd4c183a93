"""Streams and events. All streams of a device share its one in-order queue."""

import contextlib
import itertools
import threading
import time
from typing import Any

import torch

from clearwing.torch import _current
from clearwing.torch._backend import NAME, aten, kernel
from clearwing.torch._patching import comfort, specialise
from clearwing.torch._placement import Device, index_of, means_us

__all__ = [
    *("Event", "Stream", "current_stream", "default_stream", "is_current_stream_capturing"),
    *("set_stream", "stream"),
]

_TYPE = int(torch._C._autograd.DeviceType.PrivateUse1)
_numbers = itertools.count(1)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.current: dict[int, Stream] = {}
        self.entered: list[tuple[int, Stream]] = []


_thread = _Thread()


class Event(torch.Event):
    """A point in a device's work. One that keeps time waits for that work when it is recorded."""

    device: torch.device | None = None
    _keeps_time = False
    _is_pending = False
    _seconds: float | None = None

    def __new__(
        cls,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> "Event":
        if interprocess:
            raise NotImplementedError("events cannot be shared between processes")
        self: Event = super().__new__(cls, NAME)
        self._keeps_time = enable_timing
        return self

    def record(self, stream: "Stream | None" = None) -> None:
        """Mark the end of all the work that has been asked for."""
        self.device = (stream or current_stream()).device
        self._is_pending = True
        if self._keeps_time:
            self.synchronize()
            self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        """Wait for the work before the mark."""
        if self._is_pending:
            _current.synchronize(self.device)
            self._is_pending = False

    def query(self) -> bool:
        """Return True, once it has waited for that work."""
        self.synchronize()
        return True

    def wait(self, stream: "Stream | None" = None) -> None:
        """Do nothing: work keeps its order, and a copy to another device waits for its source."""

    def elapsed_time(self, end_event: "Event") -> float:
        """Return the milliseconds until another event."""
        if self._seconds is None or end_event._seconds is None:
            raise RuntimeError("both events need enable_timing=True, and must have been recorded")
        return (end_event._seconds - self._seconds) * 1000


class _AnyEvent(Event):
    """What `torch.Event` makes, which takes a device first."""

    def __new__(cls, device: Device = None, **options: bool) -> Any:
        return super().__new__(cls, **options)


class Stream(torch.Stream):
    """A name for a device's queue. Work keeps the order in which the program asked for it."""

    priority = 0
    cuda_stream = 0

    def __new__(
        cls, device: Device = None, priority: int = 0, *, stream_id: int | None = None
    ) -> "Stream":
        number = next(_numbers) if stream_id is None else stream_id
        self: Stream = super().__new__(
            cls, stream_id=number, device_index=index_of(device), device_type=_TYPE
        )
        self.priority = priority
        return self

    def __enter__(self) -> "Stream":
        _thread.entered.append((_current.current_device(), current_stream(self.device)))
        set_stream(self)
        return self

    def __exit__(self, *error: object) -> None:
        index, previous = _thread.entered.pop()
        set_stream(previous)
        _current.set_device(index)

    def synchronize(self) -> None:
        """Run the device's pending work, and wait for it."""
        _current.synchronize(self.device)

    def query(self) -> bool:
        """Return True, once it has waited for the device."""
        self.synchronize()
        return True

    def record_event(self, event: Event | None = None) -> Event:
        """Record an event, or a new one that keeps no time."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Do nothing, as `Event.wait` does."""

    def wait_stream(self, stream: "Stream") -> None:
        """Do nothing, as `Event.wait` does."""

    def is_capturing(self) -> bool:
        """Return False: there are no CUDA graphs."""
        return False


def default_stream(device: Device = None) -> Stream:
    """Return the stream that a device starts with."""
    return Stream(device, stream_id=0)


def current_stream(device: Device = None) -> Stream:
    """Return the calling thread's stream on a device."""
    return _thread.current.get(index_of(device)) or default_stream(device)


def set_stream(stream: Stream | None) -> None:
    """Make a stream, and its device, the calling thread's."""
    if stream is not None:
        _current.set_device(stream.device)
        _thread.current[stream.device_index] = stream


def stream(stream: Stream | None) -> Any:
    """Return a context in which a stream is the current one."""
    return stream or contextlib.nullcontext()


def is_current_stream_capturing() -> bool:
    """Return False: there are no CUDA graphs."""
    return False


def _is_new_stream(device: Device = None, *others: Any, **named: Any) -> bool:
    return not others and "stream_id" not in named and means_us(device)


def install() -> None:
    """Make PyTorch's streams and events for any device these too."""
    kernel(aten.record_stream.default)(lambda tensor, stream: None)
    with comfort("`torch.Event` and `torch.Stream` wait for nothing: use those of `torch.opencl`"):
        specialise(torch.Event, _AnyEvent, lambda device=None, **options: means_us(device))
        specialise(torch.Stream, Stream, _is_new_stream)
