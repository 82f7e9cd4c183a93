"""Every use of a private Keras name."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from clearwing._aliases import after_import
from clearwing.tensorflow._patching import on_cpu, wrap

# The modules that implement `predict`: Keras 3's, then Keras 2's in its three packagings.
_TRAINERS = (
    "keras.src.backend.tensorflow.trainer",
    "keras.src.engine.training",
    "keras.engine.training",
    "tf_keras.src.engine.training",
)


class _ReturningToHost:
    """Stands in for a function, and moves its results to the host."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __call__(self, *arguments: Any) -> Any:
        def move(result: Any) -> Any:
            return on_cpu(tf.identity, result) if tf.is_tensor(result) else result

        return tf.nest.map_structure(move, self._function(*arguments))


def _make_predict_function(
    original: Callable[..., Any], model: Any, *arguments: Any, **named: Any
) -> Any:
    original(model, *arguments, **named)
    if not isinstance(model.predict_function, _ReturningToHost):
        model.predict_function = _ReturningToHost(model.predict_function)
    return model.predict_function


def _collect_predictions_on_the_host(module_name: str) -> None:
    """`predict` keeps every batch's results until the end, and they may not fit on the device."""
    module = sys.modules[module_name]
    if hasattr(module, "potentially_ragged_concat"):
        wrap(module, "potentially_ragged_concat")(on_cpu)
    # The class's name changes between releases.
    for _, trainer in inspect.getmembers(module, inspect.isclass):
        if "make_predict_function" in vars(trainer):
            wrap(trainer, "make_predict_function")(_make_predict_function)


def install() -> None:
    """Patch each Keras that is imported, now or later."""
    for name in _TRAINERS:
        after_import(name, functools.partial(_collect_predictions_on_the_host, name))
