"""Programs, built from source or from binaries."""

import contextlib
import ctypes
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clearwing import _system
from clearwing._library import checked
from clearwing.opencl._device import Device
from clearwing.opencl._driver import CLRuntimeError, Resource, driver_of, failure, pointers, sizes
from clearwing.opencl._info import Info, number, size_list, text, words
from clearwing.opencl._kernel import Kernel

if TYPE_CHECKING:
    from clearwing.opencl._context import Context

_BINARIES, _BUILD_LOG = 0x1166, 0x1183


def encoded(source: str | bytes, what: str) -> bytes:
    """Return text for the driver, which would silently stop reading at a NUL."""
    if not isinstance(source, str | bytes):
        raise TypeError(f"{what} must be text, not {type(source).__name__}")
    data = source.encode() if isinstance(source, str) else source
    if b"\0" in data:
        raise ValueError(f"{what} contains a NUL character")
    return data


def build(program: int, devices: Sequence[int], options: bytes) -> list[str]:
    """Build a cl_program, and return each device's log. A failure shows them."""
    driver = driver_of(program)
    listed = pointers(devices)
    code = driver.unchecked("clBuildProgram", program, len(listed), listed, options, None, None)
    logs = [text(driver.query("clGetProgramBuildInfo", program, d, _BUILD_LOG)) for d in devices]
    if code:
        said = "\n".join(dict.fromkeys(log.strip() for log in logs))
        raise failure(code, "clBuildProgram", said and f"the compiler said:\n{said}")
    return logs


def from_source(
    context: int,
    devices: Sequence[int],
    source: bytes,
    options: bytes = b"",
    folders: Sequence[Any] = (),
) -> tuple[int, list[str]]:
    """Create and build a cl_program, and return it with each device's log."""
    driver = driver_of(context)

    def attempt(code: ctypes.c_char_p) -> tuple[int, list[str]]:
        program = driver.create("clCreateProgramWithSource", context, 1, ctypes.byref(code), None)
        try:
            return program, build(program, devices, options)
        except BaseException:
            driver.unchecked("clReleaseProgram", program)
            raise

    with contextlib.ExitStack() as stack:
        for folder in filter(os.path.isdir, map(os.fsencode, folders)):
            options += b" -I " + stack.enter_context(_system.folder_as_option(folder))
        # The engine says what to build, since PoCL needs barriers cured: src/driver/barriers/cure.h
        cure = checked.cw_private_cure_new(devices[0] if devices else None, source, options)
        stack.callback(checked.cw_private_cure_release, cure)
        code = ctypes.c_char_p()
        checked.cw_private_cure_next(cure, b"", ctypes.byref(code))
        while True:
            try:
                return attempt(code)
            except CLRuntimeError as error:
                checked.cw_private_cure_next(cure, str(error).encode(), ctypes.byref(code))
                if code.value is None:
                    raise


class Program(Resource):
    """A program that has been built."""

    reference_count = Info(0x1160, number)
    num_kernels = Info(0x1167, number)
    kernel_names = Info(0x1168, words)
    _device_addresses = Info(0x1163, size_list)
    _binary_sizes = Info(0x1165, size_list)

    def __init__(
        self,
        context: "Context",
        devices: Sequence[Device],
        src: Any,
        include_dirs: Sequence[str | os.PathLike[str]] = (),
        options: str = "",
        binary: bool = False,
    ) -> None:
        context._require(devices, "clBuildProgram")
        self.context = context
        self.devices = list(devices)
        is_one_folder = isinstance(include_dirs, str | os.PathLike)
        self.include_dirs: list[Any] = [include_dirs] if is_one_folder else list(include_dirs)
        self.options = encoded(options, "options").strip()
        self.source = None if binary else encoded(src, "the source")
        listed = [device._address for device in self.devices]
        if self.source is None:
            address = _from_binaries(context._address, listed, src)
        else:
            address, self.build_logs = from_source(
                context._address, listed, self.source, self.options, self.include_dirs
            )
        driver = context._driver
        super().__init__(driver, address, driver.unchecked, "clReleaseProgram", address)
        if self.source is None:
            self.build_logs = build(address, listed, self.options)

    def _query(self, code: int) -> bytes:
        return self._driver.query("clGetProgramInfo", self._address, code)

    @property
    def binaries(self) -> list[bytes]:
        """One binary for each of `devices`, which `create_program(..., binary=True)` takes."""
        rooms = [ctypes.create_string_buffer(size) for size in self._binary_sizes]
        places = pointers([ctypes.addressof(room) if len(room) else None for room in rooms])
        answer = ctypes.sizeof(places), places, None
        self._driver.call("clGetProgramInfo", self._address, _BINARIES, *answer)
        by_device = dict(zip(self._device_addresses, rooms, strict=False))
        return [by_device[device._address].raw for device in self.devices]

    def get_kernel(self, name: str) -> Kernel:
        """Return one of the program's kernels."""
        return Kernel(self, name, new_kernel(self._address, name))


def new_kernel(program: int, name: str) -> int:
    """Create a cl_kernel."""
    about = f"kernel {name!r}"
    return driver_of(program).create("clCreateKernel", program, encoded(name, about), about=about)


def _from_binaries(context: int, devices: Sequence[int], binaries: Sequence[bytes]) -> int:
    if len(binaries) != len(devices):
        raise ValueError(f"give a list of one binary for each device, which is {len(devices)}")
    data = [bytes(memoryview(binary)) for binary in binaries]
    lengths = sizes([len(binary) for binary in data], "a binary's size")
    arguments = len(data), pointers(devices), lengths, (ctypes.c_char_p * len(data))(*data), None
    return driver_of(context).create("clCreateProgramWithBinary", context, *arguments)
