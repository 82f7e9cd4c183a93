"""Trains a small GPT-style model on the bytes of a text, then lets it write. It is plain Keras.

clearwing run examples/transformer.py                    # learns Python's language reference
clearwing run examples/transformer.py --text book.txt
"""

import argparse
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

BYTES = 256
CONTEXT, WIDTH, HEADS, BLOCKS = 64, 64, 4, 2
BATCH = 16


class Positions(keras.layers.Layer):
    """Adds a learned vector to each position."""

    def build(self, input_shape: Any) -> None:
        self.table = self.add_weight(name="table", shape=input_shape[1:], initializer="zeros")

    def call(self, x: Any) -> Any:
        return x + self.table


def block(x: Any) -> Any:
    """Apply causal attention and then a perceptron, each as a residual branch."""
    y = keras.layers.LayerNormalization()(x)
    y = keras.layers.MultiHeadAttention(HEADS, WIDTH // HEADS)(y, y, use_causal_mask=True)
    x = x + keras.layers.Dropout(0.1)(y)
    y = keras.layers.Dense(4 * WIDTH, activation="gelu")(keras.layers.LayerNormalization()(x))
    return x + keras.layers.Dropout(0.1)(keras.layers.Dense(WIDTH)(y))


def make_model() -> keras.Model:
    """Return a model that gives, at each position, the logits of the next byte."""
    tokens = keras.Input((CONTEXT,), dtype="int32")
    x = Positions()(keras.layers.Embedding(BYTES, WIDTH)(tokens))
    for _ in range(BLOCKS):
        x = block(x)
    return keras.Model(tokens, keras.layers.Dense(BYTES)(keras.layers.LayerNormalization()(x)))


def excerpts(text: NDArray[Any], count: int, random: np.random.Generator) -> list[NDArray[Any]]:
    """Return random windows of a text, and the same windows one byte later."""
    places = random.integers(len(text) - CONTEXT, size=(count, 1)) + np.arange(CONTEXT)
    return [text[places], text[places + 1]]


def write(model: keras.Model, start: NDArray[Any], count: int, random: np.random.Generator) -> str:
    """Continue a text, drawing one byte at a time."""
    tokens = list(start)
    for _ in range(count):
        logits = model.predict_on_batch(np.array([tokens[-CONTEXT:]], np.int32))[0, -1]
        tokens.append(np.argmax(logits + 0.7 * random.gumbel(size=BYTES)))
    return bytes(tokens).decode(errors="replace")


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description="Train a small transformer on a text.")
    parser.add_argument("--text", type=Path, help="a file to learn")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--steps", type=int, default=200, help=f"batches of {BATCH} in an epoch")
    parser.add_argument("--write", type=int, default=300, help="bytes to write afterwards")
    arguments = parser.parse_args()
    if min(arguments.epochs, arguments.steps) < 1:
        parser.error("--epochs and --steps must be at least 1")
    file = arguments.text
    if file and not (file.is_file() and file.stat().st_size >= 20 * CONTEXT):
        parser.error(f"--text must be a file of at least {20 * CONTEXT} bytes")
    return arguments


def main() -> None:
    """Train on nine tenths of the text, test on the rest, and write."""
    arguments = parse_arguments()
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    data = arguments.text.read_bytes() if arguments.text else "".join(topics.values()).encode()
    text, unseen = np.split(np.frombuffer(data, np.uint8).astype(np.int32), [len(data) * 9 // 10])
    model = make_model()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(3e-3), loss)
    for epoch in range(arguments.epochs):
        x, y = excerpts(text, arguments.steps * BATCH, random)
        model.fit(x, y, batch_size=BATCH, initial_epoch=epoch, epochs=epoch + 1, verbose=2)
    nats = model.evaluate(*excerpts(unseen, 8 * BATCH, random), batch_size=BATCH, verbose=0)
    print(f"Unseen text costs {nats / np.log(2):.2f} bits a byte\n")
    print(write(model, unseen[:CONTEXT], arguments.write, random))


if __name__ == "__main__":
    main()
