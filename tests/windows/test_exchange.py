"""Recordings and tuned profiles move between the systems. This runs on Linux, and starts Wine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHONS = {
    "linux": [sys.executable],
    "windows": [os.environ["WITH_WINE"], ROOT / "venv/Scripts/python.exe"],
}
NAME_PROFILE = """
import json
from clearwing import _library
print(json.dumps(_library.checked.cw_device_profile(_library.devices()[0]).decode()))
"""
# The whole command, with one candidate, which is kept whatever its speed.
TUNE = """
import sys
from clearwing._command import main
from clearwing._command._tuning import search
search.Search.run = lambda self: self.changes.update(cpu_gemm_depth=(128,))
sys.exit(main(["tune", "--base", "cpu", "--output", "模型.profile", sys.argv[1]]))
"""
both_ways = pytest.mark.parametrize(("here", "there"), [("linux", "windows"), ("windows", "linux")])


@pytest.fixture
def python_on(tmp_path):
    def run(system, *arguments, **variables):
        command, environment = [*PYTHONS[system], *arguments], os.environ | variables
        return subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=600)

    return run


@both_ways
def test_a_recording_gives_the_same_bits_on_the_other_system(python_on, here, there):
    script = ROOT / "tests/python/small_training.py"
    python_on(here, "-m", "clearwing", "record", script, "-o", "模型.rec", "5000")
    ours, theirs = (
        json.loads(python_on(system, "-m", "clearwing", "replay", "模型.rec", "--json"))
        for system in (here, there)
    )
    assert ours["launches"] == theirs["launches"] > 5
    assert ours["checksums"]["digest"] == theirs["checksums"]["digest"]


@both_ways
def test_a_tuned_profile_opens_on_the_other_system(python_on, tmp_path, here, there):
    python_on(here, "-c", TUNE, ROOT / "tests/python/recording-v1.rec")
    assert (tmp_path / "模型.profile").read_bytes().endswith(b"\ncpu_gemm_depth = 128\n")
    name = python_on(there, "-c", NAME_PROFILE, CLEARWING_PROFILE="模型.profile")
    assert json.loads(name) == "cpu + 模型.profile"
