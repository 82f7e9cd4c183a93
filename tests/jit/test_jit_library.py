"""`reduce`, random numbers, `vectorize` and `guvectorize`."""

import math

import numba
import numpy as np
import pytest

import clearwing.array as cp
from clearwing import jit as cuda


@pytest.mark.parametrize(
    "size", [0, 1, 127, 129, 1000, pytest.param(200_003, marks=pytest.mark.long)]
)
def test_reduce(size, total=cuda.reduce(lambda a, b: a + b)):  # noqa: B008
    values = np.random.default_rng(size).integers(-99, 99, size)
    assert total(values, init=5) == values.sum() + 5
    total(cp.asarray(values), size=size // 2, res=(result := cuda.device_array(1, np.int64)))
    assert result[0] == values[: size // 2].sum()


def xoroshiro(state):
    """Return the next output and state, by the published algorithm with constants 55, 14 and 36."""
    low, mixed = state[0], state[0] ^ state[1]
    following = (low << 55 | low >> 9) ^ mixed ^ mixed << 14, mixed << 36 | mixed >> 28
    return sum(state) % 2**64, tuple(word % 2**64 for word in following)


def jumped(state):
    result = (0, 0)
    for bit in range(128):
        if 0xD86B048B86AA9922_BEAC0467EBA5FACB >> bit & 1:
            result = result[0] ^ state[0], result[1] ^ state[1]
        _, state = xoroshiro(state)
    return result


def test_random_streams_are_numbas():
    @cuda.jit
    def draw(states, drawn):
        i = cuda.grid(1)
        drawn[i, 0] = cuda.random.xoroshiro128p_uniform_float32(states, i)
        drawn[i, 1] = cuda.random.xoroshiro128p_normal_float32(states, i)

    # SplitMix64's first output from 0.
    expected = [(0xE220A8397B1DCDAF,) * 2]
    while len(expected) < 11:
        expected.append(jumped(expected[-1]))
    states = cuda.random.create_xoroshiro128p_states(8, seed=0, subsequence_start=3)
    assert states.copy_to_host().tolist() == expected[3:]
    draw[1, 8](states, drawn := np.zeros((8, 2), np.float32))
    for state, (uniform, normal) in zip(expected[3:], drawn, strict=True):
        fractions = []
        for _ in range(3):
            number, state = xoroshiro(state)
            fractions.append((number >> 11) / 2**53)
        assert uniform == np.float32(fractions[0])
        radius = math.sqrt(-2 * math.log(fractions[1]))
        assert normal == pytest.approx(radius * math.cos(math.tau * fractions[2]), abs=1e-5)


def test_vectorize():
    @numba.vectorize(["int32(int32, int32)", "float32(float32, float32)"], target="ocl")
    def distance(a, b):
        return a - b if a > b else b - a

    a, b = np.arange(24, dtype=np.int32).reshape(2, 3, 4), np.int16([[5], [-7], [30]])
    result = distance(a[::-1], b)
    assert (type(result), result.dtype) == (np.ndarray, np.int32)
    np.testing.assert_array_equal(result, abs(a[::-1] - b))
    np.testing.assert_array_equal(distance(cp.asarray(a, np.float32), 2.5).get(), abs(a - 2.5))
    assert distance(np.int32([]), 1).shape == (0,)
    overlapping = cp.arange(500, dtype=np.float32)
    distance(overlapping[::-1], 0.0, out=overlapping)
    np.testing.assert_array_equal(overlapping.get(), np.arange(500)[::-1])
    with pytest.raises(TypeError, match="no signature of distance takes"):
        distance(np.complex64([1]), 1)


def test_vectorize_infers_what_it_is_not_told():
    larger = numba.vectorize(target="roc")(lambda a, b: max(a, b))
    values = np.int16([-4, -2, -9])
    assert larger.reduce(values) == -2
    assert larger(values, values[::-1]).tolist() == [-4, -2, -4]


def test_guvectorize():
    types = "void(float32[:, :], float32[:], float32, float32[:], int32[:])"

    @numba.guvectorize([types], "(m,n),(n),()->(m),()", target="ocl")
    def product(matrix, vector, scale, result, positives):
        positives[0] = 0
        for i, row in enumerate(matrix):
            result[i] = 0
            for j in range(len(row)):
                result[i] += scale * row[j] * vector[j]
            positives[0] += result[i] > 0

    generator = np.random.default_rng(0)
    matrices, vectors = (generator.integers(-5, 5, s).astype("f4") for s in ((2, 1, 3, 4), (5, 4)))
    expected = 2 * np.einsum("axmn,bn->abm", matrices, vectors)
    result, positives = product(matrices, vectors, 2)
    np.testing.assert_array_equal(result, expected)
    np.testing.assert_array_equal(positives, (expected > 0).sum(-1))
    result, positives = product(cuda.to_device(matrices[0, 0]), vectors[0], 2)
    np.testing.assert_array_equal(result.copy_to_host(), expected[0, 0])
    with pytest.raises(ValueError, match="n = 3, not 4"):
        product(matrices, vectors[:, :3], 2)
