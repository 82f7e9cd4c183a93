"""Ufuncs, casts and copies at the edges of each dtype, against NumPy."""

import numpy as np
import pytest
from edges import BFLOAT16, DTYPES, assert_none, edges, mismatch, operands
from tiers import among, over

import clearwing.array as cp
from clearwing.array._ufuncs import by_name

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]
UFUNCS = {f.__name__: f for name in by_name if isinstance(f := getattr(np, name), np.ufunc)}
# Which zero these give depends on NumPy's version, dtype and processor.
EITHER_ZERO = ("fmax", "fmin", "maximum", "minimum", "nextafter")
COMPOSED = "reciprocal fmax fmin logaddexp logaddexp2 heaviside lcm divmod modf frexp nextafter"
LAYOUTS = {"packed": np.s_[:], "offset": np.s_[1:-2], "strided": np.s_[-2::-3]}


@pytest.mark.known_fault
def test_a_cast_out_of_range_has_one_answer():
    for count in (1, 2, 33):
        assert cp.asarray(np.full(count, 3e9, "f")).astype("i").tolist() == [-(2**31)] * count


@pytest.mark.parametrize("count", [1, 2, 33])
@pytest.mark.known_fault
def test_float64_is_rounded_to_float16_once(count):
    assert cp.asarray(np.full(count, 65519.99999)).astype("e").tolist() == [65504] * count
    assert cp.full(count, 65519.99999, "e").tolist() == [65504] * count


@pytest.mark.parametrize("count", [1, 2, 33])
@pytest.mark.known_fault
def test_a_reversed_copy_keeps_a_signalling_nan(count):
    copy = cp.asarray(np.full(count, 0x7C01, np.uint16).view("e"))[::-1].copy()
    assert copy.get().view(np.uint16).tolist() == [0x7C01] * count


