"""The planner finds attention, with its gradient, in what programs write."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, counting, normal, placed_on, uniform

from clearwing import _instruments, _library

keras = tf.keras
long = pytest.mark.long
BATCH, QUERIES, KEYS, HEADS, DEPTH = 2, 80, 96, 4, 8
PADDING = np.arange(KEYS) < np.array([[KEYS], [50]])
SEEN = uniform(BATCH, 1, QUERIES, KEYS) < 0.7 * (np.arange(QUERIES) != 3)[:, None]


def kernels_of(work):
    return [launch.kernel for launch in _instruments.time_launches(_library.devices()[0], work)]


def compare(function, *arrays, trained=slice(None), fused=1):
    """Check a compiled function and its gradients against the CPU's."""

    def differentiated(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            output = function(*inputs)
        weights = tf.cast(normal(*output.shape, seed=5), output.dtype)
        return output, tape.gradient(output, inputs[trained], weights)

    def run(device):
        with placed_on(device):
            found = tf.function(differentiated)(*map(tf.constant, arrays))
        results.append(tf.nest.map_structure(np.asarray, found))

    results = []
    kernels = kernels_of(lambda: run(DEVICE))
    run("CPU")
    assert_close(*results)
    assert [kernels.count("attention"), kernels.count("attention_gradient")] == [fused] * 2


def heads(lines, count=HEADS, seed=0):
    return normal(BATCH, count, lines, DEPTH, seed=seed)


def operands():
    return heads(QUERIES), heads(KEYS), heads(KEYS, seed=1)


def scores(q, k):
    return tf.matmul(q, k, transpose_b=True)


def dropped(weights):
    return tf.nn.experimental.stateless_dropout(weights, 0.25, seed=[1, 2], rng_alg="philox")


FORMULAS = {
    "plain": lambda q, k, v: tf.nn.softmax(q @ tf.transpose(k, [0, 1, 3, 2]) / 3) @ v,
    "added mask": lambda q, k, v: (
        tf.nn.softmax(scores(q, k) - 1e9 * np.float32(~SEEN[:, :, :1])) @ v
    ),
    "hidden row": lambda q, k, v: tf.nn.softmax(tf.where(SEEN, scores(q, k), -1e30)) @ v,
    "row of NaN": lambda q, k, v: tf.nn.softmax(tf.where(SEEN, scores(q, k), -np.inf)) @ v,
    "capped": lambda q, k, v: tf.nn.softmax(5 * tf.tanh(scores(q, k) / 5)) @ v,
    "dropout": lambda q, k, v: dropped(tf.nn.softmax(scores(q, k))) @ v,
    "over queries": lambda q, k, v: tf.nn.softmax(scores(q, k), 2) @ v,
    "keys first": lambda q, k, v: tf.matmul(v, tf.nn.softmax(scores(k, q), 2), transpose_a=True),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "dropout" else long) for name in FORMULAS]
)
def test_hand_written_attention(name):
    compare(FORMULAS[name], *operands())


@long
@pytest.mark.parametrize("trained", range(3))
def test_only_one_operand_has_a_gradient(trained):
    compare(FORMULAS["hidden row"], *operands(), trained=trained)


@long
def test_a_bias_gets_its_gradient():
    bias = normal(HEADS, QUERIES, KEYS)
    compare(lambda q, k, v, b: tf.nn.softmax(scores(q, k) + b) @ v, *operands(), bias)


@long
def test_two_biases_get_their_gradients():
    def attend(q, k, v, first, second):
        return tf.nn.softmax(scores(q, k) / 2 + first / 3 + tf.transpose(second) * 2) @ v

    shape = BATCH, HEADS, QUERIES, KEYS
    compare(attend, *operands(), normal(*shape), normal(*shape[::-1], seed=1))


@long
def test_a_temperature_gets_its_gradient():
    heat = uniform(HEADS, 1, 1)
    compare(lambda q, k, v, t: tf.nn.softmax(scores(q, k) * t) @ v, *operands(), heat)


@long
def test_layers_may_share_a_bias():
    def attend(q, k, v, bias):
        bias -= 1e9 * np.float32(~PADDING[:, None, None])
        for _ in range(3):
            q = tf.nn.softmax(scores(q, k) + bias) @ v
        return q

    compare(attend, *operands(), normal(HEADS, QUERIES, KEYS), fused=3)


@long
def test_queries_in_groups_may_change_their_order():
    def attend(q, k, v):
        weights = tf.nn.softmax(tf.einsum("btkgh,bskh->bkgts", q, k))
        return tf.einsum("bkgts,bskh->btkgh", weights, v)

    keys = (BATCH, KEYS, 2, DEPTH)
    compare(attend, normal(BATCH, QUERIES, 2, 3, DEPTH), normal(*keys), normal(*keys, seed=1))


