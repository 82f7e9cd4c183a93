"""Trains a very small conv net. recording-v1.rec is its step, as the first release recorded it."""

import sys

import keras
import numpy as np

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input((8, 8, 4)),
        keras.layers.Conv2D(8, 3, use_bias=False),
        keras.layers.BatchNormalization(),
        keras.layers.ReLU(),
        keras.layers.Flatten(),
        keras.layers.Dense(4, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy")
images = np.random.default_rng(0).random((8 * int(sys.argv[1]), 8, 8, 4), np.float32)
model.fit(images, np.arange(len(images)) % 4, batch_size=8, verbose=0)
