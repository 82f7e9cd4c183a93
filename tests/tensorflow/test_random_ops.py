"""Random ops give the CPU's numbers from the same seed, or failing that, its distribution."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, normal

SEED = np.int32([5, -8])


def test_a_global_seed_gives_the_cpus_sequence():
    def draw():
        tf.random.set_seed(7)
        return [
            [
                tf.random.uniform((3, 5)),
                tf.random.normal((7,)),
                tf.random.uniform((9,), -3, 50, tf.int64),
            ]
            for _ in range(2)
        ]

    check(draw)


def test_unseeded_draws_differ():
    tf.random.set_seed(None)
    draw = tf.function(lambda: tf.random.uniform((16,)))
    assert len({draw().numpy().tobytes() for _ in range(3)}) == 3


@pytest.mark.long
def test_a_generator_gives_the_cpus_sequence():
    def draw():
        generator = tf.random.Generator.from_seed(3, "philox")
        return [
            generator.normal((5,)),
            generator.uniform((2, 3), 1, 9, tf.int64),
            generator.uniform_full_int((3,), tf.uint64),
            generator.truncated_normal((11,)),
            generator.state.read_value(),
        ]

    check(draw)


@pytest.mark.long
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(tf.float16, 2e-3), (tf.bfloat16, 2e-2), (tf.float64, 1e-12)]
)
def test_other_float_types(dtype, tolerance):
    check(lambda seed: tf.random.stateless_uniform((9,), seed, dtype=dtype), SEED, tolerance=0)
    check(
        lambda seed: tf.random.stateless_normal((9,), seed, dtype=dtype), SEED, tolerance=tolerance
    )


@pytest.mark.long
def test_choices_and_truncation_equal_the_cpu():
    logits = normal(3, 6)
    logits[1, 2:] = -np.inf
    check(lambda s: tf.random.stateless_truncated_normal((5, 41), s), SEED)
    check(lambda x, s: tf.random.stateless_categorical(x, 50, s), logits, SEED)
    check(tf.random.experimental.stateless_shuffle, normal(37, 2), SEED, gradients=False)

    def stateful(x):
        tf.random.set_seed(1)
        return [tf.random.shuffle(x), tf.random.categorical(x, 5), tf.random.truncated_normal((9,))]

    check(stateful, logits, gradients=False)


@pytest.mark.long
def test_gamma_has_the_right_moments():
    alpha, count = np.float32([0.3, 1, 4.5]), 40_000
    for samples in (
        tf.random.stateless_gamma((count, 3), SEED, alpha),
        tf.random.gamma((count,), alpha, seed=1),
    ):
        np.testing.assert_allclose(np.mean(samples, 0), alpha, rtol=0.04)
        np.testing.assert_allclose(np.var(samples, 0), alpha, rtol=0.1)
