"""Streams and events. All streams of a device share its one in-order queue."""

import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

from clearwing.array import _absent, _core
from clearwing.array.cuda.graph import Graph


class Event:
    """A point in a device's work. One that keeps time waits for that work when it is recorded."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("events cannot be shared between processes")
        self._keeps_time = not disable_timing
        self._seconds: float | None = None
        self._unfinished_device: int | None = None

    def record(self, stream: "Stream | None" = None) -> None:
        """Mark the end of all the work that has been asked for, and start it."""
        if _core.is_capturing():
            # A graph keeps the order of all its ops, so the mark has nothing to add, and no time.
            self._seconds = self._unfinished_device = None
            return
        self._unfinished_device = (stream or get_current_stream())._device()
        _core.flush(self._unfinished_device)
        if self._keeps_time:
            self.synchronize()
            self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        """Wait for the work before the mark."""
        if self._unfinished_device is not None:
            _core.synchronize(self._unfinished_device)
            self._unfinished_device = None

    @property
    def done(self) -> bool:
        """True, once it has waited for the work before the mark."""
        self.synchronize()
        return True


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """Return the milliseconds between two recorded events."""
    if start_event._seconds is None or end_event._seconds is None:
        raise RuntimeError("both events must have been recorded, and neither may disable timing")
    return (end_event._seconds - start_event._seconds) * 1000


class _Streams(threading.local):
    def __init__(self) -> None:
        self.current: dict[int, Stream] = {}
        self.previous: list[Stream] = []


_streams = _Streams()


class Stream:
    """A name for a device's queue. Work keeps the order in which the program asked for it."""

    null: ClassVar["Stream"]
    ptds: ClassVar["Stream"]

    def __init__(
        self, null: bool = False, non_blocking: bool = False, ptds: bool = False, priority: int = 0
    ) -> None:
        self.ptr = 0 if null else 2 if ptds else id(self)
        self.device_id = -1 if null or ptds else _core.current_device()
        self.is_non_blocking = non_blocking
        self.priority = priority

    def _device(self) -> int:
        return _core.current_device() if self.device_id < 0 else self.device_id

    def __repr__(self) -> str:
        return f"<Stream {self.ptr} (device {self.device_id})>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.ptr == other.ptr

    def __hash__(self) -> int:
        return hash(self.ptr)

    def __enter__(self) -> "Stream":
        _streams.previous.append(get_current_stream(self._device()))
        return self.use()

    def __exit__(self, *error: object) -> None:
        _streams.current[self._device()] = _streams.previous.pop()

    def use(self) -> "Stream":
        """Make this the thread's current stream on its device."""
        _streams.current[self._device()] = self
        return self

    def synchronize(self) -> None:
        """Run all the device's pending work whose results are still held, and wait for it."""
        _core.synchronize(self._device())

    @property
    def done(self) -> bool:
        """True, once it has waited for the device."""
        self.synchronize()
        return True

    def record(self, event: Event | None = None) -> Event:
        """Record an event, or a new one that keeps no time."""
        event = event or Event(disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Hold later work back until an event, which only one of another device can need."""
        if event._unfinished_device != self._device():
            event.synchronize()

    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        """Call a function, on this thread, once the work so far is done."""
        self.synchronize()
        callback(arg)

    def add_callback(self, callback: Callable[["Stream", int, Any], object], arg: Any) -> None:
        """The same, for a function that also takes the stream and a status."""
        self.launch_host_func(lambda given: callback(self, 0, given), arg)

    def begin_capture(self, mode: Any = None) -> None:
        """From here, this thread's array ops are not run, but make up a graph."""
        if self == Stream.null:
            raise RuntimeError("cannot capture on the default (legacy) stream")
        if _core.is_capturing():
            raise RuntimeError("this thread is capturing a graph already")
        _core.begin_capture()

    def end_capture(self) -> Graph:
        """Return the graph."""
        return Graph._captured()

    def is_capturing(self) -> bool:
        """Return whether this thread is capturing. As in CUDA, `null` always says no."""
        return self != Stream.null and _core.is_capturing()


Stream.null = Stream(null=True)
Stream.ptds = Stream(ptds=True)


def get_current_stream(device_id: int = -1) -> Stream:
    """Return this thread's current stream on a device."""
    return _streams.current.get(_core.current_device() if device_id < 0 else device_id, Stream.null)


__getattr__ = _absent.other_names(__name__)
