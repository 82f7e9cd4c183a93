"""Turns the aliases on in every Python that starts under `clearwing run`.

That command puts this folder on PYTHONPATH, where Python looks for a `sitecustomize` module.
"""

import importlib
import importlib.util
import os
import sys


def _start() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    # A child may be some other Python, which has no Clearwing and is left as it is.
    if sys.version_info >= (3, 10) and importlib.util.find_spec("clearwing"):
        importlib.import_module("clearwing").alias()
    # The installation may have a sitecustomize of its own, which this one has hidden.
    this_module = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this_module)


_start()
