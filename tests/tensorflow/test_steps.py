"""Prepared steps: each test changes something that a frozen step would miss. Steps that are reused
must give the bits of steps that are prepared anew, and both must give the CPU's numbers."""

import threading

import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, counting, normal

import clearwing
from clearwing.tensorflow import _plugin

keras = tf.keras
X, Y = normal(40, 6), normal(40, 3)


def check(scenario, tolerance=1e-4, calls=3):
    """Return what the device counted with steps reused, of which there must be `calls` or more."""

    def run(device):
        keras.utils.set_random_seed(1)
        with tf.device(device), counting() as counted:
            results = [np.asarray(each) for each in tf.nest.flatten(scenario())]
        return results, counted

    reused, counted = run(DEVICE)
    _plugin.library.cw_tensorflow_reuse_steps(False)
    try:
        fresh, counted_fresh = run(DEVICE)
    finally:
        _plugin.library.cw_tensorflow_reuse_steps(True)
    assert counted["steps_run"] >= calls
    assert counted["steps_prepared"] < counted_fresh["steps_prepared"] == counted["steps_run"]
    assert [each.tobytes() for each in reused] == [each.tobytes() for each in fresh]
    assert_close(reused, run("CPU")[0], tolerance)
    return counted


def network(optimizer="adam", *middle):
    layers = keras.layers.Dense(8, "tanh"), *middle, keras.layers.Dense(3)
    model = keras.Sequential([keras.Input((6,)), *layers])
    model.compile(optimizer, "mse", jit_compile=False)
    return model


def trained(model, rows=40, **options):
    fitted = model.fit(X[:rows], Y[:rows], 8, 2, verbose=0, shuffle=False, **options)
    return fitted.history["loss"], model.get_weights(), model.optimizer.iterations.numpy()


def busy(x):
    """Enough ops for a cluster."""
    for _ in range(4):
        x = tf.tanh(x * 0.5) + x
    return x


def called(function, *arguments):
    function = tf.function(function)
    return [function(tf.constant(each)) for each in arguments]


@pytest.mark.versions
def test_a_steady_step_is_only_run():
    model = network()
    trained(model)
    with counting() as counted:
        trained(model)
    assert counted["steps_run"] == 10
    assert counted["steps_prepared"] == counted["plans_made"] == 0
    assert counted["ops_recorded"] < 10 * 10


@pytest.mark.versions
def test_schedules_and_the_step_counter_advance():
    def scenario():
        schedule = keras.optimizers.schedules.CosineDecay(0.1, 8)
        return trained(network(keras.optimizers.Adam(schedule)))

    assert check(scenario, calls=10)["steps_prepared"] <= 3


def test_a_callback_assigns_the_learning_rate():
    def scenario():
        model = network()
        rate = model.optimizer.learning_rate
        assigning = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda batch, logs: rate.assign(0.01 * (batch % 3))
        )
        return trained(model, callbacks=[assigning])

    check(scenario, calls=10)


def test_dropout_and_a_shorter_last_batch():
    check(lambda: trained(network("adam", keras.layers.Dropout(0.5, seed=3)), rows=35), calls=10)


def test_set_weights_and_frozen_layers():
    def scenario():
        model = network()
        start, kept = model.get_weights(), tf.convert_to_tensor(model.weights[0])
        first = trained(model)
        model.set_weights(start)
        second = trained(model)
        model.layers[0].trainable = False
        model.compile("adam", "mse", jit_compile=False)
        return first, second, trained(model), kept

    check(scenario, calls=30)


def test_loss_scaling_skips_the_steps_that_overflow():
    def scenario():
        scaling = keras.mixed_precision.LossScaleOptimizer(
            keras.optimizers.SGD(), initial_scale=2.0**127, dynamic_growth_steps=2
        )
        return trained(network(scaling), sample_weight=np.full(40, 64, "f"))

    check(scenario, calls=10)


@pytest.mark.versions
def test_random_ops_go_on_in_their_streams():
    def scenario():
        generator = tf.random.Generator.from_seed(5)

        def draw(x):
            stateful = tf.random.uniform(x.shape, seed=2), tf.random.normal(x.shape)
            return busy(x), stateful, generator.uniform(x.shape)

        return called(draw, X, X, X)

    check(scenario)


