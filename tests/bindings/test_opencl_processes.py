"""The choice of devices, and the life of a process, each in a process of its own."""

import pytest


def test_the_variable_chooses_among_several_devices(on_two_devices):
    on_two_devices("""
import io, os, sys, pytest, clearwing
clearwing.alias("opencl4py")
import opencl4py as cl

def chosen(text):
    os.environ["PYOPENCL_CTX"] = text
    return [device.path for device in cl.Platforms().create_some_context().devices]

sys.stdin = io.StringIO("0:1\\n")
assert chosen("") == ["0:0"]
assert chosen(" 0 : 1\\r\\n") == chosen("1") == chosen(":1") == ["0:1"]
assert chosen("0:1,0") == ["0:1", "0:0"]
errors = {"gpu": ValueError, "0:-1": ValueError, "1:0": IndexError, "0:2": IndexError}
for text, error in errors.items():
    with pytest.raises(error, match="PYOPENCL_CTX"):
        chosen(text)
sys.stdin.isatty = lambda: True
assert chosen("") == ["0:1"]
""")


def test_gemm_runs_on_a_device_not_in_use_and_in_a_context_of_two(on_two_devices):
    on_two_devices("""
import numpy as np, pytest
from clearwing import opencl as cl
from clearwing.opencl import blas

platform = cl.Platforms().platforms[0]
a, buffers = np.arange(64, dtype=np.float32).reshape(8, 8), []
for devices in (platform.devices[1:], platform.devices):
    context = platform.create_context(devices)
    queue, result = context.create_queue(devices[-1]), np.empty_like(a)
    buffers.append(x := context.create_buffer(cl.CL_MEM_COPY_HOST_PTR, a))
    blas.CLBLAS().sgemm([queue], 0, 0, 0, 8, 8, 8, 1, x, x, 1, x)
    queue.read_buffer(x, result)
    np.testing.assert_array_equal(result, a @ a + a)
with pytest.raises(cl.CLRuntimeError, match="CL_INVALID_CONTEXT"):
    queue.read_buffer(buffers[0], result)
""")


def test_with_no_device_the_list_is_empty_and_a_context_says_why(python, no_drivers):
    source = """
from clearwing import opencl as cl
print(list(cl.Platforms()), cl.Platforms().dump_devices())
cl.Platforms().create_some_context()
"""
    result = python("-c", source, status=1, **no_drivers)
    assert result.stdout == "[] No OpenCL devices available.\n"
    assert "CL_DEVICE_NOT_FOUND" in result.stderr and "install a driver" in result.stderr


WITH_A_BUFFER = """
import os, numpy as np
from clearwing import opencl as cl
context = cl.Platforms().create_some_context()
queue = context.create_queue(context.devices[0])
buffer = context.create_buffer(cl.CL_MEM_READ_WRITE, size=1 << 22)
"""
LEAVE_WORK = """
program = context.create_program("kernel void k(global int *x) { x[get_global_id(0)]++; }")
kernel = program.get_kernel("k")
kernel.set_args(buffer)
for _ in range(50):
    queue.execute_kernel(kernel, [1 << 20], None, need_event=False)
raise SystemExit(3)
"""


def test_exit_waits_for_work(python):
    python("-c", WITH_A_BUFFER + LEAVE_WORK, status=3, PYOPENCL_CTX="0:0")


@pytest.mark.linux_only("it forks")
def test_a_forked_child_gets_an_error_and_its_parent_goes_on(python):
    forking = """
if os.fork() == 0:
    try:
        queue.finish()
    except RuntimeError as error:
        print(error, flush=True)
    del queue, buffer
    raise SystemExit
assert os.wait()[1] == 0
"""
    source = WITH_A_BUFFER + forking + LEAVE_WORK
    assert "'spawn'" in python("-c", source, status=3, PYOPENCL_CTX="0:0").stdout