@pytest.mark.parametrize("count", [1, 33])
@pytest.mark.known_fault
def test_infinite_operands(count):
    assert np.isnan((cp.asarray(np.full(count, np.inf, "f")) // 2.0).get()).all()
    assert cp.sign(cp.asarray(np.full(count, np.inf, "F"))).tolist() == [1] * count


def test_tanh_reaches_one():
    x = cp.asarray(np.float32([np.inf, -np.inf, 50]))
    in_cuda_c = cp.ElementwiseKernel("T x", "T y", "y = tanh(x) * tanhf(x * x)")
    for y in (cp.tanh(x), cp.tanh(x.astype("F")), in_cuda_c(x)):
        assert y.tolist() == [1, -1, 1]


def compare_ufuncs(names, dtype, index):
    arrays = operands(dtype)[:2]
    views, given = [cp.asarray(each)[index] for each in arrays], [each[index] for each in arrays]
    if dtype.kind == "i":
        views.append(views[1] & 63)
        given.append(given[1] & 63)
    results = {}
    for name in names:
        ufunc = UFUNCS[name]
        # NumPy refuses negative powers of integers.
        which = (0, -1) if name == "power" else range(ufunc.nin)
        try:
            expected = ufunc(*(given[i] for i in which))
        except TypeError:
            continue
        got = by_name[name](*(views[i] for i in which))
        for i, pair in enumerate(
            zip(got, expected, strict=True) if ufunc.nout > 1 else [(got, expected)]
        ):
            results[name, i] = pair
    found = {}
    for (name, i), (got, expected) in results.items():
        got = got.get()
        is_compared = given[0] != 0 if name == "reciprocal" and dtype.kind in "biu" else True
        if (name, i) == ("frexp", 1):  # C leaves it open, and this is glibc's choice
            expected[~np.isfinite(given[0])] = 0
        if name.startswith("logaddexp"):  # its error is that of its terms
            got, expected = (
                np.where(abs(expected) < 1, each + 2, each) for each in (got, expected)
            )
        units = 16 if dtype.kind == "c" else 2 if got.itemsize == 2 else 8
        has_signs = dtype.kind != "c" and name not in EITHER_ZERO
        found[name, i] = mismatch(got, expected, given, units, has_signs, is_compared)
    assert_none(found)


@over([*map(np.dtype, "ief")], "int32 float32")
def test_composed_ufuncs_match_numpy(dtype):
    compare_ufuncs(COMPOSED.split(), dtype, LAYOUTS["strided"])


@pytest.mark.long
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_every_ufunc_matches_numpy(dtype, layout):
    compare_ufuncs(UFUNCS, dtype, LAYOUTS[layout])


def test_ldexp_takes_exponents_that_float16_cannot_hold():
    x, n = np.float16([6e-8, 65504, 1, 0]), np.int32([39, -39, 70000, 70000])
    assert not mismatch(cp.ldexp(cp.asarray(x), cp.asarray(n)).get(), np.ldexp(x, n), [x, n])


def assigned(xp, x, index):
    result = xp.zeros_like(x)
    result[index] = x[: len(result[index])]
    return result


MOVES = {
    "reversed": lambda xp, x: x[::-1].copy(),
    "offset": lambda xp, x: x[3:].copy(),
    "transposed": lambda xp, x: x.reshape(256, -1).T.copy(),
    "where": lambda xp, x: xp.where(xp.arange(len(x)) % 3 == 0, x, x[::-1]),
    "signs": lambda xp, x: xp.stack([-x, abs(x)]),
    "gathered": lambda xp, x: x[xp.arange(len(x)) * 7 % len(x)],
    "scattered": lambda xp, x: assigned(xp, x, xp.arange(len(x)) * 7 % len(x)),
    "assigned": lambda xp, x: assigned(xp, x, np.s_[1::2]),
    "padded": lambda xp, x: xp.pad(x, 3),
    "rolled": lambda xp, x: xp.roll(x, 5),
    "repeated": lambda xp, x: xp.repeat(x, 2),
    "triangle": lambda xp, x: xp.tril(x.reshape(256, -1)),
    "filled": lambda xp, x: xp.broadcast_to(x[-2], (40,)).copy(),
    "compressed": lambda xp, x: x[xp.arange(len(x)) % 3 > 0],
}
QUICK_MOVES = ("reversed", "where", "signs", "gathered", "scattered")


@pytest.mark.parametrize("dtype", [np.dtype("e"), BFLOAT16], ids=str)
@among("name", MOVES, QUICK_MOVES)
def test_moves_keep_every_16_bit_pattern(name, dtype):
    bits = np.arange(1 << 16, dtype=np.uint16)
    got = MOVES[name](cp, cp.asarray(bits.view(dtype))).get()
    # ml_dtypes changes a NaN's payload with its sign.
    expected = MOVES[name](np, bits.view("e"))
    np.testing.assert_array_equal(got.view(np.uint16), expected.view(np.uint16))


@over([*map(np.dtype, "efd")], "float16")
@pytest.mark.parametrize("count", [100, pytest.param(1 << 16, marks=pytest.mark.long)])
def test_a_sort_keeps_every_bit(dtype, count):
    bits = np.random.default_rng(0).integers(0, 256, count * dtype.itemsize, np.uint8)
    x = np.concatenate([bits.view(dtype), edges(dtype), -edges(dtype)])
    whole = f"u{dtype.itemsize}"
    got = cp.sort(cp.asarray(x)).get()
    np.testing.assert_array_equal(got, np.sort(x, kind="stable"))
    np.testing.assert_array_equal(np.sort(got.view(whole)), np.sort(x.view(whole)))
    assert (
        cp.sort(cp.asarray(x), kind="stable").get().tobytes() == np.sort(x, kind="stable").tobytes()
    )


def test_cuda_c_copies_and_rounds_float16_as_numpy_does():
    kernel = cp.ElementwiseKernel("T x, float64 y", "T copy, T rounded", "copy = x; rounded = y")
    x = np.arange(1 << 16, dtype=np.uint16).view("e")
    y = (x.astype(float) + np.spacing(x).astype(float) / 2) * np.resize(
        [1, 1 - 1e-12, 1 + 1e-12], len(x)
    )
    y[-1] = 65519.99999
    copy, rounded = kernel(cp.asarray(x), cp.asarray(y))
    assert copy.get().tobytes() == x.tobytes()
    assert not mismatch(rounded.get(), y.astype("e"), [y])


@pytest.mark.parametrize(
    "names",
    [
        "sqrt exp log sinh",
        pytest.param("cos tan tanh asin acos acosh atanh", marks=pytest.mark.long),
    ],
)
def test_cuda_c_has_the_special_values_of_complex_functions(names):
    names, z = names.split(), edges(np.dtype("F"))
    outputs = ", ".join(f"T {name}_z" for name in names)
    kernel = cp.ElementwiseKernel("T z", outputs, "".join(f"{n}_z = {n}(z);" for n in names))
    results = zip(names, kernel(cp.asarray(z)), strict=True)
    expected = {name: getattr(np, name)(z) for name in names}
    if "sinh" in names:  # C leaves these signs open, and this is glibc's choice
        expected["sinh"].real[np.isinf(z.real) & ~np.isfinite(z.imag)] = np.inf
    assert_none({n: mismatch(r.get(), expected[n], [z], 16, False) for n, r in results})
