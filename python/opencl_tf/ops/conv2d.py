"""Convolution, and its gradients. The filter is (height, width, inputs, outputs)."""

from collections.abc import Sequence

import tensorflow as tf

from opencl_tf._tensors import Tensor, floats, sizes, window


def conv2d(
    x: Tensor, w: Tensor, strides: Sequence[int] = (1, 1, 1, 1), padding: str = "SAME"
) -> Tensor:
    """Convolve a batch of images with a filter."""
    return tf.raw_ops.Conv2D(input=floats(x), filter=floats(w), **window(strides, padding))


def conv2d_backprop_input(
    input_sizes: Tensor, w: Tensor, grad_out: Tensor, strides: Sequence[int], padding: str
) -> Tensor:
    """Return the gradient of the images, whose shape is `input_sizes`."""
    return tf.raw_ops.Conv2DBackpropInput(
        input_sizes=sizes(input_sizes),
        filter=floats(w),
        out_backprop=floats(grad_out),
        **window(strides, padding),
    )


def conv2d_backprop_filter(
    x: Tensor, filter_sizes: Tensor, grad_out: Tensor, strides: Sequence[int], padding: str
) -> Tensor:
    """Return the gradient of the filter, whose shape is `filter_sizes`."""
    return tf.raw_ops.Conv2DBackpropFilter(
        input=floats(x),
        filter_sizes=sizes(filter_sizes),
        out_backprop=floats(grad_out),
        **window(strides, padding),
    )
