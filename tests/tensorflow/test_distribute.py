"""Several devices, several workers, and a run that is killed: each against one plain run."""

import re
import runpy
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from clearwing import _library

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def two_devices():
    """Return the variables that give a process two devices, and no fallback."""
    if not any("Portable" in entry.platform for entry in _library.discovered()):
        pytest.skip("only PoCL can pose as two devices")
    return {
        "POCL_DEVICES": "pthread pthread",
        "CLEARWING_DEVICE": "pocl,pocl",
        "CLEARWING_STRICT": "1",
    }


@pytest.fixture(scope="module")
def losses_on_one_device():
    example = runpy.run_path(str(EXAMPLES / "mirrored_strategy.py"))
    options = {"batch_size": example["BATCH"], "epochs": example["EPOCHS"], "shuffle": False}
    history = example["make_model"]().fit(*example["make_data"](), **options, verbose=0).history
    assert history["loss"][-1] < history["loss"][0] / 2
    return history["loss"]


def printed_losses(result):
    return [np.float64(line.split()) for line in re.findall("Losses: (.*)", result.stdout)]


@pytest.mark.long
def test_two_devices_train_as_one_does(command, two_devices, losses_on_one_device):
    result = command("run", EXAMPLES / "mirrored_strategy.py", **two_devices)
    assert re.findall(r"device:(\w+:\d)", result.stdout) == ["OPENCL:0", "OPENCL:1"]
    np.testing.assert_allclose(printed_losses(result), [losses_on_one_device], rtol=1e-5)


@pytest.mark.slow
@pytest.mark.versions
def test_strategies_find_the_devices_and_add_int32(on_device, two_devices):
    on_device(
        """
        workers = tf.distribute.MultiWorkerMirroredStrategy()
        named = tf.distribute.MirroredStrategy(["/gpu:0", "GPU:1"])
        for strategy in (workers, named, tf.distribute.MirroredStrategy()):
            devices = strategy.extended.worker_devices
            assert [name[-8:] for name in devices] == ["OPENCL:0", "OPENCL:1"]

        def total():
            replica = tf.distribute.get_replica_context()
            return replica.all_reduce("SUM", tf.range(3) + replica.replica_id_in_sync_group)

        assert tf.function(workers.run)(total).values[1].numpy().tolist() == [1, 3, 5]
        """,
        **two_devices,
    )


@pytest.mark.long
@pytest.mark.parametrize("devices_each", [1, 2])
def test_two_workers_train_as_one_does(command, losses_on_one_device, devices_each, request):
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"], check=False).returncode:
        pytest.skip("this user may not make a private network")
    variables = request.getfixturevalue("two_devices") if devices_each == 2 else {}
    result = command("run", EXAMPLES / "multi_worker.py", **variables | {"CLEARWING_STRICT": "1"})
    replicas = sorted(re.findall(r"task:(\d)/device:OPENCL:(\d)", result.stdout))
    assert replicas == [(task, device) for task in "01" for device in "01"[:devices_each]]
    np.testing.assert_allclose(printed_losses(result), [losses_on_one_device] * 2, rtol=1e-5)


@pytest.mark.long
def test_collectives_of_each_dtype_and_gpu_names(on_device, two_devices):
    on_device(
        """
        with pytest.raises(ValueError, match="CLEARWING_DEVICE"):
            tf.distribute.MirroredStrategy(["/gpu:0", "/gpu:2"])
        strategy = tf.distribute.MirroredStrategy(["/gpu:0", "GPU:1"])

        def exchange(dtype, count):
            replica = tf.distribute.get_replica_context()
            mine = tf.cast(tf.range(count) % 7 * (replica.replica_id_in_sync_group + 1), dtype)
            return replica.all_reduce("SUM", mine), replica.all_gather(mine, 0)

        for dtype, count in ("int32", 5), ("int64", 1), ("float16", 70), ("float32", 100_003):
            total, gathered = tf.function(strategy.run)(exchange, (dtype, count))
            first = np.arange(count) % 7
            for index in range(2):
                assert total.values[index].dtype == dtype
                np.testing.assert_array_equal(total.values[index], 3 * first)
                np.testing.assert_array_equal(gathered.values[index], [*first, *2 * first])
        ranks = strategy.run(lambda: tf.distribute.get_replica_context().replica_id_in_sync_group)
        assert strategy.reduce("SUM", ranks, None) == 1
        """,
        **two_devices,
    )


@pytest.mark.long
def test_sparse_gradients_shared_statistics_and_a_short_batch(on_device, two_devices):
    on_device(
        """
        from tensorflow import keras
        random = np.random.default_rng(0)
        words, targets = random.integers(20, size=(60, 4)), random.random((60, 1), np.float32)

        def train(strategy):
            with strategy.scope():
                keras.utils.set_random_seed(0)
                model = keras.Sequential([
                    keras.Input((4,), dtype="int32"),
                    keras.layers.Embedding(20, 3),
                    keras.layers.Flatten(),
                    keras.layers.BatchNormalization(synchronized=True),
                    keras.layers.Dense(1),
                ])
                model.compile(keras.optimizers.SGD(0.05), "mse")
            model.fit(words, targets, batch_size=16, epochs=2, shuffle=False, verbose=0)
            return [*model.get_weights(), model.predict(words[:5], verbose=0)]

        alone = train(tf.distribute.get_strategy())
        for ours, expected in zip(train(tf.distribute.MirroredStrategy()), alone):
            np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)
        """,
        **two_devices,
    )


RESUMABLE = """
    import os, signal
    from tensorflow import keras

    def train(*callbacks):
        keras.utils.set_random_seed(0)
        layers = keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)
        model = keras.Sequential([keras.Input((4,)), *layers])
        model.compile("adam", "mse")
        x = np.random.default_rng(0).random((64, 4), np.float32)
        options = {"batch_size": 16, "epochs": 4, "shuffle": False, "verbose": 0}
        return model, model.fit(x, x[:, :1], callbacks=list(callbacks), **options).epoch

    backup = keras.callbacks.BackupAndRestore("backup")
"""


@pytest.mark.long
def test_a_run_killed_in_mid_epoch_resumes_and_ends_with_the_same_weights(on_device):
    killed = """
        class Killer(keras.callbacks.Callback):
            def on_train_batch_end(self, batch, logs=None):
                if self.model.optimizer.iterations == 2 * 4 + 2:
                    os.kill(os.getpid(), signal.SIGKILL)

        train(backup, Killer())
    """
    resumed = """
        model, epochs = train(backup)
        assert epochs == [2, 3] and not os.path.exists("backup")
        assert model.optimizer.iterations == 4 * 4 and clearwing.stats()["launches"] > 0
        for ours, expected in zip(model.get_weights(), train()[0].get_weights()):
            np.testing.assert_array_equal(ours, expected)
    """
    on_device(RESUMABLE, killed, status=-signal.SIGKILL, CLEARWING_STRICT="1")
    on_device(RESUMABLE, resumed, CLEARWING_STRICT="1")
