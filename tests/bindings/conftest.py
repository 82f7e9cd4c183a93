"""A context on the device in use, with a queue and a few kernels."""

import numpy as np
import pytest

from clearwing import opencl as cl
from clearwing.opencl._platforms import device_in_use

SOURCE = """
kernel void axpy(global float *y, global const float *x, float a) {
  size_t i = get_global_id(0);
  y[i] += x ? a * x[i] : a;
}
kernel void reverse_groups(global int *x, local int *tile) {
  tile[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
"""


@pytest.fixture(scope="session")
def context():
    device = device_in_use(cl.Platforms(), 0)
    return device.platform.create_context([device])


@pytest.fixture(scope="session")
def kernels(context):
    return context.create_program(SOURCE)


@pytest.fixture
def queue(context):
    return context.create_queue(context.devices[0])


@pytest.fixture
def upload(context):
    return lambda array: context.create_buffer(cl.CL_MEM_COPY_HOST_PTR, array)


@pytest.fixture
def download(queue):
    def read(buffer, dtype=np.float32):
        host = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        queue.read_buffer(buffer, host)
        return host

    return read


@pytest.fixture
def on_two_devices(python):
    """Return a function that runs source where PoCL's two devices are all that there is."""
    if not any("Portable" in platform.name for platform in cl.Platforms()):
        pytest.skip("only PoCL can pose as two devices")
    two = {
        "OCL_ICD_VENDORS": "pocl.icd",
        "OCL_ICD_FILENAMES": "",
        "POCL_DEVICES": "pthread pthread",
        "CLEARWING_DEVICE": "",
    }
    return lambda source, **variables: python("-c", source, **two | variables)
