"""The names under which Keras files the layers' weights: those of their classes."""

import functools
import re
import sys
from typing import Any, TypeVar

import tensorflow as tf

from clearwing._aliases import after_import

_Class = TypeVar("_Class", bound=type)
_layers: list[type] = []


def portable(layer: _Class) -> _Class:
    """Register a layer for `load_model`, and have its weights saved as its stock parent's are."""
    tf.keras.utils.register_keras_serializable("opencl_tf")(layer)
    _layers.append(layer)
    _use_own_names(False)
    return layer


def _use_own_names(own: bool) -> None:
    for layer in _layers:
        layer.__name__ = layer.__qualname__ if own else layer.__bases__[0].__name__


def _has_own_names(file: Any) -> bool:
    """Say whether an HDF5 file has a group such as layers/open_cl_conv2d_1."""
    names = {layer.__qualname__.lower() for layer in _layers}
    return bool(file.visit(lambda path: re.sub(r".*/|_|\d+$", "", path) in names or None))


def _read_old_files(module_name: str) -> None:
    """OpenCL-Tensorflow's own files have its classes' names, so ours take those during a load."""
    module: Any = sys.modules[module_name]
    original = module._load_state

    @functools.wraps(original)
    def load_state(*arguments: Any, **named: Any) -> Any:
        file = getattr(named.get("weights_store"), "h5_file", None)
        if named.get("inner_path") != "" or file is None or not _has_own_names(file):
            return original(*arguments, **named)
        try:
            _use_own_names(True)
            return original(*arguments, **named)
        finally:
            _use_own_names(False)

    module._load_state = load_state


for _name in ("keras.src.saving.saving_lib", "tf_keras.src.saving.saving_lib"):
    after_import(_name, functools.partial(_read_old_files, _name))
