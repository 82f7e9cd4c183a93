"""Every use of a private Keras name."""

import contextvars
import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from clearwing._aliases import after_import
from clearwing.tensorflow import _arrays, _tensorflow
from clearwing.tensorflow._patching import on_cpu, wrap, wrap_plainly

_KERAS_3_TRAINER = "keras.src.backend.tensorflow.trainer"
# The modules that implement `predict`: Keras 3's, then Keras 2's in its three packagings.
_TRAINERS = (
    _KERAS_3_TRAINER,
    "keras.src.engine.training",
    "keras.engine.training",
    "tf_keras.src.engine.training",
)
# Whether the innermost `fit`, `evaluate` or `predict` has clearwing.array arrays among its data.
_was_given_arrays = contextvars.ContextVar("was_given_arrays", default=False)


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


class _DeviceBatches:
    """Stands in for a dataset, which would keep its data on the host."""

    def __init__(self, adapter: Any) -> None:
        def as_array(data: Any) -> Any:
            is_resident = tf.is_tensor(data) and _tensorflow.is_on_device(data)
            data = _arrays.to_array(data) if is_resident else np.asarray(data)
            is_float = data.dtype.kind == "f"
            return data.astype(keras.backend.floatx(), copy=False) if is_float else data

        keras = sys.modules["keras"]
        self._adapter = adapter
        self._inputs = tf.nest.map_structure(
            lambda x: x if x is None else as_array(x), adapter._inputs
        )

    def __iter__(self) -> Any:
        def batch(data: Any, indices: Any) -> Any:
            return None if data is None else tf.convert_to_tensor(data[indices])

        return self._adapter._get_iterator(batch, self._inputs)


def _is_plain(data: Any) -> bool:
    if isinstance(data, tf.Tensor):
        return bool(data.dtype not in (tf.string, tf.bfloat16))
    return data is None or isinstance(data, np.ndarray)


def _can_stay_on_device(distribute_strategy: Any = None, **named: Any) -> bool:
    data = tf.nest.flatten([named.get(name) for name in ("x", "y", "sample_weight")])
    is_alone = type(distribute_strategy).__name__.startswith("_DefaultDistribution")
    return is_alone and all(map(_is_plain, data))


def _make_epoch_iterator(original: Callable[..., Any], self: Any, *rest: Any, **named: Any) -> None:
    if rest or not (_was_given_arrays.get() and _can_stay_on_device(**named)):
        original(self, *rest, **named)
        return
    self._distribute_strategy = named.pop("distribute_strategy")
    super(type(self), self).__init__(**named)
    self._distributed_dataset = _DeviceBatches(self.data_adapter)


def _run_on_data(original: Callable[..., Any], model: Any, /, *arguments: Any, **named: Any) -> Any:
    given = arguments, named
    converted = _arrays.with_tensors(given)
    earlier = _was_given_arrays.set(converted is not given)
    try:
        return original(model, *converted[0], **converted[1])
    finally:
        _was_given_arrays.reset(earlier)


def _take_arrays(module: Any, trainer: Any) -> None:
    for name in ("fit", "evaluate", "predict"):
        wrap_plainly(trainer, name, _run_on_data)
    for name in ("train_on_batch", "test_on_batch", "predict_on_batch", "__call__"):
        if name in vars(trainer):
            wrap_plainly(trainer, name, _arrays.call_with_tensors)
    # Older steps read their batches inside the graph, and so take only datasets.
    if hasattr(module, "TFEpochIterator") and _release() >= (3, 8):
        wrap_plainly(module.TFEpochIterator, "__init__", _make_epoch_iterator)


def _release() -> tuple[int, ...]:
    version = importlib.import_module("keras.src.version").__version__
    return tuple(int(part) for part in version.split(".")[:2])


def _read_logs_first(original: Callable[..., Any], *arguments: Any) -> Any:
    def read(value: Any) -> Any:
        is_number = hasattr(value, "numpy") and tf.is_tensor(value) and value.shape == ()
        return np.asarray(value.numpy()) if is_number else value

    *owner, logs = arguments
    return original(*owner, logs and {name: read(value) for name, value in logs.items()})


def _wait_for_logs_unguarded(module: Any, trainer: Any) -> None:
    """Keras 3 reads a step's logs under a bare `except`, which would swallow Ctrl-C and errors.

    That read is where a step waits for the device. The function's home changes between releases.
    """
    for owner in (
        module,
        trainer,
        importlib.import_module("keras.src.utils.python_utils"),
        importlib.import_module("keras.src.callbacks.callback_list").CallbackList,
    ):
        for name in ("pythonify_logs", "_pythonify_logs"):
            if hasattr(owner, name):
                wrap_plainly(owner, name, _read_logs_first)


def _patch_trainer(module_name: str) -> None:
    module = sys.modules[module_name]
    # `predict` keeps every batch's results until the end, and they may not fit on the device.
    if hasattr(module, "potentially_ragged_concat"):
        wrap(module, "potentially_ragged_concat")(on_cpu)
    # The class's name changes between releases.
    for _, trainer in inspect.getmembers(module, inspect.isclass):
        if "make_predict_function" in vars(trainer):
            wrap(trainer, "make_predict_function")(_make_predict_function)
            _take_arrays(module, trainer)
            if module_name == _KERAS_3_TRAINER:
                _wait_for_logs_unguarded(module, trainer)


def install() -> None:
    """Patch each Keras that is imported, now or later."""
    for name in _TRAINERS:
        after_import(name, functools.partial(_patch_trainer, name))
