"""Clearwing: a tensor engine over OpenCL on which existing programs run unchanged.

Importing this package starts no device. `import clearwing.tensorflow` turns TensorFlow's on, and
`import clearwing.torch` PyTorch's.
"""

from clearwing import _library
from clearwing._aliases import alias

__all__ = ["__version__", "alias", "stats", "synchronize"]

__version__: str = _library.library.cw_version().decode()


def synchronize() -> None:
    """Run all pending work whose results are still held, and wait for it."""
    for device in _library.devices():
        _library.wait(_library.library.cw_synchronize, device)


def stats() -> dict[str, int]:
    """Return the process's counters: `launches`, `compiles`, `bytes_in_use` and so on."""
    return _library.counters()