def test_branches_and_loops_on_data():
    def function(x):
        x = busy(x)
        x = tf.cond(tf.reduce_sum(x) > 0, lambda: busy(x), lambda: -busy(-x) * 2)
        return tf.while_loop(lambda y: tf.reduce_max(tf.abs(y)) < 300, lambda y: [busy(y)], [x])

    check(lambda: called(function, X + 1, X - 1, X * 0.01, X + 1))


def test_a_trip_count_that_is_an_argument():
    def function(count):
        x = busy(tf.constant(X) * tf.cast(count, tf.float32))
        for _ in tf.range(count):
            x = busy(x) * 0.5
        return x

    check(lambda: called(function, 2, 0, 3, 2))


@pytest.mark.slow
@pytest.mark.versions
def test_a_recurrent_layer_is_one_step_at_each_length():
    def scenario():
        model = keras.Sequential([keras.Input((None, 6)), keras.layers.GRU(3)])
        model.compile("sgd", "mse", jit_compile=False)
        losses = [model.train_on_batch(normal(4, n, 6), Y[:4]) for n in (6, 2, 6, 2, 6)]
        return losses, model.get_weights()

    assert check(scenario, calls=5)["steps_run"] == 5


def test_scalars_that_were_equal_or_zero_may_change():
    def function(first, second):
        x = tf.constant(X)
        for turn in range(12):
            x = x * (first if turn < 8 else second) + 1
        return x

    def scenario():
        traced = tf.function(function)
        return [traced(*map(tf.constant, pair)) for pair in ((0.0, 0.0), (1.0, 0.5), (0.5, 1.0))]

    check(scenario)


def test_a_loop_sums_paddings_and_concatenations():
    def function(state):
        matrix, fill, sums = state[:6], state[0, 0], [0, 0, 0]
        for _ in range(5):
            state = tf.tanh(state @ matrix)
            sums[0] += tf.pad(state, [[0, 0], [1, 2]])
            sums[1] += tf.pad(state, [[0, 0], [1, 2]], constant_values=fill)
            sums[2] += tf.concat([state[:, :2], -state], 1)
        halves = [tf.pad(state, [[0, 0], sides]) for sides in ([6, 0], [0, 6], [1, 5])]
        return sums, (halves[0] + halves[1]) * 2, (halves[0] + halves[2]) * 2

    check(lambda: called(function, X * 0, X / 2, -X / 2))


def test_side_effects_happen_on_every_call(tmp_path):
    def scenario():
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        writer, count, seen = tf.summary.create_file_writer(str(folder)), tf.Variable(0.0), []

        def function(x):
            total = tf.reduce_sum(busy(x)) + count.assign_add(1)
            tf.print(count, output_stream=f"file://{folder}/printed")
            with writer.as_default():
                tf.summary.write("total", total, step=0)
            doubled = tf.py_function(lambda t: seen.append(float(t)) or 2 * t, [total], tf.float32)
            return busy(doubled)

        results = called(function, X, X + 1, X)
        writer.close()
        events = tf.compat.v1.train.summary_iterator(str(next(folder.glob("events*"))))
        written = [tf.make_ndarray(e.summary.value[0].tensor) for e in events if e.summary.value]
        assert (folder / "printed").read_text().split() == ["1", "2", "3"]
        assert len(seen) == len(written) == 3
        return results, np.float32(seen), written

    check(scenario)


def test_a_failed_assertion_keeps_later_assignments_from_happening():
    def scenario():
        total = tf.Variable(X)

        @tf.function
        def function(x):
            x = busy(x)
            tf.debugging.assert_positive(x)
            total.assign_add(busy(x))

        for x in (abs(X), -abs(X), abs(X)):
            try:
                function(x)
            except tf.errors.InvalidArgumentError:
                assert x.max() < 0
            else:
                assert x.min() > 0
        return total

    check(scenario)


@pytest.mark.filterwarnings("ignore::clearwing.tensorflow.FallbackWarning")
def test_a_fallback_runs_between_two_steps(lenient):
    before = sum(each.calls for each in clearwing.tensorflow.fallbacks().values())
    function = lambda x: busy(tf.linalg.sqrtm(busy(x) * 0.01 + tf.eye(6)))  # noqa: E731
    check(lambda: called(function, X[:6], X[6:12], X[:6]), calls=6)
    assert sum(each.calls for each in clearwing.tensorflow.fallbacks().values()) == before + 6


