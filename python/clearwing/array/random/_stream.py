"""The state of a generator: a Philox key, and the number of the next draw.

A draw is one array, of any size. Its number is the high half of Philox's counter and the position
in the array gives the low half, so draws never overlap, and the state stays on the host.
"""

import struct
import threading
from typing import Any

from clearwing.array import _core, _each
from clearwing.array._each import Array

Shape = tuple[int, ...]

_VERSION = 1
_FILES = ("random/stream.cl", "_each/stirling.cl", "random/continuous.cl", "random/discrete.cl")


class Stream:
    """Hands out draws, to any number of threads."""

    def __init__(self, key: int, draw: int = 0) -> None:
        self._lock = threading.Lock()
        self._key, self._draw = key, draw

    def state(self) -> dict[str, int]:
        """Return the stored form, which is also what a generator's pickle holds."""
        with self._lock:
            return {"version": _VERSION, "key": self._key, "draw": self._draw}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Stream":
        """Return a stream that goes on from what `state` gave."""
        if state.get("version") != _VERSION:
            raise ValueError(
                f"this random state has version {state.get('version')!r}, "
                f"and this Clearwing reads version {_VERSION}"
            )
        if not all(isinstance(n, int) and n >> 64 == 0 for n in map(state.get, ("key", "draw"))):
            raise ValueError("a random state's key and draw are integers from 0 to 2**64 - 1")
        return cls(state["key"], state["draw"])

    def _next(self) -> tuple[int, int]:
        if _core.is_capturing():
            raise NotImplementedError("a graph cannot draw random numbers: it would repeat them")
        with self._lock:
            draw = self._draw
            self._draw = (draw + 1) % 2**64
            return self._key, draw

    def fused(self, distribution: str, shape: Shape, dtype: Any) -> Array:
        """Draw "bits", "uniform" or "normal" numbers inside whichever kernel reads them."""
        key, draw = self._next()
        return _core.philox(distribution, dtype, shape, key, draw << 64)

    def sample(self, name: str, shape: Shape, dtype: Any, real: Any, *parameters: Array) -> Array:
        """Draw with the kernel function sample_NAME, which computes in the dtype `real`, if any."""
        call = f"sample_{name}(&s, {', '.join('abc'[: len(parameters)])})"
        extra = struct.pack("2Q", *self._next())
        if real is None:
            return _each.evaluate(_FILES[:1], call, parameters, shape, dtype, 100, extra)
        cost = 1000 if name == "poisson" else 2000
        return _each.evaluate(_FILES, call, parameters, shape, dtype, cost, extra, real=real)


class Source:
    """Something that has a stream. Generators that share a bit generator share its stream."""

    @property
    def _stream(self) -> Stream:
        raise NotImplementedError
