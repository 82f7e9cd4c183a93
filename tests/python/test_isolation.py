"""The driver's LLVM and TensorFlow's share a process without crashing it."""

import importlib.util

import pytest

COMPUTE = """
import numpy, clearwing
from clearwing._command._tensor import upload
assert upload(numpy.ones(50, "f4")).apply("negative").numpy().sum() == -50
assert clearwing.stats()["compiles"] > 0
"""
# TensorFlow 2.20 and later do the last step by themselves.
EXPORT_LLVM = """
import ctypes, tensorflow
ctypes.CDLL(tensorflow.sysconfig.get_lib() + "/libtensorflow_framework.so.2", ctypes.RTLD_GLOBAL)
"""
LOAD_DRIVER = "import clearwing; clearwing.synchronize()\n"

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="no TensorFlow")


@pytest.fixture
def empty_caches(tmp_path):
    folder = str(tmp_path)
    return {"CLEARWING_DEVICE": "pocl", "CLEARWING_CACHE_DIR": folder, "POCL_CACHE_DIR": folder}


@pytest.mark.slow
@pytest.mark.parametrize("start", ["", LOAD_DRIVER], ids=["tensorflow first", "driver first"])
def test_a_kernel_compiles_in_either_order(python, empty_caches, start):
    python("-c", f"{start}{EXPORT_LLVM}{COMPUTE}", **empty_caches)


@pytest.mark.slow
def test_a_replaced_allocator_works_or_is_named(python, empty_caches):
    variables = {"LD_PRELOAD": "libtcmalloc_minimal.so.4", **empty_caches}
    assert "cannot be preloaded" not in python("-c", COMPUTE, **variables).stderr
    result = python("-c", f"{EXPORT_LLVM}\n{COMPUTE}", status=1, **variables)
    assert "out of LD_PRELOAD" in result.stderr
