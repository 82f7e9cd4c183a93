"""RawKernel and RawModule: arguments, options, variables, and OpenCL C."""

import pickle

import numpy as np
import pytest

import clearwing
import clearwing.array as cp
from clearwing.array import _core

SAXPY = cp.RawKernel(
    """extern "C" __global__
    void saxpy(float a, const float *__restrict__ x, float *y, unsigned n) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        y[i] += x ? a * x[i] : a;
    }""",
    "saxpy",
)


def test_a_launch_writes_through_views_and_leaves_earlier_values():
    x, y = cp.arange(10, dtype=np.float32), cp.ones(12, np.float32)
    before = y * 2
    SAXPY((2,), (2,), (np.float32(2), x[1:], y[2:], np.int32(9)))
    assert y.get().tolist() == [1, 1, *range(3, 21, 2), 1]
    assert before.get().tolist() == [2] * 12


def test_structures_are_copied_whole_between_every_kind_of_memory():
    code = """
    struct Inner { short tag; float parts[3]; };
    union Either { char first; int words[2]; };
    struct Outer { Inner inner[2]; Either either; };
    __global__ void k(const Outer *from, Outer *to, Outer *again) {
      __shared__ Outer middle[4];
      int i = threadIdx.x;
      middle[i] = i % 2 ? from[i] : from[2 - i];
      __syncthreads();
      again[i] = to[i] = middle[3 - i];
    }"""
    words = np.arange(1, 41, dtype=np.int32).reshape(4, 10)
    to, again = cp.zeros((2, 4, 10), np.int32)
    cp.RawKernel(code, "k")((1,), (4,), (cp.array(words), to, again))
    assert to.tolist() == again.tolist() == words[[3, 0, 1, 2]].tolist()


def test_numbers_take_the_parameters_types():
    y = cp.zeros(3, np.float32)
    SAXPY((2,), (2,), (0.5, None, y, 3))
    SAXPY((2,), (2,), (2, 0, y[1:].data, np.int64(1)))
    assert y.get().tolist() == [0.5, 2.5, 0.5]


def test_bad_launches():
    y = cp.zeros(3, np.float32)
    for error, words, arguments in [
        (TypeError, "takes 4 arguments", (1, y, y)),
        (TypeError, "'x' of saxpy is a pointer", (1, 4096, y, 3)),
        (TypeError, "Unsupported type", (1, np.zeros(3), y, 3)),
        (TypeError, "'a' of saxpy is passed by value", (y, y, y, 3)),
        (TypeError, "is an integer", (1, y, y, 2.5)),
        (OverflowError, "32 bits", (1, y, y, 2**32)),
    ]:
        with pytest.raises(error, match=words):
            SAXPY((1,), (1,), arguments)
    with pytest.raises(ValueError, match="threads"):
        SAXPY((1,), (64, 64), (1, y, y, 3))
    with pytest.raises(ValueError, match="shared_mem"):
        SAXPY((1,), (1,), (1, y, y, 3), shared_mem=2**40)
    with pytest.raises(cp.cuda.driver.CUDADriverError, match="daxpy"):
        cp.RawModule(code=SAXPY.code).get_function("daxpy")


def test_attributes_and_pickling():
    copy, y = pickle.loads(pickle.dumps(SAXPY)), cp.zeros(1, np.float32)
    copy((2,), (2,), (3, None, y, 1))
    assert y.get()[0] == 3
    assert copy.attributes["max_threads_per_block"] >= 64


def test_templates_options_and_headers(tmp_path):
    (tmp_path / "scale.cuh").write_text("#pragma once\nstruct Scale { char tag; float2 by; };")
    code = """
    #include <scale.cuh>
    #include "scale.cuh"
    template <class T, int n> __global__ void fill(T *x, Scale s, complex<float> z, bool flag) {
      x[threadIdx.x] = n * BASE + EXTRA + s.by.y * z.imag() + flag;
    }"""
    options = ("--std=c++17", "-D BASE=10 -DEXTRA", "-I", str(tmp_path), "--use_fast_math")
    module = cp.RawModule(code=code, options=options, name_expressions=["fill<short, 3>"])
    module.compile()
    scale = np.array([(1, (2, 4))], np.dtype([("tag", "i8"), ("by", "f4", 2)]))
    x = cp.zeros(2, np.int16)
    module.get_function("fill<short,3>")((1,), (2,), (x, scale, 100j, True))
    assert x.get().tolist() == [432, 432]
    with pytest.raises(ValueError, match="one line"):
        cp.RawKernel(code, "fill", ("-DA=1\n#error",))


def test_kernels_share_a_modules_variables():
    module = cp.RawModule(
        code="""
        __constant__ float weights[3];
        __device__ int calls = 10;
        __device__ float weight() { return weights[threadIdx.x]; }
        __global__ void weigh(float *x) { x[threadIdx.x] = weight(); atomicAdd(&calls, 1); }"""
    )
    cp.ndarray(3, np.float32, module.get_global("weights"))[...] = cp.asarray([4, 5, 6], np.float32)
    x = cp.zeros(3, np.float32)
    for _ in range(2):
        module.get_function("weigh")((1,), (3,), (x,))
    assert x.get().tolist() == [4, 5, 6]
    assert cp.ndarray((), np.int32, module.get_global("calls")).get() == 16


def test_a_cast_that_drops_const_still_leaves_earlier_values():
    x = cp.asarray(np.ones(1, np.float32))
    before = x + 1
    cp.RawKernel("__global__ void k(const float *x) { *(float *)x = 5; }", "k")((1,), (1,), (x,))
    assert (before.get()[0], x.get()[0]) == (2, 5)


def test_opencl_c():
    code = """
    #define GLOBAL __global
    typedef uint count;
    __kernel void turn(constant float4 x[], GLOBAL float4 *const y, local float4 *spare, count n) {
      spare[get_local_id(0)] = x[get_global_id(0)].wzyx;
      barrier(CLK_LOCAL_MEM_FENCE);
      #pragma unroll 2
      for (int i = 0; i < 2; i++) y[get_global_id(0)] += spare[(n >> 1) - get_local_id(0)];
    }"""
    x, y = cp.arange(12, dtype=np.float32), cp.zeros(12, np.float32)
    cp.RawKernel(code, "turn")((1,), (2,), (x[4:], y[4:], 32, 2))
    assert y.get().tolist() == [0] * 4 + list(range(22, 6, -2))


@pytest.mark.not_under_wine("under Wine, what PoCL prints misses a Windows pipe")
def test_printf(python):
    program = r"""
import clearwing, clearwing.array as cp
code = r'__global__ void k(long long n) { printf("%lld %.1f %s\n", n, .5f, "ok"); }'
cp.RawKernel(code, "k")((1,), (1,), (2**40,))
clearwing.synchronize()
"""
    lines = python("-c", program).stdout.splitlines()
    assert lines == ["1099511627776 0.5 ok"]


@pytest.mark.parametrize("is_brief", [False, True])
def test_a_large_launch_is_submitted_by_itself_unless_it_is_brief(is_brief):
    source = "kernel void add(global int *x, ulong offset) { x[offset / 4 + get_global_id(0)]++; }"
    kernel = _core.Kernel(0, "add", "#define CW_IS_BRIEF\n" * is_brief + source)
    x = cp.zeros(1 << 14, "i")
    for _ in range(2):
        before = clearwing.stats()["submissions"]
        for _ in range(8):
            kernel.launch((256,), (64,), (x,), "u")
        total = x.get()
    assert (clearwing.stats()["submissions"] - before < 4) == is_brief
    assert (total == 16).all()
