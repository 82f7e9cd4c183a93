"""Unchanged Keras models train on the device, match the CPU, and reach the engine whole."""

import json
import os

import models
import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, counting, normal
from models import L, keras

import clearwing
from clearwing import _instruments, _library


def paired(gradients, variables):
    return zip(gradients, variables)  # noqa: B905, since TensorFlow 2.10 cannot trace `strict`


def twins(build):
    """Return a model on the device and one on the CPU, with the same weights."""
    with tf.device("CPU"):
        reference = build()
    model = build()
    model.set_weights(reference.get_weights())
    assert all(weight.handle.device.endswith(DEVICE) for weight in model.trainable_weights)
    return model, reference


def assert_trains_alike(build, x, y, loss, optimizer=lambda: "adam", tolerance=1e-3, **options):
    def train(model):
        model.compile(optimizer(), loss)
        return model.fit(x, y, shuffle=False, verbose=0, **options).history["loss"]

    model, reference = twins(build)
    with tf.device("CPU"):
        expected = train(reference)
    assert_close(np.array(train(model)), np.array(expected), tolerance)
    assert_close(model.get_weights(), reference.get_weights(), tolerance)


class StepCounts(keras.callbacks.Callback):
    """Keeps how much each counter grew from one step's start to the next's."""

    def __init__(self):
        super().__init__()
        self.totals = []

    def on_train_batch_begin(self, batch, logs=None):
        self.totals.append(clearwing.stats())

    def step(self, index):
        before, after = self.totals[index - 1], self.totals[index]
        return {name: count - before[name] for name, count in after.items()}


def assert_steady(model, batch=4, **options):
    """Train a few steps, check that the last ones are steady, and return one's counts."""
    x, y, loss = models.data_for(model, 5 * batch)
    model.compile("adam", loss, **options)
    steps = StepCounts()
    history = model.fit(x, y, batch_size=batch, verbose=0, callbacks=[steps]).history
    counts = steps.step(-1)
    assert np.isfinite(history["loss"]).all()
    assert (counts["plans_run"], counts["plans_made"], counts["compiles"]) == (1, 0, 0)
    assert counts["bytes_to_device"] <= x[:batch].nbytes + y[:batch].nbytes
    metrics = 2 * 4 * len(history)  # Keras may read a step late
    largest_label = 8 * loss.startswith("sparse")
    assert counts["bytes_to_host"] <= metrics + largest_label
    return counts


@pytest.mark.versions
def test_seeded_losses_match_stock_tensorflow(python):
    expected = np.array(json.loads(python(models.__file__).stdout))
    errors = np.abs(np.array(models.seeded_losses()) / expected - 1)
    assert errors[0] < 1e-5
    assert errors[:5].max() < 1e-3
    assert errors.max() < 1e-2


@pytest.mark.parametrize(
    "build",
    [models.conv_net, pytest.param(models.u_net, marks=pytest.mark.long), models.uwb_loc_v3],
)
def test_small_models_match_the_cpu_with_an_unknown_batch_size(build):
    x, y, loss = models.data_for(build(), 20)
    rate = 1e-3
    assert_trains_alike(build, x, y, loss, lambda: keras.optimizers.SGD(rate), batch_size=8)


@pytest.mark.versions
def test_a_step_with_dropout_and_accuracy_is_steady():
    image = keras.Input((6,))
    hidden = L.Dropout(0.5)(L.Dense(16, activation="relu")(image))
    assert_steady(
        keras.Model(image, L.Dense(3, activation="softmax")(hidden)), metrics=["accuracy"]
    )


@pytest.mark.long
def test_dropout_layers_advance_their_seeds_in_shared_launches():
    x = normal(4096, 6)  # jobs share launches only in memory that is spare
    layers = [L.Dropout(0.1, seed=seed) for seed in range(24)]
    model = keras.Sequential([part for layer in layers for part in (L.Dense(6), layer)])
    step = tf.function(lambda: model(x, training=True))
    step().numpy()
    launches = _instruments.time_launches(_library.devices()[0], lambda: step().numpy())
    on_seeds = [launch for launch in launches if "x" not in launch.sizes]
    assert 0 < len(on_seeds) < len(layers) / 2


