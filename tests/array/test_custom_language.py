"""CUDA C means what it means in CUDA. Each kernel holds many cases, since compiling is slow."""

import math

import numpy as np
import pytest
import scipy.special

import clearwing.array as cp


def evaluate(expressions, preamble="", setup="", dtype=np.float32):
    """Return each expression's value, where `one` is a 1 that no compiler can know."""
    ctype = {"f": "float", "i": "long long", "c": "complex<float>"}[np.dtype(dtype).kind]
    stores = "\n".join(f"out[{index}] = {text};" for index, text in enumerate(expressions))
    code = f"{preamble}\n__global__ void k({ctype} *out, int one) {{\n{setup}\n{stores}\n}}"
    out = cp.zeros(len(expressions), dtype)
    cp.RawKernel(code, "k")((1,), (1,), (out, 1))
    return dict(zip(expressions, out.get().tolist(), strict=True))


def test_integers_follow_cuda_where_opencl_differs():
    cases = {
        "abs(one) - 5": -4,
        "sizeof(long long) + 10 * sizeof(bool) + 100 * sizeof(float3)": 1218,
        "(long long)one << 40": 2**40,
        "max(-one, 2LL)": 2,
        "min(-one, 2u)": 2,
        "max((short)one, (char)3)": 3,
        "(1u << (31 + one)) - 1": 2**32 - 1,
        "-8 >> (39 + one)": -1,
        "(int)(3e10f * one)": 2**31 - 1,
        "(unsigned)(-2.5f * one)": 0,
        "int(NAN * one)": 0,
        "bool(256 * one) + bool(0.5f * one)": 2,
        "-7 / (one + one) * 10 + -7 % (one + one)": -31,
        "-7 / 2 * 10 + -7 % 2": -31,
        "(-1 < 0u) + 2 * (-one < 0L)": 2,
        "int(one + 1) * 3 + static_cast<int>(one + 1) * 5 - int{one - 2}": 17,
        "0xFFFFFFFF + 1": 0,
        "4294967295 + 1": 2**32,
        "0b101 + 017 + 1'000 + 'a' + '\\n'": 5 + 15 + 1000 + 97 + 10,
        "(unsigned char)(300 * one) + ~(unsigned char)one": 42,
        "(n *= 2.6f, n)": 7,
        "(cells[at++] += 1.5f, 10 * at + cells[0])": 12,
        "(flag += 2, flag)": 1,
        "__popc(255 * one) + __clz(one) + __ffs(8 * one) + __ffs(one - 1)": 8 + 31 + 4,
        "__brev(6 * one)": 0x60000000,
        "__float_as_int(1.0f * one)": 0x3F800000,
        "__float2int_rn(2.5f * one) + 10 * __float2int_rd(-0.5f * one)": -8,
        "__umulhi(0x80000000u, 6 * one) + __mul24(-3, one)": 0,
        "std::numeric_limits<short>::max() + INT_MIN": 32767 - 2**31,
        "half + local + global + kernel + constant + float8": 21,
        "!(0.5f * one) + 2 * (0.5f * one && one) + (0.25f * one ? 4 : 0)": 6,
    }
    setup = """int n = 3, at = 0, cells[2] = {1, 2}; bool flag = false;
               int half = 1, local = 2, global = 3, kernel = 4, constant = 5, float8 = 6;"""
    assert evaluate(list(cases), setup=setup, dtype=np.int64) == cases


def test_the_preprocessor():
    preamble = r"""
    #include <cupy/carray.cuh>
    #include "math_constants.h"
    #define SQUARE(x) ((x) * (x))
    #define JOIN(a, b) a ## b
    #define CALL(f, ...) f(__VA_ARGS__)
    #define LONG_ONE(x) \
        (x + /* a comment
        over lines */ 1)
    const int self = 4;
    #define self (self + 1)
    #if defined(SQUARE) && !defined NOTHING && (1 << 33) > UNKNOWN
    #  define CHOICE 1
    #elif 1 / 0
    #  error it's wrong
    #else
    #  define CHOICE 2
    #endif
    #undef NOTHING
    #line 100
    const int line = __LINE__;
    """
    cases = {
        "SQUARE(SQUARE(one + 1))": 16,
        "JOIN(o, ne) + JOIN(1, 0) + JOIN(, 5)": 16,
        "8 JOIN(>, >) one": 4,
        "CALL(max, one, CALL(abs, -3))": 3,
        "LONG_ONE(2)": 3,
        "self": 5,
        "CHOICE": 1,
        "line": 100,
    }
    assert evaluate(list(cases), preamble.replace("\n", "\r\n"), dtype=np.int64) == cases


