"""The loads of `clearwing stress`, and the loop that runs one and checks its results."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import clearwing
from clearwing._command._tensor import Tensor, flush, relative_error, upload

_ROUND_SECONDS = 0.25
_CHECKED_ROWS = 8
_COPY_SIDE = 4096  # 64 MiB, more than a GPU's caches hold
_TABLE_ENTRIES = 1 << 20


@dataclass
class Load:
    """Work whose every step gives the same result."""

    name: str
    unit: str
    amount: float  # of one step, in billions
    step: Callable[[], Tensor]
    first_rows: NDArray[Any]  # of the right result


@dataclass
class Tally:
    """How a load has gone so far."""

    steps: int = 0
    seconds: float = 0
    wrong_rounds: int = 0


def loads(size: int) -> Iterator[Load]:
    """Yield the three loads, for square matrices of this size."""
    random = np.random.default_rng(0)
    left, right = random.standard_normal((2, size, size), np.float32)
    a, b, exact = upload(left), upload(right), right.astype(np.float64)
    flops = 2e-9 * size**3
    yield Load("SGEMM", "GFLOP/s", flops, lambda: a @ b, left[:_CHECKED_ROWS] @ exact)

    data = random.standard_normal((_COPY_SIDE, _COPY_SIDE), np.float32)
    source = upload(data)
    # Values are immutable, so the engine would skip a copy that changed nothing.
    yield Load(
        "copy", "GB/s", 2e-9 * data.nbytes, lambda: source.apply("negative"), -data[:_CHECKED_ROWS]
    )

    entries = random.standard_normal(_TABLE_ENTRIES, np.float32)
    places = random.integers(0, _TABLE_ENTRIES, (size, size), np.int32)
    table, indices = upload(entries), upload(places)
    expected = entries[places[:_CHECKED_ROWS]] @ exact
    yield Load("SGEMM with look-ups", "GFLOP/s", flops, lambda: table.take(indices) @ b, expected)


def _run_steps(load: Load, count: int) -> Tensor:
    """Each step is started by itself, or the engine would share or drop the repeats."""
    for _ in range(count):
        result = load.step()
        flush()
    clearwing.synchronize()
    return result


def run(load: Load, seconds: float) -> Iterator[Tally]:
    """Run a load for this long, yielding the tally after each round of steps.

    The first result is checked against NumPy. The last of each round must equal it bit for bit.
    """
    first = _run_steps(load, 1).numpy()
    tally = Tally(wrong_rounds=int(relative_error(first[:_CHECKED_ROWS], load.first_rows) > 1e-4))
    end = time.perf_counter() + seconds
    count = 1
    while tally.steps == 0 or time.perf_counter() < end:
        start = time.perf_counter()
        result = _run_steps(load, count)
        tally.seconds += time.perf_counter() - start
        tally.steps += count
        tally.wrong_rounds += not np.array_equal(result.numpy(), first)
        count = max(1, round(min(_ROUND_SECONDS, seconds) * tally.steps / tally.seconds))
        yield tally
