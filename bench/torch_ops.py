"""Times how long the host takes to record a PyTorch op, beside running it on tiny CPU tensors."""

import timeit
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

import clearwing.torch  # noqa: F401

CALLS, REPEATS = 2000, 15


def calls(device: str) -> dict[str, Callable[[], Any]]:
    a, b = (torch.randn(4, 4).to(device) for _ in range(2))
    trained = a.clone().requires_grad_()
    images, filters = (torch.randn(2, 2, 3, 3).to(device) for _ in range(2))
    return {
        "a * b": lambda: a * b,
        "a * 2.5": lambda: a * 2.5,
        "a * b, with autograd": lambda: trained * b,
        "b.copy_(a)": lambda: b.copy_(a),
        "a.t()": a.t,
        "a.sum(1)": lambda: a.sum(1),
        "a @ b": lambda: a @ b,
        "softmax": lambda: a.softmax(1),
        "layer_norm": lambda: functional.layer_norm(a, (4,)),
        "conv2d": lambda: functional.conv2d(images, filters),
        "zeros": lambda: torch.zeros(4, device=device),
    }


def microseconds(call: Callable[[], Any]) -> float:
    return 1e6 * min(timeit.repeat(call, number=CALLS, repeat=REPEATS)) / CALLS


def main() -> None:
    print("| Op | Recorded, µs | Run on the CPU, µs |\n|---|---|---|")
    for (name, ours), peer in zip(calls("opencl").items(), calls("cpu").values(), strict=True):
        print(f"| `{name}` | {microseconds(ours):.1f} | {microseconds(peer):.1f} |")


if __name__ == "__main__":
    main()
