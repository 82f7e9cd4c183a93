"""cupyx.scipy: parts of SciPy for device arrays. Each is imported when it is first used."""

import importlib as _importlib
from types import ModuleType as _ModuleType
from typing import Any as _Any

from clearwing.array import _absent

__getattr__ = _absent.other_names(__name__)


def get_array_module(*args: _Any) -> _ModuleType:
    """Return cupyx.scipy if any argument is a dense or sparse device array, or else scipy."""
    from clearwing.array import _core
    from clearwing.array.cupyx.scipy.sparse import issparse

    on_device = any(isinstance(x, _core.ndarray) or issparse(x) for x in args)
    return _importlib.import_module(__name__ if on_device else "scipy")
