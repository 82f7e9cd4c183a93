"""Turning the device on, its settings and its errors, each in a process of its own."""

import json
import re

import pytest
from comparing import VERSION


@pytest.mark.slow
def test_a_second_process_compiles_nothing_whatever_the_import_order(program, tmp_path):
    training = """
        import json, numpy as np, clearwing
        layers = [tf.keras.layers.Dense(5, "relu"), tf.keras.layers.Dense(2)]
        model = tf.keras.Sequential([tf.keras.Input((3,)), *layers])
        model.compile("adam", "mse")
        model.fit(np.ones((24, 3)), np.ones((24, 2)), batch_size=8, verbose=0)
        print(json.dumps(clearwing.stats()))
    """
    orders = ["tensorflow as tf, clearwing.tensorflow", "clearwing.tensorflow, tensorflow as tf"]
    cache = {"CLEARWING_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (program(f"import {each}", training, **cache) for each in orders)
    assert json.loads(first.stdout)["compiles"] > 0
    assert json.loads(second.stdout)["compiles"] == 0
    assert json.loads(second.stdout)["launches"] == json.loads(first.stdout)["launches"] > 0
    assert second.stderr.count("Clearwing: TensorFlow runs on ") == 1


def test_each_refusal_names_its_cause_and_leaves_tensorflow_working(program):
    result = program(
        """
        import os, tensorflow as tf

        def attempt():
            try:
                import clearwing.tensorflow
            except Exception as error:
                print(error)

        os.environ["CLEARWING_STRICT"] = "maybe"
        attempt()
        os.environ.update(CLEARWING_STRICT=" On ", CLEARWING_DEVICE="no such card")
        attempt()
        print((tf.ones(2) + 1).device)
        attempt()
        """
    )
    for words in ("CLEARWING_STRICT is 'maybe'", "CLEARWING_DEVICE", "CPU:0", "already run an op"):
        assert words in result.stdout


def test_no_driver_is_an_error(program, no_drivers):
    assert "install a driver" in program("import opencl_tf", status=1, **no_drivers).stderr


def test_versions_outside_the_range_raise_or_warn(program):
    program(
        """
        import importlib, sys, pytest, tensorflow as tf

        def activate(version):
            tf.__version__ = version
            for name in [name for name in sys.modules if name.startswith("clearwing")]:
                del sys.modules[name]
            importlib.import_module("clearwing.tensorflow")

        with pytest.raises(ImportError, match="2.10 or later, not 2.9.3"):
            activate("2.9.3")
        with pytest.warns(UserWarning, match="untested with TensorFlow 3.0.0-dev1"):
            activate("3.0.0-dev1")
        activate("2.22.0")  # TensorFlow would abort if the plugin were loaded again
        assert tf.ones(2).device.endswith("OPENCL:0")
        """
    )


@pytest.mark.versions
def test_a_missing_name_costs_its_comfort_or_else_leaves_tensorflow_as_it_was(program):
    program(
        """
        import contextlib, sys, pytest, tensorflow as tf
        from unittest import mock
        from tensorflow.python.data.util import structure
        from tensorflow.python.eager import function
        from tensorflow.python.ops import collective_ops

        @contextlib.contextmanager
        def lacking(owner, name):
            with mock.patch.object(owner, name):
                delattr(owner, name)
                yield
                setattr(owner, name, None)

        opening = tf.compat.v1.Session.__init__
        with lacking(function.ConcreteFunction, "_call_flat"):
            with pytest.raises(ImportError, match="lacks.*_call_flat"):
                import clearwing.tensorflow
        assert tf.compat.v1.Session.__init__ is opening
        assert not tf.config.list_physical_devices("OPENCL")

        trainer = sys.modules.pop(tf.keras.Model.predict.__module__)
        del sys.modules["tensorflow.lite.python.convert"]
        with pytest.warns(UserWarning) as caught:
            with lacking(structure, "normalize_element"), lacking(collective_ops, "all_reduce_v2"):
                import clearwing.tensorflow
            sys.modules[trainer.__name__] = trainer
            total = tf.Variable([1.0, 2.0])
            assert tf.function(total.assign_add)([1.0, 1.0]).numpy().tolist() == [2, 3]
        losses = [str(each.message) for each in caught if "cannot adapt" in str(each.message)]
        causes = ["normalize_element", "all_reduce_v2", "trainer has moved"]
        assert len(losses) == 3 and all(map(str.__contains__, losses, causes)), losses
        assert total.device.endswith("OPENCL:0")
        assert "CPU" in tf.distribute.MirroredStrategy().extended.worker_devices[0]
        """
    )


@pytest.mark.slow
@pytest.mark.versions
def test_the_device_adds_one_line_to_what_stock_tensorflow_prints(program):
    def printed(*imports):
        training = """
            import numpy as np, tensorflow as tf
            model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(3)])
            model.compile("sgd", "mse")
            model.fit(np.ones((8, 3), "f"), np.ones((8, 3), "f"), verbose=0)
        """
        result = program(*imports, training, TF_CPP_MIN_LOG_LEVEL="0")
        return re.sub(r"[\d ]+", " ", result.stdout + result.stderr).splitlines()

    # A release that is newer than Clearwing gets a warning too.
    expecting = "import warnings; warnings.filterwarnings('ignore', 'Clearwing is untested')"
    ours = printed(expecting, "import clearwing.tensorflow")
    ours = [line for line in ours if "compiling kernels" not in line]  # if the cache lacks them
    if VERSION < (2, 13):  # these say so for each function
        ours = [line for line in ours if "Plugin optimizer for device_type" not in line]
    (announcement,) = (line for line in ours if line.startswith("Clearwing: TensorFlow runs on"))
    ours.remove(announcement)
    assert ours == printed()


@pytest.mark.slow
@pytest.mark.versions
@pytest.mark.unposed
@pytest.mark.linux_only("it needs PoCL, and sets its variables")
def test_a_kernel_that_fails_to_build_is_named(on_device, tmp_path):
    """The flag makes the name of the kernel for reductions a syntax error."""
    on_device(
        """
        x = tf.constant(np.ones((8, 16), np.float32))
        for total in (tf.reduce_sum, tf.function(lambda x: tf.reduce_sum(x))):
            with pytest.raises(tf.errors.OpError, match="build kernel 'reduce_rows'.*update"):
                total(x).numpy()
        assert (x + x).numpy().sum() == 256
        """,
        CLEARWING_DEVICE="pocl",
        CLEARWING_CACHE_DIR=str(tmp_path / "cache"),
        POCL_EXTRA_BUILD_FLAGS="-Dreduce_rows=0",
    )


@pytest.mark.versions
def test_scripts_that_look_for_a_gpu(on_device):
    on_device(
        """
        (gpu,) = tf.config.list_physical_devices("GPU")
        name = tf.config.experimental.get_device_details(gpu)["device_name"]
        assert name == clearwing._library.chosen_names()[0]
        tf.config.experimental.set_memory_growth(gpu, True)
        tf.config.set_logical_device_configuration(gpu, [tf.config.LogicalDeviceConfiguration(64)])
        tf.config.set_visible_devices(gpu, "GPU")
        with tf.device("/GPU:0"):
            product = tf.ones((8, 8)) @ tf.ones((8, 8))
        assert product.device.endswith(tf.test.gpu_device_name())
        assert product[0, 0] == 8 and clearwing.stats()["launches"] > 0
        assert tf.config.experimental.get_memory_info("GPU:0")["peak"] >= 256

        @tf.function
        def square(x):
            with tf.device("/gpu:0"):
                return x * x

        assert square(product).device == product.device
        assert tf.config.experimental.get_memory_growth(gpu)
        assert tf.config.get_visible_devices("GPU") == [gpu] and tf.test.is_gpu_available()
        tf.config.experimental.set_memory_growth(gpu, True)
        with tf.distribute.OneDeviceStrategy("/GPU:0").scope():
            assert tf.Variable(1.0).device.endswith("OPENCL:0")
        """
    )


@pytest.mark.versions
def test_a_script_may_hide_the_gpu(on_device):
    on_device(
        """
        tf.config.set_visible_devices([], "GPU")
        assert tf.Variable([1.0]).assign_add([1.0]).device.endswith("CPU:0")
        """
    )


@pytest.mark.slow
@pytest.mark.versions
def test_memory_limits(on_device):
    """Large data fits by staying on the host, and a step that does not fit loses nothing."""
    on_device(
        """
        L = tf.keras.layers
        layers = [L.Conv2D(32, 3, 1, "same"), L.BatchNormalization(), L.Conv2D(1, 3, 1, "same")]
        model = tf.keras.Sequential([tf.keras.Input((32, 32, 1)), *layers])
        model.compile("adam", "mse")
        x = np.random.default_rng(0).random((3072, 32, 32, 1), np.float32)  # 12 MiB
        model.fit(x, x, batch_size=8, steps_per_epoch=2, verbose=0, validation_split=1 / 384)
        assert clearwing.stats()["bytes_to_device"] < x.nbytes / 10
        predictions = model.predict(x, batch_size=16, verbose=0)
        np.testing.assert_allclose(predictions[-16:], model(x[-16:]), atol=1e-5)

        state = lambda: [each.numpy() for each in (*model.weights, model.optimizer.iterations)]
        before = state()
        with pytest.raises(tf.errors.ResourceExhaustedError, match="CLEARWING_MEMORY_LIMIT|batch"):
            model.fit(x, x, batch_size=256, verbose=0)
        np.testing.assert_equal(state(), before)
        history = model.fit(x[:64], x[:64], batch_size=8, epochs=2, verbose=0).history["loss"]
        assert history[1] < history[0]

        with pytest.raises(tf.errors.OpError, match="memory"):
            tf.exp(tf.ones(2**22)).numpy()
        assert tf.reduce_sum(tf.ones(2)) == 2
        """,
        CLEARWING_MEMORY_LIMIT="8M",
    )
