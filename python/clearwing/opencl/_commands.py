"""What every command of a queue has in common: its wait list, its event, and the memory it uses."""

import collections
import ctypes
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from clearwing.opencl import _constants as cl
from clearwing.opencl import _ordering
from clearwing.opencl._device import Device
from clearwing.opencl._driver import Resource, failure, pointers
from clearwing.opencl._events import Event
from clearwing.opencl._memory import Buffer

if TYPE_CHECKING:
    from clearwing.opencl._context import Context

WaitList = Iterable[Event] | None


def _create(context: "Context", device: Device, properties: Mapping[int, int]) -> int:
    context._require([device], "clCreateCommandQueue")
    owners = context._address, device._address
    flags = properties[cl.CL_QUEUE_PROPERTIES]
    if (len(properties) == 1 and not flags & cl.CL_QUEUE_ON_DEVICE) or not device._has_api_2:
        return context._driver.create("clCreateCommandQueue", *owners, flags)
    if flags & cl.CL_QUEUE_ON_DEVICE and not device._has("_largest_device_queue"):
        about = f"{device.name} has no queues on the device"
        raise failure(cl.CL_INVALID_QUEUE_PROPERTIES, "clCreateCommandQueue", about)
    listed = [number for pair in properties.items() for number in pair]
    terminated = (ctypes.c_uint64 * (len(listed) + 1))(*listed)
    return context._driver.create("clCreateCommandQueueWithProperties", *owners, terminated)


class CommandStream(Resource):
    """A cl_command_queue, and the one way in which commands enter it."""

    def __init__(
        self,
        context: "Context",
        device: Device,
        flags: int = 0,
        properties: Mapping[int, int] | None = None,
    ) -> None:
        properties = {cl.CL_QUEUE_PROPERTIES: flags, **(properties or {})}
        address = _create(context, device, properties)
        self.context = context
        self.device = device
        self._context_address = context._address
        # Host memory that a command uses after its call has returned, oldest first.
        self._in_use: collections.deque[tuple[Event, object]] = collections.deque()
        self._in_use_lock = threading.Lock()
        super().__init__(context._driver, address, _ordering.close_queue, address, self._in_use)
        if not properties[cl.CL_QUEUE_PROPERTIES] & cl.CL_QUEUE_ON_DEVICE:
            _ordering.open_queue(address, context._address)

    def _forget_finished(self) -> None:
        with self._in_use_lock:
            while self._in_use and self._in_use[0][0]._status() <= 0:
                self._in_use.popleft()

    def _shares_with_engine(self, function: str, buffers: Sequence[Buffer]) -> bool:
        for buffer in buffers:
            if buffer.context._live_address != self._context_address:
                raise failure(cl.CL_INVALID_CONTEXT, function, "a buffer is of another context")
        return any(buffer._storage.is_shared for buffer in buffers)

    def _enqueue(
        self,
        function: str,
        arguments: Sequence[Any],
        wait_for: WaitList,
        need_event: bool,
        buffers: Sequence[Buffer] = (),
        *,
        borrows: object = None,
        about: str = "",
    ) -> tuple[Event | None, int]:
        """Enqueue a command on `buffers`, and keep `borrows` alive until it ends.

        Return its event, and the address that it gives if it maps a buffer.
        """
        earlier = list(wait_for or ())
        is_shared = self._shares_with_engine(function, buffers)
        if is_shared:
            earlier.append(_ordering.engine_event(self.device._engine_device))
        made = ctypes.c_void_p()
        has_event = need_event or is_shared or borrows is not None
        wait_list = pointers([event._address for event in earlier]) if earlier else None
        events = len(earlier), wait_list, ctypes.byref(made) if has_event else None
        run = self._driver.create if function == "clEnqueueMapBuffer" else self._driver.call
        address = run(function, self._address, *arguments, *events, about=about) or 0
        if not made.value:
            return None, address
        event = Event(made.value)
        if borrows is not None:
            self._forget_finished()
            self._in_use.append((event._retained(), borrows))
        if is_shared:
            self.flush()
            _ordering.hold_engine(self.device._engine_device, [event])
        return (event if need_event else None), address

    def _barrier(self, events: Sequence[Event]) -> None:
        """Hold later commands back until some events."""
        if events:
            self._enqueue("clEnqueueBarrierWithWaitList", (), events, need_event=False)

    def flush(self) -> None:
        """Hand the commands to the device, without waiting for them."""
        self._driver.call("clFlush", self._address)

    def finish(self) -> None:
        """Wait for every command."""
        # rusticl shows a failure in later commands' events, and not in clFinish.
        _ordering.mark(self._address).wait()
        self._driver.call("clFinish", self._address)
        self._forget_finished()
