"""Events: waiting for commands, and timing them."""

import ctypes
from collections.abc import Iterable

from clearwing.opencl._constants import (
    CL_PROFILING_COMMAND_END,
    CL_PROFILING_COMMAND_QUEUED,
)
from clearwing.opencl._driver import Resource, driver_of, failure, pointers

_EXECUTION_STATUS = 0x11D3


class Event(Resource):
    """The end of a command."""

    def __init__(self, address: int) -> None:
        driver = driver_of(address)
        super().__init__(driver, address, driver.unchecked, "clReleaseEvent", address)
        self.profiling_values: dict[int, float] = {}
        self.profiling_errors: dict[int, int] = {}

    def _retained(self) -> "Event":
        """Return another reference to the event, which outlasts this one's `release`."""
        self._driver.call("clRetainEvent", self._address)
        return Event(self._address)

    def _status(self) -> int:
        """Return 0 when the command is complete, more before that, and less if it failed."""
        status = ctypes.c_int32()
        answer = ctypes.sizeof(status), ctypes.byref(status), None
        self._driver.call("clGetEventInfo", self._address, _EXECUTION_STATUS, *answer)
        return status.value

    def wait(self) -> None:
        """Wait for the command, and raise if it failed."""
        code = self._driver.unchecked("clWaitForEvents", 1, pointers([self._address]))
        if code := min(self._status(), 0) or code:
            raise failure(code, "a command in the queue")

    @staticmethod
    def wait_multi(wait_for: Iterable["Event"]) -> None:
        """Wait for several commands."""
        for event in wait_for:
            event.wait()

    def get_profiling_info(
        self, raise_exception: bool = True
    ) -> tuple[dict[int, float], dict[int, int]]:
        """Return the times in seconds, and each one's status, by CL_PROFILING_COMMAND_*."""
        self.profiling_values, self.profiling_errors = seconds, codes = {}, {}
        for moment in range(CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_END + 1):
            time = ctypes.c_uint64()
            answer = ctypes.sizeof(time), ctypes.byref(time), None
            code = self._driver.unchecked("clGetEventProfilingInfo", self._address, moment, *answer)
            seconds[moment], codes[moment] = 0.0 if code else time.value * 1e-9, code
        if raise_exception and any(codes.values()):
            raise failure(
                next(filter(None, codes.values())),
                "clGetEventProfilingInfo",
                "make the queue with CL_QUEUE_PROFILING_ENABLE, and wait for the event first",
            )
        return seconds, codes
