"""Token by token generation: a cache that is read and written at a place that changes."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import assert_close, counting, normal
from tensorflow.compiler.tf2xla.python import xla


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "bool", "complex64"])
@pytest.mark.parametrize(
    ("shape", "starts"),
    [
        ((2, 1, 4), (0, 3, 0)),
        ((1, 2, 3), (-1, 9, 1)),
        ((2, 5, 4), (1, 1, 1)),
        ((2, 0, 4), (0, 1, 0)),
    ],
)
def test_blocks_are_moved_inside_as_xla_moves_them(dtype, shape, starts):
    whole, block = (9 * normal(2, 5, 4)).astype(dtype), (9 * normal(*shape, seed=1)).astype(dtype)
    first = np.clip(starts, 0, np.subtract(whole.shape, shape))
    place = tuple(map(slice, first, first + shape))
    expected = whole.copy()
    expected[place] = block
    np.testing.assert_array_equal(xla.dynamic_update_slice(whole, block, starts), expected)
    if dtype != "int32":
        np.testing.assert_array_equal(xla.dynamic_slice(whole, starts, shape), whole[place])


def test_a_block_that_is_too_large_is_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not fit"):
        xla.dynamic_update_slice(normal(2, 3), normal(2, 4), [0, 0])


def test_later_tokens_need_no_plan_and_leave_the_cache_on_the_device():
    weights = normal(256, 256) / 16

    @tf.function
    def generate(state, count):
        cache, index = tf.zeros((2, 64, 256)), 0
        while index < count and tf.reduce_max(state) < 9:
            cache = xla.dynamic_update_slice(cache, state[:, None], tf.stack([0, index, 0]))
            state = tf.tanh(tf.reduce_sum(cache, 1) @ weights / tf.cast(index + 1, "float32"))
            for _ in range(16):  # with fewer ops TensorFlow's threads run the loop, and plans vary
                state = (state * 2 + 1) * 0.5 - 0.5
            index += 1
        return state

    start = normal(2, 256)
    generate(start, tf.constant(4)).numpy()
    with counting() as counted:
        result = generate(start, tf.constant(30)).numpy()
    assert (counted["steps_run"], counted["plans_made"]) == (30, 0)
    assert counted["bytes_to_host"] < 30 * 1024
    states = [start]
    for _ in range(30):
        states.append(np.tanh(np.mean(states, 0) @ weights))
    assert_close(result, states[-1], 1e-4)


def test_a_small_loop_that_breaks_leaves_the_cache_on_the_device():
    weights = normal(256, 256) / 16

    @tf.function
    def generate(state, count):
        cache = tf.zeros((2, 64, 256))
        for index in tf.range(count):
            cache = written(cache, index, state)
            state = tf.tanh(tf.reduce_sum(cache, 1) @ weights / tf.cast(index + 1, "float32"))
            if tf.reduce_max(state) > 1:
                break
        return state

    states = [normal(2, 256)]
    with counting() as counted:
        result = generate(states[0], tf.constant(30)).numpy()
    assert counted["bytes_to_host"] < 30 * 1024
    for _ in range(30):
        states.append(np.tanh(np.mean(states, 0) @ weights))
    assert_close(result, states[-1], 1e-4)


def written(part, index, row):
    return xla.dynamic_update_slice(part, row[:, None], tf.stack([0, index, 0]))


def decode(cache, state, index, write=written):
    """One token, with a cache of (batch, layers, 2, length, width) that is cut and stacked."""
    layers = []
    for layer in range(cache.shape[1]):
        own = cache[:, layer]
        keys, values = write(own[:, 0], index, tf.sin(state)), write(own[:, 1], index, state * 2)
        layers.append(tf.stack([keys, values], 1))
        state = tf.tanh(state + tf.reduce_mean(keys * values, 1))
    return tf.stack(layers, 1), state


def selected(part, index, row):
    return tf.where(tf.range(part.shape[1])[:, None] == index, row[:, None], part)


@pytest.mark.parametrize(
    ("batch", "dtype"), [(1, "float32"), pytest.param(2, "float16", marks=pytest.mark.long)]
)
@pytest.mark.versions
@pytest.mark.parametrize("prints", [False, True])
def test_the_bytes_written_for_a_token_do_not_grow_with_the_cache(batch, dtype, prints):
    """A loop that prints is left to TensorFlow, which then carries the cache."""

    def generate(cache, state, count, write=written):
        for index in tf.range(count):
            cache, state = decode(cache, state, index, write)
            if prints:
                tf.print(index)
        return cache, state

    def bytes_of_a_token(length):
        given = [tf.constant(normal(*shape).astype(dtype)) for shape in (shape_of(length), row)]
        function, totals = tf.function(generate), []
        for count in (3, 6):
            with counting() as counted:
                results = function(*given, tf.constant(count))
            totals.append(counted["bytes_written"])
        with tf.device("CPU"):
            assert_close(results, generate(*given, 6, selected), 1e-5 if batch == 1 else 4e-3)
        return totals[1] - totals[0]

    row, shape_of = (batch, 16), lambda length: (batch, 6, 2, length, 16)
    assert bytes_of_a_token(64) == bytes_of_a_token(8)


def static_write(part, row):
    return tf.raw_ops.TensorStridedSliceUpdate(
        input=part, begin=[1], end=[2], strides=[1], value=row[None]
    )


def added(part, row):
    return tf.tensor_scatter_nd_add(part, [[2], [0], [2]], tf.stack([row, row * 2, row * 3]))


def in_place(x, row):
    return tf.stack([added(x[0], row), x[1], static_write(added(x[2], -row), row)])


def along_columns(x, row):
    return tf.concat([added(x[:, :1], row[None]), added(x[:, 1:], tf.tile(row[None], [3, 1]))], 1)


def through_rows(x, row):
    return tf.concat([added(x[..., :3], x[0, :, :3]), added(x[..., 3:], x[1, :, 3:])], 2)


def swapped(x, row):
    return tf.stack([added(x[1], row), added(x[0], -row), x[2]])


def of_two_values(x, row):
    return tf.stack([added(x[0], row), added((x + 1)[1], row), x[2]])


def read_before_and_after(x, row):
    first = added(x[0], row)
    second = added(x[1], first[2])
    third = added(x[2], second[0] + x[0, 2])
    return tf.stack([first, second, third]), second, third + x[1]


def read_too_late(x, row):
    first = added(x[0], row)
    second = added(x[1], first[2])
    return tf.stack([first, second, x[2]]), first * second


def written_when_joined(x, row):
    pair = static_write(tf.stack([added(x[0], row), x[1]]), x[2])
    return tf.concat([pair, added(x[2], row)[None]], 0)


@pytest.mark.parametrize(
    "join",
    [
        in_place,
        along_columns,
        through_rows,
        swapped,
        of_two_values,
        read_before_and_after,
        read_too_late,
        written_when_joined,
    ],
)
def test_pieces_that_are_joined_again_keep_their_values_and_the_callers(join):
    arrays = normal(3, 4, 8), normal(8)
    with tf.device("CPU"):
        expected = join(*map(tf.constant, arrays))
    given = list(map(tf.constant, arrays))
    function = tf.function(lambda x, row: join(x, tf.cos(tf.acos(tf.atanh(tf.tanh(row)) / 8)) * 8))
    with counting() as counted:
        results = [function(*given), function(*given)]
    assert counted["steps_run"] == 2
    assert_close(results, [expected, expected], 1e-4)
    np.testing.assert_array_equal(given[0], arrays[0])
