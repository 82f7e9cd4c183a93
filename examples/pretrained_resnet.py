"""Reads a pretrained ResNet from Hugging Face into stock Keras layers, for fine_tune.ipynb.

It takes timm's plain ResNets, such as timm/resnet18.a1_in1k and timm/resnet50.a1_in1k, and needs
`pip install huggingface_hub safetensors`.
"""

import itertools
from pathlib import Path
from typing import Any

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

Weights = dict[str, NDArray[Any]]

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])


def _apply(layer: keras.layers.Layer, x: Any, *weights: NDArray[Any]) -> Any:
    y = layer(x)
    layer.set_weights(weights)
    return y


def _convolve(x: Any, weights: Weights, conv: str, norm: str, stride: int) -> Any:
    """A convolution and its batch norm. PyTorch pads both sides alike, which "same" does not."""
    kernel = weights[f"{conv}.weight"].transpose(2, 3, 1, 0)
    size, _, _, filters = kernel.shape
    if size > 1:
        x = keras.layers.ZeroPadding2D(size // 2)(x)
    x = _apply(keras.layers.Conv2D(filters, size, stride, use_bias=False), x, kernel)
    parts = (
        weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
    )
    return _apply(keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5), x, *parts)


def _block(x: Any, weights: Weights, name: str, stride: int) -> Any:
    """Two convolutions, or a bottleneck of three. The last but one has the stride."""
    count = 3 if f"{name}.conv3.weight" in weights else 2
    y = x
    for i in range(1, count + 1):
        y = _convolve(
            y, weights, f"{name}.conv{i}", f"{name}.bn{i}", stride if i == count - 1 else 1
        )
        y = keras.layers.ReLU()(y) if i < count else y
    if f"{name}.downsample.0.weight" in weights:
        x = _convolve(x, weights, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return keras.layers.ReLU()(x + y)


def load(name: str = "timm/resnet18.a1_in1k", include_top: bool = True) -> keras.Model:
    """Return the network that a Hugging Face name or a .safetensors file holds.

    It takes RGB images of any size, with values from 0 to 1. It gives ImageNet's 1,000 logits, or
    without `include_top` the pooled features.
    """
    weights = load_file(
        name if Path(name).is_file() else hf_hub_download(name, "model.safetensors")
    )
    image = keras.Input((None, None, 3))
    x = keras.layers.Normalization(mean=IMAGENET_MEAN, variance=IMAGENET_DEVIATION**2)(image)
    x = keras.layers.ReLU()(_convolve(x, weights, "conv1", "bn1", stride=2))
    x = keras.layers.MaxPooling2D(3, 2)(keras.layers.ZeroPadding2D(1)(x))
    for stage in range(1, 5):
        for index in itertools.count():
            if f"layer{stage}.{index}.conv1.weight" not in weights:
                break
            x = _block(x, weights, f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1)
    x = keras.layers.GlobalAveragePooling2D()(x)
    if include_top:
        kernel, bias = weights["fc.weight"].T, weights["fc.bias"]
        x = _apply(keras.layers.Dense(len(bias)), x, kernel, bias)
    return keras.Model(image, x)
