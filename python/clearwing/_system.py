"""All that differs between Linux and Windows. No other module tests for the system."""

import contextlib
import ctypes
import functools
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import NoReturn

# A path that a driver's compiler takes in its options with no quoting.
_PLAIN_PATH = re.compile(rb"[\w./][\w./:-]*")

if sys.platform != "win32":
    CORE_LIBRARY, LIBRARY_SUFFIX = "libclearwing.so.0", ".so"
    # One that programs leave alone. Background jobs ignore SIGINT, and a script may handle it.
    SPARE_SIGNAL = signal.SIGRTMIN

    def after_fork(action: Callable[[], object]) -> None:
        """Have each forked child call a function."""
        os.register_at_fork(after_in_child=action)

    def become(command: list[str], environment: Mapping[str, str]) -> NoReturn:
        """Give way to a program, so that its signals and exit status are its own."""
        os.execve(command[0], command, environment)

    def opencl_table(handle: int) -> int:
        """Return the address of the dispatch table of the driver that made a handle."""
        return ctypes.c_size_t.from_address(handle).value

    def opencl_function(table: int, slot: int, name: str) -> int | None:
        """Return the address of an OpenCL function, if there is one."""
        return ctypes.cast(table, ctypes.POINTER(ctypes.c_void_p))[slot] or None

    @contextlib.contextmanager
    def folder_as_option(folder: bytes) -> Iterator[bytes]:
        """Drivers differ over quoting, so a folder whose name needs it goes by a descriptor."""
        if _PLAIN_PATH.fullmatch(folder):
            yield folder
            return
        descriptor = os.open(folder, os.O_PATH)
        try:
            yield b"/proc/self/fd/%d" % descriptor
        finally:
            os.close(descriptor)

    def display_adapters() -> list[str]:
        """Return the Device Manager's identifiers of the display adapters."""
        return []

else:
    CORE_LIBRARY, LIBRARY_SUFFIX = "libclearwing.dll", ".dll"
    SPARE_SIGNAL = signal.SIGBREAK

    _ONLY_SYSTEM32 = 0x800
    _DISPLAY_CLASS, _PRESENT_OF_CLASS = "{4d36e968-e325-11ce-bfc1-08002be10318}", 0x300
    # Of JOBOBJECT_EXTENDED_LIMIT_INFORMATION: its class, its 32-bit words, and the flags' place.
    _LIMITS_CLASS, _LIMITS_WORDS, _FLAGS_WORD = 9, 36, 4
    _KILL_ON_CLOSE, _SPARE_DESCENDANTS = 0x2000, 0x1000

    @functools.cache
    def _system_library(name: str) -> ctypes.CDLL:
        return ctypes.CDLL(name, winmode=_ONLY_SYSTEM32)

    def _end_with_this_process(process: int) -> None:
        kernel = _system_library("kernel32.dll")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * _LIMITS_WORDS)()
        limits[_FLAGS_WORD] = _KILL_ON_CLOSE | _SPARE_DESCENDANTS
        kernel.SetInformationJobObject(job, _LIMITS_CLASS, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(process))

    def after_fork(action: Callable[[], object]) -> None:
        """Nothing forks."""

    def become(command: list[str], environment: Mapping[str, str]) -> NoReturn:
        """There is no exec, so run a child that cannot outlive this process, and exit as it does.

        The console sends Ctrl-C to both, and the child alone answers it.
        """
        for interruption in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(interruption, signal.SIG_IGN)
        child = subprocess.Popen(command, env=environment, close_fds=False)
        _end_with_this_process(child._handle)  # type: ignore[attr-defined]
        sys.exit(ctypes.c_int32(child.wait()).value)

    def opencl_table(handle: int) -> int:
        """The system's loader serves every driver, so there is no table to tell them by."""
        return 0

    def opencl_function(table: int, slot: int, name: str) -> int | None:
        """Return the address of an OpenCL function, if the loader exports it."""
        function = getattr(_system_library("OpenCL.dll"), name, None)
        return None if function is None else ctypes.cast(function, ctypes.c_void_p).value

    @contextlib.contextmanager
    def folder_as_option(folder: bytes) -> Iterator[bytes]:
        """Compilers may take backslashes for escapes. Quotes are as OpenCL's standard has them."""
        path = folder.replace(b"\\", b"/")
        yield path if _PLAIN_PATH.fullmatch(path) else b'"%s"' % path

    def display_adapters() -> list[str]:
        """Return the Device Manager's identifiers of the display adapters."""
        names = ctypes.create_unicode_buffer(1 << 15)
        list_devices = _system_library("cfgmgr32.dll").CM_Get_Device_ID_ListW
        list_devices(_DISPLAY_CLASS, names, len(names), _PRESENT_OF_CLASS)
        return [name for name in ctypes.wstring_at(names, len(names)).split("\0") if name]
