"""Locates a person in a room from simulated ultra-wideband radar echoes, with `opencl_tf` layers.

The network, uwb_loc_v3, turns eight frames of echoes into a heat map of the floor. This trains it,
saves it, loads it again, and reports how far the map's peak is from the person.

python examples/uwb_loc_v3.py
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from opencl_tf import layers

FRAMES, ANTENNAS, RANGE_BINS = 8, 3, 16
ROOM = np.array([6.0, 4.0])  # metres
RADARS = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 1)]) * ROOM
MAP_SHAPE = (36, 24)
CELL_CENTRES = (np.moveaxis(np.indices(MAP_SHAPE), 0, -1) + 0.5) / MAP_SHAPE * ROOM
BATCH = 32


def echoes(places: NDArray[Any], random: np.random.Generator) -> NDArray[np.float32]:
    """Return I and Q by frame, radar, antenna and range bin: a pulse at each radar's distance."""
    distances = np.linalg.norm(places[:, None] - RADARS, axis=-1)
    ranges = np.linspace(0, np.hypot(*ROOM), RANGE_BINS)
    pulses = np.exp(-(((ranges - distances[:, None, :, None, None]) / 0.6) ** 2))
    phases = random.normal(0, 0.5, (len(places), FRAMES, len(RADARS), ANTENNAS, 1))
    signal = np.stack([pulses * np.cos(phases), pulses * np.sin(phases)], axis=-1)
    return np.asarray(signal + random.normal(0, 0.2, signal.shape), np.float32)


def heat_maps(places: NDArray[Any]) -> NDArray[np.float32]:
    """Return a map with a Gaussian spot at each place."""
    distances = np.linalg.norm(CELL_CENTRES - places[:, None, None], axis=-1, keepdims=True)
    return np.asarray(np.exp(-((distances / 0.7) ** 2)), np.float32)


def normalised(x: Any) -> Any:
    """Apply batch normalisation and a ReLU."""
    return layers.OpenCLReLU()(layers.OpenCLBatchNormalization(momentum=0.9)(x))


def make_model() -> tf.keras.Model:
    """Return a separable encoder over time and range, and a decoder that draws the map."""
    signal = tf.keras.Input((FRAMES, len(RADARS), ANTENNAS, RANGE_BINS, 2))
    x = tf.keras.layers.Permute((1, 4, 2, 3, 5))(signal)
    x = tf.keras.layers.Reshape((FRAMES, RANGE_BINS, len(RADARS) * ANTENNAS * 2))(x)
    x = normalised(layers.OpenCLConv2D(48, (3, 7), strides=(1, 2))(x))
    for filters in (96, 144, 192):
        x = normalised(layers.OpenCLDepthwiseConv2D(3, strides=2)(x))
        x = normalised(layers.OpenCLConv2D(filters, 1)(x))
    x = tf.keras.layers.Flatten()(normalised(layers.OpenCLConv2D(64, 1)(x)))
    x = tf.keras.layers.Reshape((9, 6, 8))(layers.OpenCLReLU()(layers.OpenCLDense(9 * 6 * 8)(x)))
    for _ in range(2):
        x = normalised(layers.OpenCLConv2D(16, 3)(layers.OpenCLUpSampling2D()(x)))
    heat_map = layers.OpenCLSigmoid()(layers.OpenCLConv2D(1, 1)(x))
    return tf.keras.Model(signal, heat_map, name="uwb_loc_v3")


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description="Train uwb_loc_v3 on simulated radar echoes.")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--steps", type=int, default=64, help=f"batches of {BATCH} in an epoch")
    parser.add_argument("--out", type=Path, default="uwb_loc_v3.keras")
    arguments = parser.parse_args()
    if min(arguments.epochs, arguments.steps) < 1:
        parser.error("--epochs and --steps must be at least 1")
    if arguments.out.suffix not in (".keras", ".h5") or not arguments.out.parent.is_dir():
        parser.error("--out must be a .keras or .h5 file in a folder that exists")
    return arguments


def main() -> None:
    """Train, save, load, and measure the error on new echoes."""
    arguments = parse_arguments()
    tf.keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    places = random.random((arguments.steps * BATCH, 2)) * ROOM
    model = make_model()
    model.compile(tf.keras.optimizers.Adam(5e-3), "binary_crossentropy")
    model.fit(echoes(places, random), heat_maps(places), BATCH, arguments.epochs, verbose=2)
    model.save(arguments.out)

    model = tf.keras.models.load_model(arguments.out)
    places = random.random((8 * BATCH, 2)) * ROOM
    maps = model.predict(echoes(places, random), BATCH, verbose=0)
    peaks = CELL_CENTRES.reshape(-1, 2)[maps.reshape(len(maps), -1).argmax(axis=1)]
    error, guess = (np.linalg.norm(each - places, axis=1).mean() for each in (peaks, ROOM / 2))
    print(f"Mean error of {arguments.out}: {error:.2f} m (guessing the centre: {guess:.2f} m)")


if __name__ == "__main__":
    main()
