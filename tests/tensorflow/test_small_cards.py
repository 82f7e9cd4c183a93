"""Training on a small card under the test driver, and Ctrl-C during a long wait."""

import json
from pathlib import Path

import pytest
from comparing import VERSION


@pytest.mark.slow
@pytest.mark.versions
@pytest.mark.skipif(VERSION < (2, 19), reason="older TensorFlows abort when a copy fails")
@pytest.mark.unposed
def test_ctrl_c_interrupts_a_read_and_loses_nothing(on_device):
    result = on_device(
        """
        import signal, threading

        x = shift = tf.constant(np.roll(np.eye(512, dtype="f"), 1, axis=1))
        for _ in range(400):
            x = x @ shift
        threading.Timer(0.05, signal.raise_signal, (signal.SIGINT,)).start()
        with pytest.raises(KeyboardInterrupt):
            x.numpy()
        assert clearwing.stats()["bytes_to_host"] == 0, "the read ran to its end"
        assert (x.numpy() == np.roll(np.eye(512), 401, axis=1)).all()
        """,
        CLEARWING_DEVICE="cpu",
        TF_CPP_MIN_LOG_LEVEL="1",
    )
    assert result.stderr.count("interrupted") <= 1


@pytest.mark.slow
@pytest.mark.versions
@pytest.mark.unposed
def test_ctrl_c_stops_keras_while_it_waits_for_a_loss(on_device):
    on_device(
        """
        import signal, sys, threading, time

        def interrupt_the_next_read():
            main = threading.main_thread().ident
            while sys._current_frames()[main].f_code.co_name not in ("_numpy", "convert_to_numpy"):
                time.sleep(0.001)
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = tf.keras.Sequential([tf.keras.layers.Dense(512) for _ in range(3)])
        model.compile("sgd", "mse")
        x = np.ones((2048, 512), "f")
        for call in (
            lambda: model.fit(x, x, batch_size=1024, verbose=0),
            lambda: model.evaluate(x, x, batch_size=1024, verbose=0),
            lambda: model.train_on_batch(x, x),
        ):
            call()
            with pytest.raises(KeyboardInterrupt):
                threading.Thread(target=interrupt_the_next_read, daemon=True).start()
                for _ in range(20):
                    call()
        """,
        CLEARWING_DEVICE="cpu",
    )


TRAINING = """
    import hashlib, json

    tf.keras.utils.set_random_seed(0)
    model = tf.keras.applications.MobileNetV2(weights=None)
    model.compile(tf.keras.optimizers.Adam(1e-4), "sparse_categorical_crossentropy")
    random = np.random.default_rng(0)
    x, y = random.random((16, 224, 224, 3), np.float32), random.integers(0, 1000, 16)
    losses = [float(model.train_on_batch(x, y)) for _ in range(3)]
    weights = hashlib.sha256(b"".join(each.tobytes() for each in model.get_weights())).hexdigest()
    print(json.dumps({"bits": [*losses, weights], **clearwing.stats()}))
"""


@pytest.mark.long
def test_mobilenet_learns_the_same_with_little_memory(on_device, pose):
    def train(faults, **settings):
        settings |= pose(faults, CLEARWING_PROFILE="cpu")
        return json.loads(on_device(TRAINING, **settings).stdout)

    free = train("polaris memory-mib=16384")
    small = train("polaris buffer-mib=256", CLEARWING_MEMORY_LIMIT="1G")
    assert small["bits"] == free["bits"]
    assert small["bytes_reserved"] <= 2**30
    tiny = train("polaris buffer-mib=256", CLEARWING_MEMORY_LIMIT="400M")
    assert tiny["frugal_plans"] > 0
    assert tiny["bits"] == free["bits"]


