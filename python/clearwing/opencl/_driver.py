"""Calls into a vendor's driver, and the objects that those calls make.

Every OpenCL handle starts with a pointer to its driver's dispatch table, so Linux needs no loader.
"""

import ctypes
import functools
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from clearwing import _library, _system
from clearwing.opencl import _constants

_ERROR_NAMES = {code: name for name, code in vars(_constants).items() if name[:3] == "CL_"}

_TYPES: dict[str, Any] = {
    "p": ctypes.c_void_p,
    "i": ctypes.c_int32,
    "u": ctypes.c_uint32,
    "f": ctypes.c_uint64,
    "z": ctypes.c_size_t,
    "v": None,
}
# Each function's slot, and its result and parameters as letters of _TYPES.
FUNCTIONS = {
    "clGetPlatformInfo": (1, "i puzpp"),
    "clGetDeviceInfo": (3, "i puzpp"),
    "clCreateContext": (4, "p pupppp"),
    "clRetainContext": (6, "i p"),
    "clReleaseContext": (7, "i p"),
    "clCreateCommandQueue": (9, "p ppfp"),
    "clRetainCommandQueue": (10, "i p"),
    "clReleaseCommandQueue": (11, "i p"),
    "clCreateBuffer": (14, "p pfzpp"),
    "clReleaseMemObject": (18, "i p"),
    "clGetMemObjectInfo": (20, "i puzpp"),
    "clCreateProgramWithSource": (26, "p puppp"),
    "clCreateProgramWithBinary": (27, "p puppppp"),
    "clReleaseProgram": (29, "i p"),
    "clBuildProgram": (30, "i pupppp"),
    "clGetProgramInfo": (32, "i puzpp"),
    "clGetProgramBuildInfo": (33, "i ppuzpp"),
    "clCreateKernel": (34, "p ppp"),
    "clReleaseKernel": (37, "i p"),
    "clSetKernelArg": (38, "i puzp"),
    "clGetKernelInfo": (39, "i puzpp"),
    "clGetKernelWorkGroupInfo": (40, "i ppuzpp"),
    "clWaitForEvents": (41, "i up"),
    "clGetEventInfo": (42, "i puzpp"),
    "clRetainEvent": (43, "i p"),
    "clReleaseEvent": (44, "i p"),
    "clGetEventProfilingInfo": (45, "i puzpp"),
    "clFlush": (46, "i p"),
    "clFinish": (47, "i p"),
    "clEnqueueReadBuffer": (48, "i ppuzzpupp"),
    "clEnqueueWriteBuffer": (49, "i ppuzzpupp"),
    "clEnqueueCopyBuffer": (50, "i pppzzzupp"),
    "clEnqueueMapBuffer": (56, "p ppufzzuppp"),
    "clEnqueueUnmapMemObject": (58, "i pppupp"),
    "clEnqueueNDRangeKernel": (59, "i ppupppupp"),
    "clCreateSubBuffer": (82, "p pfupp"),
    "clEnqueueCopyBufferRect": (88, "i ppppppzzzzupp"),
    "clEnqueueFillBuffer": (102, "i pppzzzupp"),
    "clEnqueueMarkerWithWaitList": (105, "i pupp"),
    "clEnqueueBarrierWithWaitList": (106, "i pupp"),
    # Only drivers of OpenCL 2.0 and later have tables this long.
    "clCreateCommandQueueWithProperties": (123, "p pppp"),
    "clCreatePipe": (124, "p pfuupp"),
    "clSVMAlloc": (126, "p pfzu"),
    "clSVMFree": (127, "v pp"),
    "clEnqueueSVMMemcpy": (129, "i puppzupp"),
    "clEnqueueSVMMemFill": (130, "i pppzzupp"),
    "clEnqueueSVMMap": (131, "i pufpzupp"),
    "clEnqueueSVMUnmap": (132, "i ppupp"),
    "clSetKernelArgSVMPointer": (134, "i pup"),
}


class CLRuntimeError(RuntimeError):
    """A failure that has an OpenCL status, which is in `code`."""

    def __init__(self, msg: str, code: int) -> None:
        super().__init__(msg)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.code)


def describe(code: int) -> str:
    """Return a status as its name and number."""
    return f"{_ERROR_NAMES.get(code, 'an unknown status') if code <= 0 else 'status'} ({code})"


def failure(code: int, action: str, details: str = "") -> CLRuntimeError:
    """Return the exception for a failed action."""
    return CLRuntimeError(f"{action} failed with {describe(code)}{details and ': '}{details}", code)


