"""Installs OpenCL drivers until the AMD or Intel GPUs work, and a CPU runtime if nothing does."""

import json
import subprocess
import sys
from pathlib import Path

from clearwing import _hardware, _library

LIST_DEVICES = (sys.executable, "-m", "clearwing", "devices")


def install(*arguments: str) -> None:
    """Run install-packages, which says why if it fails."""
    if status := subprocess.call([Path(__file__).with_name("install-packages"), *arguments]):
        sys.exit(status)


def usable_devices() -> list[_library.Device]:
    """Ask a new process, since each looks for drivers only once."""
    result = subprocess.run([*LIST_DEVICES, "--json"], capture_output=True, text=True, check=False)
    if not result.stdout:
        sys.exit(result.stderr.strip())
    entries = json.loads(result.stdout)["devices"]
    for entry in entries:
        del entry["in_use"]
    return [_library.Device(**entry) for entry in entries if entry["problem"] is None]


def needs_driver(gpu: _hardware.Gpu, devices: list[_library.Device]) -> bool:
    """Say whether a driver could help. None is needed beside a discrete GPU that works."""
    return gpu.obstacle() is None and not any(
        device.kind == "discrete GPU" or _hardware.is_served_by(gpu.maker, device)
        for device in devices
    )


def main() -> int:
    """Install, and then show the devices, with the remedy for any GPU that still has no driver."""
    devices = usable_devices()
    for gpu in _hardware.gpus():
        for package in gpu.maker.packages:
            if needs_driver(gpu, devices):
                install("--optional", package)
                devices = usable_devices()
    if not devices:
        install("pocl-opencl-icd")
    return subprocess.call(LIST_DEVICES)


if __name__ == "__main__":
    sys.exit(main())
