"""Importing this module adds the device "opencl" to PyTorch, 2.10 or later."""

import torch

from clearwing import _aliases
from clearwing._fallbacks import Fallback, FallbackWarning
from clearwing.torch import (
    _accelerator,
    _arrays,
    _attention,
    _autocast,
    _backend,
    _checkpoints,
    _compiling,
    _compositions,  # noqa: F401
    _cuda,
    _device,
    _distributed,
    _long_tail,
    _parallel,
    _pinning,
    _random,
    _sparse,
    _steps,
    _storages,
    _streams,
    _table,
)
from clearwing.torch._arrays import to_array, to_tensor
from clearwing.torch._fallback import fallbacks

__all__ = ["Fallback", "FallbackWarning", "fallbacks", "to_array", "to_tensor"]

# The mark is on PyTorch, which outlives a reload of this package.
if not hasattr(torch, "opencl"):
    _backend.install(_device)
    _table.install()
    _storages.install()
    _attention.install()
    _long_tail.install()
    _sparse.install()
    _steps.install()
    _random.install()
    _streams.install()
    _accelerator.install()
    _autocast.install()
    _pinning.install()
    _checkpoints.install()
    _arrays.install()
    _compiling.install()
    _distributed.install()
    _parallel.install()
if _aliases.is_cuda_ours():
    _cuda.install()
