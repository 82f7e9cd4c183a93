"""Tests of other modules, run again with the kernels that a GPU gets."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.unposed
TESTS = Path(__file__).parents[1]


def run_again(python, modules, marks):
    pytest_alone = "-m", "pytest", "-q", "-p", "no:cacheprovider"
    python(*pytest_alone, "-m", marks, *modules, CLEARWING_PROFILE="gcn", timeout=3000)


@pytest.mark.slow
def test_known_faults_stay_mended(python):
    modules = [path for path in TESTS.glob("*/test_*.py") if "mark.known_fault" in path.read_text()]
    run_again(python, sorted(modules), "known_fault and not long")


@pytest.mark.long
@pytest.mark.parametrize(
    ("module", "marks"),
    [
        ("array/test_array_edges.py", "not long"),
        ("array/test_array_numerics.py", "long"),
        ("tensorflow/test_numerics.py", "long or not long"),
    ],
)
def test_sweeps_pass(python, module, marks):
    run_again(python, [TESTS / module], marks)
