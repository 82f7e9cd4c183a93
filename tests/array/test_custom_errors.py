"""What is wrong, or cannot be translated, gets a message with the construct and the user's line."""

import re

import numpy as np
import pytest

import clearwing.array as cp
from clearwing.array._core import CompileException
from clearwing.array._custom import rewriter

# What comes before the kernel, the kernel's one line, and words of the message.
IN_THE_KERNEL = [
    ("", 'asm volatile("mov.u32 %0, %laneid;" : "=r"(n));', "inline PTX"),
    ("", "auto f = [](int a) { return a; };", "lambdas"),
    ("", "*x = tex2D<float>(n, 0, 0);", "textures"),
    ("", "float *p = new float[n];", "dynamic allocation"),
    ("", "curandState state;", "cuRAND"),
    ("", "*x = *reinterpret_cast<float *>(n);", "device addresses"),
    ("", "k<<<1, 1>>>(x, n);", "launching a kernel"),
    ("", "*x = cub::ShuffleDown(1);", "'cub' is not a namespace"),
    ("", "*x = nothing;", "'nothing' is not a name"),
    ("", "*x = 1", "expected ';'"),
    ("", "*x = *x % 2;", "no '%' for 'float' and 'int'"),
    ("", "const int a = 1; a = 2;", "const"),
    ("", "float a[n];", "'n' is not an integer constant"),
    ("", "static int calls;", "static variables"),
    ("", "__shared__ float s[1]; float *p = n ? s : x;", "keeps to one kind"),
    ("", "__shared__ float s[1]; float *p = s; p = x;", "keeps to one kind"),
    ("", "if (threadIdx.x) __syncthreads(); else __syncthreads();", "different __syncthreads"),
    ("", "*x = threadIdx.x ? __shfl_sync(1, n, 0) : 0;", "statement of its own"),
    ("", "if (threadIdx.x) goto end; __syncthreads(); end:;", "goto"),
    ("", "*x = abs(complex<float>(1) % 2);", "no '%'"),
    ("", "atomicAdd((char *)x, 1);", "no 'atomicAdd' takes (char*, int)"),
    ("int f(long); int f(float);", "f(n);", "more than one 'f'"),
    ("int f(int);", "f(n);", "not defined"),
    ("void f(int &a) {}", "f(n + 1);", "no 'f' takes (int)"),
    ("int f(int a) { return a; }", "auto p = f;", "pointers to functions"),
]
BEFORE_THE_KERNEL = [
    ("#include <cub/cub.cuh>", "", "cub/cub.cuh"),
    ("#error not today", "", "not today"),
    ("#pragma pack(1)", "", "pack"),
    ("#if 1", "", "no #endif"),
    ("int f(int n) { return n ? f(n - 1) : 0; }", "f(n);", "recursion"),
    ("struct A {}; struct B : A {};", "B b;", "inheritance"),
    ("struct A { virtual void f(); };", "A a;", "virtual"),
    ("struct A { int a; ~A() { a = 1; } };", "A a;", "destructors"),
    ("struct A { int a; A() {} A(const A &b) { a = 1; } };", "A a;", "copy constructors"),
    ("struct A { int a : 3; };", "A a;", "bit-fields"),
    ("template <class... T> void f(T... a) {}", "f(1);", "variadic"),
    ('static_assert(sizeof(int) == 8, "wide");', "", "wide"),
]


@pytest.mark.parametrize(
    ("line", "before", "inside", "words"),
    [(3, *case) for case in IN_THE_KERNEL] + [(1, *case) for case in BEFORE_THE_KERNEL],
)
def test_refusals(line, before, inside, words):
    code = f"{before}\n__global__ void k(float *x, int n) {{\n{inside}\n}}"
    with pytest.raises(CompileException, match=re.escape(words)) as caught:
        cp.RawKernel(code, "k").compile()
    assert str(caught.value).startswith(f"kernel.cu:{line}: ")
    assert code.splitlines()[line - 1] in str(caught.value)


@pytest.mark.parametrize("parameter", ["float **x", "Holder x"])
def test_addresses_cannot_be_passed(parameter):
    code = f"struct Holder {{ float *p; }}; __global__ void k({parameter}) {{}}"
    with pytest.raises(CompileException, match="no device addresses"):
        cp.RawKernel(code, "k").compile()


@pytest.mark.parametrize(
    "code",
    [
        "kernel void k(global int *x) {\n\n *x = nothing;\n}",
        "__global__ void k(int *x) {\n\n goto nothing;\n}",
    ],
)
def test_the_drivers_messages_have_the_users_lines(code):
    with pytest.raises(CompileException, match=r"kernel.cu:3:.*nothing"):
        cp.RawKernel(code, "k").compile()


def test_fragments_count_their_own_lines():
    x = cp.zeros(3, np.float32)
    with pytest.raises(CompileException, match=r"operation:2: .*input"):
        cp.ElementwiseKernel("T x", "T y", "y = x;\nx = 1")(x)
    with pytest.raises(CompileException, match=r"preamble:1: .*'oops'"):
        cp.ElementwiseKernel("T x", "T y", "y = f()", preamble="T f() { return oops; }")(x)
    with pytest.raises(CompileException, match=r"reduce_expr:1: .*'c'"):
        cp.ReductionKernel("T x", "T y", "x", "a + c", "y = a", "0")(x)


def translated(statement, doubles):
    code = f"__global__ void k(float *x) {{ {statement} }}"
    return rewriter.translate(code, "k", rewriter.Options(), doubles)


def test_without_float64_only_literals_become_floats():
    source, report = translated("*x = sqrt(2) * M_PI + float16(0.5);", rewriter.Doubles.REFUSED)
    assert "double" not in source
    assert not re.search(r"\d\.\d+\b(?!f)", source)
    assert report["narrowed"]
    assert not translated("float half = 0.5;", rewriter.Doubles.REFUSED)[1]["narrowed"]
    for statement in ("double sum;", "*x = (double)1;", "complex<double> z;", "*x = 1e-300;"):
        with pytest.raises(rewriter.RefusedError, match="no float64"):
            translated(statement, rewriter.Doubles.REFUSED)
        assert "double" not in translated(statement, rewriter.Doubles.AS_FLOAT)[0]
