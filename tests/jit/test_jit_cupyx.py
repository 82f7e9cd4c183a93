"""cupyx.jit, and Numba's calls about the runtime."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clearwing.array as cp
from clearwing import jit as cuda
from clearwing.array.cupyx import jit


def test_a_kernel_with_shared_memory_atomics_and_ufuncs():
    @jit.rawkernel(device=True)
    def term(x):
        return cp.sqrt(x) * cp.float32(2)

    @jit.rawkernel()
    def total(x, result, size):
        own, partial = jit.threadIdx.x, jit.shared_memory(cp.float32, None)
        partial[own] = 0
        for i in jit.range(jit.grid(1), size, jit.gridsize(1), unroll=2):
            partial[own] += term(x[i])
        jit.syncthreads()
        if own == 0:
            for k in range(jit.blockDim.x):
                jit.atomic_add(result, 0, partial[k])

    host = np.arange(100, dtype="f")
    x, result = cp.asarray(host), cp.zeros(1, "f")
    total((2,), (16,), (x, result, np.uint32(100)), shared_mem=64)
    assert_allclose(result.get(), 2 * np.sqrt(host).sum(), 1e-6)
    assert "atomic" in total.cached_code


def test_shuffles_keep_within_their_width():
    @jit.rawkernel()
    def shuffled(x, flags):
        lane = jit.laneid()
        x[lane] = jit.shfl_down_sync(0xFFFFFFFF, lane, 1, width=8)
        jit.atomic_cas(flags, lane, 0, jit.warpsize)

    x, flags = cp.zeros(32, "i"), cp.asarray(np.arange(32, dtype="i") % 2)
    shuffled[1, 32](x, flags)
    assert_array_equal(x.get(), np.arange(32) + (np.arange(32) % 8 < 7))
    assert_array_equal(flags.get(), [32, 1] * 16)


def test_what_is_absent_is_named():
    with pytest.raises(NotImplementedError, match=r"cupyx\.jit\.cg\.this_grid"):
        jit.cg.this_grid()
    with pytest.raises(NotImplementedError, match="mode"):
        jit.rawkernel(mode="numpy")


def test_numbas_runtime_and_profiling_calls():
    assert cuda.runtime.get_version() == cuda.cudadrv.runtime.get_version() == (12, 9)
    assert cuda.is_supported_version()
    cuda.profile_start()
    with cuda.profiling():
        x = cuda.to_device(np.arange(3))
    cuda.profile_stop()
    assert_array_equal(x.copy_to_host(), [0, 1, 2])
