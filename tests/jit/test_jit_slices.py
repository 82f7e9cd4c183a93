"""On a GPU the first launch of a user's kernel runs as slices, and sees the same grid."""

from pathlib import Path

import numpy as np

import clearwing
import clearwing.array as cp
from clearwing import jit as cuda

GEOMETRY = """
__global__ void k(int *out) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int *own = out + 7 * (block * blockDim.x + threadIdx.x);
  own[0] = blockIdx.z; own[1] = blockIdx.y; own[2] = blockIdx.x; own[3] = threadIdx.x;
  own[4] = gridDim.x; own[5] = gridDim.y; own[6] = gridDim.z;
}"""
IN_OPENCL = """
long place(void) { return get_global_id(1) * get_global_size(0) + get_global_id(0); }
kernel void k(global long *out) { out[place()] += place() + get_global_offset(1); }"""
ATOMIC = "__global__ void k(int *out) { atomicAdd(out, 1); }"


def slices_of(function, *arguments):
    before = clearwing.stats()["slices"]
    function(*arguments)
    return clearwing.stats()["slices"] - before


def check_arrays():
    for axis in range(3):
        grid = tuple(np.roll([500, 2, 3], axis).tolist())
        out = cp.empty((*grid[::-1], 4, 7), np.int32)
        assert slices_of(cp.RawKernel(f"#define k k{axis}{GEOMETRY}", "k"), grid, (4,), (out,)) > 1
        np.testing.assert_array_equal(out.get()[..., :4], np.stack(np.indices(out.shape[:4]), -1))
        assert (out.get()[..., 4:] == grid).all()
    out = cp.zeros(12000, np.int64)
    assert slices_of(cp.RawKernel(IN_OPENCL, "k"), (2, 500), (4, 3), (out,)) > 1
    np.testing.assert_array_equal(out.get(), np.arange(12000))
    # Blocks that can all run at once may be waiting for each other.
    assert slices_of(cp.RawKernel(ATOMIC, "k"), (40,), (64,), (cp.zeros(1, np.int32),)) == 0
    # Up to 32 MiB, a transform is known to be brief.
    x, results = np.random.default_rng(0).random((66_000, 64)).astype(np.complex64), []
    for rows in (4096, len(x)):
        slices = slices_of(lambda signal: results.append(cp.fft.fft(signal)), cp.asarray(x[:rows]))
        assert slices == 0 if rows == 4096 else slices > 1
        np.testing.assert_allclose(results[-1].get(), np.fft.fft(x[:rows]), atol=1e-4)


def check_numba():
    @cuda.jit
    def stride(out):
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[i] += cuda.blockIdx.x

    out = np.zeros(10000, np.int32)
    assert slices_of(stride[500, 8], out) > 1
    np.testing.assert_array_equal(out, np.arange(10000) // 8 % 500)


def test_cuda_opencl_numba_and_transforms(python, pose, tmp_path):
    python(
        "-c",
        "import test_jit_slices as t; t.check_arrays(); t.check_numba()",
        PYTHONPATH=str(Path(__file__).parent),
        **pose("polaris"),
        CLEARWING_CHECKS="0",
        CLEARWING_CACHE_DIR=str(tmp_path),
    )
