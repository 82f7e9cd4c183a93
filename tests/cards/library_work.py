"""Runs the kernels that the front ends bring themselves, for CLEARWING_DUMP_DIR."""

import ctypes
import itertools
import math
import os
from unittest.mock import patch

import numpy as np

import clearwing.array as cp
from clearwing import _library
from clearwing import jit as cuda
from clearwing.array import _core, _each
from clearwing.array.cupyx.scipy import ndimage, signal, sparse, special
from clearwing.array.cupyx.scipy.sparse import _products

TILED_PRODUCT = """
struct tile { float at[16][16]; };
struct place { int row, column; };
__device__ place here() {
  place p = {int(blockIdx.y * 16 + threadIdx.y), int(blockIdx.x * 16 + threadIdx.x)};
  return p;
}
extern "C" __global__ void tiled_product(const float *a, const float *b, float *c, int n) {
  __shared__ tile left, right;
  const place p = here();
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    left.at[threadIdx.y][threadIdx.x] = a[p.row * n + first + threadIdx.x];
    right.at[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * n + p.column];
    __syncthreads();
    for (int i = 0; i < 16; i++) sum = fmaf(left.at[threadIdx.y][i], right.at[i][threadIdx.x], sum);
    __syncthreads();
  }
  atomicAdd(c + p.row, sum / n);
}
"""
ASSERTING = """
__device__ int checked(int t) { assert(t < 64); return t; }
__global__ void asserting(float *x) {
  x[checked(threadIdx.x)] = 1;
  __syncthreads();
  x[checked(63 - threadIdx.x)] += 1;
}
"""


@cuda.jit
def row_sums(x, sums):
    partial = cuda.shared.array(64, np.float32)
    i, lane = cuda.grid(1), cuda.threadIdx.x
    partial[lane] = math.sqrt(abs(x[i // x.shape[1], i % x.shape[1]]))
    reach = 32
    while reach:
        cuda.syncthreads()
        if lane < reach:
            partial[lane] += partial[lane + reach]
        reach //= 2
    if lane == 0:
        cuda.atomic.add(sums, cuda.blockIdx.x, partial[0])


def library_results(dtype):
    generator = cp.random.default_rng(0)
    x = generator.standard_normal((64, 64), dtype)
    symmetric = x @ x.T + 64 * cp.eye(64, dtype=dtype)
    yield cp.nonzero(x > 0), cp.searchsorted(cp.sort(x[0]), x[1]), cp.histogram(x, 9)
    yield generator.standard_gamma(2, 99, dtype), generator.poisson(abs(x) * 9)
    for a in (symmetric, cp.stack([symmetric[:3, :3]] * 9)):
        yield cp.linalg.inv(a), cp.linalg.cholesky(a), cp.linalg.qr(a)
        yield cp.linalg.eigh(a), cp.linalg.svd(a)
    yield cp.linalg.eig(x[:9, :9])
    yield cp.fft.fft2(x), cp.fft.rfft(x[:, :60]), cp.fft.fft(x[:, :37])
    matrix = sparse.csr_matrix(x * (x > 1))
    yield matrix @ x[0], matrix @ x, (matrix @ matrix).toarray()
    yield special.erfinv(x / 9), special.gammainc(abs(x), abs(x)), special.j0(x)
    yield ndimage.median_filter(x, 3), ndimage.rotate(x, 30), ndimage.label(x > 0)
    yield ndimage.distance_transform_edt(x > -1)
    yield from signal_results(x.ravel())


def signal_results(x):
    """Sections with each form of state, a line in chunks, and a state too large for registers."""
    sos = np.array([[1, 2, 1, 1, -0.1, 0.01]] * 4, x.dtype)
    for line in (x, x * 1j):
        yield signal.sosfilt(sos, line), signal.upfirdn(x[:9], line, 3, 2)
    yield signal.sosfilt(sos, x, zi=signal.sosfilt_zi(sos))
    yield signal.lfilter(x[:99], sos[0, 3:], x)
    yield signal.find_peaks(x, distance=3, width=1)


def vkfft_results(dtype):
    """The profile that runs these would not choose VkFFT by itself."""
    os.environ["CLEARWING_VKFFT"] = "1"
    # One pass, two passes, a strided axis of mixed radices, and a prime.
    shapes = [(128, 1024, 1), (8, 1 << 14, 1), (129, 60, 17), (131, 1009, 1)]
    for shape, transform in zip(shapes, itertools.cycle([cp.fft.fft, cp.fft.ifft])):
        yield transform(cp.ones(shape, np.result_type(dtype, np.complex64)), axis=1)
        assert not any(plan.is_refused for _, plan in cp.fft.config.get_plan_cache()), shape
    del os.environ["CLEARWING_VKFFT"]


def gpu_results(dtype):
    """The kernels that only a GPU's profile would choose."""
    _library.library.cw_private_linear_limits().contents.poses_as_gpu = True
    x = cp.random.default_rng(0).standard_normal((130, 130), dtype)
    definite = x @ x.T + 130 * cp.eye(130, dtype=dtype)
    yield cp.linalg.inv(x), cp.linalg.cholesky(definite), cp.linalg.qr(x), cp.linalg.eigh(definite)
    yield cp.linalg.det(x)
    with patch.object(_each, "is_cpu", lambda _: False), patch.object(_products, "_TILED_FROM", 0):
        yield sparse.csr_matrix(x) @ x[0], ndimage.median_filter(x, 5)
        yield cp.random.default_rng(0).integers(0, 9, 9)


def suppression_results():
    """No array function reaches this kernel. Its teams are as a GPU has them."""
    _library.library.cw_private_linear_limits().contents.poses_as_gpu = True
    device = _library.devices()[0]
    one = _library.checked.cw_scalar(device, _library.binding.CW_FLOAT32, 1)
    boxes, scores = (
        _library.checked.cw_broadcast(one, 3, (ctypes.c_int64 * 3)(1, 1, size)) for size in (4, 1)
    )
    yield _library.checked.cw_suppress(
        boxes, scores, _library.binding.cw_suppression(1), ctypes.pointer(ctypes.c_void_p())
    )


def users_results():
    x, sums = cp.ones((64, 64), np.float32), cp.zeros(64, np.float32)
    cp.RawKernel(TILED_PRODUCT, "tiled_product")((4, 4), (16, 16), (x, x, sums, np.int32(64)))
    row_sums[64, 64](x, sums)
    yield sums
    yield cp.ElementwiseKernel("T x", "T y", "y = x * x / (x + i)", "squared")(x * 1j)
    cp.RawKernel(ASSERTING, "asserting")((1,), (64,), (sums,))
    yield cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "norm")(x, axis=1)


if __name__ == "__main__":
    dtypes = [np.float32, *[np.float64] * _core.has_float64(0)]
    for results in (
        *map(library_results, dtypes),
        *map(vkfft_results, dtypes),
        users_results(),
        *map(gpu_results, dtypes),
        suppression_results(),
    ):
        for _ in results:
            cp.cuda.Device().synchronize()
