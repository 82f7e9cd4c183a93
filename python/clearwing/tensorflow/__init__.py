"""Importing this module makes TensorFlow and Keras run on OpenCL.

Import it before or after TensorFlow, but before TensorFlow's first op.
"""

import sys

import tensorflow as tf

from clearwing import _library
from clearwing._fallbacks import Fallback, FallbackWarning
from clearwing.tensorflow import (
    _arrays,
    _calls,
    _distribute,
    _fallback,
    _gpu,
    _keras,
    _memory,
    _messages,
    _plugin,
    _reading,
    _tensorflow,
)
from clearwing.tensorflow._arrays import to_array, to_tensor
from clearwing.tensorflow._fallback import fallbacks
from clearwing.tensorflow._plugin import supported_ops

__all__ = ["Fallback", "FallbackWarning", "fallbacks", "supported_ops", "to_array", "to_tensor"]


def _activate() -> None:
    _tensorflow.check_ready()
    if _plugin.registered_ops():
        raise ImportError("an earlier import of clearwing.tensorflow broke off: restart Python")
    strict = _library.is_on("CLEARWING_STRICT", False)
    _plugin.library.cw_tensorflow_reuse_steps(_library.is_on("CLEARWING_PREPARE", True))
    names = _library.chosen_names()
    _plugin.prepare()
    _tensorflow.load_plugin(_plugin.PATH)
    _fallback.install(strict)
    _tensorflow.install()
    _calls.install()
    _reading.install()
    _messages.install()
    _memory.install()
    _gpu.install()
    _distribute.install()
    _keras.install()
    _arrays.install()
    print(f"Clearwing: TensorFlow runs on {', '.join(names)}", file=sys.stderr)


# The mark is on TensorFlow, which outlives a reload of this package.
if not hasattr(tf, "_has_clearwing"):
    _activate()
    tf._has_clearwing = True
