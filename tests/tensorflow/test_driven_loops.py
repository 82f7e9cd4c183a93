"""Loops that data ends, which a cluster runs with one prepared step for each turn."""

import threading

import numpy as np
import pytest
import tensorflow as tf
from comparing import assert_close, counting, normal

TABLE = normal(9, 4)


def busy(x):
    """Enough ops for a cluster in a loop, in a formula that has one program."""
    for _ in range(33):
        x = x * 0.5 + 0.25
    return x


def check(make, *arguments):
    """`make` gives a function. Return the counts of its second call, with the CPU's results."""

    def run():
        function = tf.function(make())
        given = list(map(tf.constant, arguments))
        first = function(*given)
        with counting() as counted:
            second = tf.nest.map_structure(np.asarray, function(*given))
        return (first, second), counted

    results, counted = run()
    with tf.device("CPU"):
        assert_close(results, run()[0])
    return counted


def until_full(ids, table, limit):
    """Slices at the counter, an int32 state that starts on the host, and a condition on data."""
    total, other, index = tf.zeros(4), tf.ones(4), 0
    while tf.reduce_sum(total) < limit:
        row = table[-1 - index] + tf.slice(table, [index, 0], [1, -1])[0]
        total, other = other + busy(row) + tf.cast(ids[:, index][0], "float32"), total
        ids, index = ids + 1, index + 1
    return total, other, ids, index


@pytest.mark.parametrize("limit", [-1.0, 1.0, 40.0])
def test_a_turn_is_one_step_and_no_other_plan(limit):
    arguments = np.arange(9, dtype="int32")[None], TABLE, limit
    counted = check(lambda: until_full, *arguments)
    with tf.device("CPU"):
        turns = until_full(*map(tf.constant, arguments))[3]
    assert counted["steps_run"] == turns and counted["steps_prepared"] == 0
    assert counted["plans_run"] <= turns + 4


def test_a_slice_that_leaves_its_tensor_is_refused():
    function = tf.function(until_full)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"out of bounds|does not fit"):
        function(tf.zeros((1, 9), "int32"), TABLE, tf.constant(1e9))[0].numpy()


@pytest.mark.versions
@pytest.mark.parametrize("asks_variable", [False, True])
def test_variables_are_updated_in_each_turn(asks_variable):
    def make():
        weights, level = tf.Variable(TABLE), tf.Variable(0.0)

        def train(limit):
            reached = level.assign(0.0) + 0
            while (level if asks_variable else reached) < limit:
                for _ in tf.range(3):
                    weights.assign_add(busy(weights))
                reached = level.assign_add(1.0) + 0
            return weights + level

        return train

    assert check(make, 4.0)["steps_run"] == 4


@pytest.mark.long
def test_a_state_may_change_its_shape():
    def grow(x, count):
        return tf.while_loop(
            lambda rows: tf.shape(rows)[0] < count,
            lambda rows: [tf.concat([rows, busy(tf.reduce_sum(x) + rows[-1:]) * x[:1]], 0)],
            [x[:1]],
            [tf.TensorShape([None, 4])],
        )

    assert check(lambda: grow, TABLE, 4)["steps_run"] == 3


def test_turns_that_cannot_be_prepared_are_run_op_by_op():
    def tails(table, count):
        total = tf.zeros(4)
        for index in tf.range(count):
            total += busy(total) * tf.reduce_sum(tf.slice(table, [index, 0], [-1, 4]), 0)
        return total

    assert check(lambda: tails, TABLE, 3)["steps_run"] == 0


@pytest.mark.long
def test_a_condition_with_an_effect_has_it_once_for_each_turn():
    def make():
        calls = tf.Variable(0.0)

        def count(x, limit):
            (x,) = tf.while_loop(
                lambda _: calls.assign_add(1.0) % limit > 0, lambda x: [busy(x)], [x]
            )
            return x, calls.read_value()

        return count

    check(make, TABLE, 4.0)


@pytest.mark.long
def test_each_turn_draws_new_random_numbers():
    @tf.function
    def draw(count):
        drawn = tf.zeros(6)
        for index in tf.range(count):
            drawn += tf.one_hot(index, 6) * (tf.random.uniform(()) + busy(drawn[0]))
        return drawn

    with counting() as counted:
        drawn = np.concatenate([draw(tf.constant(6)), draw(tf.constant(6))])
    assert len(set(drawn)) == 12 and counted["steps_run"] == 12


@pytest.mark.parametrize("is_in_body", [False, True])
def test_another_thread_can_end_a_loop_through_a_flag(is_in_body):
    flag, most = tf.Variable(True), 200_000

    @tf.function
    def turns_taken(x):
        count, is_done = tf.constant(0.0), False
        while not (is_done if is_in_body else flag) and count < most:
            x, count, is_done = busy(x), count + 1, tf.identity(flag) if is_in_body else False
        return count, x

    turns_taken(TABLE)
    flag.assign(False)
    threading.Timer(0.3, flag.assign, [True]).start()
    assert turns_taken(TABLE)[0] < most / 2
