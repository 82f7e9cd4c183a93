"""Operators and casts at the edges of each dtype, against `numba.njit`."""

import itertools
import math

import numba
import numpy as np
import pytest
from edges import assert_none, edges, for_casts, mismatch, pairs
from tiers import among

from clearwing import jit as cuda

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.usefixtures("float64"),
]
INTEGERS = "bBhHiIqQ"
# Operands are cut down where Numba has no answer, or has one that neither Python nor NumPy gives.
ON_INTEGERS = """
    ~a; -a; +a; abs(a); not a; -(-a); ~(-a); -a >> 1; ~a // 2; -a < 0; int(a); -int(a); -abs(a)
    a + b; a - b; a * b; a & b; a | b; a ^ b; ~(a & b); -(a - b); a < b; a == b; a >= b
    a // b; a % b; a // 4; a % 4; divmod(a, b)[1]; a << (b & 31); a >> (b & 31); a ** 2; a ** 3
    min(a, b); max(a, b); -max(a, b); ~(a if b else b); -round(a >> 11); a + True; a - 1
    np.int8(a); -np.uint8(a); ~np.uint16(a); np.int32(a) * b; -np.uint8(1); ~np.uint8(100)
    -np.int8(-128); np.negative(a); np.invert(a); np.abs(a); np.square(a); np.sign(a >> 1)
    np.add(a, b); np.subtract(a, b); np.multiply(a, b); np.floor_divide(a, b); np.remainder(a, b)
    np.maximum(a, b); np.bitwise_xor(a, b); np.less(a, b); -math.gcd(a, a)
"""
ON_FLOATS = """
    a // b; a % b; a / b; divmod(a, b)[0]; np.remainder(a, b); np.sign(a)
    a ** b; a ** 2; -a; abs(a); math.hypot(a, b); math.atan2(a, b); np.fmod(a, b); np.maximum(a, b)
"""


def compiled(expressions):
    lines = "".join(f"    out[i, {n}] = {text}\n" for n, text in enumerate(expressions))
    scope = {"np": np, "math": math}
    exec(f"def row(a, b, out, i):\n{lines}", scope)
    return scope["row"]


def on_device(expressions, first, second, dtype):
    row = cuda.jit(compiled(expressions), device=True)

    @cuda.jit
    def kernel(first, second, out):
        i = cuda.grid(1)
        if i < len(out):
            row(first[i], second[i], out, i)

    out = np.zeros((len(first), len(expressions)), dtype)
    kernel.forall(len(out), 32)(first, second, out)
    return out


def compare(text, dtypes, result, **options):
    expressions = [each.strip() for line in text.strip().splitlines() for each in line.split(";")]
    given = pairs(*(edges(np.dtype(each)) for each in dtypes))
    if given[0].dtype.kind == "i":  # Numba's quotient of these is 0
        given[1][(given[0] == np.iinfo(dtypes[0]).min) & (given[1] == -1)] = 1
    got = on_device(expressions, *given, result)
    expected, row = np.zeros_like(got), numba.njit(compiled(expressions), error_model="numpy")
    for i, pair in enumerate(zip(*given, strict=True)):
        row(*pair, expected, i)
    columns = zip(expressions, got.T, expected.T, strict=True)
    assert_none({text: mismatch(*pair, given, **options) for text, *pair in columns})


@pytest.mark.known_fault
def test_narrow_integers_are_negated_before_they_are_widened():
    p = np.uint8([0, 1, 100])
    assert on_device(["~a", "-a"], p, p, np.int64).T.tolist() == [[255, 254, 155], [0, 255, 156]]


@among("dtypes", [*(2 * each for each in INTEGERS), "bB", "Hi", "Ib", "qI"], ("BB", "ii"))
def test_integers_match_njit(dtypes):
    compare(ON_INTEGERS, dtypes, np.int64)


@among("dtypes", ["ff", "dd"], ["ff"])
def test_floats_match_njit(dtypes):
    compare(ON_FLOATS, dtypes, dtypes[0], units=8, zeros_have_signs=False)


def test_tanh_reaches_one():
    x = np.float32([np.inf, -np.inf, 50])
    assert on_device(["math.tanh(a)"], x, x, np.float32).ravel().tolist() == [1, -1, 1]


def test_a_constant_is_cast_as_a_variable_is():
    numbers = [3e9, -3e9, 1e30, -1.5, 300.7, math.inf]
    kinds = ["int8", "uint8", "int32", "uint32", "int64", "uint64"]
    given = np.array(numbers)
    variables = on_device([f"np.{kind}(a)" for kind in kinds], given, given, np.int64)
    casts = itertools.product(numbers, kinds)
    texts = [f"np.{kind}({number})".replace("inf", "math.inf") for number, kind in casts]
    assert (
        on_device(texts, given[:1], given[:1], np.int64).ravel().tolist()
        == variables.ravel().tolist()
    )
    assert variables[0].tolist() == [0, 0, -(2**31), 3 * 10**9, 3 * 10**9, 3 * 10**9]


def test_float16_is_copied_whole_and_rounded_once():
    x = np.arange(1 << 16, dtype=np.uint16).view("e")
    y = np.resize(for_casts(np.dtype(float)), len(x))
    got = on_device(["a", "-a", "b"], x, y, np.float16)
    assert got[:, :2].tobytes() == np.stack([x, -x], 1).tobytes()
    assert not mismatch(got[:, 2], y.astype("e"), [y])
