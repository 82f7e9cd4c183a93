"""RandomState, and the one that each device has for the module's own functions."""

import os
import secrets
import threading
from typing import Any

import numpy

from clearwing.array import _core
from clearwing.array._each import Array
from clearwing.array.random._arguments import require
from clearwing.array.random._continuous import Continuous
from clearwing.array.random._discrete import Discrete
from clearwing.array.random._stream import Stream


def _key(seed: Any) -> int:
    if seed is None:
        return secrets.randbits(64)
    if not isinstance(seed, int):
        array = numpy.asarray(seed.get() if isinstance(seed, _core.ndarray) else seed)
        if array.dtype.kind not in "biu":
            raise TypeError(f"a seed is an integer or an array of them, not {seed!r}")
        if array.ndim > 0:
            # Hashed with the length, since SeedSequence takes no notice of trailing zeros.
            words = numpy.append(numpy.uint64(array.size), array.astype(numpy.uint64))
            return int(numpy.random.SeedSequence(words.tolist()).generate_state(1, "u8")[0])
        seed = int(array)
    require(0 <= seed < 2**64, "a seed must be from 0 to 2**64 - 1")
    return int(seed)


class RandomState(Continuous, Discrete):
    """A stream of random arrays. `method` chooses among cuRAND's generators, and is ignored."""

    def __init__(self, seed: Any = None, method: Any = None) -> None:
        self.method = method
        self.seed(seed)

    def __getstate__(self) -> dict[str, Any]:
        return {**self._stream.state(), "method": self.method}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.method, self._current = state.get("method"), Stream.from_state(state)

    @property
    def _stream(self) -> Stream:
        return self._current

    def seed(self, seed: Any = None) -> None:
        """Start again from an integer, an array of them, or (None) the system's entropy."""
        self._current = Stream(_key(seed))

    def random_sample(self, size: Any = None, dtype: Any = float) -> Array:
        """Draw evenly from [0, 1)."""
        return self._unit(size, dtype)

    random = random_sample

    def rand(self, *size: int, dtype: Any = float) -> Array:
        """Draw an array of the given lengths evenly from [0, 1)."""
        return self.random_sample(size, dtype)

    def randn(self, *size: int, dtype: Any = float) -> Array:
        """Draw an array of the given lengths from the standard normal distribution."""
        return self.standard_normal(size, dtype)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Array:
        """Draw integers from [low, high), or from [0, low)."""
        return self._integers(low, high, size, dtype, endpoint=False)

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> Array:
        """Draw integers from [low, high], or from [1, low]."""
        low, high = (1, low) if high is None else (low, high)
        return self._integers(low, high, size, int, endpoint=True)

    def tomaxint(self, size: Any = None) -> Array:
        """Draw integers from 0 to the largest int64."""
        return self.randint(2**63, size=size)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Array:
        """Draw from a 1-D array, or from range(a), with the probabilities `p`."""
        require(numpy.ndim(a) <= 1, "a must be 1-dimensional or an integer")
        return self._choice(a, size, replace, p, 0)

    def permutation(self, a: Any) -> Array:
        """Return range(a), or the rows of an array, in a random order."""
        return self._permutation(a, 0)

    def shuffle(self, a: Array) -> None:
        """Put the rows of an array in a random order, in place."""
        self._shuffle(a, 0)


_states: dict[int, RandomState] = {}
_lock = threading.Lock()


def _seed_from_environment() -> int | None:
    text = os.environ.get("CUPY_SEED", "").strip()
    if text and not (text.isdecimal() and int(text) < 2**64):
        raise ValueError(f"CUPY_SEED must be an integer from 0 to 2**64 - 1, not {text!r}")
    return int(text) if text else None


def get_random_state() -> RandomState:
    """Return the current device's generator, which CUPY_SEED seeds when it is first used."""
    device = _core.current_device()
    with _lock:
        if device not in _states:
            _states[device] = RandomState(_seed_from_environment())
        return _states[device]


def set_random_state(rs: RandomState) -> None:
    """Replace the current device's generator."""
    if not isinstance(rs, RandomState):
        raise TypeError(f"expected a RandomState, not {type(rs).__name__}")
    with _lock:
        _states[_core.current_device()] = rs


def reset_states() -> None:
    """Forget the generators of all devices."""
    with _lock:
        _states.clear()
