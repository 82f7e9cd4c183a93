"""`clearwing record`, `replay` and `profile`."""

import gzip
import json
import math
import random
import re
from pathlib import Path

import pytest

from clearwing._checksums import Checksums
from clearwing._instruments import Replay

HERE = Path(__file__).parent
SCRIPT = HERE / "small_training.py"
RELEASED = HERE / "recording-v1.rec"
RELEASED_REPORT = HERE / "recording-v1.json"


@pytest.mark.slow
def test_a_recorded_step_replays_with_no_tensorflow_and_none_of_the_data(command, tmp_path):
    assert "Recorded one step" in command("record", SCRIPT, "-o", "step", "5000").stderr
    recording = gzip.decompress((tmp_path / "step").read_bytes())
    assert len(recording) < 8 * 8 * 8 * 4 * 4  # one batch

    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    first, second = (json.loads(command("replay", "step", "--json").stdout) for _ in range(2))
    assert first["checksums"] == second["checksums"]
    assert 5 < first["launches"] < 30
    assert first["peak_bytes"] > 0
    # Five weights with two moments each, and two moving averages.
    assert sum(change > 0 for change in first["checksums"]["changes"]) >= 5 * 3 + 2


ARRAY_PROGRAM = """
import cupy as cp, numpy as np
from numba import cuda

@cuda.jit
def add_tenfold(total, x):
    total[cuda.grid(1)] += 10 * x[cuda.grid(1)]

halve = cp.RawKernel('extern "C" __global__ void halve(float *x) { x[threadIdx.x] /= 2; }', "halve")
x, total = cp.arange(64, dtype="f"), cp.zeros(64, "f")
for _ in range(3):
    add_tenfold[2, 32](total, x + 1)
    halve((1,), (64,), (total,))
noise = cp.asarray(np.random.default_rng(0).standard_normal(4096) ** 5)
noise[noise > 20].sum().get()
total.get()
"""


def test_an_array_and_numba_program_is_recorded_whole(command, tmp_path):
    (tmp_path / "arrays.py").write_text(ARRAY_PROGRAM)
    command("record", "arrays.py", "-o", "step")
    reads = json.loads(command("replay", "step", "--json").stdout)["checksums"]["reads"]
    assert reads[-1] == pytest.approx(math.hypot(*range(1, 65)) * 8.75)
    rows = json.loads(command("profile", "step", "--json").stdout)["kernels"]
    own = [row["launches"] for row in rows if re.search("add_tenfold|halve", row["kernel"])]
    assert own == [3, 3]


def test_a_transform_of_part_of_a_result_replays_from_that_result(command, tmp_path):
    """Each read is recorded once, however often it is repeated while the compiler works."""
    (tmp_path / "part.py").write_text(
        "import cupy as cp, numpy as np\n"
        "x = cp.asarray(np.arange(16, dtype='f').reshape(4, 4) ** 2)\n"
        "cp.fft.irfft(cp.fft.rfft(x)[1]).sum().get()\n"
        "total = x[1].sum()\n"
        "total.get(), total.get()\n"
    )
    command("record", "part.py", "-o", "step")
    restored, total = json.loads(command("replay", "step", "--json").stdout)["checksums"]["reads"]
    assert restored == pytest.approx(total)
    assert total != pytest.approx(16 + 25 + 36 + 49), "the recording holds the data"


@pytest.mark.slow
def test_a_script_that_ignores_ctrl_c_is_stopped_too(command, tmp_path):
    (tmp_path / "deaf.py").write_text(
        "import signal, tensorflow as tf\n"
        "signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
        "weights = tf.Variable(tf.ones(1000))\n"
        "step = tf.function(lambda: tf.reduce_sum(weights.assign_sub(weights / 8)))\n"
        "for _ in range(20_000):\n"
        "    float(step())\n"
        "print('ran to the end')"
    )
    result = command("record", "deaf.py", "-o", "step")
    assert "Recorded one step" in result.stderr and "ran to the end" not in result.stdout


