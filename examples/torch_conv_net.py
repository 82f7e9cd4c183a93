"""Trains a small convolutional network on Fashion-MNIST. It is plain PyTorch, written for CUDA.

clearwing run examples/torch_conv_net.py    # on the OpenCL device
python examples/torch_conv_net.py           # on CUDA or the CPU, to compare
"""

import argparse
import gzip
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BATCH = 50  # divides both sets, so every batch has one shape


def load(folder: Path, part: str) -> TensorDataset:
    """Return the images, scaled to [0, 1], and the labels of "train" or "t10k"."""
    images, labels = (
        torch.frombuffer(bytearray(gzip.decompress(file.read_bytes())), dtype=torch.uint8)
        for file in (folder / f"{part}-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1"))
    )
    return TensorDataset(images[16:].view(-1, 1, 28, 28) / 255, labels[8:].long())


def block(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--at-least", type=float, default=0, help="fail below this accuracy (%%)")
    arguments = parser.parse_args()
    if not (arguments.data / "train-images-idx3-ubyte.gz").is_file():
        parser.error(f"no data in {arguments.data}; install dataset-fashion-mnist, or use --data")

    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = nn.Sequential(block(1, 16), block(16, 32), nn.Flatten(), nn.Linear(32 * 7 * 7, 10))
    model.to(device)
    batches = DataLoader(load(arguments.data, "train"), BATCH, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    start = time.perf_counter()
    for images, labels in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images.to(device)), labels.to(device)).backward()
        optimizer.step()
        schedule.step()

    model.eval()
    tests = load(arguments.data, "t10k")
    right = torch.zeros((), device=device)
    with torch.no_grad():
        for images, labels in DataLoader(tests, BATCH):
            right += (model(images.to(device)).argmax(1) == labels.to(device)).sum()
    accuracy = right.item() / len(tests)
    print(f"Test accuracy: {accuracy:.2%}, after {time.perf_counter() - start:.0f} s on {device}")
    if 100 * accuracy < arguments.at_least:
        sys.exit(f"That is below the required {arguments.at_least}%.")


if __name__ == "__main__":
    main()
