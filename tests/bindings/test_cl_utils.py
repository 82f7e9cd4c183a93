"""cl_utils, with buffers made and read through gpuctypes as its users do."""

import ctypes
import gc

import numpy as np
import pytest

cl = pytest.importorskip("gpuctypes.opencl")
cl_utils = pytest.importorskip("clearwing.cl_utils")

# The kernel comes last, where counting characters instead of bytes would cut it short.
SOURCE = (
    "// größer: π ≈ 3\nkernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }"
)


@pytest.fixture
def handles(monkeypatch):
    monkeypatch.delenv("OPENCL_CTX", raising=False)
    monkeypatch.setattr("sys.stdin", None)
    context, device, queue = cl_utils.create_context()
    yield context, device, queue
    cl_utils.cl_check(cl.clReleaseCommandQueue(queue))
    cl_utils.cl_check(cl.clReleaseContext(context))


def test_gpuctypes_accepts_the_handles(handles, context):
    scale = cl_utils.cl_compile(*handles, SOURCE, ["scale"]).scale
    gc.collect()
    host, status = np.arange(8, dtype=np.float32), ctypes.c_int32()
    x = cl.clCreateBuffer(handles[0], cl.CL_MEM_COPY_HOST_PTR, 32, host.ctypes.data, status)
    cl_utils.cl_check(status.value)
    scale(x, ctypes.c_float(2), 8)
    scale(x, np.float32(10), 4)
    scale(x, np.float32(10), 0)
    cl_utils.cl_check(
        cl.clEnqueueReadBuffer(handles[2], x, 1, 0, 32, host.ctypes.data, 0, None, None)
    )
    assert host.tolist() == [0, 20, 40, 60, 8, 10, 12, 14]
    assert cl_utils.cl_get_device_name(handles[1]).decode().strip() == context.devices[0].name
    platform = cl.cl_platform_id()
    cl.clGetDeviceInfo(handles[1], cl.CL_DEVICE_PLATFORM, 8, ctypes.byref(platform), None)
    assert cl_utils.cl_get_platform_name(platform).decode() == context.platform.name


def test_every_status_is_checked(handles):
    scale = cl_utils.cl_compile(*handles, SOURCE, ["scale"]).scale
    with pytest.raises(RuntimeError, match=r"CL_INVALID_ARG_SIZE.*argument 0"):
        scale(ctypes.c_int16(), ctypes.c_float(), 1)
    with pytest.raises(RuntimeError, match="takes 2 arguments"):
        scale(cl.cl_mem(), 1)
    with pytest.raises(TypeError, match="c_float"):
        scale(cl.cl_mem(), 2.0, 1)
    with pytest.raises(RuntimeError, match="CL_INVALID_KERNEL_NAME"):
        cl_utils.cl_compile(*handles, SOURCE, ["absent"])
    with pytest.raises(RuntimeError, match="undeclared_thing"):
        cl_utils.cl_compile(*handles, "kernel void k() { undeclared_thing++; }", ["k"])
    with pytest.raises(
        RuntimeError, match=r"(?s)OpenCL Error -5.*CL_OUT_OF_RESOURCES.*while mapping"
    ):
        cl_utils.cl_check(-5, "while mapping")


@pytest.mark.parametrize(("text", "error"), [("zero", ValueError), ("0:99", IndexError)])
def test_a_bad_choice_names_the_variable(text, error, monkeypatch):
    monkeypatch.setenv("OPENCL_CTX", text)
    with pytest.raises(error, match="OPENCL_CTX"):
        cl_utils.create_context()


def test_texts_become_c_strings():
    strings = cl_utils.to_char_p_p(["π", ""])
    gc.collect()
    assert [ctypes.string_at(string) for string in strings] == ["π".encode(), b""]
