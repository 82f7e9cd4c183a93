"""Runs this folder's tests on the test driver, dividing as roughly as a Radeon under Mesa."""

from importlib.util import find_spec
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
UNCURED = """
import numpy as np, clearwing.array as cp
source = '''
kernel void raw(global float *narrow, global double *wide) {
  int i = get_global_id(0);
  float x = narrow[i];
  double y = wide[i];
  vstore3((float3)(x / x, 49 * x / 49.0f / (i + 1), cw_divide(x, x)), i, narrow + 1000);
  y /= wide[i];
  vstore2((double2)(y, cw_divide(wide[i], wide[i])), i, wide + 1000);
}'''
narrow, wide = cp.arange(1, 4001, dtype=np.float32), cp.arange(1, 3001, dtype=np.float64)
cp.RawKernel(source, "raw")((10,), (100,), (narrow, wide))
errors = abs(narrow[1000:].get().reshape(-1, 3) - 1), abs(wide[1000:].get().reshape(-1, 2) - 1)
print(*errors[0].max(axis=0), *errors[1].max(axis=0))
"""
FLOOR_DIVISION = """
import clearwing.tensorflow, numpy as np, tensorflow as tf
for dtype in (tf.float32, tf.float64):
    k, same = (tf.constant(np.arange(1, 10_001), dtype) for _ in range(2))
    for result in (k // same, tf.truncatediv(k, same), k * 41 // 41.0 - k + 1):
        assert "CPU" not in result.device and result.numpy().tolist() == [1] * 10_000
"""


@pytest.fixture
def posed(python, pose):
    return lambda words, *arguments: python(*arguments, **pose(words)).stdout


def test_the_pose_spoils_the_operator_and_the_probe_finds_that_out(posed):
    """Without the word `rusticl`, the table of traits knows nothing of this driver."""
    errors = map(float, posed("rough", "-c", UNCURED).split())
    narrow, by_literal, narrow_cured, wide, wide_cured = errors
    assert 0 < narrow < 2**-22 and 0 < by_literal < 2**-21 and 2**-26 < wide < 2**-23
    assert narrow_cured == wide_cured == 0


@pytest.mark.slow
def test_the_cures_pass_this_folders_tests(posed):
    files = FOLDER / "test_quotients.py", FOLDER / "test_float64_functions.py"
    summary = posed("rough rusticl pocl", "-m", "pytest", "-q", "-p", "no:cacheprovider", *files)
    assert "passed" in summary and "skipped" not in summary


@pytest.mark.skipif(not find_spec("tensorflow"), reason="TensorFlow is not installed")
def test_tensorflows_floor_division_is_exact(posed):
    posed("rough rusticl pocl", "-c", FLOOR_DIVISION)