def test_a_script_that_never_settles_is_refused(command, tmp_path):
    (tmp_path / "idle.py").write_text("print('no training')")
    result = command("record", "idle.py", "-o", "step", status=1)
    assert "ended before a steady step" in result.stderr
    assert not (tmp_path / "step").exists()


def test_the_first_format_still_gives_its_checksums(command):
    assert "Digest" in command("replay", RELEASED, "--expect", RELEASED_REPORT).stdout


@pytest.mark.slow
def test_a_broken_kernel_fails_the_check_that_a_sound_gpu_passes(command, pose):
    check = ("replay", RELEASED, "--steps", "0", "--expect", RELEASED_REPORT)
    assert "Mock" in command(*check, **pose(CLEARWING_CACHE_DIR="sound")).stdout
    # The checks before first use would replace the broken kernel.
    gpu = pose("bad-gradients", CLEARWING_CACHE_DIR="broken", CLEARWING_CHECKS="0")
    assert "the checksums differ" in command(*check, status=1, **gpu).stderr


def test_one_variable_may_differ_only_as_far_as_rounding_moves_it():
    def run(loss=1.0, first=1.0, rest=1.0):
        return Checksums([loss], [first] + [rest] * 500, "")

    calm, sensitive = run, lambda: run(first=1.02)
    assert run().agrees_with(run(first=1.0005), calm)
    assert not run().agrees_with(run(first=1.05), calm)
    assert run().agrees_with(run(first=1.05), sensitive)
    assert run().agrees_with(Checksums([1], [1.05] + [1] * 500, "", noise=0.02), calm)
    for wrong in (run(first=1.2), run(rest=1.002), run(loss=1.002), run(first=float("nan"))):
        assert not run().agrees_with(wrong, sensitive)


def test_nudged_data_changes_bits_and_little_else():
    replay = Replay(RELEASED)
    plain, nudged = replay.checked_step(), replay.nudged_checksums()
    assert plain.digest != nudged.digest
    assert plain.differences(nudged).worst_change < 1e-4


def test_initialising_variables_is_no_step(command, tmp_path):
    (tmp_path / "build.py").write_text(
        "import tensorflow as tf\n"
        "make = tf.function(lambda: tf.reduce_sum(tf.random.normal((4, 8)), 0))\n"
        "variables = [tf.Variable(make()) for _ in range(8)]"
    )
    assert "before a steady step" in command("record", "build.py", "-o", "step", status=1).stderr


def test_profile_lists_every_launch_and_writes_a_timeline(command, tmp_path):
    report = json.loads(command("profile", RELEASED, "--json", "--timeline", "trace").stdout)
    rows = {row["kernel"]: row for row in report["kernels"]}
    assert rows["conv_filter_gradient"]["flops"] == 2 * (8 * 6 * 6) * (3 * 3 * 4) * 8
    assert report["flops_per_second"] > 0 < report["bytes_per_second"]
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert len(spans) == sum(row["launches"] for row in report["kernels"])
    assert [span["ts"] for span in spans] == sorted(span["ts"] for span in spans)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "no recording"),
        (b"print('a script')", "no recording"),
        (RELEASED.read_bytes()[:-20], "damaged"),
        (gzip.compress(b"clearwing recording\n\x7e"), "version"),
    ],
    ids=["empty", "text", "cut short", "from the future"],
)
def test_a_bad_file_is_refused(command, tmp_path, contents, cause):
    (tmp_path / "bad").write_bytes(contents)
    message = command("replay", "bad", status=1).stderr
    assert cause in message
    assert "Traceback" not in message


def test_changed_bytes_load_or_are_refused(tmp_path):
    whole, generator, refused = gzip.decompress(RELEASED.read_bytes()), random.Random(0), 0
    for _ in range(200):
        changed = bytearray(whole)
        changed[generator.randrange(len(whole))] = generator.randrange(256)
        (tmp_path / "changed").write_bytes(gzip.compress(changed, 1))
        try:
            Replay(tmp_path / "changed").close()
        except (OSError, MemoryError, NotImplementedError):
            refused += 1
    assert refused > 20