def test_uwb_loc_v3_is_steady():
    assert_steady(models.uwb_loc_v3(), batch=8)


@pytest.mark.long
@pytest.mark.parametrize("name", ["MobileNetV2", "ResNet50", "EfficientNetB0"])
def test_applications_are_steady_and_predict_as_the_cpu_does(name):
    model = models.application(name)
    assert assert_steady(model)["launches"] <= 1200
    x = models.data_for(model, 4)[0]
    with tf.device("CPU"):
        reference = models.application(name)
        reference.set_weights(model.get_weights())
        expected = reference(x)
    assert_close(model.predict(x, verbose=0), expected, 1e-3)


@pytest.mark.versions
@pytest.mark.parametrize(
    ("dtype", "rate", "steps_before"),
    [
        ("float32", 1e-3, 0),
        ("float32", 1e-3, 900),  # where the power of beta_1 is a denormal
        ("float32", keras.optimizers.schedules.CosineDecay(1e-3, 10), 0),
        pytest.param("float64", 1e-3, 0, marks=pytest.mark.unposed),
    ],
)
def test_adam_takes_one_launch_for_many_variables(dtype, rate, steps_before):
    variables = [tf.Variable(normal(3 + i, 48, dtype=dtype)) for i in range(6)]
    gradients = [tf.constant(normal(3 + i, 48, seed=1, dtype=dtype)) for i in range(6)]
    optimizer = keras.optimizers.Adam(rate)
    optimizer.iterations.assign(steps_before)

    @tf.function
    def step(given):
        optimizer.apply_gradients(paired(given, variables))

    step(gradients)
    with counting() as counts:
        step(gradients)
    assert counts["launches"] == 1


@pytest.mark.versions
@pytest.mark.parametrize("wrap", [lambda step: step, tf.function], ids=["eager", "function"])
def test_a_handwritten_loop_matches_the_cpu(wrap):
    def train(model):
        optimizer = keras.optimizers.SGD(0.05, momentum=0.9)

        def step(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(model(x, training=True) - 1))
            weights = model.trainable_weights
            optimizer.apply_gradients(paired(tape.gradient(loss, weights), weights))
            return loss

        step = wrap(step)
        return [step(tf.constant(normal(8, 5, seed=seed))) for seed in range(4)]

    layers = lambda: [keras.Input((5,)), L.Dense(7, "tanh"), L.BatchNormalization(), L.Dense(2)]  # noqa: E731
    model, reference = twins(lambda: keras.Sequential(layers()))
    with tf.device("CPU"):
        expected = train(reference)
    assert_close(train(model), expected, 1e-4)
    assert_close(model.get_weights(), reference.get_weights(), 1e-4)


def test_reading_the_loss_changes_no_weight():
    def train(reads):
        keras.utils.set_random_seed(3)
        model = keras.Sequential([keras.Input((8,)), L.Dense(16, "relu"), L.Dense(1)])
        model.compile("adam", "mse")
        reader = keras.callbacks.LambdaCallback(on_batch_end=lambda _, logs: float(logs["loss"]))
        x, y = normal(800, 8), normal(800, 1)
        model.fit(x, y, batch_size=4, shuffle=False, verbose=0, callbacks=[reader] * reads)
        return model.get_weights()

    weights = train(reads=0)
    assert all(np.isfinite(each).all() for each in weights)
    assert_close(train(reads=1), weights, 0)


@pytest.mark.versions
def test_relu_applies_however_the_model_is_called():
    layer = L.Dense(1, "relu", kernel_initializer="ones", bias_initializer="ones")
    model = keras.Sequential([keras.Input((1,)), layer])
    x = np.float32([[-5], [-1], [0], [3]])
    for call in (model, model.predict, model.predict_on_batch, tf.function(model)):
        assert np.ravel(call(x)).tolist() == [0, 0, 1, 4]


