"""The stock Keras models that fit.py and fit_gpu.py time, each with a loss and seeded data."""

from typing import Any

import keras
import numpy as np
from keras import layers

BERT_WORDS = 30522


def activated(x: Any) -> Any:
    return layers.ReLU()(layers.BatchNormalization()(x))


def convolved(x: Any, filters: int, size: Any, strides: Any = 1) -> Any:
    return activated(layers.Conv2D(filters, size, strides, "same", use_bias=False)(x))


def uwb_loc_v3() -> Any:
    """The radar localisation network that OpenCL-Tensorflow was written for."""
    signals = keras.Input((8, 6, 3, 16, 2))
    x = layers.Reshape((8, 16, 36))(layers.Permute((1, 4, 2, 3, 5))(signals))
    x = convolved(x, 48, (3, 7), (1, 2))
    for filters in (96, 144, 192):
        x = activated(layers.DepthwiseConv2D(3, 2, "same", use_bias=False)(x))
        x = convolved(x, filters, 1)
    x = layers.Dense(432, activation="relu")(layers.Flatten()(convolved(x, 64, 1)))
    x = layers.Reshape((9, 6, 8))(x)
    for _ in range(2):
        x = convolved(layers.UpSampling2D(2, interpolation="bilinear")(x), 16, 3)
    return keras.Model(signals, layers.Conv2D(1, 1, activation="sigmoid", use_bias=False)(x))


def unet() -> Any:
    """Three levels down and up, over 128x128 images."""
    x = image = keras.Input((128, 128, 3))
    skips = []
    for filters in (32, 64, 128):
        skips.append(convolved(convolved(x, filters, 3), filters, 3))
        x = layers.MaxPooling2D()(skips[-1])
    x = convolved(convolved(x, 256, 3), 256, 3)
    for skip in reversed(skips):
        filters = skip.shape[-1]
        x = layers.Concatenate()([layers.Conv2DTranspose(filters, 2, 2)(x), skip])
        x = convolved(convolved(x, filters, 3), filters, 3)
    return keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))


class Tokens(layers.Layer):
    """Embeds tokens and their positions; given vectors, scores each token with the same table."""

    def __init__(self, words: int, length: int, width: int) -> None:
        super().__init__()
        self.words = self.add_weight(shape=(words, width), initializer="random_normal")
        self.positions = self.add_weight(shape=(length, width), initializer="random_normal")

    def call(self, x: Any, score: bool = False) -> Any:
        if score:
            return keras.ops.einsum("btc,wc->btw", x, self.words)
        return keras.ops.take(self.words, x, axis=0) + self.positions


def feed_forward(x: Any) -> Any:
    width = x.shape[-1]
    return layers.Dense(width)(layers.Dense(4 * width, "gelu")(x))


