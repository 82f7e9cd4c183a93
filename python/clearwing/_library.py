"""The one way from Python to the C libraries: their functions, devices, and errors as exceptions.

`binding` has the headers' enumerators and structures. scripts/c_binding.py generates it.
"""

import atexit
import ctypes
import dataclasses
import importlib.machinery
import importlib.util
import itertools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clearwing
from clearwing import _system
from clearwing._errors import CUDARuntimeError


@dataclasses.dataclass(frozen=True)
class Device:
    """An entry of discovery's list: a device, or a driver that has none."""

    index: int
    name: str
    platform: str
    vendor: str
    driver_version: str
    problem: str | None
    kind: str
    has_float64: bool
    compute_units: int
    memory_bytes: int
    largest_buffer_bytes: int


def path(name: str) -> Path:
    """Return the path of a file in the package's lib folder."""
    # After `pip install -e .` and `make build` there are two such folders, and the newer counts.
    places = (Path(folder, "lib", name).absolute() for folder in clearwing.__path__)
    if files := [file for file in places if file.exists()]:
        return max(files, key=lambda file: file.stat().st_mtime)
    raise ImportError(f"Clearwing's {name} is not built: run `pip install .` or `make build`")


def part(name: str) -> Path:
    """Return the path of a library that stands on libclearwing, such as "cuda"."""
    return path(f"libclearwing_{name}{_system.LIBRARY_SUFFIX}")


def _load(loader: Any) -> Any:
    spec: Any = importlib.util.spec_from_file_location(loader.name, loader.path, loader=loader)
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_extension(name: str, file: Path) -> Any:
    """Return the module that a library holds."""
    return _load(importlib.machinery.ExtensionFileLoader(name, str(file)))


class Library(ctypes.CDLL):
    """A library in the lib folder, whose functions have the types that their headers give.

    If it `raises`, a status other than CW_OK, or a null result, is raised as the latest failure.
    """

    def __init__(self, file: Path, raises: bool = False) -> None:
        super().__init__(str(file))
        self._raises = raises

    def __getitem__(self, name: str) -> Any:
        function: Any = super().__getitem__(name)
        result, *parameters = binding.SIGNATURES[name]
        function.restype, function.argtypes = result, parameters
        if self._raises and name in binding.GIVING_STATUS:
            function.errcheck = lambda status, *_: check(status)
        elif self._raises and result and issubclass(result, _POINTERS):
            function.errcheck = _not_null
        return function


_POINTERS = ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer
_STANDARD_ERROR = 2
_KINDS = ("discrete GPU", "integrated GPU", "CPU", "other")

binding = _load(importlib.machinery.SourceFileLoader("binding", str(path("binding.py"))))
library = Library(path(_system.CORE_LIBRARY))
checked = Library(path(_system.CORE_LIBRARY), raises=True)
library.cw_report_compiles(
    _STANDARD_ERROR, os.isatty(_STANDARD_ERROR) or "ipykernel" in sys.modules
)


@atexit.register
def _leave_at_once_if_interrupted() -> None:
    """On Windows, an uncaught Ctrl-C ends Python through exit(), which waits for the devices."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1"):
        library.cw_private_abandon_work()


# The others are RuntimeError.
_EXCEPTIONS: dict[int, type[Exception]] = {
    binding.CW_ERROR_ARGUMENT: ValueError,
    binding.CW_ERROR_UNSUPPORTED: NotImplementedError,
    binding.CW_ERROR_MEMORY: MemoryError,
    binding.CW_ERROR_FILE: OSError,
    binding.CW_ERROR_FAULT: CUDARuntimeError,
}


def is_on(name: str, default: bool) -> bool:
    """Read a switch from the environment."""
    value = os.environ.get(name, "")
    word = value.strip().lower()
    if word not in {"1", "on", "true", "yes", "0", "off", "false", "no", ""}:
        raise ValueError(f"{name} is {value!r}: set it to 1 or 0")
    return word in {"1", "on", "true", "yes"} if word else default


def enumerator(name: str) -> int:
    """Return the number of a dtype or an op, such as "float32" or "add"."""
    return int(getattr(binding, f"CW_{name.upper()}"))


def last_error() -> Exception:
    """Return the calling thread's latest failure as an exception."""
    kind = _EXCEPTIONS.get(library.cw_last_status(), RuntimeError)
    return kind(library.cw_last_error().decode(errors="replace"))


def check(status: int) -> None:
    """Raise the latest failure unless a call's status is CW_OK."""
    if status != binding.CW_OK:
        raise last_error()


def _not_null(result: Any, *_: Any) -> Any:
    if not result and result != b"":
        raise last_error()
    return result


def briefly(call: Callable[..., Any], *arguments: Any) -> Any:
    """Make a call in which the library times out, rather than keep Python from its signals."""
    try:
        library.cw_limit_waits(0.1)
        return call(*arguments)
    finally:
        library.cw_limit_waits(0)


def wait(function: Callable[..., int], *arguments: Any) -> None:
    """Call a function that returns a status and may take long. Ctrl-C interrupts it."""
    while (status := briefly(function, *arguments)) == binding.CW_ERROR_TIMEOUT:
        pass
    check(status)


def devices() -> list[ctypes.c_void_p]:
    """Return the devices in use, opening them if need be; raise if there is none."""
    count = library.cw_device_count()
    if count == 0:
        raise last_error()
    return [ctypes.c_void_p(library.cw_device_get(index)) for index in range(count)]


def describe(device: ctypes.c_void_p | int) -> Any:
    """Return the cw_device_info of a device in use."""
    return library.cw_device_describe(device).contents


def _decode(index: int, information: Any) -> Device:
    fields: dict[str, Any] = {}
    for field in dataclasses.fields(Device)[1:]:
        value = getattr(information, field.name)
        fields[field.name] = value.decode(errors="replace") if isinstance(value, bytes) else value
    return Device(index=index, **{**fields, "kind": _KINDS[information.kind]})


def discovered() -> list[Device]:
    """Return all that discovery found, usable or not, best first. This opens no device."""
    entries = map(library.cw_discovered_info, range(library.cw_discovered_count()))
    return [_decode(index, entry.contents) for index, entry in enumerate(entries)]


def chosen_names() -> list[str]:
    """Return the names of the devices that will be in use, without opening them; raise if none."""
    entries = list(itertools.takewhile(bool, map(library.cw_chosen_info, itertools.count())))
    if not entries:
        raise last_error()
    return [entry.contents.name.decode(errors="replace") for entry in entries]


def in_use() -> list[Device]:
    """Return the entries of `discovered` for the devices in use; raise if there is none."""
    found = {
        ctypes.addressof(library.cw_discovered_info(entry.index).contents): entry
        for entry in discovered()
    }
    return [found[ctypes.addressof(describe(device))] for device in devices()]


def counters() -> dict[str, int]:
    """Return every counter by name."""
    names = itertools.takewhile(bool, map(library.cw_counter_name, itertools.count()))
    return {name.decode(): library.cw_counter(name) for name in names}