LOOKALIKES = {
    "squared": lambda q, k, v: tf.square(tf.nn.softmax(scores(q, k))) @ v,
    "filled": lambda q, k, v: tf.where(SEEN, tf.nn.softmax(scores(q, k)), 0.5) @ v,
    "scaled backwards": lambda q, k, v: (
        tf.custom_gradient(lambda p: (p * 2, lambda g: g * 3))(tf.nn.softmax(scores(q, k))) @ v
    ),
    "in float64": lambda q, k, v: (
        tf.cast(tf.nn.softmax(scores(q, k)), "float64") @ tf.cast(v, "float64")
    ),
    "weights returned": lambda q, k, v: tf.concat([w := tf.nn.softmax(scores(q, k)), w @ v], -1),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "filled" else long) for name in LOOKALIKES]
)
def test_what_only_looks_like_attention_runs_as_written(name):
    compare(LOOKALIKES[name], *operands(), fused=0)


@long
def test_the_output_of_attention_may_be_the_scores_of_more():
    def attend(q, k, v, w):
        return tf.nn.softmax(tf.nn.softmax(scores(q, k)) @ v) @ w

    arrays, results = (heads(QUERIES), heads(KEYS), normal(BATCH, HEADS, KEYS, 64), heads(64)), []
    assert kernels_of(lambda: results.append(attend(*arrays).numpy())).count("attention") == 1
    with tf.device("CPU"):
        assert_close(results, [attend(*arrays)])


def layer_case(make, dtype="float32", tolerance=1e-5, **options):
    """Each device has a layer of its own, with the same weights."""
    x, y = normal(BATCH, QUERIES, 12, dtype=dtype), normal(BATCH, KEYS, 12, dtype=dtype)
    results = []

    def run(device):
        with tf.device(device):
            keras.utils.set_random_seed(0)
            layer = make()
            layer(x, y)

            @tf.function
            def step(x, y):
                with tf.GradientTape() as tape:
                    tape.watch([x, y])
                    output = layer(x, y, **options)
                weights = tf.cast(normal(*output.shape, seed=5), output.dtype)
                return output, tape.gradient(output, [x, y], weights)

            inputs = tf.constant(x), tf.constant(y)
            return kernels_of(
                lambda: results.append(tf.nest.map_structure(np.array, step(*inputs)))
            )

    kernels = run(DEVICE)
    run("CPU")
    assert_close(*results, tolerance)
    assert kernels.count("attention") == kernels.count("attention_gradient") == 1


@pytest.mark.versions
def test_multi_head_attention():
    layer_case(lambda: keras.layers.MultiHeadAttention(HEADS, DEPTH), use_causal_mask=True)


@long
@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
@pytest.mark.parametrize("rate", [0, 0.2])
def test_multi_head_attention_with_padding(rate, policy):
    layer_case(
        lambda: keras.layers.MultiHeadAttention(HEADS, DEPTH, 5, rate, dtype=policy, seed=1),
        *(("float16", 5e-3) if policy != "float32" else ()),
        attention_mask=SEEN[:, 0] & PADDING[:, None],
        use_causal_mask=True,
        training=True,
    )


@long
@pytest.mark.parametrize("shared_heads", [1, 2])
def test_grouped_queries(shared_heads):
    layer_case(lambda: keras.layers.GroupQueryAttention(DEPTH, HEADS, shared_heads))


@pytest.mark.parametrize("rate", [pytest.param(0, marks=long), 0.1])
def test_memory_is_linear_in_the_sequence(rate):
    length = 2048  # too long for TensorFlow to work the mask out itself
    layer = keras.layers.MultiHeadAttention(1, DEPTH, dropout=rate)

    @tf.function
    def gradients(x):
        with tf.GradientTape() as tape:
            output = layer(x, x, use_causal_mask=True, training=True)
        return tape.gradient(output, layer.trainable_variables)

    x = tf.constant(normal(1, length, DEPTH))
    layer(x[:, :2], x[:, :2])
    with counting() as grown:
        held = gradients(x)
    assert np.isfinite(held[0]).all()
    assert grown["bytes_written"] < length * length


@long
def test_a_long_gradient_takes_several_launches_on_a_gpu(on_device, tmp_path):
    """Seven tiles of keys, so that the last round is not a whole one."""
    (tmp_path / "short.profile").write_text("version = 1\nbase = gcn\nattention_tiles = 1\n")
    source = """
        from clearwing import _instruments, _library

        @tf.function
        def gradients(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                scores = tf.where(np.tri(448, dtype=bool), tf.matmul(x, x, transpose_b=True), -1e9)
                output = tf.square(tf.nn.softmax(scores) @ tf.sin(x))
            return tape.gradient(output, x)

        batch = max(1, _library.in_use()[0].compute_units // 2)  # which makes four splits
        x, results = np.random.default_rng(0).random((batch, 448, 8), np.float32), []
        work = lambda: results.append(gradients(x).numpy())
        launches = _instruments.time_launches(_library.devices()[0], work)
        assert [each.kernel for each in launches].count("attention_gradient") == 2
        with tf.device("CPU"):
            np.testing.assert_allclose(results[0], gradients(x), 1e-5, 1e-5)
    """
    on_device(source, CLEARWING_PROFILE=str(tmp_path / "short.profile"))
