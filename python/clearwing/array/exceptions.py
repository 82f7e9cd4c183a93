"""NumPy's exceptions and warnings, as `cupy.exceptions` has them."""

from typing import Any

import numpy as np

__all__ = [
    "AxisError",
    "ComplexWarning",
    "ModuleDeprecationWarning",
    "RankWarning",
    "TooHardError",
    "VisibleDeprecationWarning",
]


def _find(name: str) -> Any:
    # The oldest TensorFlows come with a NumPy that has them at its top.
    return getattr(getattr(np, "exceptions", np), name, None) or getattr(np, name)


AxisError = _find("AxisError")
ComplexWarning = _find("ComplexWarning")
ModuleDeprecationWarning = _find("ModuleDeprecationWarning")
RankWarning = _find("RankWarning")
TooHardError = _find("TooHardError")
VisibleDeprecationWarning = _find("VisibleDeprecationWarning")
