"""Whole programs: the alias, three copies of LLVM, `print`, and a device with no float64."""

import importlib.util
import itertools
import re
import textwrap
from pathlib import Path

import pytest

KERNEL = """
import numpy as np

@numba.cuda.jit
def double(values):
    values[numba.cuda.grid(1)] *= 2

values = np.arange(4, dtype=np.int32)
double[1, 4](values)
assert values.tolist() == [0, 2, 4, 6]
assert numba.njit(lambda x: x * 2)(2) == 4
"""


def test_the_alias_replaces_a_numba_cuda_that_is_already_in_use(python):
    start = """
        import numba, numba.cuda, clearwing
        assert numba.cuda.__name__ == "numba.cuda"
        clearwing.alias()
        assert numba.cuda.jit is clearwing.jit.jit
        from numba import cuda, ocl, roc
        from numba.cuda.cudadrv.devicearray import DeviceNDArray
        from numba.cuda.random import create_xoroshiro128p_states
        assert cuda is ocl is roc is clearwing.jit
        ufunc = numba.vectorize(["int32(int32)"], target="cuda")(lambda x: -x)
        assert type(ufunc).__module__.startswith("clearwing.")
    """
    python("-c", textwrap.dedent(start) + KERNEL)


@pytest.mark.not_under_wine("under Wine, what PoCL prints misses a Windows pipe")
def test_an_unchanged_program_prints_from_a_kernel(command, tmp_path):
    (tmp_path / "program.py").write_text(
        "from numba import cuda\n"
        "@cuda.jit\n"
        "def hello():\n"
        "    print('100%d \"é\" cw_x_1??/', cuda.grid(1) - 3, (True, 2))\n"
        "hello[1, 1]()\n"
        "cuda.synchronize()\n"
    )
    assert command("run", "program.py").stdout == '100%d "é" cw_x_1??/ -3 (1, 2)\n'


def test_a_program_that_only_uses_njit_loads_no_front_end(command, tmp_path):
    program = """
        import sys, numba
        assert numba.njit(lambda x: x + 1)(1) == 2
        assert not hasattr(numba, "no_such_name")
        assert not {"clearwing.jit", "clearwing.array"} & set(sys.modules)
        ufunc = numba.vectorize(["int32(int32)"], target="cuda")(lambda x: -x)
        assert type(ufunc).__module__.startswith("clearwing.")
        assert numba.cuda is numba.ocl is numba.roc is sys.modules["clearwing.jit"]
    """
    (tmp_path / "program.py").write_text(textwrap.dedent(program))
    command("run", "program.py")


@pytest.mark.parametrize("first", ["clearwing.jit", "numba.cuda"])
def test_a_module_of_ours_can_be_what_imports_numba(python, first):
    python("-c", f"import clearwing; clearwing.alias(); import {first}, numba" + KERNEL)


def test_importing_starts_no_device(python):
    python(
        "-c", "import clearwing.jit as j; assert not j.is_available()", CLEARWING_DEVICE="none such"
    )


IMPORTS = {
    "tensorflow": "import tensorflow as tf",
    "numba": "import numba; assert numba.njit(lambda x: x + 1)(1) == 2",
    "clearwing": "import clearwing; clearwing.alias()",
}
ORDERS = [
    pytest.param(order, id="-".join(order), marks=[pytest.mark.long] * (index > 0))
    for index, order in enumerate(itertools.permutations(IMPORTS))
]


# The folder tests/tensorflow can be found too, but has no origin.
@pytest.mark.slow
@pytest.mark.skipif(
    not getattr(importlib.util.find_spec("tensorflow"), "origin", None), reason="needs TensorFlow"
)
@pytest.mark.parametrize("order", ORDERS)
def test_tensorflow_numba_and_clearwing_in_any_order(python, tmp_path, order):
    work = """
        compiles = clearwing.stats()["compiles"]
        assert tf.reduce_sum(tf.constant([1.0, 2, 3]) ** 2) == 14
        assert clearwing.stats()["compiles"] > compiles > 0
    """
    program = "\n".join([*(IMPORTS[name] for name in order), KERNEL, textwrap.dedent(work)])
    caches = ("CLEARWING_CACHE_DIR", "POCL_CACHE_DIR", "NUMBA_CACHE_DIR")
    python("-c", program, **dict.fromkeys(caches, str(tmp_path / "cache")))


@pytest.mark.rusticl
@pytest.mark.unposed
def test_a_device_without_float64_narrows_with_a_warning(python):
    program = """
        import math, numpy as np, clearwing.jit as cuda
        from clearwing.array import _core
        assert not _core.has_float64(0)

        @cuda.jit("void(float64[:], complex128[:], float64)")
        def halve(values, roots, offset):
            i = cuda.grid(1)
            values[i] = math.sqrt(i) * 0.5 + offset + values[i] / 3
            roots[i] = values[i] * 1j

        values, roots = np.arange(4.0), cuda.device_array(4, complex)
        halve[1, 4](values, roots, 0.1)
        expected = np.sqrt(np.arange(4)) * 0.5 + 0.1 + np.arange(4) / 3
        np.testing.assert_allclose([values, roots.copy_to_host().imag], [expected] * 2, rtol=1e-6)
        assert "double" not in "".join(halve.inspect_source().values())
    """
    software = {"RUSTICL_ENABLE": "llvmpipe", "LP_CL": "1", "RUSTICL_FEATURES": ""}
    result = python("-c", textwrap.dedent(program), CLEARWING_DEVICE="rusticl", **software)
    assert (
        "NarrowingWarning: the device has no float64, so halve computes in float32" in result.stderr
    )
    assert "float64 arrays become float32" in result.stderr


@pytest.mark.skipif(not importlib.util.find_spec("gpuctypes"), reason="needs gpuctypes")
@pytest.mark.parametrize(("page", "examples"), [("numba.md", 1), ("custom-kernels.md", 5)])
def test_the_manuals_examples(python, page, examples):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert python("-c", program).stdout == "[1. 3. 5. 7.]\n" * examples
