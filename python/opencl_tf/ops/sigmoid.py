"""The logistic function, and its gradient."""

import tensorflow as tf

from opencl_tf._tensors import Tensor, floats


def sigmoid(x: Tensor) -> Tensor:
    """Return 1 / (1 + exp(-x))."""
    return tf.sigmoid(floats(x))


def sigmoid_grad(y: Tensor, dy: Tensor) -> Tensor:
    """Return the input's gradient, from the output and the output's gradient."""
    return tf.raw_ops.SigmoidGrad(y=floats(y), dy=floats(dy))