CLASSES = """
namespace shapes {
enum class Kind : short { flat, round = 5, other };
struct Point {
  float x = 1, y = 2;
  __device__ float dot(const Point &p) const { return x * p.x + y * p.y; }
  __device__ Point &operator+=(Point p) { x += p.x; this->y += p.y; return *this; }
  __device__ friend Point operator*(float s, Point p) { return {s * p.x, s * p.y}; }
  __device__ float sum() const;
};
__device__ float Point::sum() const { return x + y; }
__device__ float first(Point p) { return p.x; }
}
using shapes::Point;
template <typename T, int N = 2> class Stack {
  T items[N];
  int count;
 public:
  __device__ Stack() : count(0) {}
  __device__ explicit Stack(T item) : Stack() { push(item); }
  __device__ void push(T item) { items[count++] = item; }
  __device__ T &operator[](int at) { return items[at]; }
  static constexpr int room = N;
};
template <class T> struct Code { static const int value = 0; };
template <class T> struct Code<T *> { static const int value = 1; };
template <> struct Code<float> { static const int value = 2; };
template <> struct Code<long long> { static const int value = 3; };
struct Add { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
template <class F> __device__ int fold(F f) { return f(3, 4); }
struct __align__(16) Padded { char c; short s; };
struct Mixed { char c; float2 pair; int tail[3]; };
union Bits { float f; unsigned u; };
__device__ int pick(int) { return 1; }
__device__ int pick(float) { return 2; }
template <class T> __device__ int pick(T) { return 3; }
template <class T> __device__ int pick(T *) { return 4; }
template <class T> __device__ int special(T) { return 1; }
template <> __device__ int special<short>(short) { return 2; }
template <class T, typename std::enable_if<std::is_integral<T>::value, int>::type = 0>
__device__ int kind(T) { return 1; }
template <class T, typename std::enable_if<!std::is_integral<T>::value, int>::type = 0>
__device__ int kind(T) { return 2; }
template <int n> __device__ int factorial() {
  if constexpr (n < 2) return 1; else return n * factorial<n - 1>();
}
constexpr int twice(int n) { return n ? 2 + twice(n - 1) : 0; }
template <class T> constexpr T tenth = T(25) / 10;
__device__ int pick(shapes::Kind) { return 5; }
__device__ int later(int a, int b = 10);
__device__ void exchange(float &a, float &b) { float t = a; a = b; b = t; }
template <class T> __device__ const T &larger(const T &a, const T &b) { return a > b ? a : b; }
template <class T, int n> __device__ int length(T (&)[n]) { return n; }
__device__ float second(const float *p) { return p[1]; }
__device__ int later(int a, int b) { return a + b; }
__device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z); }
__device__ float clamp(float x, float low, float high) { return -1; }
const float table[][2] = {1, 2, 3, 4, 5, 6};
int main() { auto never = [](int x) { return new int(x); }; }
"""


def test_functions_classes_and_templates():
    setup = """
    Point p, q = {3}; p += 2 * q;
    Stack<float, 3> stack(7); stack.push(8); stack[0] += one;
    __shared__ float shared[2]; float own[twice(2)] = {1, 2}, *late;
    shared[1] = 20; late = shared; out[1] = 300;
    float sum = second(own) + second(late) + second(out);
    float a = 1; exchange(a, shared[1]);
    float left = 1, right = 2; (one ? left : right) = 5;
    float (*rows)[2] = (float (*)[2])own;
    int steps = 0;
    again: switch (steps) { case 0: steps += 2; case 1: steps += 10; goto again; default: break; }
    """
    cases = {
        "p.dot(q) + p.sum() + first(p)": 33 + 13 + 7,
        "int(shapes::Kind::other) + 10 * pick(shapes::Kind::flat)": 56,
        "tenth<int> + tenth<float> + std::is_same_v<int, decltype(one + 'a')>": 5.5,
        "stack[0] * stack[1] + stack.room + Stack<int>::room": 69,
        "Code<int>::value + 10 * Code<int *>::value + 100 * Code<float>::value": 210,
        "fold(Add())": 7,
        "sizeof(Padded) + 100 * sizeof(Mixed)": 3216,
        "Bits{-0.0f}.u >> 31": 1,
        "pick(1) + 10 * pick(1.f) + 100 * pick('a') + 1000 * pick(own)": 4321,
        "Code<long>::value + 10 * Code<decltype(1L + 1LL)>::value": 30,
        "special(1) + 10 * special(short(1))": 21,
        "kind(1u) + 10 * kind(1.f)": 21,
        "factorial<5>()": 120,
        "later(1)": 11,
        "sum": 322,
        "a + 100 * shared[1]": 120,
        "larger(a, shared[1]) + larger(one + 1, 1)": 22,
        "left + 10 * right": 25,
        "length(own) + own[3] + rows[0][1]": 6,
        "(make_float3(1, 2, 3) + float3{4, 5, 6}).y": 7,
        "clamp(one, 0, 2)": -1,
        "table[one + 1][one] + sizeof table": 30,
        "steps": 12,
    }
    assert evaluate(list(cases), CLASSES, setup) == cases


