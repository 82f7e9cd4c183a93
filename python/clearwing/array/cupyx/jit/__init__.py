"""`cupyx.jit`: kernels in Python, for `clearwing.jit`. Numba is imported at the first use."""

from typing import Any as _Any

from clearwing.array import _absent


def __getattr__(name: str) -> _Any:
    if not name.startswith("_") and name not in ("cg", "cub", "thrust"):
        from clearwing import _numba_hooks

        if name in (names := _numba_hooks.cupyx_names()):
            return names[name]
    return _absent.other_names(__name__)(name)
