"""Libraries that were written for CUDA give the CPU's results, with no op leaving the device."""

import importlib.util
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("with_libraries.py")


def check(command, *names, **variables):
    variables |= {"CLEARWING_STRICT": "1", "KERAS_BACKEND": "torch"}
    result = command("run", PROGRAMS, *names, timeout=1200, **variables)
    assert all(f"\n{name} matches\n" in result.stdout for name in names)


def test_fine_tuning_a_small_distilbert_matches_the_cpu(command):
    check(command, "safetensors", "distilbert", HF_HUB_OFFLINE="1")


@pytest.mark.long
def test_lightning_and_keras_match_the_cpu(command):
    check(command, "lightning", "keras")


@pytest.mark.long
def test_fine_tuning_pretrained_distilbert_matches_the_cpu(command):
    check(command, "pretrained_distilbert")


@pytest.mark.long
@pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs TensorFlow too")
@pytest.mark.parametrize(
    ("imports", "backend"),
    [("torch, tensorflow", "tensorflow"), ("tensorflow, torch", "torch")],
)
def test_beside_tensorflow(program, imports, backend):
    result = program(
        f"""
        import {imports}, keras, cupy, numpy
        theirs, ours = tensorflow.ones(4) * 2, torch.ones(4, device="cuda") * 3
        assert "OPENCL" in theirs.device.upper() and ours.is_opencl
        print((cupy.asarray(theirs) + cupy.asarray(ours)).tolist())
        model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="zeros")])
        model.compile(keras.optimizers.SGD(0.05), "mse")
        losses = model.fit(numpy.ones((4, 4)), numpy.ones(4), epochs=2, verbose=0).history["loss"]
        numpy.testing.assert_allclose(losses, [1, 0.25], rtol=1e-6)
        """,
        is_aliased=True,
        KERAS_BACKEND=backend,
    )
    assert result.stdout == "[5.0, 5.0, 5.0, 5.0]\n"
