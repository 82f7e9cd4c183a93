"""Keras's quantized layers, whose weights a product of few rows decodes as it loads them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from comparing import assert_close, counting, normal

pytestmark = pytest.mark.skipif(
    not hasattr(keras, "quantizers") or not hasattr(keras.quantizers, "Int4QuantizationConfig"),
    reason="this Keras has no 4-bit weights",
)


@pytest.mark.parametrize(
    ("mode", "block", "units"),
    [
        ("int4", 128, 512),
        pytest.param("int8", 0, 512, marks=pytest.mark.long),
        pytest.param("int4", -1, 511, marks=pytest.mark.long),
    ],
)
def test_the_decoded_weights_are_never_stored(mode, block, units):
    def layer():
        keras.utils.set_random_seed(0)
        dense = keras.layers.Dense(units)
        dense.build((None, 256))
        config = keras.quantizers.Int4QuantizationConfig(block_size=block) if block else None
        dense.quantize(mode, config=config)
        return dense

    x = normal(2, 256)
    with tf.device("CPU"):
        stock = layer()
        expected = stock(x)
    ours = layer()
    ours.set_weights(stock.get_weights())
    apply = tf.function(ours)
    apply(x).numpy()
    with counting() as counted:
        result = apply(x).numpy()
    assert_close(result, expected)
    assert 0 < counted["bytes_written"] < 256 * units / 8


@pytest.mark.parametrize("shape", [(3, 32), (5, 7)])
@pytest.mark.parametrize("axis", [1, 2])
def test_a_stack_of_nibbles_keeps_its_order(shape, axis):
    packed = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    nibbles = tf.bitwise.bitwise_and(packed, 15), tf.bitwise.right_shift(packed, 4)
    with counting() as counted:
        whole = tf.stack([tf.bitwise.invert(each) for each in nibbles], axis)
        result = tf.cast(tf.reshape(whole, (len(packed), -1)), "int32") + 1
        del whole
    expected = np.stack([~(packed & 15), ~(packed >> 4)], axis).reshape(len(packed), -1)
    np.testing.assert_array_equal(result, expected.astype(int) + 1)
    assert counted["launches"] == 1
