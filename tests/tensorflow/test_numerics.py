"""Convolutions, pooling and reductions beside TensorFlow's CPU, on awkward numbers."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, check, normal, placed_on
from edges import assert_within, numbers, pick, sizes_of
from tiers import seeds

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def passes(function, x, weights, gradient):
    x, weights = tf.constant(x), tf.constant(weights)
    with tf.GradientTape() as tape:
        tape.watch([x, weights])
        y = function(x, weights)
    return [each.numpy() for each in (y, *tape.gradient(y, [x, weights], tf.constant(gradient)))]


def exact_passes(function, *operands):
    """Some of the CPU's kernels multiply by their padding, so it is given no NaN or infinity. Each
    pass is bilinear: it counts the terms of each kind, and sums those that are finite."""

    def on_cpu(first, second):
        """Each pass with `first` applied to its first operand, and `second` to the other."""
        x, weights, gradient = operands
        with placed_on("CPU"):
            y, to_input, _ = passes(function, first(x), second(weights), first(gradient))
            return y, to_input, passes(function, first(x), first(weights), second(gradient))[2]

    def where(condition):
        return lambda a: condition(a).astype("d")

    def finite(a):
        return np.nan_to_num(a.astype("d"), nan=0, posinf=0, neginf=0)

    kinds = {np.nan: np.isnan, np.inf: np.isposinf, -np.inf: np.isneginf, 0: lambda a: a == 0}
    kinds |= {1: lambda a: finite(a) > 0, -1: lambda a: finite(a) < 0}
    results = on_cpu(finite, finite)
    for a, b in ((a, b) for a in kinds for b in kinds if not np.isfinite(a * b)):
        counts = on_cpu(where(kinds[a]), where(kinds[b]))
        results = [
            sums + np.where(n > 0, a * b, 0) for sums, n in zip(results, counts, strict=True)
        ]
    return results, on_cpu(sizes_of, sizes_of)


@seeds(1, 14)
def test_convolutions(seed):
    random = np.random.default_rng([1, seed])
    dtype, channels = pick(random, "fffe"), pick(random, (1, 3, 8))
    size, taps = (tuple(pick(random, choices) for _ in "yx") for choices in ((1, 6, 9), (2, 3, 5)))
    stride, multiplier = pick(random, (1, 1, 2)), pick(random, (1, 1, 2))
    convolve = tf.nn.depthwise_conv2d if seed % 2 else tf.nn.conv2d

    def function(x, weights):
        return convolve(x, weights, [1, stride, stride, 1], "SAME")

    outputs = (*(-(-n // stride) for n in size), channels * multiplier)
    last = multiplier if seed % 2 else channels * multiplier
    shapes = (2, *size, channels), (*taps, channels, last), (2, *outputs)
    for kind in ("plain", "special", "special"):
        operands = [numbers(random, kind, dtype, shape) for shape in shapes]
        with placed_on(DEVICE):
            results = passes(function, *operands)
        for got, exact, sizes in zip(results, *exact_passes(function, *operands), strict=True):
            assert_within(got, exact, 1e-6 * sizes)


def at_least_lowest(function):
    """Where a whole window is -inf, the CPU gives the lowest finite number, and the device -inf."""

    @tf.custom_gradient
    def raised(y):
        return tf.maximum(y, y.dtype.min), lambda gradient: gradient

    def changed(*inputs):
        first, *others = tf.nest.flatten(function(*inputs))
        return raised(first), *others

    return changed


@seeds(1, 9)
def test_maxima_of_windows(seed):
    random = np.random.default_rng([2, seed])
    shape = (2, pick(random, (1, 4, 7)), pick(random, (5, 8)), pick(random, (1, 4)))
    size, stride = [pick(random, (2, 3, 5)) for _ in "yx"], pick(random, (1, 2))
    x = random.choice(np.float32([-np.inf] * 12 + [np.inf, 0, -0.0, 1, 2]), shape)
    heights = random.choice(np.float32([0, 0, 1, np.inf]), (*size, shape[3]))
    strides, rates = [1, stride, stride, 1], [1, pick(random, (1, 2)), 1, 1]
    if seed % 3 == 0:
        check(at_least_lowest(lambda x: tf.nn.max_pool_with_argmax(x, size, stride, "SAME")), x)
    elif seed % 3 == 1:
        check(at_least_lowest(lambda x: tf.nn.max_pool2d(x, size, stride, "SAME")), x)
    else:
        # With gaps in a window that is all NaN, the CPU can credit a pixel that is in a gap.
        lowest = np.float32([-9, -9, np.nan if rates[1] == 1 else -9])
        x = np.where(x > -np.inf, x, random.choice(lowest, shape))
        dilated = at_least_lowest(
            lambda x, h: tf.nn.dilation2d(x, h, strides, "SAME", "NHWC", rates)
        )
        check(dilated, x, heights)


@seeds(1, 9)
def test_reductions(seed):
    random = np.random.default_rng([3, seed])
    shape = pick(random, ((1, 1), (9, 4), (3, 260), (130, 8)))
    x = numbers(random, "special", "fedqifefq"[seed], shape)
    axis, ids = pick(random, (0, 1)), np.sort(random.integers(0, 4, len(x)))
    tolerance = 2e-2 if x.dtype == "e" else 1e-5

    def function(x):
        positions = tf.argmax(x, axis), tf.argmin(x, axis)
        extremes = tf.reduce_max(x, axis), tf.reduce_min(x, axis)
        return tf.reduce_sum(x, axis), tf.cumsum(x, axis), *extremes, *positions

    check(function, x, gradients=False, tolerance=tolerance)
    if seed:
        check(
            lambda x: (tf.math.segment_max(x, ids), tf.math.segment_min(x, ids)), x, gradients=False
        )


@pytest.mark.known_fault
def test_padding_that_wins_a_tie():
    with placed_on(DEVICE), tf.GradientTape() as tape:
        x = tf.constant([[[-np.inf], [-np.inf], [1], [2]]])
        tape.watch(x)
        y = tf.nn.max_pool1d(x, 3, 1, "SAME")
    assert np.ravel(tape.gradient(y, x)).tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize("outlier", [np.nan, np.inf, 1e30, 1e8, -9999])
@pytest.mark.known_fault
def test_winograds_tiles(outlier):
    """On a GPU this layer takes Winograd's route. Its outputs are about 1."""
    x, weights = normal(4, 32, 32, 128), normal(3, 3, 128, 128) / 34
    x[1, 11, 15, 5] = x[3, 0, 31, 127] = outlier
    with placed_on("CPU"):
        exact = tf.nn.conv2d(x.astype("d"), weights.astype("d"), 1, "SAME").numpy()
    with placed_on(DEVICE):
        assert_within(tf.nn.conv2d(x, weights, 1, "SAME"), exact, 1e-4 + 1e-5 * sizes_of(exact))


