"""Trains a small classifier whose weights move between OpenCL and stock TensorFlow.

It uses `opencl_tf`'s layers where that package is installed, and Keras's own elsewhere.

python examples/train_portable.py train --epochs 5 --out my.weights.h5
python examples/train_portable.py infer --weights my.weights.h5    # here, or on any other machine
python examples/train_portable.py colab                            # prints code that loads them
"""

import argparse
import importlib
import importlib.util
import inspect
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

WEIGHTS = "weights.weights.h5"


def make_model(layers: object = tf.keras.layers, prefix: str = "") -> tf.keras.Model:
    """Return the classifier. Its layers' classes are in `layers`, with `prefix` in front."""
    conv, norm, relu, dense = (
        getattr(layers, prefix + name) for name in ("Conv2D", "BatchNormalization", "ReLU", "Dense")
    )
    x = image = tf.keras.Input((32, 32, 3))
    for filters in (32, 64):
        x = relu()(norm(momentum=0.9)(conv(filters, 3, padding="same", use_bias=False)(x)))
    x = relu()(dense(128)(tf.keras.layers.GlobalAveragePooling2D()(x)))
    return tf.keras.Model(image, dense(10)(x))


def local_model() -> tf.keras.Model:
    """Return the classifier, made of the best layers that this machine has."""
    if importlib.util.find_spec("opencl_tf") is None:
        print("Layers: stock Keras")
        return make_model()
    print("Layers: opencl_tf")
    return make_model(importlib.import_module("opencl_tf.layers"), "OpenCL")


def gratings(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Return noisy striped images, and which of ten directions the stripes of each have."""
    random = np.random.default_rng(seed)
    labels = random.integers(10, size=count)
    angles = np.pi * labels.reshape(-1, 1, 1, 1) / 10
    rows, columns, _ = np.indices((32, 32, 3))
    phases = random.uniform(0, 2 * np.pi, angles.shape)
    images = np.sin(rows * np.cos(angles) + columns * np.sin(angles) + phases)
    return np.asarray(images + random.normal(0, 0.5, images.shape), np.float32), labels


def train(arguments: argparse.Namespace) -> None:
    """Train, and keep the weights of the best epoch."""
    tf.keras.utils.set_random_seed(0)
    model = local_model()
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf.keras.optimizers.Adam(arguments.lr), loss, metrics=["accuracy"])
    keep_best = tf.keras.callbacks.ModelCheckpoint(
        arguments.out, save_best_only=True, save_weights_only=True
    )
    model.fit(
        *gratings(arguments.n_train, seed=0),
        batch_size=arguments.batch,
        epochs=arguments.epochs,
        validation_data=gratings(arguments.n_val, seed=1),
        callbacks=[keep_best],
        verbose=2,
    )
    print(f"The best epoch's weights are in {arguments.out}")


def infer(arguments: argparse.Namespace) -> None:
    """Load weights, and classify new images."""
    model = local_model()
    model.load_weights(arguments.weights)
    images, labels = gratings(32, seed=2)
    predictions = model.predict(images, verbose=0).argmax(axis=1)
    print("Predictions:", *predictions)
    print(f"Accuracy: {np.mean(predictions == labels):.0%}")


def colab(_: argparse.Namespace) -> None:
    """Print code that loads the weights where there is only TensorFlow."""
    print("# Upload the weights, then run this.\nimport tensorflow as tf\n\n")
    print(inspect.getsource(make_model))
    print(f'\nmodel = make_model()\nmodel.load_weights("{WEIGHTS}")')


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description="Train here, and use the weights anywhere.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    parsers = {}
    for command in (train, infer, colab):
        parsers[command] = commands.add_parser(command.__name__, help=command.__doc__)
        parsers[command].set_defaults(command=command)
    defaults = {"epochs": 10, "batch": 32, "lr": 1e-3, "n_train": 1024, "n_val": 256}
    for name, default in defaults.items():
        flag = "--" + name.replace("_", "-")
        parsers[train].add_argument(flag, type=type(default), default=default)
    parsers[train].add_argument("--out", default=WEIGHTS)
    parsers[infer].add_argument("--weights", default=WEIGHTS)
    arguments = parser.parse_args()
    if arguments.command is train:
        if not all(getattr(arguments, name) > 0 for name in defaults):
            parser.error("--epochs, --batch, --lr, --n-train and --n-val must be positive")
        if not arguments.out.endswith(".weights.h5"):
            parser.error("--out must end in .weights.h5")
    if arguments.command is infer and not Path(arguments.weights).is_file():
        parser.error(f"there is no file {arguments.weights}; `train` makes one")
    return arguments


if __name__ == "__main__":
    options = parse_arguments()
    options.command(options)
