"""Whole models take training steps in strict mode, and match the CPU."""

import os

import models
import numpy as np
import pytest
import sequence_models
import tensorflow as tf
from comparing import assert_close, counting, normal
from models import L, keras

import clearwing

FAMILIES = {
    "ConvNeXtTiny": 32,
    "DenseNet121": 64,
    "EfficientNetB0": 64,
    "EfficientNetV2B0": 64,
    "InceptionResNetV2": 107,
    "InceptionV3": 107,
    "MobileNet": 64,
    "MobileNetV2": 64,
    "MobileNetV3Small": 64,
    "NASNetMobile": 64,
    "ResNet50": 64,
    "ResNet50V2": 64,
    "VGG16": 32,
    "Xception": 71,
}


def first_steps(build, batches, y, rate):
    """For each batch, train a seeded model twice. Yield its losses, and its first update."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    model = build()
    model.compile(keras.optimizers.SGD(rate), "sparse_categorical_crossentropy")
    flat = lambda: np.concatenate([np.ravel(each) for each in model.trainable_weights])  # noqa: E731
    weights, start = model.get_weights(), flat()
    for x in batches:
        model.set_weights(weights)
        first = model.train_on_batch(x, y)
        change = flat() - start
        yield np.float32(first), np.float32(model.train_on_batch(x, y)), change


def distances(steps, expected):
    norm = np.linalg.norm
    return np.array([norm(a - b) / norm(b) for a, b in zip(steps, expected, strict=True)])


def assert_steps_match(build, x, y, rate=0.1, twins=()):
    """Errors must be under 1e-4, or like those that the CPU gets from nearly equal `twins` of x."""
    with tf.device("CPU"):
        expected, *others = first_steps(build, [x, *twins], y, rate)
    with counting() as counts:
        (steps,) = first_steps(build, [x], y, rate)
    errors = distances(steps, expected)
    noise = np.max([0 * errors, *(distances(each, expected) for each in others)], axis=0)
    print(f"errors of two losses and the update: {errors}; the CPU's own: {noise}")
    assert counts["launches"] > 0
    assert errors[0] < 1e-4
    assert (errors < 1e-4 + 3 * noise).all()


@pytest.mark.long
@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_of_applications(name):
    """A ReLU that rounds to the other side of zero changes an untrained network's gradients by far
    more than rounding. Inputs that differ in their last bits show how much."""
    shape = (FAMILIES[name], FAMILIES[name], 3)
    build = lambda: getattr(keras.applications, name)(weights=None, input_shape=shape, classes=10)  # noqa: E731
    x = normal(4, *shape)
    twins = [x + 1e-6 * normal(*x.shape, seed=seed) for seed in range(1, 7)]
    assert_steps_match(build, x, np.arange(4), 1e-5, twins)


def tokens(*shape):
    return np.random.default_rng(0).integers(0, 10, shape, np.int32)


@pytest.mark.long
def test_a_decoder():
    assert_steps_match(sequence_models.decoder, tokens(4, 12), tokens(4, 12)[::-1])


@pytest.mark.long
def test_a_vision_transformer():
    build = sequence_models.vision_transformer
    assert_steps_match(build, normal(4, 16, 16, 3), tokens(4))


@pytest.mark.long
@pytest.mark.parametrize("masked", [False, True])
def test_a_two_layer_lstm(masked):
    build = lambda: sequence_models.two_layer_lstm(mask_zero=masked)  # noqa: E731
    assert_steps_match(build, tokens(4, 12), tokens(4))


@pytest.mark.slow
@pytest.mark.versions
@pytest.mark.parametrize(
    "layer",
    [
        lambda: L.LSTM(4),
        pytest.param(lambda: L.GRU(4), marks=pytest.mark.long),
        pytest.param(lambda: L.Bidirectional(L.LSTM(4)), marks=pytest.mark.long),
    ],
)
def test_default_recurrent_layers_need_no_cudnn(layer):
    build = lambda: keras.Sequential([keras.Input((5, 3)), layer(), L.Softmax()])  # noqa: E731
    assert_steps_match(build, normal(2, 5, 3), np.arange(2))


@pytest.mark.long
@pytest.mark.parametrize(
    ("model", "lengths"), [("two_layer_lstm", (16, 320)), ("decoder", (16, 256))]
)
def test_the_number_of_kernels_does_not_follow_the_length(on_device, model, lengths):
    """A size can change which variant of a kernel is chosen, so the counts may differ a little."""
    training = """
        import sequence_models
        model = sequence_models.{}({})
        model.compile("sgd", "sparse_categorical_crossentropy")
        x = np.ones((4, *model.input_shape[1:]), np.int32)
        model.train_on_batch(x, np.ones((4, *model.output_shape[1:-1]), np.float32))
        print(clearwing.stats()["programs_in_memory"])
    """
    variables = {"PYTHONPATH": os.path.dirname(__file__), "CLEARWING_STRICT": "1"}
    short, long = (int(on_device(training.format(model, n), **variables).stdout) for n in lengths)
    print(short, long)
    assert 0 < long <= 1.2 * short


@pytest.fixture
def policy():
    yield keras.mixed_precision.set_global_policy
    keras.mixed_precision.set_global_policy("float32")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["mixed_float16", pytest.param("mixed_bfloat16", marks=pytest.mark.long)]
)
def test_mixed_precision_halves_activations_and_trains_alike(policy, name):
    def train():
        keras.backend.clear_session(), keras.utils.set_random_seed(1)
        policy(chosen)
        layers = [L.Conv2D(16, 3, padding="same", activation="relu") for _ in range(3)]
        head = [L.GlobalAveragePooling2D(), L.Dense(10), L.Softmax(dtype="float32")]
        model = keras.Sequential([keras.Input((32, 32, 1)), *layers, *head])
        x, y, loss = models.data_for(model, 64)
        model.compile(keras.optimizers.SGD(0.5), loss)
        clearwing.synchronize()
        tf.config.experimental.reset_memory_stats("GPU:0")
        start = clearwing.stats()["bytes_in_use"]
        losses = model.fit(x, y, 64, epochs=4, verbose=0).history["loss"]
        return np.float32(losses), clearwing.stats()["peak_bytes"] - start

    chosen = "float32"
    expected, whole = train()
    chosen = name
    losses, half = train()
    assert expected[-1] < expected[0] - 0.01
    assert_close(losses, expected, 1e-3)
    assert half < 0.6 * whole
