"""What a trial runs, in a process of its own: `python -m ... FOLDER WORKLOAD ARGUMENT`.

It prints the workload's seconds. The first run leaves its results in the folder, and a later run
whose results differ from those fails.
"""

import dataclasses
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from clearwing._checksums import Checksums
from clearwing._command._layers import Layer, Work, device_seconds, random
from clearwing._command._tensor import Tensor, relative_error
from clearwing._instruments import Replay

WRONG_STATUS = 3

_TOLERANCE = 1e-4
_REPEATS = 4
_LAYERS = (
    Layer(3, 32, 112, 3, 2),
    Layer(24, 144, 56),
    Layer(64, 64, 56, 3),
    Layer(128, 256, 28, 3, 2),
    Layer(128, 512, 28),
    Layer(256, 256, 14, 3),
    Layer(1024, 256, 14),
    Layer(144, 144, 56, 3, groups=144),
    Layer(192, 192, 28, 5, 2, groups=192),
)


def _product(size: int) -> Iterator[Work]:
    """Yield a product that is large enough to rate a tile, in the layouts of training."""
    a, b = random(size, size), random(size, size)
    yield lambda: a @ b
    yield lambda: Tensor("cw_matmul", a, b, True, True)


def _common(batch: int) -> Iterator[Work]:
    for layer in _LAYERS:
        yield from layer.passes(batch).values()
    x, y, scale = random(batch, 56, 56, 96), random(batch, 56, 56, 96), random(96)
    yield lambda: x.apply("multiply", scale).apply("add", y)
    yield lambda: x.apply("multiply", y).sum(0, 1, 2)


def _run_each(works: Iterable[Work], stem: Path) -> float:
    seconds = 0.0
    for index, work in enumerate(works):
        result, saved = work().numpy(), Path(f"{stem}-{index}.npy")
        if not saved.exists():
            np.save(saved, result)
        if relative_error(result, np.load(saved)) > _TOLERANCE:
            sys.exit(WRONG_STATUS)
        seconds += device_seconds(work, _REPEATS)
    return seconds


def _run_recording(recording: Path, saved: Path) -> float:
    replay = Replay(recording, resident=True)
    checksums = replay.checked_step()
    if not saved.exists():
        saved.write_text(json.dumps(dataclasses.asdict(checksums)))
    seconds = replay.measure(_REPEATS).seconds
    if not checksums.agrees_with(
        Checksums(**json.loads(saved.read_text())), replay.nudged_checksums
    ):
        sys.exit(WRONG_STATUS)
    return seconds


def _run(folder: str, workload: str, argument: str) -> float:
    if workload == "recording":
        return _run_recording(Path(argument), Path(folder, "checksums.json"))
    works = {"product": _product, "common": _common}[workload](int(argument))
    return _run_each(works, Path(folder, f"{workload}-{argument}"))


if __name__ == "__main__":
    try:
        print(_run(*sys.argv[1:]))
    except (RuntimeError, ValueError, MemoryError, OSError) as error:
        sys.exit(str(error))
