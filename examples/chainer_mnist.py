"""Trains a Chainer 7.8 model on Fashion-MNIST, or takes steps of ResNet-50 on random images.

clearwing run examples/chainer_mnist.py --model conv    # on the OpenCL device, as `cupy`
python examples/chainer_mnist.py --device=-1            # on NumPy, to compare

Only `restore_what_chainer_imports` is unusual, and it has nothing to do with the device.
"""

import argparse
import functools
import gzip
import importlib.util
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

import numpy as np


def restore_what_chainer_imports() -> None:
    """Put back what NumPy 2, Python 3.12 and setuptools have dropped since Chainer 7.8."""
    integers, reals = [np.int8, np.int16, np.int32, np.int64], [np.float16, np.float32, np.float64]
    vars(np).setdefault("sctypes", {"int": integers, "float": reals})
    vars(np).setdefault("float", float)
    # Chainer imports these two only to check its environment.
    for name in ("numpy.distutils", "numpy.distutils.system_info"):
        sys.modules.setdefault(name, types.ModuleType(name))
    if importlib.util.find_spec("pkg_resources") is None:

        def require(requirement: str) -> None:
            raise LookupError(requirement)

        stand_in = sys.modules["pkg_resources"] = types.ModuleType("pkg_resources")
        vars(stand_in).update(require=require, DistributionNotFound=LookupError)


restore_what_chainer_imports()

import chainer  # noqa: E402
from chainer import functions, links, training  # noqa: E402


def fashion_mnist(folder: Path, part: str, count: int) -> Any:
    """Return the first examples of "train" or "t10k"."""
    pixels, labels = (
        np.frombuffer(gzip.decompress(next(folder.glob(f"{part}-{kind}-*")).read_bytes()), np.uint8)
        for kind in ("images", "labels")
    )
    images = pixels[16:].reshape(-1, 1, 28, 28)[:count] / np.float32(255)
    return chainer.datasets.TupleDataset(images, labels[8:][:count].astype(np.int32))


def make_model(name: str) -> Any:
    """Return a network from images to scores."""
    if name == "resnet":
        resnet = links.ResNet50Layers(pretrained_model=None)
        for link in resnet.links():
            # With no weights to load they would all be zero.
            if hasattr(link, "W"):
                chainer.initializers.HeNormal()(link.W.array)
        resnet.forward = functools.partial(resnet.forward, layers=["fc6"])
        return chainer.Sequential(resnet, lambda layers: layers["fc6"])
    if name == "mlp":
        hidden = chainer.Sequential(links.Linear(256), functions.relu)
        return hidden.repeat(2) + chainer.Sequential(links.Linear(10))
    model = chainer.Sequential()
    for filters in (16, 32):
        model.append(links.Convolution2D(None, filters, 3, pad=1, nobias=True))
        model.append(links.BatchNormalization(filters))
        model.append(lambda x: functions.max_pooling_2d(functions.relu(x), 2))
    return model + chainer.Sequential(links.Linear(10))


def main() -> None:
    """Train, and print the loss and the accuracy after each epoch."""
    parser = argparse.ArgumentParser(description="Train a Chainer model.")
    parser.add_argument("--model", choices=("mlp", "conv", "resnet"), default="mlp")
    parser.add_argument("--device", type=int, default=0, help="-1 is NumPy")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--examples", type=int, default=60_000, help="how many to use of each set")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    np.random.seed(0)
    is_large = options.model == "resnet"
    if is_large:
        images = np.random.standard_normal((2, 3, 224, 224)).astype(np.float32)
        train = test = chainer.datasets.TupleDataset(images, np.arange(2, dtype=np.int32))
    else:
        train = fashion_mnist(options.data, "train", options.examples)
        test = fashion_mnist(options.data, "t10k", options.examples)

    model = links.Classifier(make_model(options.model))
    with chainer.using_config("train", False):
        model.predictor(train[0][0][None])  # makes the weights here, the same for any device
    model.to_device(options.device)
    optimizer = chainer.optimizers.MomentumSGD(1e-4) if is_large else chainer.optimizers.Adam()
    batch = min(len(train), 100)
    batches = chainer.iterators.SerialIterator(train, batch)
    updater = training.StandardUpdater(batches, optimizer.setup(model), device=options.device)
    columns = ["epoch", "main/loss", "elapsed_time"]
    with tempfile.TemporaryDirectory() as logs:
        trainer = training.Trainer(updater, (options.epochs, "epoch"), logs)
        if not is_large:
            held_out = chainer.iterators.SerialIterator(test, batch, repeat=False, shuffle=False)
            trainer.extend(training.extensions.Evaluator(held_out, model, device=options.device))
            columns.append("validation/main/accuracy")
        trainer.extend(training.extensions.LogReport())
        trainer.extend(training.extensions.PrintReport(columns))
        print(f"arrays are {model.xp.ndarray.__module__}'s")
        trainer.run()


if __name__ == "__main__":
    main()
