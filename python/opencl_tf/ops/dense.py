"""A fully connected layer over a batch of rows, and its gradients."""

import tensorflow as tf

from opencl_tf._tensors import Tensor, floats


def dense(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """Return x @ w + b."""
    return tf.nn.bias_add(tf.matmul(floats(x), floats(w)), floats(b))


def dense_backprop_input(grad_y: Tensor, w: Tensor) -> Tensor:
    """Return the gradient of x."""
    return tf.raw_ops.MatMul(a=floats(grad_y), b=floats(w), transpose_b=True)


def dense_backprop_weight(x: Tensor, grad_y: Tensor) -> Tensor:
    """Return the gradient of w."""
    return tf.raw_ops.MatMul(a=floats(x), b=floats(grad_y), transpose_a=True)


def dense_backprop_bias(grad_y: Tensor) -> Tensor:
    """Return the gradient of b."""
    return tf.raw_ops.BiasAddGrad(out_backprop=floats(grad_y))