BENCH = f"import sys; sys.path.append({str(Path(__file__).parents[2] / 'bench')!r})"
ATTENDING = """
    import fit_models, hashlib, json
    from clearwing import _instruments, _library

    tf.keras.utils.set_random_seed(0)
    model = fit_models.decoder(words=50, length=128, width=32, heads=2, blocks=4)
    model.compile("sgd", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    text, losses = np.random.default_rng(0).integers(50, size=(32, 129)), []

    def step():
        losses.append(float(model.train_on_batch(text[:, :-1], text[:, 1:])))

    step()
    kernels = [each.kernel for each in _instruments.time_launches(_library.devices()[0], step)]
    assert kernels.count("attention") == kernels.count("attention_gradient") == 4
    weights = hashlib.sha256(b"".join(each.tobytes() for each in model.get_weights())).hexdigest()
    print(json.dumps({"bits": [*losses, weights], "launches": len(kernels)}))
"""


@pytest.mark.long
def test_fused_attention_gives_the_same_bits_when_its_operands_are_recomputed(on_device):
    free = json.loads(on_device(BENCH, ATTENDING).stdout)
    launches = free["launches"]
    for limit in ("26M", "22M"):
        tight = json.loads(on_device(BENCH, ATTENDING, CLEARWING_MEMORY_LIMIT=limit).stdout)
        assert tight["launches"] > launches
        assert tight["bits"] == free["bits"]
        launches = tight["launches"]


GPT2 = """
    import fit_models

    model, x, y = fit_models.compiled_with_data("GPT2", 1)
    losses = model.fit(x, y, epochs=2, verbose=0).history["loss"]
    assert model.count_params() > 124e6 and x.shape == (1, 1024)
    assert clearwing.stats()["bytes_reserved"] <= 3e9
"""
SMALL_CARD = "polaris memory-mib=3072"  # whose largest buffer is a quarter of that


@pytest.mark.long
def test_a_step_of_gpt2_is_planned_within_three_gigabytes(on_device, pose):
    settings = pose(f"{SMALL_CARD} dry-run", CLEARWING_CHECKS="0")
    on_device(BENCH, GPT2, CLEARWING_MEMORY_LIMIT="2861M", **settings)


@pytest.mark.long
def test_gpt2_learns_within_three_gigabytes(on_device, pose):
    learned = "assert abs(losses[0] - np.log(50257)) < 1.5 and losses[1] < losses[0] - 0.1, losses"
    settings = pose(SMALL_CARD, CLEARWING_PROFILE="cpu", timeout=900)
    on_device(BENCH, GPT2, learned, CLEARWING_MEMORY_LIMIT="2861M", **settings)


def test_a_read_that_does_not_fit_raises_tensorflows_own_error(on_device):
    on_device(
        """
        with pytest.raises(tf.errors.ResourceExhaustedError, match="16 MiB more.*limit of 8 MiB"):
            tf.exp(tf.range(2.0**22)).numpy()
        """,
        CLEARWING_MEMORY_LIMIT="8M",
    )


@pytest.mark.long
def test_memory_levels_off_over_twenty_thousand_steps(on_device):
    """Resident memory would not do: uploads take that long to touch all of a staging segment."""
    on_device(
        """
        import ctypes

        class Heap(ctypes.Structure):  # struct mallinfo2
            _fields_ = [("sizes", ctypes.c_size_t * 10)]

        describe_heap, seen = ctypes.CDLL(None).mallinfo2, []
        describe_heap.restype = Heap

        def look(*_):
            sizes = describe_heap().sizes
            seen.append((sizes[4] + sizes[7], clearwing.stats()["bytes_reserved"]))

        model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(1)])
        model.compile("adam", "mse")
        batches = tf.data.Dataset.from_tensors((np.ones((4, 8), "f"), np.ones((4, 1), "f")))
        looker = tf.keras.callbacks.LambdaCallback(on_epoch_end=look)
        model.fit(batches.repeat(), epochs=10, steps_per_epoch=2000, verbose=0, callbacks=[looker])
        assert seen[-1][0] < seen[1][0] + 2**18 and seen[-1][1] <= seen[1][1], seen
        """
    )
