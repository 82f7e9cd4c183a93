"""The functions, each a few stock TensorFlow ops. Images are NHWC."""

from opencl_tf.ops.batchnorm import batch_norm_grad, batch_norm_inference, batch_norm_training
from opencl_tf.ops.conv2d import conv2d, conv2d_backprop_filter, conv2d_backprop_input
from opencl_tf.ops.dense import (
    dense,
    dense_backprop_bias,
    dense_backprop_input,
    dense_backprop_weight,
)
from opencl_tf.ops.depthwise_conv2d import (
    depthwise_conv2d,
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input,
)
from opencl_tf.ops.relu import relu, relu_grad
from opencl_tf.ops.sigmoid import sigmoid, sigmoid_grad
from opencl_tf.ops.upsampling import upsampling_bilinear_2d, upsampling_bilinear_2d_grad

__all__ = [
    "batch_norm_grad",
    "batch_norm_inference",
    "batch_norm_training",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "dense",
    "dense_backprop_bias",
    "dense_backprop_input",
    "dense_backprop_weight",
    "depthwise_conv2d",
    "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input",
    "relu",
    "relu_grad",
    "sigmoid",
    "sigmoid_grad",
    "upsampling_bilinear_2d",
    "upsampling_bilinear_2d_grad",
]
