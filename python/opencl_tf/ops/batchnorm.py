"""Batch normalisation over every axis but the last, and its gradient."""

from typing import NamedTuple

import tensorflow as tf

from opencl_tf._tensors import Tensor, floats


class Normalised(NamedTuple):
    """The result of a training pass, with the batch's mean and biased variance."""

    y: Tensor
    saved_mean: Tensor
    saved_var: Tensor


class Gradients(NamedTuple):
    """The gradients of a training pass."""

    grad_x: Tensor
    grad_gamma: Tensor
    grad_beta: Tensor


def _channels(x: Tensor, **vectors: Tensor) -> list[Tensor]:
    """Convert per-channel arguments, refusing those that would only broadcast."""
    tensors = {name: floats(each) for name, each in vectors.items()}
    for name, tensor in tensors.items():
        if not tensor.shape.is_compatible_with(x.shape[-1:]):
            raise ValueError(f"{name} has shape {tensor.shape}, but x has {x.shape[-1]} channels")
    return list(tensors.values())


def _batch_axes(x: Tensor) -> Tensor:
    return tf.range(tf.rank(x) - 1)


def batch_norm_training(
    x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float = 1e-3
) -> Normalised:
    """Normalise by the batch's own statistics."""
    x = floats(x)
    mean, variance = tf.nn.moments(x, _batch_axes(x), keepdims=True)
    mean, variance = tf.reshape(mean, [-1]), tf.reshape(variance, [-1])
    return Normalised(batch_norm_inference(x, gamma, beta, mean, variance, epsilon), mean, variance)


def batch_norm_inference(
    x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, var: Tensor, epsilon: float = 1e-3
) -> Tensor:
    """Normalise by the given statistics."""
    x = floats(x)
    gamma, beta, mean, var = _channels(x, gamma=gamma, beta=beta, mean=mean, var=var)
    return (x - mean) * (gamma * tf.math.rsqrt(var + epsilon)) + beta


def batch_norm_grad(
    grad_y: Tensor,
    x: Tensor,
    gamma: Tensor,
    saved_mean: Tensor,
    saved_var: Tensor,
    epsilon: float = 1e-3,
) -> Gradients:
    """Return the gradients of `batch_norm_training`, given the statistics that it returned."""
    grad_y, x = floats(grad_y), floats(x)
    grad_y.shape.assert_is_compatible_with(x.shape)
    gamma, mean, var = _channels(x, gamma=gamma, saved_mean=saved_mean, saved_var=saved_var)
    scale = tf.math.rsqrt(var + epsilon)
    standard = (x - mean) * scale
    grad_gamma = tf.reduce_sum(grad_y * standard, _batch_axes(x))
    grad_beta = tf.reduce_sum(grad_y, _batch_axes(x))
    count = tf.cast(tf.reduce_prod(tf.shape(x, tf.int64)[:-1]), x.dtype)
    grad_x = (grad_y - grad_beta / count - standard * (grad_gamma / count)) * (gamma * scale)
    return Gradients(grad_x, grad_gamma, grad_beta)
