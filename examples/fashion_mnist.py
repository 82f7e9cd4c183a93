"""Trains a small convolutional network on Fashion-MNIST. It is plain Keras, with nothing added.

clearwing run examples/fashion_mnist.py    # on the OpenCL device
python examples/fashion_mnist.py           # on stock TensorFlow, to compare
"""

import argparse
import gzip
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tensorflow import keras

SIDE = 28
BATCH = 50  # divides both sets, so every batch has one shape


def read_idx(file: Path, header_bytes: int) -> NDArray[np.uint8]:
    """Return the bytes that follow an IDX file's header."""
    return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header_bytes)


def load(folder: Path, part: str) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Return the images, scaled to [0, 1], and the labels of "train" or "t10k"."""
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, SIDE, SIDE, 1)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz", 8)
    return np.divide(images, 255, dtype=np.float32), labels.astype(np.int32)


def make_model() -> keras.Model:
    """Return four convolutions with batch normalisation, and a linear classifier."""
    model = keras.Sequential([keras.Input((SIDE, SIDE, 1))])
    for filters in (16, 32):
        for _ in range(2):
            model.add(keras.layers.Conv2D(filters, 3, padding="same", use_bias=False))
            model.add(keras.layers.BatchNormalization(momentum=0.9))
            model.add(keras.layers.ReLU())
        model.add(keras.layers.MaxPooling2D())
    model.add(keras.layers.Flatten())
    model.add(keras.layers.Dense(10))
    return model


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description="Train a small conv net on Fashion-MNIST.")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--at-least", type=float, default=0, help="fail below this accuracy (%%)")
    arguments = parser.parse_args()
    if arguments.epochs < 1:
        parser.error("--epochs must be at least 1")
    if not (arguments.data / "train-images-idx3-ubyte.gz").is_file():
        parser.error(f"no data in {arguments.data}; install dataset-fashion-mnist, or use --data")
    return arguments


def main() -> None:
    """Train, and print the accuracy on the test set."""
    arguments = parse_arguments()
    keras.utils.set_random_seed(arguments.seed)
    images, labels = load(arguments.data, "train")
    model = make_model()
    schedule = keras.optimizers.schedules.PolynomialDecay(
        3e-3, decay_steps=arguments.epochs * len(images) // BATCH, end_learning_rate=0
    )
    model.compile(
        optimizer=keras.optimizers.Adam(schedule),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    verbose = 1 if sys.stdout.isatty() else 2  # a progress bar would flood a log
    start = time.perf_counter()
    model.fit(images, labels, batch_size=BATCH, epochs=arguments.epochs, verbose=verbose)
    seconds = time.perf_counter() - start
    _, accuracy = model.evaluate(*load(arguments.data, "t10k"), batch_size=BATCH, verbose=0)
    print(f"Test accuracy: {accuracy:.2%}, after {seconds:.0f} s of training")
    if 100 * accuracy < arguments.at_least:
        sys.exit(f"That is below the required {arguments.at_least}%.")


if __name__ == "__main__":
    main()
