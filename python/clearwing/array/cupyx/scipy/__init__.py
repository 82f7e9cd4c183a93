"""cupyx.scipy: parts of SciPy for device arrays. Each is imported when it is first used."""

import importlib as _importlib
from types import ModuleType as _ModuleType
from typing import Any as _Any

_PARTS = ("fft", "fftpack", "linalg", "ndimage", "sparse", "special")


def __getattr__(name: str) -> _ModuleType:
    if name not in _PARTS:
        raise AttributeError(f"cupyx.scipy has no attribute {name!r}; its parts are {_PARTS}")
    return _importlib.import_module(f"{__name__}.{name}")


def get_array_module(*args: _Any) -> _ModuleType:
    """Return cupyx.scipy if any argument is a dense or sparse device array, or else scipy."""
    from clearwing.array import _core
    from clearwing.array.cupyx.scipy.sparse import issparse

    on_device = any(isinstance(x, _core.ndarray) or issparse(x) for x in args)
    return _importlib.import_module(__name__ if on_device else "scipy")
