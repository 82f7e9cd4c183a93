"""Trains one model on several devices of a machine. It is plain Keras, with nothing added.

CLEARWING_DEVICE=gpu,gpu clearwing run examples/mirrored_strategy.py
POCL_DEVICES='pthread pthread' CLEARWING_DEVICE=cpu,cpu clearwing run examples/mirrored_strategy.py
"""

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow import keras

BATCH = 32  # over all the replicas
EPOCHS = 3


def make_data() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return points, and a smooth function of them to learn."""
    points = np.random.default_rng(0).standard_normal((8 * BATCH, 4), np.float32)
    return points, np.sin(points).sum(axis=1, keepdims=True)


def make_model() -> keras.Model:
    """Return a small network with an optimiser, the same each time."""
    keras.utils.set_random_seed(0)
    hidden = keras.layers.Dense(32, activation="tanh")
    model = keras.Sequential([keras.Input((4,)), hidden, keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.02, momentum=0.9), "mse")
    return model


def main() -> None:
    """Train, and print each epoch's loss."""
    strategy = tf.distribute.MirroredStrategy()
    print("Replicas:", *strategy.extended.worker_devices)
    with strategy.scope():
        model = make_model()
    history = model.fit(*make_data(), batch_size=BATCH, epochs=EPOCHS, shuffle=False, verbose=0)
    print("Losses:", *history.history["loss"])


if __name__ == "__main__":
    main()
