"""The machine's GPUs as the system sees them, whether or not an OpenCL driver serves them."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clearwing import _library, _system

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NODES = Path("/dev/dri")
_DISPLAY_CLASS = "0x03"


@dataclass(frozen=True)
class Maker:
    """A maker of GPUs, and how to get a driver for them."""

    name: str  # as in its drivers' vendor strings
    downloads: str  # the site that has its drivers for Windows
    advice: str  # for Linux
    packages: tuple[str, ...] = ()  # of Debian and Ubuntu, in the order to try them
    mesa_driver: str | None = None  # its name in RUSTICL_ENABLE


# By PCI vendor.
_MAKERS = {
    "0x1002": Maker(
        "AMD",
        "amd.com/support",
        "it needs the rusticl driver of Mesa 23.1 or later, which is mesa-opencl-icd from Debian 13"
        " and Ubuntu 24.04 on; Debian 12 has no such driver, even in backports",
        ("mesa-opencl-icd",),
        "radeonsi",
    ),
    "0x8086": Maker(
        "Intel",
        "intel.com/support",
        "install intel-opencl-icd; if your system lacks that, or it finds no GPU, then"
        " intel-opencl-icd-legacy (Broadwell to Ice Lake), or else mesa-opencl-icd",
        ("intel-opencl-icd", "intel-opencl-icd-legacy", "mesa-opencl-icd"),
        "iris",
    ),
    "0x10de": Maker(
        "NVIDIA", "nvidia.com/drivers", "install NVIDIA's own driver with its OpenCL library"
    ),
}


@dataclass(frozen=True)
class Gpu:
    """A display controller on the PCI bus, as Linux lists it."""

    folder: Path
    maker: Maker

    def obstacle(self) -> str | None:
        """Say what keeps every OpenCL driver from this GPU, if anything does."""
        if self.maker.name == "NVIDIA":  # its driver uses no render node
            return None
        node = next((_NODES / entry.name for entry in self.folder.glob("drm/renderD*")), None)
        if node is None:
            return "Linux gives it no render node; look in dmesg for missing firmware or nomodeset"
        if not node.exists():
            return f"{node} is missing; in a container, pass it in with --device /dev/dri"
        if not os.access(node, os.R_OK | os.W_OK):
            return f"{node} is closed to you; run `sudo usermod -aG render $USER`, log in again"
        return None

    def remedy(self) -> str:
        """Say what would most likely make this GPU usable."""
        if obstacle := self.obstacle():
            return obstacle
        driver, enabled = self.maker.mesa_driver, os.environ.get("RUSTICL_ENABLE")
        if driver is None or enabled is None or driver in enabled:
            return self.maker.advice
        return (
            f"RUSTICL_ENABLE={enabled} hides it from Mesa; unset that, or add {driver} to it."
            f" Apart from that, {self.maker.advice}"
        )

    def temperature(self) -> float | None:
        """Return the chip's temperature in degrees Celsius, where the kernel has a sensor."""
        for sensor in self.folder.glob("hwmon/hwmon*/temp1_input"):
            with contextlib.suppress(OSError, ValueError):  # a sleeping GPU refuses the read
                return int(sensor.read_text()) / 1000
        return None


def gpus() -> list[Gpu]:
    """Return the AMD, Intel and NVIDIA GPUs on the PCI bus."""
    found = []
    for folder in sorted(_PCI_DEVICES.glob("*")):
        maker = _MAKERS.get((folder / "vendor").read_text().strip())
        if maker and (folder / "class").read_text().startswith(_DISPLAY_CLASS):
            found.append(Gpu(folder, maker))
    return found


def is_served_by(maker: Maker, device: _library.Device) -> bool:
    """Say whether an OpenCL device is a usable GPU from this maker."""
    vendor = device.vendor.replace("Advanced Micro Devices", "AMD")
    return device.problem is None and device.kind.endswith("GPU") and maker.name in vendor


def _remedies() -> Iterator[tuple[Maker, str, str]]:
    """Yield each GPU's maker, its place, and what would most likely make it usable."""
    for gpu in gpus():
        yield gpu.maker, gpu.folder.name, gpu.remedy()
    for adapter in _system.display_adapters():
        found = re.match(r"PCI\\VEN_(\w{4})&DEV_\w{4}", adapter)
        if found and (maker := _MAKERS.get(f"0x{found[1].lower()}")):
            remedy = f"install the driver from {maker.downloads}; Windows' own may lack OpenCL"
            yield maker, found[0], remedy


def unserved_gpu_warnings(devices: Sequence[_library.Device]) -> list[str]:
    """Return a sentence, with the remedy, for each GPU whose maker has no usable device."""
    return [
        f"no OpenCL driver serves the {maker.name} GPU at {place}: {remedy}"
        for maker, place, remedy in _remedies()
        if not any(is_served_by(maker, device) for device in devices)
    ]


def temperature(device: _library.Device) -> float | None:
    """Return the temperature of the hottest GPU from this device's maker, if any has a sensor."""
    readings = (gpu.temperature() for gpu in gpus() if is_served_by(gpu.maker, device))
    return max((reading for reading in readings if reading is not None), default=None)
