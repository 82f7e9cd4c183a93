"""The rectifier, and its gradient."""

import tensorflow as tf

from opencl_tf._tensors import Tensor, floats


def relu(x: Tensor) -> Tensor:
    """Return max(x, 0)."""
    return tf.nn.relu(floats(x))


def relu_grad(gradients: Tensor, features: Tensor) -> Tensor:
    """Return the gradients where the features are positive, and zero elsewhere."""
    return tf.raw_ops.ReluGrad(gradients=floats(gradients), features=floats(features))