@pytest.mark.versions
def test_layers_that_ask_for_xla_train():
    layers = [keras.Input((5, 5, 4)), L.Conv2D(4, 3, groups=2), L.Flatten(), L.Dense(2)]
    model = keras.Sequential(layers)
    model.compile("adam", "mse", jit_compile=True)
    x, y = normal(8, 5, 5, 4), normal(8, 2)
    before = model.evaluate(x, y, verbose=0)
    model.train_on_batch(x, y)
    model.fit(x, y, epochs=3, verbose=0)
    assert model.evaluate(x, y, verbose=0) < before


@pytest.mark.parametrize("name", ["SGD", "Adam", "Adagrad", "RMSprop"])
def test_embeddings_take_sparse_updates(name):
    assert_trains_alike(
        lambda: keras.Sequential([keras.Input((3,), dtype="int32"), L.Embedding(5, 2)]),
        np.int32([[1, 1, 3]]),
        np.zeros((1, 1), np.float32),
        lambda _, rows: tf.reduce_sum(rows),
        lambda: getattr(keras.optimizers, name)(1.0),
        tolerance=1e-5,
        epochs=2,
    )


@pytest.mark.versions
def test_a_sum_of_tensors_larger_than_the_device_is_left_alone():
    """TensorFlow's memory optimiser would turn it into updates of a reference variable."""
    rows = _library.in_use()[0].memory_bytes // 4096

    @tf.function
    def first_row_of_sum(x):
        terms = [tf.broadcast_to(x, (rows, 1024))]
        for _ in range(3):
            terms.append(tf.square(terms[-1]))
        return tf.add_n(terms)[0]

    x = normal(1024)
    assert_close(first_row_of_sum(tf.constant(x)), x + x**2 + x**4 + x**8)


@pytest.mark.versions
def test_clear_session_gives_memory_back():
    keras.backend.clear_session()
    before = clearwing.stats()["bytes_reserved"]
    model = keras.Sequential([keras.Input((1024,)), L.Dense(4096, "swish")])
    model.compile("sgd", "mse")
    model.fit(normal(8, 1024), normal(8, 4096), verbose=0)
    assert clearwing.stats()["bytes_reserved"] >= before + 2**24
    del model
    keras.backend.clear_session()
    assert clearwing.stats()["bytes_reserved"] <= before + 2**21


@pytest.mark.versions
def test_a_custom_gradient_lasts_as_long_as_its_function():
    @tf.custom_gradient
    def reversed_gradient(x):
        return tf.identity(x), lambda gradient: -gradient

    @tf.function
    def nested(x):
        inner = tf.function(lambda x: reversed_gradient(x))
        return tf.cond(x > 0, lambda: inner(x) + reversed_gradient(x), lambda: x)

    x = tf.constant(1.0)
    nested(x)
    keras.backend.clear_session()
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = nested(x)
    assert tape.gradient(y, x) == -2


@pytest.mark.long
@pytest.mark.parametrize("name", ["uwb_loc_v3", "MobileNetV2", "ResNet50"])
def test_a_second_process_compiles_nothing_for_whole_models(on_device, name):
    training = f"""
        import models
        name = {name!r}
        model = getattr(models, name)() if hasattr(models, name) else models.application(name)
        x, y, loss = models.data_for(model, 12)
        model.compile("adam", loss)
        model.fit(x, y, batch_size=4, verbose=0)
        print(clearwing.stats()["compiles"], clearwing.stats()["programs_loaded"])
    """
    variables = {"PYTHONPATH": os.path.dirname(__file__), "CLEARWING_STRICT": "1"}
    first, second = (on_device(training, **variables).stdout.split() for _ in range(2))
    assert list(map(int, second)) == [0, sum(map(int, first))]
