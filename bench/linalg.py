"""Factorisations and Fourier transforms, beside CuPy where it is installed, or else NumPy.

Run as `python bench/linalg.py [SIZE [DTYPE]]`. Each time is a median, and
includes waiting for the result.
"""

import importlib
import importlib.util
import sys
from functools import partial
from typing import Any

import numpy
from arrays import milliseconds

import clearwing.array

REPEATS = 9
Case = tuple[str, str, Any]


def cases(size: int, dtype: str) -> list[Case]:
    """Return each function's module, name and argument."""
    random = numpy.random.default_rng(0)
    square = random.standard_normal((size, size)).astype(dtype)
    definite = square @ square.T + size * numpy.eye(size, dtype=dtype)
    tall = random.standard_normal((256 * size, 16)).astype(dtype)
    tiny = random.standard_normal((64 * size, 3, 3)).astype(dtype)
    signals = square + 1j * square
    return [
        *(("linalg", name, square) for name in ("slogdet", "inv", "qr", "svd")),
        *(("linalg", name, definite) for name in ("cholesky", "eigh")),
        ("linalg", "qr", tall),
        *(("linalg", name, tiny) for name in ("inv", "eigh", "svd")),
        *(("fft", "fft", x) for x in (signals, signals.ravel(), signals[:, 3:].copy())),
        ("fft", "fft2", signals),
        ("fft", "rfft2", square),
    ]


def main(size: str = "1024", dtype: str = "float32") -> None:
    """Print the table."""
    has_cupy = importlib.util.find_spec("cupy") is not None
    peer = importlib.import_module("cupy" if has_cupy else "numpy")
    print(
        f"| Function | Shape | Clearwing, ms | {peer.__name__}, ms | Speed |\n|---|---|---|---|---|"
    )
    for module, name, x in cases(int(size), dtype):
        ours, theirs = (
            milliseconds(partial(getattr(getattr(xp, module), name), xp.asarray(x)), xp, REPEATS)
            for xp in (clearwing.array, peer)
        )
        figures = f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}"
        print(f"| `{name}` | {x.shape} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
