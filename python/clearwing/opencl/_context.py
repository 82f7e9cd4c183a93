"""A context, which makes every other object."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from clearwing.opencl._constants import CL_INVALID_DEVICE, CL_INVALID_VALUE
from clearwing.opencl._device import Device
from clearwing.opencl._driver import Resource, failure, pointers
from clearwing.opencl._memory import SVM, Buffer, Pipe, new_buffer
from clearwing.opencl._program import Program
from clearwing.opencl._queue import Queue

if TYPE_CHECKING:
    from clearwing.opencl._platforms import Platform

_CONTEXT_PLATFORM = 0x1084


class Context(Resource):
    """An OpenCL context. That of a single device is the very one in which arrays live."""

    def __init__(self, platform: "Platform", devices: Sequence[Device]) -> None:
        self.platform = platform
        self.devices = list(dict.fromkeys(devices))
        if not self.devices:
            raise failure(CL_INVALID_VALUE, "clCreateContext", "there is no device in the list")
        if strangers := [device for device in self.devices if device not in platform.devices]:
            raise failure(CL_INVALID_DEVICE, "clCreateContext", f"{platform} lacks {strangers[0]}")
        driver, handles = self.devices[0]._driver, self.devices[0]._handles
        if len(self.devices) == 1:
            address = handles.context
            driver.call("clRetainContext", address)
        else:
            properties = (ctypes.c_ssize_t * 3)(_CONTEXT_PLATFORM, handles.platform, 0)
            listed = pointers([device._address for device in self.devices])
            address = driver.create("clCreateContext", properties, len(listed), listed, None, None)
        super().__init__(driver, address, driver.unchecked, "clReleaseContext", address)

    def _require(self, devices: Sequence[Device], action: str) -> None:
        """Raise for another context's device, which its driver may not recognise as one."""
        if strangers := [device for device in devices if device not in self.devices]:
            raise failure(CL_INVALID_DEVICE, action, f"the context lacks {strangers[0]}")

    def create_queue(
        self, device: Device, flags: int = 0, properties: Mapping[int, int] | None = None
    ) -> Queue:
        """Return a command queue. `properties` are those of OpenCL 2.0, such as CL_QUEUE_SIZE."""
        return Queue(self, device, flags, properties)

    def create_buffer(self, flags: int, host_array: Any = None, size: int | None = None) -> Buffer:
        """Return a buffer of `size` bytes, or of the size of `host_array`."""
        return new_buffer(self, flags, host_array, size)

    def create_program(
        self,
        src: Any,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
        options: str = "",
        devices: Sequence[Device] | None = None,
        binary: bool = False,
    ) -> Program:
        """Build source text, or with `binary` a list that has one binary for each device."""
        devices = self.devices if devices is None else devices
        return Program(self, devices, src, include_dirs, options, binary)

    def create_pipe(self, flags: int, packet_size: int, max_packets: int) -> Pipe:
        """Return a pipe, where the driver has them."""
        return Pipe(self, flags, packet_size, max_packets)

    def svm_alloc(self, flags: int, size: int, alignment: int = 0) -> SVM:
        """Return shared virtual memory, where the driver has it."""
        return SVM(self, flags, size, alignment)
