"""Profile files as people write them, and `clearwing tune`."""

import json
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from clearwing._command._tuning import profiles, search, trials

NAME_PROFILE = """
from clearwing import _library
name = _library.library.cw_device_profile(_library.devices()[0])
print(name.decode() if name else _library.last_error())
"""
MULTIPLY = """
import numpy as np
from clearwing._command._tensor import upload
x = upload(np.ones((9, 9), np.float32))
print((x @ x).numpy().sum())
"""
PRODUCT = ("product", "64")


@pytest.fixture
def profile_of(python, tmp_path):
    def run(contents):
        (tmp_path / "Mine.profile").write_bytes(contents)
        return python("-c", NAME_PROFILE, CLEARWING_PROFILE=" Mine.profile ").stdout.strip()

    return run


@pytest.fixture
def runner(tmp_path, monkeypatch):
    monkeypatch.delenv("CLEARWING_PROFILE", raising=False)
    return trials.Trials("cpu", tmp_path, 300, lambda description: None)


def test_a_profile_of_the_first_release_still_opens(python, tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("tuned-v1.profile"), tmp_path)).name
    name, total = python("-c", NAME_PROFILE + MULTIPLY, CLEARWING_PROFILE=path).stdout.splitlines()
    assert name == f"gcn + {path}"
    assert float(total) == 9**3


def test_a_file_may_be_saved_by_any_editor(profile_of):
    contents = b"\xef\xbb\xbf# mine\r\n\r\n  VERSION=1\r\nBase =\tGCN # AMD\r\ntile_1 = 0"
    assert profile_of(contents) == "gcn + Mine.profile"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"version = 1\nbase = gcn\ntile_1 = fast\n", "line 3 of the profile Mine.profile"),
        (b"version = 1\nbase = gcn\nlaunch_cost = 99999999999\n", "line 3"),
        (b"version = 1\nbase = gcn\nwinograd_cots = 0\n", 'unknown key "winograd_cots"'),
        (b"version = 1\nbase = gcn\ntile_33 = 0\n", 'unknown key "tile_33"'),
        (b"version = 2\nbase = gcn\n", "clearwing tune"),
        (b"version = 1\nbase = voodoo\n", "base = cpu"),
        (b"\0\1\2", "is not a profile"),
    ],
)
def test_a_bad_file_is_refused(profile_of, contents, cause):
    assert cause in profile_of(contents)


def test_an_unknown_profile_is_refused(python):
    assert "use cpu, gcn" in python("-c", NAME_PROFILE, CLEARWING_PROFILE="voodoo").stdout


def test_an_impossible_tile_is_refused(python, tmp_path):
    profiles.save(tmp_path / "odd.profile", "gcn", {"tile_1": (100, 100, 8, 8, 8, 50, 2)})
    result = python("-c", MULTIPLY, CLEARWING_PROFILE="odd.profile", status=1)
    assert "tile_1 of the profile" in result.stderr


@pytest.mark.slow
def test_trials_tell_right_from_wrong_and_broken(runner, tmp_path):
    assert runner.baseline(PRODUCT) > 0
    assert runner.seconds(PRODUCT, {"cpu_gemm_depth": (32,)}, "") < math.inf
    assert runner.seconds(PRODUCT, {"cpu_shape": (0,)}, "") == math.inf
    saved = next(tmp_path.glob("*.npy"))
    result = np.load(saved)
    result[3, 5] += 0.1
    np.save(saved, result)
    assert runner.seconds(PRODUCT, {}, "") == math.inf
    assert runner.verdicts == {"correct": 1, "failed": 1, "wrong": 1}


class ImaginaryDevice:
    """Stands in for Trials. One new tile and one setting are faster, and another is wrong."""

    def baseline(self, workload):
        return 1.0

    def seconds(self, workload, changes, description):
        if changes.get("depthwise_rows") == (4,):
            return math.inf
        has_tile = any(line[:5] == (64, 64, 8, 8, 8) for line in changes.values())
        return (0.5 if has_tile else 1) * (0.9 if changes.get("winograd_cost") == (25,) else 1)


def test_the_search_keeps_only_what_is_faster():
    best = search.Search(ImaginaryDevice(), profiles.shipped("gcn"), None)
    best.run()
    assert sorted(line[:5] for line in best.changes.values()) == [(25,), (64, 64, 8, 8, 8)]
    assert (best.seconds_before, best.seconds_after) == (1, 0.45)


@pytest.mark.long
def test_later_programs_use_the_saved_profile(python, tmp_path):
    home = {"XDG_CONFIG_HOME": str(tmp_path), "APPDATA": str(tmp_path), "CLEARWING_PROFILE": ""}
    # The whole command, with one candidate.
    script = """if True:
        import sys
        from clearwing._command import main
        from clearwing._command._tuning import search
        search.Search._choices = lambda self: iter([{"cpu_gemm_depth": (128,)}])
        sys.exit(main(["tune", "--json", "--base", " CPU "]))"""
    report = json.loads(python("-c", script, **home).stdout)
    assert report["complete"]
    assert report["trials"]["correct"] > 0 == report["trials"]["wrong"]
    assert 0 < report["seconds_after"] <= report["seconds_before"]
    assert Path(report["saved"]).parent == tmp_path / "clearwing" / "profiles"
    assert python("-c", NAME_PROFILE, **home).stdout.strip() == f"cpu + {report['saved']}"
    assert python("-c", MULTIPLY, **home).stdout.strip() == "729.0"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--duration", "nan"], 2, "--duration must be"),
        (["--duration", "0.001"], 1, "raise --duration"),
        (["--base", "voodoo"], 1, "use cpu, gcn"),
        (["-o", "missing/my.profile"], 1, "cannot write"),
        (["missing.step"], 1, "missing.step"),
    ],
)
def test_bad_arguments_are_refused(command, tmp_path, arguments, status, cause):
    result = command("tune", *arguments, status=status, XDG_CONFIG_HOME=str(tmp_path))
    assert cause in result.stderr
    assert not any(files for _, _, files in os.walk(tmp_path))