def test_mathematics_takes_any_mixture_of_types():
    cases = {
        "max(x, 0)": 0.75,
        "min(NAN * x, 2.f)": 2,
        "abs(-x)": 0.75,
        "pow(x, 2)": 0.5625,
        "powf(2, x)": 2**0.75,
        "__expf(x) + std::log1p(x)": math.exp(0.75) + math.log1p(0.75),
        "erff(x) + erf(x)": 2 * math.erf(0.75),
        "fmodf(-7 * one, 2)": -1,
        "round(x + 1.75f) + 10 * rint(x + 1.75f)": 23,
        "isnan(x) + 2 * isinf(1 / (x - x)) + 4 * signbit(-x)": 6,
        "(sincosf(x, &s, &c), s / c)": math.tan(0.75),
        "frexpf(6 * one, &power) + ldexpf(x, 2)": 3.75,
        "__saturatef(2 * x) + __fmul_rn(x, x)": 1.5625,
        "normcdff(x)": scipy.special.ndtr(0.75),
        "normcdfinvf(x)": scipy.special.ndtri(0.75),
        "erfinvf(-x / 1024)": scipy.special.erfinv(-0.75 / 1024),
        "erfcinvf(1e-30f * one)": scipy.special.erfcinv(1e-30),
        "erfcxf(20 * x)": scipy.special.erfcx(15),
        "cyl_bessel_i0f(-20 * x) + cyl_bessel_i1f(x)": scipy.special.i0(15)
        + scipy.special.i1(0.75),
        "cyl_bessel_i1(-40 * x)": scipy.special.i1(-30),
        "not one or (one and x)": 1,
        "mad(x, 2, one) + clamp(x, 0, 0.5f)": 3,
    }
    got = evaluate(list(cases), setup="float x = 0.75f * one, s, c; int power;")
    assert got == pytest.approx(cases, rel=1e-5, abs=0)


def test_halves_round_where_cuda_rounds():
    third = float(np.float16(1 / 3))
    cases = {
        "a": third,
        "a * a": third * third,
        "h * h": float(np.float16(third * third)),
        "(a += 1000, a)": 1000.5,
        "one ? h : 0": third,
        "max(a, h)": 1000.5,
        "__half2float(__hadd(__float2half(2048), __half(one)))": 2048,
        "float16(1e6f * one)": math.inf,
        "__half_as_ushort(half(one)) + sizeof(half)": 0x3C02,
    }
    assert evaluate(list(cases), setup="float16 a = one / 3.f; __half h = a;") == cases


def test_complex_numbers():
    z, w = 0.5 - 1.25j, -2 + 0.75j
    cases = {
        "z * w - z / w": z * w - z / w,
        "2 * z + 1.5f - 1 / w": 2 * z + 1.5 - 1 / w,
        "conj(z) * abs(w) + arg(z) + norm(w)": z.conjugate() * abs(w) + np.angle(z) + abs(w) ** 2,
        "pow(z, w) + pow(z, 2)": z**w + z**2,
        "(z == z) + 2 * (z != 1) + z.real() * w.imag()": 3.375,
        "cuCmulf(z, make_cuComplex(0, w.x))": z * -2j,
        "(w *= z, w += one, w.imag(w.imag() + 1), w)": w * z + 1 + 1j,
    }
    for name in "exp log log10 sqrt sin cos tan sinh cosh tanh".split():  # noqa: SIM905
        cases[f"{name}(z)"] = getattr(np, name)(z)
    for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
        cases[f"a{name}(-z)"] = getattr(np, f"arc{name}")(-z)
    setup = "complex<float> z(0.5f * one, -1.25f); thrust::complex<float> w = {-2, 0.75f};"
    assert evaluate(list(cases), setup=setup, dtype=np.complex64) == pytest.approx(cases, rel=1e-5)
