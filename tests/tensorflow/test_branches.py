"""Branches that data decides: light ones, such as loss scaling's, stay inside one prepared step.
Whichever way a branch runs, it must give the CPU's numbers."""

import models
import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, counting, normal
from tiers import cases

import clearwing

keras = tf.keras
X = normal(8, 6)
SIGNS = X + 1, X - 1, X - 1, X + 1


def busy(x):
    """Enough ops for a cluster."""
    for _ in range(4):
        x = tf.tanh(x * 0.5) + x
    return x


def on_sign(x, positive, negative):
    return tf.cond(tf.reduce_sum(busy(x)) > 0, positive, negative)


def check(make, arguments=SIGNS):
    """`make` gives a function. Return what the device counted in a second round of its calls."""

    def run(device):
        tf.random.set_seed(1)
        with tf.device(device):
            function, given = tf.function(make()), [tf.constant(each) for each in arguments]
            results = [function(each) for each in given]
            with counting() as counted:
                results += [function(each) for each in given]
        return [each.numpy() for each in tf.nest.flatten(results)], counted

    results, counted = run(DEVICE)
    assert_close(results, run("CPU")[0])
    return counted


def assert_whole(counted):
    assert counted["steps_run"] == counted["plans_run"] == len(SIGNS)


@pytest.mark.versions
def test_an_untaken_side_changes_nothing_and_its_nans_stay_there():
    def make():
        total, count = tf.Variable(X), tf.Variable(0, dtype=tf.int64)

        def function(x):
            mean = tf.reduce_mean(x)

            def positive():
                total.assign_add(tf.sqrt(mean) * x)
                total.assign(total * 0.5)
                total.scatter_add(tf.IndexedSlices(tf.sqrt(mean) * x[:3], tf.constant([4, 0, 4])))
                tf.cond(count % 2 == 1, lambda: count.assign(10), lambda: count.assign_add(1))
                return total + tf.math.log(mean), 1

            def negative():
                count.assign_add(3)
                return total * tf.sqrt(-mean), 2

            return on_sign(x, positive, negative), total + 0, count + 0

        return function

    assert_whole(check(make))


def test_a_branch_in_an_unrolled_loop_and_a_branchs_gradient():
    def function(x):
        def turn(i, y):
            return i + 1, on_sign(y, lambda: y - 0.7, lambda: y * 0.5 + 1)

        return tf.while_loop(lambda i, _: i < 3, turn, (0, x))[1]

    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = on_sign(x, lambda: x * x, lambda: tf.exp(x))
        return tape.gradient(y, x)

    assert_whole(check(lambda: function))
    check(lambda: gradient)


def test_only_a_taken_side_has_faults():
    def function(x):
        index = tf.cast(x[0, 0], tf.int64)
        return on_sign(x, lambda: tf.gather(x, index), lambda: x[1] * tf.cast(7 // index, x.dtype))

    def with_index(x, index):
        return np.where(np.arange(x.size).reshape(x.shape), x, np.float32(index))

    harmless = [with_index(x, i) for x, i in zip(SIGNS, (0, -2, 9, 3), strict=True)]
    assert_whole(check(lambda: function, harmless))
    for x, message in (with_index(X + 1, 9), "index"), (with_index(X - 1, 0), "by zero"):
        with tf.device(DEVICE), pytest.raises(tf.errors.InvalidArgumentError, match=message):
            tf.function(function)(x).numpy()


def asserted(x):
    tf.Assert(False, ["this side must not run"])
    return x


LAZY = {
    "random": lambda x: on_sign(x, lambda: x + tf.random.uniform([6], seed=2), lambda: x),
    "shapes": lambda x: busy(on_sign(x, lambda: x[:3] * 2, lambda: x[:1] * 3)),
    "assertion": lambda x: on_sign(x * x, lambda: x * 2, lambda: asserted(x)),
    "error": lambda x: on_sign(x * x, lambda: x * 2, lambda: tf.reshape(x, tf.shape(x) + 1)),
    "one large": lambda x: on_sign(x, lambda: busy(x @ X.T @ X * 0.01), lambda: x * 2),
    "host between": lambda x: around_the_host(x, tf.reduce_sum(busy(x)) > 0),
}


def around_the_host(x, is_positive):
    y = tf.cond(is_positive, lambda: busy(x), lambda: x * 2)
    y = tf.ensure_shape(tf.py_function(lambda y: y + 1, [y], y.dtype), x.shape)
    return tf.cond(is_positive, lambda: y * 3, lambda: busy(y))


@pytest.mark.parametrize("name", LAZY)
def test_sides_that_cannot_both_run(name):
    check(lambda: tf.function(LAZY[name], input_signature=[tf.TensorSpec([None, 6])]))


def test_a_variable_that_a_branch_initialises():
    def make():
        made = []

        def function(x):
            made[:] = made or [tf.Variable(busy(x))]
            return made[0].assign_add(busy(x))

        return function

    check(make)


def test_a_branch_in_a_loop_that_data_ends():
    def function(x):
        def turn(i, y):
            y = busy(busy(busy(busy(y * 0.01))))
            y = tf.cond(i % 2 == 0, lambda: y + 1, lambda: y - 3)
            return i + 1, on_sign(y, lambda: y * 0.5, lambda: y - tf.cast(i, y.dtype))

        return tf.while_loop(lambda i, y: (tf.reduce_min(y) > -18) & (i < 9), turn, (0, x))

    check(lambda: function, SIGNS[:2])


def test_a_heavy_side_runs_only_when_it_is_taken():
    def function(x):
        return on_sign(x, lambda: tf.matmul(x, x, True)[:1] * x, lambda: x * 2)

    taken, skipped = (check(lambda: function, [x])["launches"] for x in SIGNS[:2])
    assert skipped < taken


def test_a_predicate_that_the_host_knows_runs_one_side_in_one_step():
    def make():
        calls, total = tf.Variable(0, dtype=tf.int64), tf.Variable(X)

        def function(x):
            y = busy(x)
            is_due = calls.assign_add(1) % 4 == 0
            tf.cond(is_due, lambda: total.assign_add(y - tf.reduce_max(y)), lambda: total)
            return y + tf.cast(is_due, y.dtype) * 0, total * 1

        return function

    counted = check(make)
    assert_whole(counted)
    assert counted["steps_prepared"] == 0
    assert counted["launches"] < 2 * len(SIGNS)


# ---- Loss scaling ----


def test_guarded_updates_share_launches_and_happen_in_place():
    with tf.device(DEVICE):
        variables = [tf.Variable(normal(64, 16 * n) + 9) for n in range(1, 9)]

        @tf.function
        def step():
            changes = [tf.math.log(each) for each in variables]
            are_finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(x)) for x in changes])
            if are_finite:
                for variable, change in zip(variables, changes, strict=True):
                    variable.assign_sub(change)

        step()
        clearwing.synchronize()
        tf.config.experimental.reset_memory_stats("GPU:0")
        with counting() as counted:
            step()
    assert counted["launches"] <= 3
    assert counted["bytes_to_host"] == 0
    assert counted["peak_bytes"] < sum(each.numpy().nbytes for each in variables) / 2


