"""Stock Keras layers with OpenCL-Tensorflow's names, argument order and defaults.

Each also takes, by keyword, every other argument of the layer that it derives from.
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from opencl_tf._names import portable

__all__ = [
    "OpenCLBatchNormalization",
    "OpenCLConv2D",
    "OpenCLDense",
    "OpenCLDepthwiseConv2D",
    "OpenCLReLU",
    "OpenCLSigmoid",
    "OpenCLUpSampling2D",
]

_Pair = int | Sequence[int]


@portable
class OpenCLConv2D(tf.keras.layers.Conv2D):
    """Conv2D, by default with "same" padding and no bias."""

    def __init__(
        self,
        filters: int,
        kernel_size: _Pair,
        strides: _Pair = (1, 1),
        padding: str = "same",
        kernel_initializer: Any = "glorot_uniform",
        *,
        use_bias: bool = False,
        **options: Any,
    ) -> None:
        options.update(kernel_initializer=kernel_initializer, use_bias=use_bias)
        super().__init__(filters, kernel_size, strides, padding, **options)


@portable
class OpenCLDepthwiseConv2D(tf.keras.layers.DepthwiseConv2D):
    """DepthwiseConv2D, by default with "same" padding and no bias. Its filter is `kernel`."""

    def __init__(
        self,
        kernel_size: _Pair,
        strides: _Pair = (1, 1),
        padding: str = "same",
        depth_multiplier: int = 1,
        depthwise_initializer: Any = "glorot_uniform",
        *,
        use_bias: bool = False,
        **options: Any,
    ) -> None:
        options.update(depthwise_initializer=depthwise_initializer, use_bias=use_bias)
        super().__init__(kernel_size, strides, padding, depth_multiplier, **options)

    if not hasattr(tf.keras, "ops"):  # Keras 2 has another name for it
        kernel = property(lambda self: self.depthwise_kernel)


@portable
class OpenCLBatchNormalization(tf.keras.layers.BatchNormalization):
    """BatchNormalization, whose moving variance is also called `moving_var`."""

    def __init__(self, momentum: float = 0.99, epsilon: float = 1e-3, **options: Any) -> None:
        super().__init__(momentum=momentum, epsilon=epsilon, **options)

    @property
    def moving_var(self) -> Any:
        """The moving variance."""
        return self.moving_variance


@portable
class OpenCLDense(tf.keras.layers.Dense):
    """Dense, whose second argument is `use_bias`."""

    def __init__(
        self,
        units: int,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **options: Any,
    ) -> None:
        if use_bias not in (True, False):
            raise ValueError(
                f"use_bias, the second argument, must be True or False, not {use_bias!r}. "
                "Name an activation with activation=."
            )
        options.update(kernel_initializer=kernel_initializer, bias_initializer=bias_initializer)
        super().__init__(units, use_bias=use_bias, **options)


@portable
class OpenCLUpSampling2D(tf.keras.layers.UpSampling2D):
    """UpSampling2D, always bilinear."""

    def __init__(
        self, size: _Pair = (2, 2), interpolation: str = "bilinear", **options: Any
    ) -> None:
        if str(interpolation).strip().lower() != "bilinear":
            raise ValueError(
                f"interpolation must be 'bilinear', not {interpolation!r}. "
                "Keras's own UpSampling2D has the others."
            )
        super().__init__(size, interpolation="bilinear", **options)


@portable
class OpenCLReLU(tf.keras.layers.ReLU):
    """ReLU."""


@portable
class OpenCLSigmoid(tf.keras.layers.Activation):
    """Activation("sigmoid")."""

    def __init__(self, **options: Any) -> None:
        if (activation := options.pop("activation", "sigmoid")) != "sigmoid":
            raise ValueError(f"the activation of OpenCLSigmoid cannot be {activation!r}")
        super().__init__("sigmoid", **options)
