"""Every row of the op table, every cast and every promotion, against NumPy; and the host's
arithmetic on scalars against the kernels'."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from edges import BFLOAT16, assert_none, for_casts, from_parts, mismatch, operands, ordinary
from engine_api import DTYPES, OPS, apply, call, layout_of, lib, upload
from tiers import over

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def truncate_divide(a, b):
    if a.dtype.kind == "f":
        return np.trunc(np.divide(a, b, dtype=np.promote_types(a.dtype, np.float32)))
    return (a - np.fmod(a, b)) // b


def mapped(function):
    return lambda a: np.vectorize(function, otypes=[float])(a.astype(float))


def log_gamma(x):
    return math.inf if abs(x) > 1e306 or (x <= 0 and x == int(x)) else math.lgamma(x)


SPECIAL = "ERFCX ERFINV ERFCINV NDTRI DIGAMMA"
REFERENCES = {
    "TRUNCATE_DIVIDE": truncate_divide,
    "ATAN2": np.arctan2,
    "BITWISE_NOT": np.invert,
    "SHIFT_LEFT": np.left_shift,
    "SHIFT_RIGHT": np.right_shift,
    "POPCOUNT": lambda a: np.bitwise_count(a.view(f"u{a.itemsize}")),
    "RINT": lambda a: a if a.dtype.kind in "biu" else np.rint(a),
    "RECIPROCAL": lambda a: 1 / a,
    "RSQRT": lambda a: 1 / np.sqrt(a),
    "SIGMOID": lambda a: 1 / (1 + np.exp(-a)),
    "ERF": mapped(math.erf),
    "ERFC": mapped(math.erfc),
    "LGAMMA": mapped(log_gamma),
    "COMPLEX": from_parts,
    "SELECT": np.where,
    "LDEXP": lambda a, b: np.ldexp(a, np.fmin(np.fmax(b, -9999), 9999).astype(np.int32)),
    "LOGB": lambda a: np.where(np.isfinite(a) & (a != 0), np.frexp(a)[1] - 1, np.log2(abs(a))),
    **{f"A{name.upper()}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"A{name.upper()}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
}
BITWISE = "BITWISE_AND BITWISE_OR BITWISE_XOR BITWISE_NOT SHIFT_LEFT SHIFT_RIGHT POPCOUNT GCD"
ONLY_REAL = f"""FLOOR_DIVIDE REMAINDER TRUNCATE_DIVIDE FMOD ATAN2 HYPOT COPYSIGN CBRT SIGMOID ERF
    ERFC LGAMMA FLOOR CEIL TRUNC SIGNBIT COMPLEX LDEXP LOGB {SPECIAL}"""
REFUSED = {"f": BITWISE.split(), "V": BITWISE.split(), "c": f"{BITWISE} {ONLY_REAL}".split()}
# The other ops of real numbers are exact, or correctly rounded.
ROUNDED = """POWER ATAN2 HYPOT RSQRT CBRT EXP EXP2 EXPM1 LOG LOG2 LOG10 LOG1P SIGMOID SIN COS TAN
    ASIN ACOS ATAN SINH COSH TANH ASINH ACOSH ATANH ERF ERFC LGAMMA"""
FOLDED = "ADD SUBTRACT MULTIPLY MAXIMUM NEGATIVE LESS EQUAL SELECT"
QUICK = "bool int8 int32 uint64 float16 float32 complex64"


def taken(op, given):
    return given[: lib.cw_op_arity(OPS.index(op))]


def expected_of(op, result_dtype, arrays):
    if op == "POWER" and result_dtype.kind == "i":  # NumPy refuses negative exponents
        a, b = (x.astype(result_dtype) for x in arrays)
        return np.where(b >= 0, a ** np.maximum(b, 0), np.where(abs(a) == 1, a ** (b & 1), 0))
    if result_dtype.kind != "b" and np.can_cast(arrays[0].dtype, result_dtype) and op != "COMPLEX":
        arrays = [x.astype(result_dtype) for x in arrays]
    if arrays[0].dtype in (BFLOAT16, np.float16) or op == "COMPLEX":
        arrays = [x.astype(np.promote_types(x.dtype, np.float32)) for x in arrays]
    return (REFERENCES.get(op) or getattr(np, op.lower()))(*arrays)


def apply_all(values, ops=OPS):
    """Every op that takes these operands. Holding them all lets them share kernels."""
    refused = REFUSED.get(values[0].dtype.kind, ())
    return {op: apply(op, *taken(op, values)) for op in ops if op not in refused}


def computed(values, ops=OPS):
    return {op: result.numpy() for op, result in apply_all(values, ops).items()}


def viewed(array, index):
    """Return `array[index]` as a view of device memory, even if it has one element."""
    return call("view", upload(array), layout_of(array[index], array))


@pytest.mark.parametrize("name", ["float32", "bfloat16", "complex64"])
def test_ops_refuse_what_they_do_not_take(name):
    values = [upload(np.ones(2, name))] * 2
    for op in REFUSED[np.dtype(name).kind]:
        with pytest.raises(NotImplementedError, match=f"{op} does not take {name}"):
            apply(op, *taken(op, values))


@over(DTYPES, QUICK)
def test_ops_match_numpy(dtype):
    arrays = operands(dtype)
    found = {}
    for op, got in computed([*map(upload, arrays), upload(arrays[0])]).items():
        # TensorFlow's random ops and tests/array/test_special.py have the references of these.
        if op in ("PHILOX", "NORMAL") or op in SPECIAL.split():
            continue
        given = taken(op, arrays)
        expected = expected_of(op, got.dtype, given).astype(got.dtype)
        if dtype.kind == "c":
            found[op] = mismatch(got, expected, given, 16, zeros_have_signs=False)
        else:
            units = (op in ROUNDED.split()) * (1 if got.itemsize == 2 else 8)
            if op == "LGAMMA":  # the error of Python's own is absolute near its zeros
                units /= np.clip(np.nan_to_num(abs(expected.astype(float))), 1e-4, 1)
            found[op] = mismatch(got, expected, given, units)
    assert_none(found)


@over(DTYPES, QUICK)
def test_the_host_folds_scalars_to_the_kernels_bits(dtype):
    arrays = operands(dtype)
    arrays.append(arrays[0])
    whole = computed([*map(upload, arrays)])
    folded = {op: np.zeros_like(result) for op, result in whole.items()}
    is_folded = {op: np.zeros(len(result), bool) for op, result in whole.items()}
    for row in range(0, len(arrays[0]), 1 + len(arrays[0]) // 1000):
        for op, result in apply_all([upload(array[row]) for array in arrays]).items():
            if lib.cw_value_is_on_host(result):
                folded[op][row], is_folded[op][row] = result.numpy(), True
    assert_none(
        {
            op: mismatch(folded[op], whole[op], taken(op, arrays), where=is_folded[op])
            for op in whole
        }
    )
    assert dtype.kind == "c" or all(is_folded[op].any() for op in FOLDED.split())


@pytest.mark.parametrize(
    ("name", "ops"),
    [
        ("float32", ["EXP", "LOG", "COS", "POWER"]),
        *(pytest.param(name, OPS, marks=pytest.mark.long) for name in ("int8", "f2", "f4", "f8")),
    ],
)
def test_one_element_alone_gives_what_it_does_among_many(name, ops):
    arrays = operands(np.dtype(name))
    arrays.append(arrays[0])
    whole = computed([*map(upload, arrays)])
    rows = np.arange(0, len(arrays[0]), 1 + len(arrays[0]) // 200)
    alone = [computed([viewed(a[[row, row]], np.s_[:1]) for a in arrays], ops) for row in rows]
    given = [each[rows] for each in arrays]
    got = {op: np.concatenate([each[op] for each in alone]) for op in alone[0]}
    assert_none({op: mismatch(got[op], whole[op][rows], taken(op, given)) for op in got})


def assert_accurate_and_folded(op, arrays, units):
    got = apply(op, *map(upload, arrays)).numpy()
    exact = getattr(np, op.lower())(*(each.astype(np.longdouble) for each in arrays))
    assert not mismatch(got, exact.astype(got.dtype), arrays, units)
    for row in range(0, len(got), 41):
        alone = apply(op, *(upload(each[row]) for each in arrays))
        assert lib.cw_value_is_on_host(alone)
        assert alone.numpy().tobytes() == got[row].tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_powers_are_accurate_and_the_same_on_the_host(dtype):
    random, about = np.random.default_rng(0), np.finfo(dtype)
    logs = np.concatenate([random.uniform(-size, size, 20000) for size in (1e-5, 0.01, 0.5, 9)])
    bases = np.exp(logs).astype(dtype)
    results = random.uniform(np.log(about.smallest_subnormal) - 2, np.log(about.max) + 2, len(logs))
    assert_accurate_and_folded("POWER", [bases, (results / logs).astype(dtype)], 1)


def test_near_cosines_are_accurate_and_the_same_on_the_host():
    around_zero = np.float32(np.pi / 2) + np.arange(-50, 50, dtype="f") * 2**-23
    angles = np.concatenate([np.linspace(-3.5, 3.5, 40001, dtype="f"), around_zero])
    assert_accurate_and_folded("COS", [angles], 1.5)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_small_whole_powers_are_products(dtype):
    x = ordinary(np.dtype(dtype), 96, 0)
    for exponent, expected in enumerate([x, x * x, x * x * x, (x * x) * (x * x)], 1):
        power = apply("POWER", upload(x), upload(np.array(exponent, dtype)))
        np.testing.assert_array_equal(power.numpy(), expected, strict=True)


def nearest_bfloat16(number):
    """ml_dtypes rounds twice, by way of float32."""
    number = number.real.item()
    if not 1e-30 < abs(number) < 1e38:
        return number
    unit = Fraction(2) ** (math.frexp(number)[1] - 8)
    return float(round(Fraction(number) / unit) * unit)


def cast_by_numpy(array, dtype):
    if dtype == BFLOAT16:
        return np.array([*map(nearest_bfloat16, array)], float).astype(dtype)
    if array.dtype.kind in "biu" or dtype.kind not in "iu":
        return array.astype(dtype)
    # Out of range, NumPy's own answer depends on the processor and on the array's length.
    limit = 2**63 if dtype.itemsize == 8 or dtype == np.uint32 else 2**31
    most = 2**64 if dtype == np.uint64 else limit
    whole = [int(x) if -limit < x < most else -limit for x in array.real.astype(float).tolist()]
    return np.array([x % 2**64 for x in whole], np.uint64).astype(dtype)


@over(DTYPES, f"{QUICK} int64 float64")
def test_casts_match_numpy_in_kernels_and_on_the_host(dtype):
    array = for_casts(dtype)
    whole = upload(array)
    results = {target: call("cast", whole, target) for target in DTYPES}
    found = {}
    for target, result in results.items():
        expected = cast_by_numpy(array, target)
        found[target] = mismatch(result.numpy(), expected, [array])
        alone = [call("cast", upload(number), target) for number in array]
        on_host = np.array([lib.cw_value_is_on_host(each) for each in alone], bool)
        assert on_host.mean() > 0.8 or dtype.kind == "c"
        got = np.array([each.numpy() for each in itertools.compress(alone, on_host)], target)
        found[f"{target} on the host"] = mismatch(got, expected[on_host], [array[on_host]])
    assert_none(found)


@pytest.mark.parametrize("dtype", [DTYPES[9], BFLOAT16], ids=str)
def test_rounding_to_16_bits_is_exact_inside_a_kernel(dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype).astype(np.float32)
    with np.errstate(all="ignore"):
        ties = (every[1:] + every[:-1]) / 2
        array = np.concatenate([every, ties, np.nextafter(ties, np.inf), [65520, 7e4]], dtype="f4")
        expected = array.astype(dtype).astype(np.float32)
    there_and_back = call("cast", call("cast", upload(array), dtype), array.dtype)
    np.testing.assert_array_equal(there_and_back.numpy(), expected)
    for index in range(0, len(array), 97):
        on_host = call("cast", upload(array[index]), dtype).numpy()
        np.testing.assert_array_equal(on_host.astype(np.float32), expected[index])


def test_promotion_matches_numpy():
    for a, b in itertools.product(NUMPY_DTYPES, repeat=2):
        assert DTYPES[lib.cw_promote(DTYPES.index(a), DTYPES.index(b))] == np.promote_types(a, b)


@pytest.mark.parametrize(
    "names", ["float32 int32", "int64 uint16", "uint8 float32", "float16 int16"]
)
def test_bitcast_matches_numpy(names):
    source, target = map(np.dtype, names.split())
    array = np.random.default_rng(0).integers(1, 60, (3, 8)).astype(source)
    result = call("bitcast", apply("ADD", upload(array), upload(array)), target).numpy()
    assert result.tobytes() == (array + array).tobytes()
    assert result.shape == array.view(target).shape
