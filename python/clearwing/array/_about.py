"""What the namespace says of itself and of its devices."""

from typing import Any

import clearwing
from clearwing import _library
from clearwing.array import cuda
from clearwing.array.cuda import is_available

__all__ = [
    "__version__",
    "get_default_memory_pool",
    "get_default_pinned_memory_pool",
    "is_available",
    "show_config",
]

# Programs test this to learn which of CuPy's features there are.
__version__ = "14.2.0"


def get_default_memory_pool() -> cuda.MemoryPool:
    """Return the engine's pool."""
    return cuda.memory.default_pool


def get_default_pinned_memory_pool() -> Any:
    """Return a pool of pinned memory."""
    return cuda.PinnedMemoryPool()


def show_config() -> None:
    """Print the versions, and the devices in use."""
    print(f"Clearwing {clearwing.__version__}, with the API of CuPy {__version__}")
    for index, device in enumerate(_library.in_use()):
        print(f"Device {index}: {device.name} ({device.platform} {device.driver_version})")
