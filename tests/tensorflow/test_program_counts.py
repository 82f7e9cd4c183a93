"""Sequence lengths and random offsets must not keep making programs, plans or steps."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, counting, normal
from tiers import cases

keras = tf.keras
L = keras.layers

LENGTHS = """
    model = tf.keras.Sequential([
        tf.keras.Input((None,), dtype="int32"),
        L.Embedding(1000, 32, mask_zero=True),
        L.Bidirectional(layer(64, recurrent_initializer="zeros")),
        L.Dense(5, "softmax"),
    ])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.get_weights()

    def count(counter, *lengths):
        before = clearwing.stats()[counter]
        for length in lengths:
            labels = np.zeros((32, length)[: len(model.output_shape) - 1], "i")
            model.train_on_batch(np.ones((32, length), "i"), labels)
        return clearwing.stats()[counter] - before

    assert count("programs_in_memory", *first) <= 70
    assert count("programs_in_memory", *more) <= 5
    # Five more turns, in two directions, forward and backward.
    assert count("launches", 16) - count("launches", 11) <= 5 * 2 * 2 * 2
"""
LAYERS = {
    "LSTM": "L.LSTM",
    "GRU": "partial(L.GRU, return_sequences=True, dropout=0.2)",
}
SAMPLES = {"few": "range(5, 9), [11, 16, 70]", "fifty": "range(5, 15), [*range(15, 54), 70]"}


@pytest.mark.slow
@cases(
    "case",
    ["LSTM nvidia few"],
    ["LSTM nvidia fifty", "GRU nvidia few", "LSTM cpu fifty", "GRU gcn fifty", "LSTM intel few"],
)
def test_a_masked_recurrent_layer_has_the_same_programs_at_any_length(on_device, pose, case):
    layer, profile, sample = case.split()
    on_device(
        f"from functools import partial; L = tf.keras.layers; layer = {LAYERS[layer]}",
        f"first, more = {SAMPLES[sample]}",
        LENGTHS,
        # Splits also follow the number of cores, which would be the host's.
        **pose(
            "nvidia dry-run",
            CLEARWING_CHECKS="0",
            CLEARWING_PROFILE=profile,
            POCL_MAX_PTHREAD_COUNT="2",
        ),
    )


RECURRENT = {
    "GRU": lambda: L.GRU(3, return_sequences=True),
    "both ways": lambda: L.Bidirectional(L.LSTM(4)),
    "LSTM with dropout": lambda: L.LSTM(4, dropout=0.2, recurrent_dropout=0.3, seed=1),
    "GRU with dropout": lambda: L.GRU(4, dropout=0.2, recurrent_dropout=0.3, seed=1),
}


@pytest.mark.slow
@cases("name", ["GRU"], list(RECURRENT)[1:])
def test_a_masked_recurrent_layer_has_the_gradients_of_the_cpu(name):
    x, mask = normal(2, 7, 3), np.array([[1, 0, 1, 1, 1, 0, 0], [0, 1, 1, 0, 1, 1, 1]], bool)

    def results(device):
        with tf.device("CPU"):
            keras.utils.set_random_seed(1)
            model = RECURRENT[name]()
            model.build(x.shape)
            weights = [normal(*each.shape, seed=i) / 2 for i, each in enumerate(model.weights)]

        @tf.function
        def step(x, mask, weights):
            with tf.GradientTape() as tape:
                tape.watch((x, weights))
                y, _ = model.stateless_call(weights, states, x, mask=mask, training=True)
                loss = y * y
            return y, tape.gradient(loss, (x, weights))

        with tf.device(device):
            states = [tf.constant(each.numpy()) for each in model.non_trainable_variables]
            return [each.numpy() for each in tf.nest.flatten(step(x, mask, weights))]

    assert_close(results(DEVICE), results("CPU"))


AUGMENTATIONS = {
    "crop": lambda: [L.RandomCrop(8, 8, seed=1)],
    "several": lambda: [
        L.RandomFlip(seed=1),
        L.RandomRotation(0.2, seed=2),
        L.RandomCrop(8, 8, seed=3),
        L.RandomZoom(0.2, seed=4),
        L.RandomContrast(0.2, seed=5),
    ],
}


@cases("case", ["crop graph"], ["crop eager", "several graph", "several eager"])
def test_augmentation_settles(case):
    name, mode = case.split()
    images = normal(2, 40, 40, 3)

    def augmented(device):
        def augment(x):
            for layer in layers:
                x = layer(x, training=True)
            return x * 2

        with tf.device(device):
            layers = AUGMENTATIONS[name]()
            function = tf.function(augment) if mode == "graph" else augment
            results = [function(tf.constant(images)).numpy() for _ in range(6)]
            with counting() as counted:
                results += [function(tf.constant(images)).numpy() for _ in range(12)]
        return results, counted

    results, counted = augmented(DEVICE)
    assert counted["plans_made"] == counted["programs_in_memory"] == counted["steps_prepared"] == 0
    assert_close(results, augmented("CPU")[0])


def test_eager_turns_of_a_formula_share_a_program():
    def result(y, count):
        for _ in range(count):
            y = y * 0.5 + 1
        return np.asarray(y)

    x = normal(64)
    with counting() as counted:
        for count in range(1, 30):
            np.testing.assert_array_equal(result(tf.constant(x), count), result(x, count))
    assert counted["programs_in_memory"] <= 4