def natural(number: int, what: str, bits: int = 63) -> int:
    """Return a size, offset or index, which C would silently wrap if it were out of range."""
    if not 0 <= (checked := operator.index(number)) < 1 << bits:
        raise ValueError(f"{what} must be from 0 to 2**{bits} - 1, not {number}")
    return checked


def sizes(numbers: Sequence[int], what: str) -> Any:
    """Return numbers as a C array of size_t."""
    return (ctypes.c_size_t * len(numbers))(*(natural(number, what) for number in numbers))


def pointers(addresses: Sequence[int | None]) -> Any:
    """Return addresses as a C array."""
    return (ctypes.c_void_p * len(addresses))(*addresses)


@functools.cache
def get_ffi() -> Any:
    """Return the `cffi.FFI` to which every `handle` belongs."""
    import cffi

    ffi = cffi.FFI()
    handles = ("platform_id", "device_id", "context", "command_queue", "mem", "program", "kernel")
    numbers = {"int": "int32_t", "uint": "uint32_t", "bool": "uint32_t", "ulong": "uint64_t"}
    for name, kind in (dict.fromkeys((*handles, "event"), "void *") | numbers).items():
        ffi.cdef(f"typedef {kind} cl_{name};")
    return ffi


class Driver:
    """The functions of one driver."""

    # A forked child has none of the driver's threads, and would wait for them for ever.
    is_forked = False

    def __init__(self, table: int) -> None:
        self._table = table
        self._functions: dict[str, Callable[..., Any]] = {}

    def unchecked(self, name: str, *arguments: Any) -> Any:
        """Call a function, and return its result."""
        if Driver.is_forked:
            _library.devices()  # raises, and says what to do
        if name not in self._functions:
            slot, letters = FUNCTIONS[name]
            if not (address := _system.opencl_function(self._table, slot, name)):
                raise failure(_constants.CL_INVALID_OPERATION, name, "the driver lacks it")
            prototype = ctypes.CFUNCTYPE(*(_TYPES[letter] for letter in letters if letter != " "))
            self._functions[name] = prototype(address)
        return self._functions[name](*arguments)

    def call(self, name: str, *arguments: Any, about: str = "") -> None:
        """Call a function that returns a status."""
        if code := self.unchecked(name, *arguments):
            raise failure(code, name, about)

    def create(self, name: str, *arguments: Any, about: str = "") -> int:
        """Call a function that returns an address, and whose last parameter takes its status."""
        code = ctypes.c_int32()
        address: int = self.unchecked(name, *arguments, ctypes.byref(code))
        if code.value:
            raise failure(code.value, name, about)
        return address

    def query(self, name: str, *subject: Any) -> bytes:
        """Return the answer of a clGet...Info function."""
        size = ctypes.c_size_t()
        self.call(name, *subject, 0, None, ctypes.byref(size))
        answer = ctypes.create_string_buffer(size.value)
        if size.value:
            self.call(name, *subject, size.value, answer, None)
        return answer.raw


_drivers: dict[int, Driver] = {}


def driver_of(handle: int) -> Driver:
    """Return the driver that made a handle."""
    table = _system.opencl_table(handle)
    return _drivers.get(table) or _drivers.setdefault(table, Driver(table))


def _note_fork() -> None:
    Driver.is_forked = bool(_drivers)


_system.after_fork(_note_fork)


def _unless_forked(action: Callable[..., object], *arguments: Any) -> None:
    if not Driver.is_forked:
        action(*arguments)


def when_collected(owner: object, action: Callable[..., object], *arguments: Any) -> Any:
    """Arrange a clean-up, and return a callable that does it sooner. It runs at most once.

    It never runs at exit, when other exit handlers may still use the object.
    """
    clean_up: Any = weakref.finalize(owner, _unless_forked, action, *arguments)
    clean_up.atexit = False
    return clean_up


class Resource:
    """An OpenCL object that this one holds a reference to, until it is collected or released."""

    def __init__(
        self, driver: Driver, address: int, free: Callable[..., object], *arguments: Any
    ) -> None:
        """Own `address`, which `free(*arguments)` gives up."""
        self._driver = driver
        self._live_address: int | None = address
        self._free = when_collected(self, free, *arguments)

    @property
    def _address(self) -> int:
        if self._live_address is None:
            raise ValueError(f"this {type(self).__name__} has been released")
        return self._live_address

    @property
    def handle(self) -> Any:
        """The OpenCL handle as a cffi pointer, or None after `release`."""
        return self._live_address and get_ffi().cast("void *", self._live_address)

    def release(self) -> None:
        """Give the object back to the driver now, instead of when it is collected."""
        self._live_address = None
        self._free()
