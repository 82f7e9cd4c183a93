"""The functions under the names, and with the keywords, that they had as custom ops."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from opencl_tf import ops

_KEYWORDS = {"input": "x", "filter": "w", "out_backprop": "grad_out"}


def _raw(function: Callable[..., Any]) -> Callable[..., Any]:
    def op(*arguments: Any, name: str | None = None, **named: Any) -> Any:
        with tf.name_scope(name or function.__name__):
            return function(*arguments, **{_KEYWORDS.get(key, key): named[key] for key in named})

    op.__doc__ = function.__doc__
    return op


opencl_batch_norm_grad = _raw(ops.batch_norm_grad)
opencl_batch_norm_inference = _raw(ops.batch_norm_inference)
opencl_batch_norm_training = _raw(ops.batch_norm_training)
opencl_conv2d = _raw(ops.conv2d)
opencl_conv2d_backprop_filter = _raw(ops.conv2d_backprop_filter)
opencl_conv2d_backprop_input = _raw(ops.conv2d_backprop_input)
opencl_dense = _raw(ops.dense)
opencl_dense_backprop_bias = _raw(ops.dense_backprop_bias)
opencl_dense_backprop_input = _raw(ops.dense_backprop_input)
opencl_dense_backprop_weight = _raw(ops.dense_backprop_weight)
opencl_depthwise_conv2d = _raw(ops.depthwise_conv2d)
opencl_depthwise_conv2d_backprop_filter = _raw(ops.depthwise_conv2d_backprop_filter)
opencl_depthwise_conv2d_backprop_input = _raw(ops.depthwise_conv2d_backprop_input)
opencl_relu = _raw(ops.relu)
opencl_relu_grad = _raw(ops.relu_grad)
opencl_sigmoid = _raw(ops.sigmoid)
opencl_sigmoid_grad = _raw(ops.sigmoid_grad)
opencl_upsampling_bilinear2d = _raw(ops.upsampling_bilinear_2d)
opencl_upsampling_bilinear2d_grad = _raw(ops.upsampling_bilinear_2d_grad)