@pytest.mark.versions
def test_reads_and_assignments_keep_their_order():
    def scenario():
        a, b = tf.Variable(X), tf.Variable(-X)

        @tf.function
        def swap(first, second):
            old = first.read_value()
            first.assign(busy(second + 0))
            second.assign(old)
            second.assign_add(first)
            return old, first.read_value()

        return [swap(*pair) for pair in ((a, b), (a, b), (b, a), (a, a), (a, b))], a, b

    check(scenario)


def test_a_variable_changes_its_shape():
    def scenario():
        grown = tf.Variable(X[:1], shape=[None, 6])
        function = tf.function(lambda: busy(grown + 0))
        grow = tf.function(lambda: grown.assign(tf.concat([grown, busy(grown[:1])], 0)))
        return [(function(), function(), grow() + 0) for _ in range(3)]

    check(scenario)


def test_an_error_names_its_op_and_changes_no_variable():
    total = tf.Variable(Y)

    @tf.function(input_signature=[tf.TensorSpec([None, None])])
    def function(x):
        total.assign_add(tf.matmul(busy(x), tf.ones([6, 3]), name="misfit"))

    for _ in range(2):
        with pytest.raises(tf.errors.InvalidArgumentError, match="misfit"):
            function(Y)
    np.testing.assert_array_equal(total, Y)


@pytest.mark.versions
def test_two_threads_lose_no_update():
    def scenario():
        total = tf.Variable(np.zeros((40, 6), "f"))
        function = tf.function(lambda x: total.assign_add(tf.sign(busy(x))))
        function(abs(X))
        device = total.device

        def work():
            with tf.device(device):
                for _ in range(50):
                    function(abs(X))
                    total.assign_add(np.ones_like(X))

        threads = [threading.Thread(target=work) for _ in range(2)]
        for step in ("start", "join"):
            for thread in threads:
                getattr(thread, step)()
        np.testing.assert_array_equal(total, np.full_like(X, 201))
        return total

    check(scenario, calls=101)


def test_the_steps_in_memory_are_bounded():
    function = tf.function(busy, input_signature=[tf.TensorSpec([None])])
    with counting() as counted:
        for length in range(2, 82):
            function(np.ones(length, "f"))
    assert counted["steps_prepared"] == 80
    assert counted["steps_in_memory"] <= 32


@pytest.mark.slow
def test_the_setting_turns_reuse_off(on_device):
    on_device(
        """
        function = tf.function(lambda x: [tf.sin(x + i) for i in range(8)])
        for _ in range(3):
            function(tf.constant([1.0, 2.0]))
        assert clearwing.stats()["steps_prepared"] == 3
        """,
        CLEARWING_PREPARE=" Off",
    )


STEPPING = """
    shift = tf.constant(np.roll(np.eye(512, dtype="f"), 1, axis=1))
    state, count = tf.Variable(tf.eye(512)), tf.Variable(0.0)

    @tf.function
    def step(x, turns):
        y = state + 0 * tf.reduce_max(x @ tf.transpose(x) @ x)
        for _ in range(turns):
            y = y @ shift
        state.assign(y)
        count.assign_add(turns)

    def check():
        assert clearwing.stats()["steps_run"] > 1
        assert (state.numpy() == np.roll(np.eye(512), int(count), axis=1)).all()
"""


@pytest.mark.slow
@pytest.mark.unposed
def test_ctrl_c_leaves_whole_steps(on_device):
    on_device(
        STEPPING,
        """
        import signal, threading

        step(shift, 30)
        step(shift, 30)
        threading.Timer(0.2, signal.raise_signal, (signal.SIGINT,)).start()
        with pytest.raises(KeyboardInterrupt):
            for _ in range(10000):
                step(shift, 30)
        check()
        """,
        CLEARWING_DEVICE="cpu",
    )


def test_a_step_without_memory_changes_nothing(on_device):
    on_device(
        STEPPING,
        """
        step(shift, 8)
        for _ in range(2):
            with pytest.raises(tf.errors.ResourceExhaustedError):
                step(tf.constant(np.ones((8192, 8), "f")), 8)
        step(shift, 8)
        assert count == 16
        check()
        """,
        CLEARWING_MEMORY_LIMIT="64M",
    )
