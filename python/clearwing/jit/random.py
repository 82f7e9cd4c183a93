"""Numba's random numbers for kernels: xoroshiro128+, with the same streams for the same seeds.

State k is the seed's state after k jumps of 2^64 steps. A jump is linear in the state's bits, so
the device reaches every state at once, through the 128 x 128 bit matrices of 1, 2, 4... jumps.
"""

import math
from typing import Any

import numba
import numpy as np
from numba import float32, float64, uint64

from clearwing.jit import _memory
from clearwing.jit._compiler.intrinsics import barrier, grid, threadIdx
from clearwing.jit._dispatcher import jit

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = numba.from_dtype(xoroshiro128p_dtype)

_JUMP_POLYNOMIAL = (np.uint64(0xBEAC0467EBA5FACB), np.uint64(0xD86B048B86AA9922))
_BITS = 128


def _on_device(function: Any) -> Any:
    return jit(function, device=True)


@_on_device
def _rotated(word: Any, count: Any) -> Any:
    return word << count | word >> 64 - count


@_on_device
def _stepped(low: Any, high: Any) -> Any:
    mixed = low ^ high
    return _rotated(low, 55) ^ mixed ^ mixed << 14, _rotated(mixed, 36)


@_on_device
def _has_bit(words: Any, bit: Any) -> Any:
    return words[bit // 64] >> bit % 64 & 1


@_on_device
def _jumped(state: Any) -> Any:
    low = high = uint64(0)
    for bit in range(_BITS):
        if _has_bit(_JUMP_POLYNOMIAL, bit):
            low, high = low ^ state[0], high ^ state[1]
        state = _stepped(*state)
    return low, high


@_on_device
def _transformed(matrix: Any, state: Any) -> Any:
    low = high = uint64(0)
    for bit in range(_BITS):
        if _has_bit(state, bit):
            low, high = low ^ matrix[bit, 0], high ^ matrix[bit, 1]
    return low, high


@_on_device
def _seeded(seed: Any) -> Any:
    """Return SplitMix64's first output as both words."""
    word = uint64(seed) + uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> 30) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> 27) * uint64(0x94D049BB133111EB)
    return word ^ word >> 31, word ^ word >> 31


@jit
def _make_jumps(matrices: Any) -> None:
    bit = threadIdx.x
    column = _jumped((uint64(bit < 64) << bit % 64, uint64(bit >= 64) << bit % 64))
    for matrix in matrices:
        matrix[bit] = column
        barrier()
        column = _transformed(matrix, column)


@jit
def _make_states(states: Any, matrices: Any, seed: Any, first: Any) -> None:
    index = grid(1)
    if index < states.size:
        state = _seeded(seed)
        for power, matrix in enumerate(matrices):
            if first + uint64(index) >> power & 1:
                state = _transformed(matrix, state)
        states[index] = state


@_on_device
def init_xoroshiro128p_state(states: Any, index: Any, seed: Any) -> None:
    """Set one state from a seed."""
    states[numba.int64(index)] = _seeded(seed)


@_on_device
def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Advance one state by 2^64 steps."""
    state = states[numba.int64(index)]
    state.s0, state.s1 = _jumped((state.s0, state.s1))


@_on_device
def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """Return a uint64, and advance its state."""
    state = states[numba.int64(index)]
    low, high = state.s0, state.s1
    state.s0, state.s1 = _stepped(low, high)
    return low + high


@_on_device
def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """Return a float32 between 0 and 1."""
    return float32(xoroshiro128p_next(states, index) >> 11) * _SINGLE_SCALE


@_on_device
def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """Return a float64 in [0, 1)."""
    return float64(xoroshiro128p_next(states, index) >> 11) * 2.0**-53


_SINGLE_SCALE = np.float32(2.0**-53)


@_on_device
def _box_muller(uniform: Any, kind: Any, states: Any, index: Any) -> Any:
    radius = math.sqrt(kind(-2) * math.log(uniform(states, index)))
    return radius * math.cos(kind(math.tau) * uniform(states, index))


@_on_device
def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """Return a standard normal float32. This takes two steps."""
    return _box_muller(xoroshiro128p_uniform_float32, float32, states, index)


@_on_device
def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """Return a standard normal float64. This takes two steps."""
    return _box_muller(xoroshiro128p_uniform_float64, float64, states, index)


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Set a device array's states 2^64 steps apart, from subsequence `subsequence_start` on."""
    seed, first = (np.uint64(int(each) % 2**64) for each in (seed, subsequence_start))  # type: ignore[assignment]
    powers = min((int(first) + len(states)).bit_length(), 64)
    matrices = _memory.device_array((powers, _BITS, 2), np.uint64)
    _make_jumps.forall(_BITS, _BITS)(matrices)
    _make_states.forall(len(states))(states, matrices, seed, first)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> Any:
    """Return a device array of `n` states, one for each thread."""
    states = _memory.device_array(n, xoroshiro128p_dtype)
    init_xoroshiro128p_states(states, seed, subsequence_start)
    return states
