"""Softmax, the norms and cross-entropy take their rows through one kernel."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, check, counting, normal

long = pytest.mark.long


def layer_norm(x):
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def rms_norm(x):
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 1e-5)


def cross_entropy(x):
    labels = np.arange(x.shape[0]) * 7 % x.shape[1]
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)


def with_gradient(function, x, weights):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return y, tape.gradient(y, x, weights)


@pytest.mark.known_fault
@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (layer_norm, (70, 96)),
        (cross_entropy, (40, 5001)),
        pytest.param(layer_norm, (1, 37), marks=long),
        pytest.param(rms_norm, (300, 4, 8), marks=long),
        pytest.param(tf.nn.softmax, (3, 2, 1000), marks=long),
        pytest.param(tf.nn.log_softmax, (600, 3), marks=long),
    ],
)
def test_a_row_and_its_gradient_take_a_launch_each(function, shape):
    x = 3 * normal(*shape) + 5
    with tf.device("CPU"):
        weights = normal(*function(tf.constant(x)).shape, seed=1)
        expected = with_gradient(function, tf.constant(x), tf.constant(weights))
    with tf.device(DEVICE):
        inputs = tf.constant(x), tf.constant(weights)
        with counting() as forward:
            output = function(inputs[0])
        with counting() as both:
            results = with_gradient(function, *inputs)
    assert_close([output, results], [expected[0], expected], 2e-5)
    checks = function is cross_entropy  # of its labels' range
    assert forward["launches"] == 1 + checks
    assert both["launches"] <= 2 + checks


@pytest.mark.slow
def test_the_gradient_of_large_logits_takes_their_place(on_device):
    on_device(
        """
        random = np.random.default_rng(0)
        x, w = random.normal(size=(4100, 4)).astype("f"), random.normal(size=(4, 4099)).astype("f")

        def gradients(x, w):
            with tf.GradientTape() as tape:
                tape.watch([x, w])
                loss = tf.nn.sparse_softmax_cross_entropy_with_logits(np.arange(4100) // 2, x @ w)
            return loss, *tape.gradient(loss, [x, w])

        found = [each.numpy() for each in tf.function(gradients)(tf.constant(x), tf.constant(w))]
        assert tf.config.experimental.get_memory_info("OPENCL:0")["peak"] < 1.5 * 4 * 4100 * 4099
        with tf.device("CPU"):
            for ours, theirs in zip(found, gradients(tf.constant(x), tf.constant(w))):
                np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
        """
    )


def test_rows_keep_their_nans_and_infinities_to_themselves():
    x = normal(6, 20)
    x[0, 3], x[1, 19], x[2, 0], x[3] = np.nan, np.inf, -np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(1, keepdims=True))
    assert_close(tf.nn.softmax(x), powers / powers.sum(1, keepdims=True))


@long
def test_results_that_are_read_across_rows_wait_for_all_of_them():
    def crossed(x):
        totals = tf.reduce_sum(x, 1, keepdims=True)
        return x / tf.transpose(totals), x - totals[::-1], tf.transpose(x) * totals

    check(crossed, normal(32, 32) + 3)


@long
def test_a_variable_can_be_normalised_in_its_own_memory():
    def normalised():
        variable = tf.Variable(normal(16, 64))
        step = tf.function(lambda: variable.assign(tf.nn.softmax(variable * 2)) / 1)
        return [step(), step(), variable.read_value()]

    with tf.device("CPU"):
        expected = normalised()
    assert_close(normalised(), expected)
