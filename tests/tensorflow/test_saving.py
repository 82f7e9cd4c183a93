"""What is saved with the device on loads without it, and what was saved without it runs on it."""

import contextlib

import models
import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, counting, normal
from models import keras

pytestmark = pytest.mark.versions


class Counter(tf.Module):
    def __init__(self):
        self.total = tf.Variable(tf.zeros(3))
        self.latest = tf.Variable(tf.zeros(3))

    @tf.function(input_signature=[tf.TensorSpec([3])], jit_compile=True)
    def add(self, x):
        self.latest.assign(x)
        return self.total.assign_add(x) + 0


@pytest.mark.slow
def test_exports_work_without_clearwing(program, tmp_path):
    model = models.conv_net()
    x, y, loss = models.data_for(model, 8)
    model.compile("adam", loss)
    model.fit(x, y, verbose=0)
    np.savez(tmp_path / "data.npz", x=x, expected=model.predict(x, verbose=0))
    model.save(tmp_path / "model.keras")
    model.save_weights(str(tmp_path / "model.weights.h5"))
    tf.train.Checkpoint(model=model).write(str(tmp_path / "checkpoint"))
    getattr(model, "export", model.save)(str(tmp_path / "exported"))
    (tmp_path / "model.tflite").write_bytes(
        tf.lite.TFLiteConverter.from_keras_model(model).convert()
    )
    counter = Counter()
    counter.add(tf.ones(3))
    tf.saved_model.save(counter, str(tmp_path / "counter"))
    for graph in tmp_path.glob("*/saved_model.pb"):
        assert b"Clearwing" not in graph.read_bytes()
        assert b"device:OPENCL" not in graph.read_bytes()

    stock = """
        import numpy as np, tensorflow as tf
        data = np.load("data.npz")
        x = data["x"]
        check = lambda found: np.testing.assert_allclose(found, data["expected"], atol=1e-5)
        model = tf.keras.models.load_model("model.keras")
        check(model.predict(x, verbose=0))
        model = tf.keras.models.clone_model(model)
        model.load_weights("model.weights.h5")
        check(model(x))
        model = tf.keras.models.clone_model(model)
        tf.train.Checkpoint(model=model).read("checkpoint").expect_partial()
        check(model(x))
        exported = tf.saved_model.load("exported")
        check(*exported.signatures["serving_default"](tf.constant(x)).values())
        lite = tf.lite.Interpreter("model.tflite")
        lite.resize_tensor_input(0, x.shape)
        lite.allocate_tensors()
        lite.set_tensor(0, x)
        lite.invoke()
        check(lite.get_tensor(lite.get_output_details()[0]["index"]))
        counter = tf.saved_model.load("counter")
        assert counter.add(tf.ones(3)).numpy().tolist() == [2, 2, 2]

        model = tf.keras.models.clone_model(model)
        model.save("stock.keras")
        model.save_weights("stock.weights.h5")
        np.save("stock.npy", model(x))
    """
    program(stock)

    expected = np.load(tmp_path / "data.npz")["expected"]
    assert_close(keras.models.load_model(tmp_path / "model.keras").predict(x, verbose=0), expected)
    restored = models.conv_net()
    tf.train.Checkpoint(model=restored).read(str(tmp_path / "checkpoint")).expect_partial()
    assert_close(restored(x), expected)

    expected = np.load(tmp_path / "stock.npy")
    assert_close(keras.models.load_model(tmp_path / "stock.keras")(x), expected)
    restored.load_weights(str(tmp_path / "stock.weights.h5"))
    assert_close(restored(x), expected)


@pytest.mark.slow
def test_a_saved_model_from_stock_tensorflow_updates_its_variables_here(program, tmp_path):
    stock = """
        import tensorflow as tf
        module = tf.Module()
        module.total, module.latest = tf.Variable(tf.ones(3)), tf.Variable(tf.zeros(3))

        @tf.function(jit_compile=True)
        def doubled(x):
            return 2 * x

        @tf.function(input_signature=[tf.TensorSpec([3])], jit_compile=True)
        def add(x):
            module.latest.assign(doubled(x))
            return module.total.assign_add(x) + 0

        module.add = add
        tf.saved_model.save(module, "counter", signatures=add)
    """
    program(stock)
    loaded, x = tf.saved_model.load(str(tmp_path / "counter")), normal(3)
    assert loaded.total.device.endswith(DEVICE)
    with counting() as counts:
        loaded.add(x)
        (total,) = loaded.signatures["serving_default"](tf.constant(x)).values()
    assert counts["launches"] > 0
    assert_close([total, loaded.total, loaded.latest], [1 + 2 * x, 1 + 2 * x, 2 * x])


@pytest.mark.parametrize("kind", ["Session", "InteractiveSession"])
def test_sessions_run_on_the_cpu(kind):
    with tf.Graph().as_default():
        variable = tf.Variable([1.0, 2.0])
        with pytest.warns(UserWarning, match="CPU only") as caught:
            session = getattr(tf.compat.v1, kind)()
        assert __file__ in [each.filename for each in caught]
        with contextlib.closing(session):
            session.run(variable.initializer)
            assert session.run(variable.assign_add([1.0, 1.0])).tolist() == [2, 3]
