"""Ops that the device lacks run on the CPU visibly, or not at all."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from comparing import assert_close, normal

from clearwing.tensorflow import Fallback, FallbackWarning, _fallback, fallbacks, supported_ops

pytestmark = pytest.mark.versions


@pytest.mark.usefixtures("lenient")
def test_a_fallback_is_right_reported_once_and_counted(monkeypatch):
    monkeypatch.setattr(_fallback._accounts, "_totals", {})  # as in a new process
    matrix = normal(4, 4) + 5 * np.eye(4, dtype=np.float32)
    with tf.device("CPU"):
        expected = tf.linalg.sqrtm(matrix * 2)
    root = lambda: tf.linalg.sqrtm(tf.constant(matrix) * 2)  # noqa: E731
    traced = tf.function(lambda x: tf.linalg.sqrtm(x * 2))
    with pytest.warns(FallbackWarning, match="MatrixSquareRoot.*128 bytes") as caught:
        results = [root(), root(), traced(matrix)]
    assert [each.category for each in caught].count(FallbackWarning) == 1
    assert_close(results, [expected] * 3)
    account = fallbacks()["MatrixSquareRoot"]
    assert (account.calls, account.bytes_copied) == (3, 3 * 128)
    assert account.copy_seconds > 0
    with pytest.warns(FallbackWarning, match="Eig"):
        assert tf.linalg.eig(matrix)[1].shape == (4, 4)


@pytest.mark.usefixtures("lenient")
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
@pytest.mark.filterwarnings("ignore::clearwing.tensorflow.FallbackWarning")
def test_ops_on_variables_fall_back_too(wrap):
    def use():
        weights, average = tf.Variable(normal(100)), tf.Variable(normal(100, seed=1))
        counter, whole = tf.Variable(np.int64(0)), tf.Variable(np.int64([8, 9]))
        generator = tf.random.Generator.from_seed(1)
        settings = {"lr": 0.1, "alpha": 1.0, "sign_decay": 0.9, "beta": 0.9, "grad": normal(100)}

        def step():
            tf.raw_ops.ResourceApplyAddSign(var=weights.handle, m=average.handle, **settings)
            whole.scatter_div(tf.IndexedSlices(np.int64([2]), [0]))
            counted = tf.raw_ops.ResourceCountUpTo(resource=counter.handle, limit=9, T=tf.int64)
            return counted, generator.binomial([8], 10.0, 0.5)

        step = wrap(step)
        return [step(), step(), weights, average, counter, whole, generator.state]

    with tf.device("CPU"):
        expected = use()
    earlier = fallbacks().get("ResourceApplyAddSign", Fallback())
    assert_close(use(), expected)
    assert fallbacks()["ResourceApplyAddSign"].calls == earlier.calls + 2


def test_strict_mode_refuses_a_fallback():
    with pytest.raises(tf.errors.UnimplementedError, match=r"ResourceScatterDiv.*STRICT"):
        tf.Variable(np.int64([8])).scatter_div(tf.IndexedSlices(np.int64([2]), [0]))
    with pytest.raises(tf.errors.UnimplementedError, match=r"Eig.*CLEARWING_STRICT"):
        tf.linalg.eigvals(normal(3, 3))
    with pytest.raises(tf.errors.UnimplementedError, match="Tanh"):
        tf.tanh(np.complex64([1j]))
    with tf.device("CPU"):
        assert tf.linalg.eigvals(tf.eye(1)) == 1


def test_shape_arithmetic_strings_and_datasets_are_no_fallbacks():
    shape = tf.shape(tf.ones((2, 3, 4)))
    assert tf.reduce_prod(tf.stack([shape[0], tf.gather(shape, 2)])) == 8
    assert tf.strings.length(tf.stack(["ab", "c"])).numpy().tolist() == [2, 1]
    matrices = tf.data.Dataset.from_tensors(np.eye(2, dtype=np.float32) * 2)
    assert next(iter(matrices.map(tf.linalg.eigvalsh))).numpy() == pytest.approx([2, 2])


def test_the_listed_ops_are_tensorflows_own():
    ops = supported_ops()
    assert "float32" in ops["Conv2D"]
    assert "MatrixSquareRoot" not in ops
    assert not any(name.startswith("Clearwing") for name in ops)


@pytest.mark.unposed
def test_the_table_of_ops_is_current(python):
    root = Path(__file__).parents[2]
    printed = python(root / "scripts/ops_table.py", CLEARWING_DEVICE="cpu").stdout
    assert printed == (root / "docs/ops.md").read_text(), "run `make docs`"
