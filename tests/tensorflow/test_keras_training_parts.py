"""Keras's own lists of activations, losses, metrics and optimisers, against the CPU."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, normal, subclasses, uniform
from models import keras

pytestmark = pytest.mark.long

ACTIVATIONS = sorted(
    name
    for name, each in vars(keras.activations).items()
    if callable(each) and name not in ("get", "serialize", "deserialize")
)
LOSSES = subclasses(keras.losses, keras.losses.Loss, {"abstract": "Loss"})
METRICS = subclasses(keras.metrics, keras.metrics.Metric, {"abstract": "Metric MeanMetricWrapper"})
OPTIMIZERS = subclasses(
    keras.optimizers,
    keras.optimizers.Optimizer,
    {"abstract": "Optimizer", "only hands variables to other optimisers": "MultiOptimizer"},
)

CLASSES = np.int64([2, 0, 1, 2, 2, 0])
SCORES = np.float32(tf.nn.softmax(normal(6, 3)))


def labels_for(name):
    takes_classes = name.startswith("Sparse") or name.endswith(("Circle", "CrossEntropy"))
    return CLASSES if takes_classes else np.eye(3, dtype="f")[CLASSES]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name):
    arguments = (0.5, -1.0) if name == "threshold" else ()
    check(lambda x: getattr(keras.activations, name)(x, *arguments), normal(5, 8) * 3)


@pytest.mark.parametrize("name", LOSSES)
def test_loss(name):
    labels, scores = labels_for(name), SCORES
    if name == "CTC":
        labels, scores = np.int64([[1, 2, 0], [3, 3, 1]]), normal(2, 7, 4)
    check(lambda scores: LOSSES[name]()(labels, scores), scores, tolerance=1e-4)


@pytest.mark.parametrize("name", METRICS)
def test_metric(name):
    labels, scores = labels_for(name), SCORES
    arguments = {"IoU": (3, [0, 2]), "OneHotIoU": (3, [0, 2]), "TopKCategoricalAccuracy": (2,)}
    arguments = (3,) if "MeanIoU" in name else (0.6,) if "At" in name else arguments.get(name, ())
    if name in ("Accuracy", "IoU", "MeanIoU"):
        labels, scores = CLASSES, scores.argmax(1)
    if name == "BinaryIoU":
        labels, scores = labels[:, 0], scores[:, 0]

    def measure(labels, scores):
        metric = METRICS[name](*arguments)
        for weight in (None, uniform(6) if labels.ndim == 1 or "Score" in name else uniform(6, 1)):
            given = (scores,) if name in ("Mean", "Sum") else (labels, scores)
            metric.update_state(*given, sample_weight=weight)
        return tf.identity(metric.result())

    check(measure, labels, scores, gradients=False, tolerance=1e-4)


def check_steps(make):
    """Compare an optimiser's three steps on a matrix, a bias and some rows of a table."""

    def step(start, gradient):
        tf.config.set_soft_device_placement(True)  # Adafactor has an int32 variable
        variables = [keras.Variable(each) for each in (start, start[0], start * 2)]
        optimizer = make()
        apply = tf.function(lambda given: optimizer.apply(given, variables))
        optimizer.build(variables)
        for scale in (1.0, -0.5, 2.0):
            dense = gradient * scale
            apply(
                [
                    dense,
                    dense[1],
                    tf.IndexedSlices(dense[:3], tf.constant([3, 0, 3]), tf.shape(start)),
                ]
            )
        optimizer.finalize_variable_values(variables)
        return [tf.identity(each) for each in variables]

    check(step, normal(4, 5), normal(4, 5, seed=1), gradients=False, tolerance=1e-4)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizer(name):
    inner = lambda: [keras.optimizers.SGD(100.0)] * (name == "LossScaleOptimizer") or [0.1]  # noqa: E731
    check_steps(lambda: OPTIMIZERS[name](*inner()))


@pytest.mark.parametrize(
    "options",
    [
        {"clipnorm": 0.5, "amsgrad": True},
        {"global_clipnorm": 0.5, "weight_decay": 0.2},
        {"clipvalue": 0.3, "use_ema": True, "ema_momentum": 0.5, "ema_overwrite_frequency": 2},
        {"gradient_accumulation_steps": 2},
    ],
    ids=" ".join,
)
def test_optimizer_options(options):
    check_steps(lambda: keras.optimizers.Adam(**{"learning_rate": 0.1} | options))


def test_a_learning_rate_schedule():
    rate = keras.optimizers.schedules.CosineDecay(0.0, 3, 0.1, "decay", 0.1, 1)
    check_steps(lambda: keras.optimizers.Adam(rate))
