"""Random programs of views, writes, gathers, elementwise ops and reductions, against NumPy.

The numbers are small integers, so every order of summation gives the same bits.
"""

import ctypes
import itertools

import numpy as np
import pytest
from engine_api import apply, call, layout_of, pointers, reduce, upload


def random_shape(rng, count):
    shape = []
    while count > 1 and len(shape) < 3:
        shape.append(int(rng.choice([d for d in range(1, count + 1) if count % d == 0])))
        count //= shape[-1]
    return (*shape, count)


def random_slices(rng, shape):
    slices = []
    for size in shape:
        start, stop = sorted(rng.integers(0, size + 1, 2))
        whole = rng.random() < 0.5 or start == stop
        slices.append(slice(None) if whole else slice(start, stop, int(rng.choice([1, 1, 2, 3]))))
    flips = tuple(slice(None, None, -1 if rng.random() < 0.2 else 1) for _ in shape)
    return lambda array: array[(*slices, ...)][(*flips, ...)]


def fitted(rng, pool, shape):
    """Some earlier value, viewed so that it broadcasts to the shape."""
    shape = tuple(size if rng.random() < 0.7 else 1 for size in shape)
    count = int(np.prod(shape))
    choices = [pair for pair in pool if pair[1].size >= count]
    value, array = choices[rng.integers(len(choices))]
    view = array.reshape(-1)[array.size - count :].reshape(shape)
    return call("view", value, layout_of(view, array)), view


def binary(rng, pool, value, array):
    other, other_array = fitted(rng, pool, array.shape)
    op = str(rng.choice(["ADD", "SUBTRACT", "MAXIMUM", "SELECT"]))
    if op == "SELECT":
        condition = apply("LESS", value, other)
        result = apply(op, condition, apply("NEGATIVE", value), other)
        return result, np.where(array < other_array, -array, other_array)
    return apply(op, value, other), getattr(np, op.lower())(array, other_array)


def with_scalar(rng, _pool, value, array):
    number = np.float32(rng.integers(-3, 4))
    return apply("ADD", value, upload(number)), array + number


def reshape(rng, _pool, value, array):
    shape = random_shape(rng, array.size)
    return call("reshape", value, len(shape), shape), array.reshape(shape)


def permute(rng, _pool, value, array):
    order = rng.permutation(array.ndim).tolist()
    return call("permute", value, (ctypes.c_int * len(order))(*order)), array.transpose(order)


def view(rng, _pool, value, array):
    part = random_slices(rng, array.shape)(array)
    return call("view", value, layout_of(part, array)), part


def pad(rng, _pool, value, array):
    before, after = (rng.choice([0, 0, 1, 4], array.ndim).tolist() for _ in range(2))
    expected = np.pad(array, list(zip(before, after, strict=True)), constant_values=7)
    return call("pad", value, before, after, upload(np.float32(7))), expected


def update(rng, pool, value, array):
    expected = array.copy()
    part = random_slices(rng, array.shape)(expected)
    source, part[...] = fitted(rng, pool, part.shape)
    return call("update", value, layout_of(part, expected), source), expected


def concatenate(rng, pool, value, array):
    axis = int(rng.integers(array.ndim))
    other, other_array = binary(rng, pool, value, array)
    result = call("concatenate", 2, pointers([other, value]), axis)
    return result, np.concatenate([other_array, array], axis)


def gather(rng, _pool, value, array):
    axis = int(rng.integers(array.ndim))
    size = array.shape[axis]
    indices = rng.integers(-1, size + 1, rng.integers(1, 6))
    with_zeros = np.insert(array, size, 0, axis)  # where both -1 and `size` land
    return call("gather", value, upload(indices), axis), with_zeros.take(indices, axis)


def reduction(rng, _pool, value, array):
    name = str(rng.choice(["sum", "max", "min"]))
    axes = tuple(axis for axis in range(array.ndim) if rng.random() < 0.4)
    return reduce(name, value, axes, True), getattr(array, name)(axes, keepdims=True)


def matmul(_rng, _pool, value, array):
    rows = call("reshape", value, 2, (array.size // array.shape[-1], array.shape[-1]))
    signs = np.sign(array).reshape(rows.shape)
    rows = apply("SIGN", rows)
    return call("matmul", rows, rows, True, False), signs.T @ signs


STEPS = [binary] * 4 + [with_scalar, reshape, permute, view, pad] * 2
STEPS += [update, concatenate, gather, reduction, reduction, matmul]


def run_program(seed):
    rng = np.random.default_rng(seed)
    shapes = [tuple(rng.choice([1, 2, 3, 4, 8, 16], 3)) for _ in range(2)]
    arrays = [rng.integers(-4, 5, shape).astype(np.float32) for shape in shapes]
    pool = [(upload(array), array) for array in arrays]
    for step in rng.choice(STEPS, 14):
        value, array = pool[-1] if rng.random() < 0.7 else pool[rng.integers(len(pool))]
        if step is matmul and array.shape[-1] > 64:
            continue
        result, expected = step(rng, pool, value, array)
        if expected.size <= 20000 and abs(expected).sum() < 2**23:
            pool.append((result, np.array(expected, order="C")))
    held = [pool[-1], *itertools.compress(pool, rng.random(len(pool)) < 0.25)]
    del pool, value, result
    for value, expected in held:
        np.testing.assert_array_equal(value.numpy(), expected, strict=True)


@pytest.mark.parametrize("seed", range(12))
def test_random_program(seed):
    run_program(seed)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12, 200))
def test_more_random_programs(seed):
    run_program(seed)
