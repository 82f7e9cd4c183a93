"""Each layer in Keras's own list gives the CPU's outputs, gradients and updates, in strict mode."""

import inspect
import re

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, normal, subclasses, uniform
from models import L, keras

pytestmark = pytest.mark.long

EXCLUDED = {
    "abstract, or only a placeholder": "Layer Wrapper InputLayer",
    "strings and hashing, which stay on the host": (
        "HashedCrossing Hashing IntegerLookup StringLookup TextVectorization"
    ),
    "holds another framework's code, or a saved graph": (
        "FlaxLayer JaxLayer TFSMLayer TorchModuleWrapper"
    ),
    "a cell, tested inside its recurrent layer": "GRUCell LSTMCell SimpleRNNCell StackedRNNCells",
    "only pads lists of labels": "MaxNumBoundingBoxes",
}
LAYERS = subclasses(L, L.Layer, EXCLUDED)

# Constructors' required arguments, and those that make a layer do more than it does by default.
REQUIRED = {
    **dict.fromkeys(("filters", "units", "output_dim", "head_dim", "key_dim", "n"), 4),
    **dict.fromkeys(("pool_size", "output_size", "num_heads", "num_key_value_heads"), 2),
    **dict.fromkeys(("rate", "stddev", "factor", "scale", "height_factor", "width_factor"), 0.3),
    **dict.fromkeys(("height", "width", "input_dim"), 5),
    "kernel_size": 3,
    "num_query_heads": 4,
    "activation": "tanh",
    "axes": -1,
}
OPTIONAL = {"seed": 3, "return_sequences": True, "depth_multiplier": 2, "value_range": (0, 1)}
SPECIAL = {
    "ActivityRegularization": lambda: {"l1": 0.1, "l2": 0.2},
    "Bidirectional": lambda: {"layer": L.LSTM(4)},
    "CategoryEncoding": lambda: {"num_tokens": 5, "output_mode": "count"},
    "ContrastLimitedAdaptiveHistogramEqualization": lambda: {"tile_grid_size": (2, 2)},
    "Discretization": lambda: {"bin_boundaries": [0.2, 0.7]},
    "EinsumDense": lambda: {"equation": "abcd,de->abe", "output_shape": (8, 5), "bias_axes": "e"},
    "GroupNormalization": lambda: {"groups": 3},
    "Lambda": lambda: {"function": tf.square},
    "MelSpectrogram": lambda: {"fft_length": 32, "sequence_stride": 16, "num_mel_bins": 4},
    "Normalization": lambda: {"mean": 0.5, "variance": 2.0},
    "Permute": lambda: {"dims": (3, 1, 2)},
    "Pipeline": lambda: {"layers": [L.Rescaling(2), L.CenterCrop(4, 4)]},
    "RandomPosterization": lambda: {"factor": 4},
    "Reshape": lambda: {"target_shape": (-1, 6)},
    "RNN": lambda: {"cell": [L.GRUCell(4), L.SimpleRNNCell(3)]},
    "SpectralNormalization": lambda: {"layer": L.Dense(4)},
    "STFTSpectrogram": lambda: {"frame_length": 16, "frame_step": 8},
    "TimeDistributed": lambda: {"layer": L.Dense(4)},
}
SEQUENCE = (2, 7, 3)
MERGES = "Add|Average|Concatenate|Maximum|Minimum|Multiply|Subtract"


def inputs_for(name):
    """An image, unless the name says otherwise."""
    if name.endswith(("Embedding", "Encoding")):
        return [np.int64([[1, 1, 3], [0, 4, 1]])]
    if re.fullmatch(f"{MERGES}|Dot|.*Attention", name):
        return [normal(*SEQUENCE), normal(*SEQUENCE, seed=1)]
    if re.fullmatch("GRU|LSTM|.*RNN|Bidirectional|Masking", name):
        return [normal(*SEQUENCE)]
    if match := re.search(r"(\d)D", name):
        steps = (2,) * name.startswith("ConvLSTM")
        return [normal(2, *steps, *(6, 5, 4)[: int(match[1])], 3)]
    shapes = {"RepeatVector": (2, 3), "MelSpectrogram": (2, 128), "STFTSpectrogram": (2, 64, 1)}
    return [uniform(*shapes.get(name, (4, 8, 8, 3)))]


def parameters(name):
    return inspect.signature(LAYERS[name]).parameters


def make(name, **options):
    taken = parameters(name)
    required = {key for key, each in taken.items() if each.default is each.empty}
    arguments = {key: REQUIRED[key] for key in required & REQUIRED.keys()}
    arguments |= {key: OPTIONAL[key] for key in taken.keys() & OPTIONAL.keys()}
    return LAYERS[name](**arguments | SPECIAL.get(name, dict)() | options)


def trained_once(name, **options):
    def call(*inputs):
        keras.utils.set_random_seed(0)
        layer = make(name, **options)
        takes_a_list = len(inputs) > 1 and "num_heads" not in parameters(name)
        takes_a_list &= "head_dim" not in parameters(name)
        with tf.GradientTape() as tape:
            y = layer(*([list(inputs)] if takes_a_list else inputs), training=True)
            loss = tf.reduce_sum(tf.sin(tf.cast(y, tf.float32))) + sum(layer.losses)
        found = tape.gradient(loss, layer.trainable_weights)
        results = [tf.reshape(each, [-1]) for each in (*found, *layer.weights) if each is not None]
        # Joined, since some gradients, such as that of a key's bias, are nothing but rounding.
        return y, tf.stop_gradient(tf.concat([[0.0], *results], 0))

    return call


def is_differentiable(name):
    """Augmentations act on data, and TensorFlow has no gradient for many of their ops."""
    return ".preprocessing." not in LAYERS[name].__module__ or name in ("Resizing", "Rescaling")


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    check(trained_once(name), *inputs_for(name), gradients=is_differentiable(name), tolerance=1e-4)


@pytest.mark.parametrize(
    "name",
    [name for name in LAYERS if re.search(r"\dD", name) and "data_format" in parameters(name)],
)
def test_channels_first(name):
    """The CPU lacks many such kernels, so it does the same work with the channels last."""
    (x,) = inputs_for(name)
    first = 1 + name.startswith("ConvLSTM")

    def moved(x):
        y, rest = trained_once(name, data_format="channels_first")(keras.ops.moveaxis(x, -1, first))
        return keras.ops.moveaxis(y, first, -1) if y.ndim > 2 else y, rest

    check(moved, x, reference=trained_once(name), tolerance=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Conv1D", {"padding": "causal", "dilation_rate": 2}),
        ("Conv2D", {"groups": 3, "filters": 6, "strides": 2, "padding": "same"}),
        ("Conv2DTranspose", {"strides": 2, "padding": "same"}),
        ("Conv3DTranspose", {"strides": (1, 2, 2)}),
        ("SeparableConv2D", {"dilation_rate": 2, "padding": "same"}),
        ("AveragePooling2D", {"pool_size": 3, "strides": 2, "padding": "same"}),
        ("UpSampling2D", {"interpolation": "bilinear"}),
        ("UpSampling2D", {"interpolation": "bicubic"}),
        ("LSTM", {"dropout": 0.3, "recurrent_dropout": 0.3, "go_backwards": True}),
        ("GRU", {"reset_after": False, "unroll": True}),
        ("MultiHeadAttention", {"dropout": 0.3}),
        ("LayerNormalization", {"axis": (1, 2)}),
        ("BatchNormalization", {"axis": 1}),
    ],
    ids=str,
)
def test_options(name, options):
    check(trained_once(name, **options), *inputs_for(name), tolerance=1e-4)
