"""The calls of CUDA's runtime that programs make to find and wait for devices."""

from typing import Any

from clearwing import _library
from clearwing._errors import CUDARuntimeError as CUDARuntimeError
from clearwing.array import _absent, _core
from clearwing.array.cuda.device import Device, describe

is_hip = False
streamCaptureModeGlobal, streamCaptureModeThreadLocal, streamCaptureModeRelaxed = range(3)


def getDeviceCount() -> int:
    """Return the number of devices in use."""
    try:
        return len(_library.chosen_names())
    except RuntimeError as error:
        raise CUDARuntimeError(str(error)) from None


def getDevice() -> int:
    """Return the index of the current device."""
    return _core.current_device()


def setDevice(device: int) -> None:
    """Make a device the thread's current one."""
    _core.set_current_device(device)


def deviceSynchronize() -> None:
    """Run the current device's pending work, and wait for it."""
    Device().synchronize()


def deviceCanAccessPeer(device: int, peer: int) -> int:
    """Return 0: data goes from one device to another through the host."""
    return 0


def memGetInfo() -> tuple[int, int]:
    """Return the current device's free and total bytes."""
    return Device().mem_info


def getDeviceProperties(device: int) -> dict[str, Any]:
    """Return those of CUDA's properties that mean something here."""
    about, attributes = describe(device), Device(device).attributes
    major, minor = map(int, Device(device).compute_capability)
    return {
        "name": about.name,
        "totalGlobalMem": about.memory_bytes,
        "multiProcessorCount": about.compute_units,
        "maxThreadsPerBlock": attributes["MaxThreadsPerBlock"],
        "sharedMemPerBlock": attributes["MaxSharedMemoryPerBlock"],
        "major": major,
        "minor": minor,
    }


def runtimeGetVersion() -> int:
    """Return the release of CUDA whose C the custom kernels are read as, times 1,000."""
    return 12090


driverGetVersion = runtimeGetVersion

__getattr__ = _absent.other_names(__name__)
