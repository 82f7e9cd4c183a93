"""The machine's GPUs as the kernel sees them, whether or not an OpenCL driver serves them."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clearwing import _library

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_DISPLAY_CLASS = "0x03"

# By PCI vendor: the word in its drivers' vendor strings, and how to get a driver.
_VENDORS = {
    "0x1002": ("AMD", "install Mesa's rusticl driver, 23.1 or later (mesa-opencl-icd)"),
    "0x8086": ("Intel", "install Intel's compute runtime (intel-opencl-icd)"),
    "0x10de": ("NVIDIA", "install NVIDIA's own driver with its OpenCL library"),
}


@dataclass(frozen=True)
class Gpu:
    """A display controller on the PCI bus."""

    folder: Path
    vendor: str
    driver_advice: str

    def remedy(self) -> str:
        """Say what would most likely make this GPU usable."""
        nodes = [Path("/dev/dri", node.name) for node in self.folder.glob("drm/renderD*")]
        for node in nodes if self.vendor != "NVIDIA" else []:
            if not node.exists():
                return f"{node} is missing; in a container, pass it in with --device /dev/dri"
            if not os.access(node, os.R_OK | os.W_OK):
                return f"{node} is closed to you; run `sudo usermod -aG render $USER`, log in again"
        enabled = os.environ.get("RUSTICL_ENABLE", "radeonsi")
        if self.vendor == "AMD" and "radeonsi" not in enabled:
            return f"RUSTICL_ENABLE={enabled} hides it; unset that, or add radeonsi to it"
        return self.driver_advice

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
        vendor = _VENDORS.get((folder / "vendor").read_text().strip())
        if vendor and (folder / "class").read_text().startswith(_DISPLAY_CLASS):
            found.append(Gpu(folder, *vendor))
    return found


def is_served_by(gpu: Gpu, device: _library.Device) -> bool:
    """Say whether an OpenCL device is a usable GPU from this GPU's maker."""
    maker = device.vendor.replace("Advanced Micro Devices", "AMD")
    return device.problem is None and device.kind.endswith("GPU") and gpu.vendor in maker


def unserved_gpu_warnings(devices: Sequence[_library.Device]) -> list[str]:
    """Return a sentence, with the remedy, for each GPU whose maker has no usable device."""
    return [
        f"no OpenCL driver serves the {gpu.vendor} GPU at {gpu.folder.name}: {gpu.remedy()}"
        for gpu in gpus()
        if not any(is_served_by(gpu, device) for device in devices)
    ]


def temperature(device: _library.Device) -> float | None:
    """Return the temperature of the hottest GPU from this device's maker, if any has a sensor."""
    readings = (gpu.temperature() for gpu in gpus() if is_served_by(gpu, device))
    return max((reading for reading in readings if reading is not None), default=None)
