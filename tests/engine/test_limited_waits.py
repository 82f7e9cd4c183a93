"""Calls that are repeated until they are done, as front ends make them to answer Ctrl-C."""

from pathlib import Path

import pytest

PROGRAM = """
import ctypes, time
import numpy as np
from engine_api import lib, reduce, upload

total, deadline = reduce("sum", upload(np.ones((8, 16), "f")), (0, 1), False), time.time() + 60
while time.time() < deadline:
    lib.cw_limit_waits(1e-3)
    lib.cw_download(total, ctypes.byref(ctypes.c_float()))
    if b"not done yet" not in lib.cw_last_error():
        break
print(lib.cw_last_error())
"""


@pytest.mark.slow
@pytest.mark.unposed
def test_a_build_that_outlasts_the_limit_still_reports_its_failure(python, tmp_path):
    """The flag makes the name of the kernel for reductions a syntax error."""
    result = python(
        "-c",
        PROGRAM,
        PYTHONPATH=str(Path(__file__).parent),
        CLEARWING_DEVICE="pocl",
        CLEARWING_CACHE_DIR=str(tmp_path / "cache"),
        POCL_EXTRA_BUILD_FLAGS="-Dreduce_rows=0",
    )
    assert "build kernel 'reduce_rows'" in result.stdout
