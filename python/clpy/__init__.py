"""ClPy's name for `clearwing.array`, which this import gives."""

import importlib
import sys

from clearwing import _aliases

_aliases.replace("clpy", "clearwing.array")
sys.modules["clpy"] = importlib.import_module("clearwing.array")
