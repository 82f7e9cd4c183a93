"""The platforms that discovery found, and the choice of devices by a setting or a prompt."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from clearwing import _library
from clearwing.opencl._constants import CL_DEVICE_NOT_FOUND
from clearwing.opencl._context import Context
from clearwing.opencl._device import Device
from clearwing.opencl._driver import failure, get_ffi


class Platform:
    """One driver's usable devices."""

    def __init__(self, found: Sequence[_library.Device], path: str) -> None:
        self.name = found[0].platform
        self.path = path
        self.devices = [Device(entry, self, f"{path}:{i}") for i, entry in enumerate(found)]

    def __repr__(self) -> str:
        return f"<clearwing.opencl.Platform {self.name!r}>"

    def __iter__(self) -> Iterator[Device]:
        return iter(self.devices)

    @property
    def handle(self) -> Any:
        """The cl_platform_id as a cffi pointer."""
        return get_ffi().cast("void *", self.devices[0]._handles.platform)

    def create_context(self, devices: Sequence[Device]) -> Context:
        """Return a context for some of this platform's devices."""
        return Context(self, devices)


class Platforms:
    """Every platform that has a usable device, best first."""

    def __init__(self) -> None:
        # One machine can have two releases of a driver, such as Intel's for old and new chips.
        drivers: dict[tuple[str, str], list[_library.Device]] = {}
        for entry in _library.discovered():
            if entry.problem is None:
                drivers.setdefault((entry.platform, entry.driver_version), []).append(entry)
        self.platforms = [Platform(found, str(i)) for i, found in enumerate(drivers.values())]

    def __iter__(self) -> Iterator[Platform]:
        return iter(self.platforms)

    def dump_devices(self) -> str:
        """Return the platforms and their devices, with the numbers that choose them."""
        lines = []
        for platform in self:
            lines.append(f"Platform {platform.path}: {platform.name}")
            for index, device in enumerate(platform):
                found = device._found
                details = f"{found.kind}, {found.memory_bytes >> 20} MiB, {found.driver_version}"
                lines.append(f"\tDevice {index}: {device.name} ({details})")
        return "\n".join(lines) or "No OpenCL devices available."

    def create_some_context(self) -> Context:
        """Return a context for the sole device, or for those that PYOPENCL_CTX names.

        Without that variable CLEARWING_DEVICE decides, or else a prompt on a terminal.
        """
        devices = every_device(self)
        if len(devices) != 1:
            devices = choose_devices(self, "PYOPENCL_CTX")
        return Context(devices[0].platform, devices)


def every_device(platforms: Platforms) -> list[Device]:
    """Return the devices of all platforms."""
    return [device for platform in platforms for device in platform]


def device_in_use(platforms: Platforms, index: int) -> Device:
    """Return the device that arrays know by this index."""
    found = _library.in_use()[index]
    return next(device for device in every_device(platforms) if device._found == found)


def _ask(platforms: Platforms, variable: str) -> str:
    has_choice = len(every_device(platforms)) > 1 and not os.environ.get("CLEARWING_DEVICE")
    if not (has_choice and sys.stdin is not None and sys.stdin.isatty()):
        return ""
    print(platforms.dump_devices())
    print(f"Choose PLATFORM:DEVICE, or set {variable} to it [0:0]: ", end="", flush=True)
    return sys.stdin.readline().strip()


def choose_devices(platforms: Platforms, variable: str) -> list[Device]:
    """Return the devices that a variable names as "platform:device,device", or the default one."""
    if not platforms.platforms:
        try:
            _library.chosen_names()
        except RuntimeError as reason:
            raise failure(CL_DEVICE_NOT_FOUND, "choosing a device", str(reason)) from None
    choice = os.environ.get(variable, "").strip() or _ask(platforms, variable)
    if not choice:
        return [device_in_use(platforms, 0)]
    first, _, rest = choice.rpartition(":")
    parts = [part.strip() or "0" for part in (first, *rest.split(","))]
    if not all(part.isdecimal() for part in parts):
        raise ValueError(f"{variable} must be numbers, as in 0:0 or 1:0,2, not {choice!r}")
    platform, *devices = map(int, parts)
    try:
        return [platforms.platforms[platform].devices[device] for device in devices]
    except IndexError:
        raise IndexError(
            f"{variable} is {choice!r}, but there are only these:\n{platforms.dump_devices()}"
        ) from None
