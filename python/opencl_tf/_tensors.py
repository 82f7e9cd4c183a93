"""How the functions take their arguments."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import tensorflow as tf

# A tensor, or anything that converts to one.
Tensor: TypeAlias = Any


def floats(value: Tensor) -> Tensor:
    """Return a tensor. Lists and NumPy arrays become float32, whatever they hold."""
    return tf.convert_to_tensor(value, dtype_hint=tf.float32)


def sizes(value: Tensor) -> Tensor:
    """Return a shape as the int32 tensor that TensorFlow's gradient ops take."""
    return tf.cast(value, tf.int32)


def window(strides: Sequence[int], padding: str) -> dict[str, Any]:
    """Return a convolution's attributes."""
    return {"strides": list(strides), "padding": padding.strip().upper()}
