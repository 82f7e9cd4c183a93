"""Ops that the device lacks run on the CPU visibly, or not at all."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import assert_close, normal

from clearwing.tensorflow import FallbackWarning, fallbacks, supported_ops

pytestmark = pytest.mark.versions


@pytest.mark.usefixtures("lenient")
def test_a_fallback_is_right_reported_once_and_counted():
    matrix = normal(4, 4)
    with tf.device("CPU"):
        expected = tf.linalg.inv(matrix * 2, adjoint=True)
    invert = lambda: tf.linalg.inv(tf.constant(matrix) * 2, adjoint=True)  # noqa: E731
    traced = tf.function(lambda x: tf.linalg.inv(x * 2, adjoint=True))
    with pytest.warns(FallbackWarning, match="MatrixInverse.*128 bytes") as caught:
        results = [invert(), invert(), traced(matrix)]
    assert [each.category for each in caught].count(FallbackWarning) == 1
    assert_close(results, [expected] * 3)
    account = fallbacks()["MatrixInverse"]
    assert (account.calls, account.bytes_copied) == (3, 3 * 128)
    assert account.copy_seconds > 0


def test_strict_mode_refuses_a_fallback():
    with pytest.raises(tf.errors.UnimplementedError, match=r"MatrixDeterminant.*CLEARWING_STRICT"):
        tf.linalg.det(normal(3, 3))
    with pytest.raises(tf.errors.UnimplementedError, match="Sqrt"):
        tf.sqrt(np.complex64([1j]))
    with tf.device("CPU"):
        assert tf.linalg.det(tf.eye(3)) == 1


def test_shape_arithmetic_strings_and_datasets_are_no_fallbacks():
    shape = tf.shape(tf.ones((2, 3, 4)))
    assert tf.reduce_prod(tf.stack([shape[0], tf.gather(shape, 2)])) == 8
    assert tf.strings.length(tf.stack(["ab", "c"])).numpy().tolist() == [2, 1]
    matrices = tf.data.Dataset.from_tensors(np.eye(2, dtype=np.float32) * 2)
    assert next(iter(matrices.map(tf.linalg.det))).numpy() == pytest.approx(4)


def test_the_listed_ops_are_tensorflows_own():
    ops = supported_ops()
    assert "float32" in ops["Conv2D"]
    assert "MatrixInverse" not in ops
    assert not any(name.startswith("Clearwing") for name in ops)
