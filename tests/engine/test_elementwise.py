"""Every row of the op table, every cast and every promotion, against NumPy."""

import contextlib
import itertools
import math

import numpy as np
import pytest
from engine_api import DTYPES, OPS, apply, call, lib, upload

BFLOAT16 = DTYPES[10]
NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]


def truncate_divide(a, b):
    if a.dtype.kind == "f":
        return np.trunc(np.divide(a, b, dtype=np.promote_types(a.dtype, np.float32)))
    return (a - np.fmod(a, b)) // b


def floor_divide(a, b):
    return np.where(np.isinf(a) | np.isinf(b), a / b, a // b) if a.dtype.kind == "f" else a // b


def mapped(function):
    return lambda a: np.vectorize(function, otypes=[float])(a.astype(float))


def log_gamma(x):
    return math.inf if math.isinf(x) or (x <= 0 and x == int(x)) else math.lgamma(x)


REFERENCES = {
    "TRUNCATE_DIVIDE": truncate_divide,
    "FLOOR_DIVIDE": floor_divide,
    "ATAN2": np.arctan2,
    "BITWISE_NOT": np.invert,
    "SHIFT_LEFT": np.left_shift,
    "SHIFT_RIGHT": np.right_shift,
    "POPCOUNT": lambda a: np.bitwise_count(a.view(f"u{a.itemsize}")),
    "RSQRT": lambda a: 1 / np.sqrt(a),
    "SIGMOID": lambda a: 1 / (1 + np.exp(-a)),
    "ERF": mapped(math.erf),
    "ERFC": mapped(math.erfc),
    "LGAMMA": mapped(log_gamma),
    "COMPLEX": np.vectorize(complex),
    "SELECT": np.where,
    "LDEXP": lambda a, b: np.ldexp(a, np.fmin(np.fmax(b, -9999), 9999).astype(np.int32)),
    "LOGB": lambda a: np.where(np.isfinite(a) & (a != 0), np.frexp(a)[1] - 1, np.log2(abs(a))),
    **{f"A{name.upper()}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"A{name.upper()}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
}
TOLERANCES = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 4e-6, "complex64": 2e-5}


def samples(dtype, count, seed):
    """Ordinary numbers, and the dtype's awkward ones in a seeded order."""
    rng = np.random.default_rng(seed)
    if dtype.kind == "c":
        return (rng.normal(size=count) + 1j * rng.normal(size=count)).astype(dtype)
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.kind in "iu":
        awkward = [0, 1, np.iinfo(dtype).max, np.iinfo(dtype).min, -(dtype.kind == "i")]
        ordinary = rng.integers(-9 * (dtype.kind == "i"), 10, count - 20).tolist()
    else:
        awkward = [0, -0.0, np.inf, -np.inf, np.nan]
        ordinary = (rng.normal(size=count - 20) * 3).tolist()
    return rng.permutation(np.array(awkward * 4 + ordinary, dtype))


def assert_close(got, expected, what):
    if got.dtype.kind in "biu":
        np.testing.assert_array_equal(got, expected, err_msg=what)
        return
    tolerance = TOLERANCES.get(got.dtype.name, 1e-13)
    wide = complex if got.dtype.kind == "c" else float
    expected = np.asarray(expected).astype(got.dtype).astype(wide)
    np.testing.assert_allclose(got.astype(wide), expected, tolerance, tolerance / 8, err_msg=what)


def expected_of(op, result_dtype, arrays):
    if op == "POWER" and result_dtype.kind == "i":  # NumPy refuses negative exponents
        a, b = (x.astype(result_dtype) for x in arrays)
        return np.where(b >= 0, a ** np.maximum(b, 0), np.where(abs(a) == 1, a ** (b & 1), 0))
    if arrays[0].dtype == BFLOAT16:
        arrays = [x.astype(np.float32) for x in arrays]
    elif (
        result_dtype.kind != "b" and np.can_cast(arrays[0].dtype, result_dtype) and op != "COMPLEX"
    ):
        arrays = [x.astype(result_dtype) for x in arrays]
    return (REFERENCES.get(op) or getattr(np, op.lower()))(*arrays)


def apply_all(arrays):
    """Every op that takes these operands. Holding them all lets them share kernels."""
    values = [upload(array) for array in arrays]
    results = {}
    for op in (op for op in OPS if op != "PHILOX"):
        with contextlib.suppress(NotImplementedError):
            results[op] = apply(op, *values[: lib.cw_op_arity(OPS.index(op))])
    return results


def check_all(arrays, results):
    assert len(results) > 25
    for op, result in results.items():
        operands = arrays[: lib.cw_op_arity(OPS.index(op))]
        with np.errstate(all="ignore"):
            assert_close(result.numpy(), expected_of(op, result.dtype, operands), op)


QUICK = {"bool", "int8", "int32", "uint64", "float16", "float32", "complex64"}


def marked(dtypes):
    return [
        pytest.param(d, id=d.name, marks=[] if d.name in QUICK else pytest.mark.long)
        for d in dtypes
    ]


@pytest.mark.parametrize("dtype", marked(DTYPES))
def test_ops_match_numpy(dtype):
    arrays = [samples(dtype, 96, seed) for seed in range(3)]
    check_all(arrays, apply_all(arrays))


@pytest.mark.parametrize("dtype", marked(DTYPES[:-2]))
def test_ops_on_host_scalars_match_numpy(dtype):
    columns = [samples(dtype, 40, seed) for seed in range(3)]
    checked = 0
    for row in range(40):
        arrays = [column[row : row + 1] for column in columns]
        for op, result in apply_all(arrays).items():
            if lib.cw_value_is_on_host(result) & 1:
                operands = arrays[: lib.cw_op_arity(OPS.index(op))]
                with np.errstate(all="ignore"):
                    assert_close(result.numpy(), expected_of(op, result.dtype, operands), op)
                checked += 1
    assert checked >= 40


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_small_whole_powers_are_products(dtype):
    x = samples(np.dtype(dtype), 96, 0)
    for exponent, expected in enumerate([x, x * x, x * x * x, (x * x) * (x * x)], 1):
        power = apply("POWER", upload(x), upload(np.array(exponent, dtype)))
        np.testing.assert_array_equal(power.numpy(), expected, strict=True)


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("source", marked(DTYPES))
def test_casts_match_numpy(source):
    array = (np.random.default_rng(0).random(48) * 120).astype(source)
    array[:2] = 0
    if source.kind in "ifV":
        array[2:9] *= -1
    whole = upload(array)
    results = [call("cast", whole, dtype) for dtype in DTYPES]
    for dtype, result in zip(DTYPES, results, strict=True):
        comparable = slice(9 if dtype.kind == "u" and source.kind in "fV" else 0, None)
        expected = (array.real if dtype == BFLOAT16 else array).astype(dtype)[comparable]
        assert result.numpy()[comparable].tobytes() == expected.tobytes(), dtype
        assert call("cast", upload(array[-1]), dtype).numpy() == expected[-1], dtype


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
