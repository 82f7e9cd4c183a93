"""Loads the C extension, which lies with the other libraries, in this module's place."""

import importlib.util
import os
import sys
from importlib.machinery import ExtensionFileLoader

from clearwing import _library


def _load() -> None:
    precision = os.environ.get("CLEARWING_FLOAT64", "").strip().lower()
    if precision not in ("", "float64", "float32"):
        raise ValueError(f"CLEARWING_FLOAT64 is {precision!r}, but must be float32 or float64")
    loader = ExtensionFileLoader(__name__, str(_library.path("libclearwing_array.so")))
    spec = importlib.util.spec_from_loader(__name__, loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    module.narrow_float64(precision == "float32")
    sys.modules[__name__] = module


_load()