def normalized_first(x: Any, heads: int, causal: bool = False) -> Any:
    """A transformer's block, with a layer norm before each of its halves."""
    y = layers.LayerNormalization()(x)
    x = x + layers.MultiHeadAttention(heads, x.shape[-1] // heads)(y, y, use_causal_mask=causal)
    return x + feed_forward(layers.LayerNormalization()(x))


def decoder(words: int, length: int, width: int, heads: int, blocks: int) -> Any:
    """GPT-2's architecture, without dropout."""
    tokens, table = keras.Input((length,), dtype="int32"), Tokens(words, length, width)
    x = table(tokens)
    for _ in range(blocks):
        x = normalized_first(x, heads, causal=True)
    return keras.Model(tokens, table(layers.LayerNormalization()(x), score=True))


class Positions(layers.Layer):
    """Puts a learned token before the others, and adds a learned vector for each position."""

    def build(self, shape: tuple[int, ...]) -> None:
        _, length, width = shape
        self.first = self.add_weight(shape=(1, 1, width), initializer="zeros")
        self.positions = self.add_weight(shape=(length + 1, width), initializer="random_normal")

    def call(self, x: Any) -> Any:
        first = keras.ops.tile(self.first, (keras.ops.shape(x)[0], 1, 1))
        return keras.ops.concatenate([first, x], axis=1) + self.positions


def vision_transformer(width: int = 768, heads: int = 12, blocks: int = 12) -> Any:
    """ViT-B/16, over 224x224 images, which makes 197 tokens."""
    image = keras.Input((224, 224, 3))
    x = Positions()(layers.Reshape((-1, width))(layers.Conv2D(width, 16, 16)(image)))
    for _ in range(blocks):
        x = normalized_first(x, heads)
    return keras.Model(image, layers.Dense(1000, "softmax")(layers.LayerNormalization()(x)[:, 0]))


def bert(length: int = 128, width: int = 768, heads: int = 12, blocks: int = 12) -> Any:
    """BERT-base as a classifier of two classes, with dropout. Token 0 is padding."""

    def added(x: Any, y: Any) -> Any:
        return layers.LayerNormalization()(x + layers.Dropout(0.1)(y))

    tokens = keras.Input((length,), dtype="int32")
    mask = keras.ops.not_equal(tokens, 0)[:, None, :]
    x = layers.Dropout(0.1)(layers.LayerNormalization()(Tokens(BERT_WORDS, length, width)(tokens)))
    for _ in range(blocks):
        attend = layers.MultiHeadAttention(heads, width // heads, dropout=0.1)
        x = added(x, attend(x, x, attention_mask=mask))
        x = added(x, feed_forward(x))
    pooled = layers.Dropout(0.1)(layers.Dense(width, "tanh")(x[:, 0]))
    return keras.Model(tokens, layers.Dense(2, "softmax")(pooled))


def two_layer_lstm(words: int, length: int, width: int) -> Any:
    x = tokens = keras.Input((length,), dtype="int32")
    x = layers.Embedding(words, width)(x)
    for _ in range(2):
        x = layers.LSTM(width, return_sequences=True)(x)
    return keras.Model(tokens, layers.Dense(words)(x))


def mlp() -> Any:
    hidden = [layers.Dense(256, "relu"), layers.Dropout(0.2)]
    return keras.Sequential([keras.Input((784,)), *hidden, layers.Dense(10, "softmax")])


def deep_and_narrow() -> Any:
    """Forty small residual blocks, whose step is nearly all host work."""
    x = features = keras.Input((32,))
    for _ in range(40):
        x = x + layers.Dense(32)(activated(layers.Dense(32)(x)))
    return keras.Model(features, layers.Dense(10, "softmax")(x))


CLASSIFIERS = {"MLP": mlp, "Deep": deep_and_narrow, "ViT": vision_transformer, "BERT": bert}
LANGUAGE_MODELS = {
    "Transformer": lambda: decoder(words=2000, length=128, width=128, heads=4, blocks=4),
    "GPT2": lambda: decoder(words=50257, length=1024, width=768, heads=12, blocks=12),
    "LSTM": lambda: two_layer_lstm(words=2000, length=64, width=128),
}


def compiled_with_data(name: str, rows: int, policy: str = "float32") -> tuple[Any, Any, Any]:
    """Returns the model, its inputs and its targets. Other names come from keras.applications."""
    keras.utils.set_random_seed(0)
    keras.config.set_dtype_policy(policy)
    generator = np.random.default_rng(0)
    if name in LANGUAGE_MODELS:
        model = LANGUAGE_MODELS[name]()
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        _, length, words = model.output_shape
        text = generator.integers(words, size=(rows, length + 1), dtype=np.int32)
        return model, text[:, :-1], text[:, 1:]
    own = {"uwb_loc_v3": uwb_loc_v3, "UNet": unet}.get(name)
    build = own or CLASSIFIERS.get(name)
    model = build() if build else getattr(keras.applications, name)(weights=None)
    model.compile("adam", "mse" if own else "sparse_categorical_crossentropy")
    shape = (rows, *model.input_shape[1:])
    if name == "BERT":
        lengths = generator.integers(shape[1] // 2, shape[1], size=(rows, 1), endpoint=True)
        inputs = generator.integers(1, BERT_WORDS, shape, np.int32) * (range(shape[1]) < lengths)
    else:
        inputs = generator.random(shape, np.float32)
    if own:
        return model, inputs, generator.random((rows, *model.output_shape[1:]), np.float32)
    return model, inputs, generator.integers(model.output_shape[-1], size=rows)
