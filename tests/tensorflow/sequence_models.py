"""Stock Keras models over sequences: a GPT-style decoder, a vision transformer and LSTMs."""

import tensorflow as tf
from models import L, keras


class Positions(L.Layer):
    def __init__(self, longest, width):
        super().__init__()
        self.table = L.Embedding(longest, width)

    def call(self, x):
        return x + self.table(tf.range(tf.shape(x)[1]))


def _block(x, heads, dropout, causal):
    width = x.shape[-1]
    y = L.LayerNormalization()(x)
    y = L.MultiHeadAttention(heads, width // heads, dropout=dropout)(y, y, use_causal_mask=causal)
    x = x + L.Dropout(dropout)(y)
    y = L.Dense(width)(L.Dense(4 * width, "gelu")(L.LayerNormalization()(x)))
    return x + L.Dropout(dropout)(y)


def decoder(length=12, dropout=0.1, words=50, width=16):
    tokens = keras.Input((length,), dtype="int32")
    x = Positions(256, width)(L.Embedding(words, width)(tokens))
    for _ in range(2):
        x = _block(x, 2, dropout, causal=True)
    return keras.Model(tokens, L.Dense(words, "softmax")(L.LayerNormalization()(x)))


def vision_transformer(dropout=0.1, width=16):
    image = keras.Input((16, 16, 3))
    x = Positions(16, width)(L.Reshape((16, width))(L.Conv2D(width, 4, 4)(image)))
    for _ in range(2):
        x = _block(x, 2, dropout, causal=False)
    x = L.GlobalAveragePooling1D()(L.LayerNormalization()(x))
    return keras.Model(image, L.Dense(10, "softmax")(x))


def two_layer_lstm(length=12, dropout=0.1, words=50, mask_zero=False):
    tokens = keras.Input((length,), dtype="int32")
    x = L.Embedding(words, 16, mask_zero=mask_zero)(tokens)
    x = L.LSTM(16, return_sequences=True, dropout=dropout)(x)
    return keras.Model(tokens, L.Dense(10, "softmax")(L.LSTM(16)(x)))
