"""Factorisations and Fourier transforms, beside CuPy where it is installed, or else NumPy.

Run as `python bench/linalg.py [SIZE [DTYPE]]`. Each time is the best of three, after a first call,
and includes waiting for the result.
"""

import importlib
import importlib.util
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy

import clearwing
import clearwing.array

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


def seconds(function: Callable[[Any], Any], argument: Any, wait: Callable[[], Any]) -> float:
    """Return the best time of a call."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        result = function(argument)
        wait()
        times.append(time.perf_counter() - start)
        del result
    return min(times[1:])


def main(size: str = "1024", dtype: str = "float32") -> None:
    """Print the table."""
    has_cupy = importlib.util.find_spec("cupy") is not None
    peer = importlib.import_module("cupy" if has_cupy else "numpy")
    wait = peer.cuda.Device().synchronize if has_cupy else lambda: None
    print(
        f"| Function | Shape | Clearwing, ms | {peer.__name__}, ms | Speed |\n|---|---|---|---|---|"
    )
    for module, name, x in cases(int(size), dtype):
        ours, theirs = (
            seconds(getattr(getattr(xp, module), name), xp.asarray(x), finish)
            for xp, finish in ((clearwing.array, clearwing.synchronize), (peer, wait))
        )
        figures = f"{1e3 * ours:.2f} | {1e3 * theirs:.2f} | {theirs / ours:.2f}"
        print(f"| `{name}` | {x.shape} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
