"""The examples run as their users run them, in small form, and learn."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from comparing import counting

pytestmark = pytest.mark.long

EXAMPLES = Path(__file__).parents[2] / "examples"
STRICT = {"CLEARWING_STRICT": "1"}


def figure(pattern, result):
    return float(re.search(pattern, result.stdout)[1])


def test_uwb_loc_v3_finds_the_person(python):
    result = python(EXAMPLES / "uwb_loc_v3.py", "--epochs", 2, **STRICT)
    assert "TensorFlow runs on" in result.stderr
    assert figure(r"keras: ([\d.]+) m", result) < figure(r"centre: ([\d.]+) m", result) / 4


def test_the_transformer_learns_a_text(command, tmp_path):
    """Knowing only how common each letter is would cost over four bits."""
    (tmp_path / "fox.txt").write_text("the quick brown fox jumps over the lazy dog. " * 50)
    options = ("--text", "fox.txt", "--epochs", 2, "--steps", 50, "--write", 40)
    result = command("run", EXAMPLES / "transformer.py", *options, **STRICT)
    assert "TensorFlow runs on" in result.stderr
    assert figure(r"([\d.]+) bits", result) < 1


def test_train_portable_with_and_without_clearwing(python, program):
    script = EXAMPLES / "train_portable.py"
    options = ("--epochs", 3, "--batch", 16, "--lr", 0.005, "--n-train", 256, "--n-val", 32)
    python(script, "train", *options, **STRICT)
    ours = python(script, "infer", **STRICT)
    assert figure(r"Accuracy: (\d+)%", ours) > 50

    absent = "import sys; sys.modules.update(opencl_tf=None, clearwing=None)"
    infer = (
        f"import runpy; sys.argv[1:] = ['infer']; runpy.run_path({str(script)!r}, {{}}, '__main__')"
    )
    stock = program(absent, python(script, "colab").stdout, infer)
    assert stock.stdout == ours.stdout.replace("opencl_tf", "stock Keras") != ours.stdout
    assert "nowhere.h5" in python(script, "infer", "--weights", "nowhere.h5", status=2).stderr


def test_pretrained_resnet_50_gives_the_cpus_logits(monkeypatch):
    from skimage import data

    monkeypatch.setattr(sys, "path", [str(EXAMPLES), *sys.path])
    from pretrained_resnet import load

    with tf.device("CPU"):
        photos = [tf.image.resize(each / 255, (224, 224)) for each in (data.cat(), data.coffee())]
        images = np.float32(photos)
        expected = load("timm/resnet50.a1_in1k")(images).numpy()
    model = load("timm/resnet50.a1_in1k")
    with counting() as counts:
        logits = model.predict(images, verbose=0)
    assert counts["launches"] > 50
    print("largest difference:", np.abs(logits - expected).max())
    np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-3)
    cats, espresso = range(281, 286), 967  # ImageNet's classes
    assert logits[0].argmax() in cats and logits[1].argmax() == espresso


def test_lora_teaches_distilgpt2_a_text(python, tmp_path):
    options = ("--epochs", 1, "--steps", 40, "--batch", 1, "--length", 32, "--write", 6)
    result = python(EXAMPLES / "lora.py", *options, "--save", "moth.lora.h5", **STRICT)
    before, after = result.stdout.split("After:")
    learnt = "moth (flies by day|has no sting)"
    assert re.search(learnt, after) and not re.search(learnt, before)
    assert figure(r"memory: (\d+) MiB", result) < 2048 and (tmp_path / "moth.lora.h5").exists()
