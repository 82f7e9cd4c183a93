"""The stock Keras models that the tests train. Run it to print a seeded model's first losses."""

import json
import sys

import numpy as np
import tensorflow as tf

keras = tf.keras
L = keras.layers


def _normalised(x):
    return L.ReLU()(L.BatchNormalization()(x))


def _block(x, filters, size, strides=1):
    return _normalised(L.Conv2D(filters, size, strides, "same", use_bias=False)(x))


def conv_net():
    image = keras.Input((12, 12, 1))
    x = L.MaxPooling2D()(_block(_block(image, 8, 3), 8, 3))
    x = L.Dense(32, activation="relu")(L.Flatten()(x))
    return keras.Model(image, L.Dense(10, activation="softmax")(x))


def uwb_loc_v3():
    signal = keras.Input((8, 6, 3, 16, 2))
    x = _block(L.Reshape((8, 16, 36))(L.Permute((1, 4, 2, 3, 5))(signal)), 48, (3, 7), (1, 2))
    for filters in (96, 144, 192):
        x = _block(_normalised(L.DepthwiseConv2D(3, 2, "same", use_bias=False)(x)), filters, 1)
    x = L.Reshape((9, 6, 8))(L.Dense(432, activation="relu")(L.Flatten()(_block(x, 64, 1))))
    for _ in range(2):
        x = _block(L.UpSampling2D(2, interpolation="bilinear")(x), 16, 3)
    return keras.Model(signal, L.Conv2D(1, 1, activation="sigmoid", use_bias=False)(x))


def u_net():
    image = keras.Input((8, 8, 2))
    fine = L.Conv2D(4, 3, padding="same", activation="relu")(image)
    coarse = L.Conv2D(8, 3, padding="same", activation="relu")(L.MaxPooling2D()(fine))
    x = L.Concatenate()([fine, L.Conv2DTranspose(4, 2, 2, activation="relu")(coarse)])
    return keras.Model(image, L.Conv2D(1, 1, activation="sigmoid")(x))


def transformer(width=16, blocks=1):
    tokens = keras.Input((16,), dtype="int32")
    x = L.Embedding(50, width)(tokens)
    for _ in range(blocks):
        y = L.LayerNormalization()(x)
        x += L.MultiHeadAttention(2, width // 2)(y, y)
        x += L.Dense(width)(L.Dense(4 * width, "gelu")(L.LayerNormalization()(x)))
    x = L.GlobalAveragePooling1D()(x)
    return keras.Model(tokens, L.Dense(10, "softmax", dtype="float32")(x))


def application(name):
    return getattr(keras.applications, name)(weights=None, input_shape=(32, 32, 3), classes=10)


def data_for(model, rows, seed=0):
    """Return inputs, targets and the name of a loss that suits them."""
    random = np.random.default_rng(seed)
    x = random.random((rows, *model.input_shape[1:]), np.float32)
    if model.inputs[0].dtype == "int32":
        x = np.int32(x * 50)
    if len(model.output_shape) == 2:
        return (
            x,
            random.integers(model.output_shape[1], size=rows),
            "sparse_categorical_crossentropy",
        )
    return x, random.random((rows, *model.output_shape[1:]), np.float32), "binary_crossentropy"


def seeded_losses(steps=20, batch=16):
    keras.utils.set_random_seed(1)
    model = conv_net()
    x, y, loss = data_for(model, steps * batch)
    model.compile(keras.optimizers.Adam(1e-4), loss)
    batches = zip(np.split(x, steps), np.split(y, steps), strict=True)
    return [model.fit(*each, batch_size=batch, verbose=0).history["loss"][0] for each in batches]


if __name__ == "__main__":
    json.dump(seeded_losses(), sys.stdout)
