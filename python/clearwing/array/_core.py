"""Loads the C extension, which lies with the other libraries, in this module's place."""

import os
import sys

from clearwing import _library


def _load() -> None:
    precision = os.environ.get("CLEARWING_FLOAT64", "").strip().lower()
    if precision not in ("", "float64", "float32"):
        raise ValueError(f"CLEARWING_FLOAT64 is {precision!r}, but must be float32 or float64")
    module = _library.load_extension(__name__, _library.part("array"))
    module.narrow_float64(precision == "float32")
    sys.modules[__name__] = module


_load()