@pytest.mark.parametrize("outlier", [np.nan, np.inf])
@pytest.mark.parametrize("lower", [True, False])
def test_a_triangular_solve_spoils_only_the_later_rows(lower, outlier):
    a, b = normal(6, 6) + 9 * np.eye(6, dtype="f"), normal(6, 2)
    b[3, 1] = a[(1, 4) if lower else (4, 1)] = outlier
    check(lambda a, b: tf.linalg.triangular_solve(a, b, lower), a, b, gradients=False)


@pytest.mark.long
def test_pooling_passes_over_nan():
    x = normal(2, 6, 6, 8)
    x[:, 1::2, 1::3] = np.nan
    check(lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"), x, gradients=False)


@pytest.mark.parametrize(
    "shape", [(4, 9, 9, 3), pytest.param((64, 32, 32, 16), marks=pytest.mark.long)]
)
def test_batch_statistics_far_from_zero(shape):
    x = 10000.3 + normal(*shape) / 100
    exact, ones = x.astype("d"), np.ones(shape[3], "f")
    with placed_on(DEVICE):
        mean, variance = tf.nn.moments(tf.constant(x), (0, 1, 2))
        *_, unbiased = tf.compat.v1.nn.fused_batch_norm(x, ones, ones)
    assert_within(mean, exact.mean((0, 1, 2)), 1e-3)
    np.testing.assert_allclose(variance, exact.var((0, 1, 2)), 1e-5)
    np.testing.assert_allclose(unbiased, exact.var((0, 1, 2), ddof=1), 1e-5)
