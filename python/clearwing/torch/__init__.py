"""Importing this module adds the device "opencl" to PyTorch, 2.10 or later."""

import torch

from clearwing._fallbacks import Fallback, FallbackWarning
from clearwing.torch import (
    _attention,
    _backend,
    _compositions,  # noqa: F401
    _long_tail,
    _steps,
    _storages,
    _table,
)
from clearwing.torch._arrays import to_array, to_tensor
from clearwing.torch._fallback import fallbacks

__all__ = ["Fallback", "FallbackWarning", "fallbacks", "to_array", "to_tensor"]

# The mark is on PyTorch, which outlives a reload of this package.
if not hasattr(torch, "opencl"):
    _backend.install()
    _table.install()
    _storages.install()
    _attention.install()
    _long_tail.install()
    _steps.install()
