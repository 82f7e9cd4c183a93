"""PyTorch's own lists of ops, modules and optimisers. docs/pytorch-coverage.md has the method."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import suite_checks
import suites
import torch

# The device has no compressed sparse tensors and no complex32, and says so.
LACKING = ("sparse", "Sparse", "complex32")
OTHER_DTYPES = ("bool", "int64", "float16", "bfloat16", "float64", "complex64")


def results_of(*arguments):
    """Those of the entries that the CPU can run."""
    command = [sys.executable, Path(suites.__file__), *arguments]
    environment = {**os.environ, "CLEARWING_STRICT": "0"}
    lines = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    results = [each for each in map(json.loads, lines.splitlines()) if each.get("samples") != 0]
    assert results
    return results


def failures(results):
    return {
        f"{each['suite']} {each['name']}": each["failure"] for each in results if "failure" in each
    }


def wrong(results):
    return {
        name: failure
        for name, failure in failures(results).items()
        if not any(word in failure for word in LACKING)
    }


@pytest.mark.linux_only("each entry runs in a forked worker")
def test_a_sample_of_each_list_matches_on_the_device():
    results = results_of("ops", "modules", "optimizers", "foreach", "--every=40")
    assert not wrong(results)
    assert sum(not each["fallbacks"] for each in results) >= 0.85 * len(results)


def test_a_wrong_number_or_distribution_fails():
    def scaled(device):
        return torch.full((3,), 1.0 if device == "cpu" else 1.01)

    def widened(device):
        return torch.randn(50) * (1.0 if device == "cpu" else 1.3)

    for outcome in (scaled, widened):
        with pytest.raises(AssertionError):
            suite_checks.compare(outcome, torch.float32, "")
    assert suite_checks.compare(lambda device: torch.randn(50), torch.float32, "")


@pytest.mark.linux_only("it forks")
def test_a_crash_costs_only_its_own_entry(program):
    program(f"""
        import os, sys
        sys.path.insert(0, {str(Path(suites.__file__).parent)!r})
        import suites

        checks = [lambda *_: os.kill(os.getpid(), 9), lambda *_: 1]
        jobs = [("", "", check, None, None) for check in checks]
        first, second = (result for _, result in suites.run(jobs, 1))
        assert "crashed" in first["failure"] and second["samples"] == 1
    """)


@pytest.mark.long
@pytest.mark.parametrize("suite", ["ops", "modules", "foreach"])
def test_nearly_all_match_and_most_stay_on_the_device(suite):
    results = results_of(suite)
    matching = [each for each in results if "failure" not in each]
    assert len(matching) >= 0.98 * len(results), failures(results)
    assert sum(not each["fallbacks"] for each in matching) >= 0.85 * len(results)
    assert not [name for name, failure in failures(results).items() if "crashed" in failure]


@pytest.mark.long
def test_the_optimizers_match():
    results = results_of("optimizers")
    assert not failures(results)
    assert not any(each["fallbacks"] for each in results)


@pytest.mark.long
def test_a_bad_call_raises_as_on_the_cpu():
    assert not failures(results_of("errors"))


@pytest.mark.long
@pytest.mark.parametrize("dtype", OTHER_DTYPES)
def test_other_dtypes_match(dtype):
    results = results_of(f"ops:{dtype}")
    assert len(wrong(results)) <= 0.02 * len(results), wrong(results)