def trained(device, make, optimizer, weights):
    """Return the scale after each step, the other results, and what the last steps counted."""
    keras.utils.set_random_seed(1)
    with tf.device(device):
        model = make()
        x, y, loss = models.data_for(model, 8)
        scaling = keras.mixed_precision.LossScaleOptimizer(
            optimizer(), initial_scale=64.0, dynamic_growth_steps=2
        )
        model.compile(scaling, loss, jit_compile=False)
        scales = []
        with counting() as counted:
            for weight in weights:
                model.train_on_batch(x, y, np.full(8, weight, "f"))
                scale = getattr(scaling, "dynamic_scale", None)
                scales.append(float((scaling.loss_scale if scale is None else scale).numpy()))
        return scales, [model.get_weights(), scaling.iterations.numpy()], counted


def dense_net():
    layers = keras.layers.Dense(8, "tanh"), keras.layers.Dense(3, "softmax", dtype="float32")
    return keras.Sequential([keras.Input((6,)), *layers])


@pytest.fixture
def policy():
    yield keras.mixed_precision.set_global_policy
    keras.mixed_precision.set_global_policy("float32")


SCALED = {
    "dense": ("float32", dense_net, lambda: keras.optimizers.Adam(0.01), 1e-4),
    "dense halves": ("mixed_float16", dense_net, lambda: keras.optimizers.SGD(0.1, 0.9), 5e-3),
    "conv": ("mixed_float16", models.conv_net, lambda: keras.optimizers.SGD(0.01), 2e-2),
    "transformer": ("mixed_float16", models.transformer, lambda: keras.optimizers.SGD(0.01), 2e-2),
}


@pytest.mark.versions
@cases("name", ["dense"], ["dense halves", "conv", "transformer"])
def test_loss_scaling_skips_halves_and_grows_in_one_step(policy, name):
    chosen, make, optimizer, tolerance = SCALED[name]
    policy(chosen)
    weights = 1, 1e38, 1, 1, np.nan, 1e38, 1, 1, 1
    scales, results, counted = trained(DEVICE, make, optimizer, weights)
    expected_scales, expected, _ = trained("CPU", make, optimizer, weights)
    assert scales == expected_scales == [64, 32, 32, 64, 32, 16, 16, 32, 32]
    flat = (np.concatenate([w.ravel() for w in each[0]]) for each in (results, expected))
    assert_close(*flat, tolerance)
    assert results[1] == expected[1]
    assert counted["steps_run"] == len(weights)


LAUNCHES = """
    import models

    def count(policy):
        tf.keras.mixed_precision.set_global_policy(policy)
        model = make()
        x, y, loss = models.data_for(model, 8)
        model.compile("adam", loss, jit_compile=False)
        for _ in range(2):
            clearwing.synchronize()
            before = clearwing.stats()
            model.train_on_batch(x, y)
        clearwing.synchronize()
        assert clearwing.stats()["steps_run"] - before["steps_run"] == 1
        return clearwing.stats()["launches"] - before["launches"]

    whole, half = count("float32"), count("mixed_float16")
    assert half <= 1.15 * whole, (whole, half)
"""
MODELS = {
    "transformer": "models.transformer(64, 3)",
    "ResNet50": "tf.keras.applications.ResNet50(weights=None)",
}


@pytest.mark.long
@pytest.mark.parametrize("name", MODELS)
def test_loss_scaling_adds_few_launches(on_device, pose, name):
    on_device(
        f"import sys; sys.path.append({models.__file__.rpartition('/')[0]!r})",
        f"make = lambda: {MODELS[name]}",
        LAUNCHES,
        **pose(
            "nvidia dry-run memory-mib=8192",
            CLEARWING_CHECKS="0",
            CLEARWING_PROFILE="nvidia",
            POCL_MAX_PTHREAD_COUNT="2",
        ),
    )
