"""Evaluates an expression with NumPy and with our arrays, and compares the two."""

import numpy as np

import clearwing.array as cp

TOLERANCES = {"e": 4e-3, "f": 2e-5, "F": 2e-5}
_random = np.random.default_rng(0)
HOST = {
    "a": _random.normal(size=(3, 4, 5)).astype(np.float32),
    "m": _random.normal(size=(4, 5)).astype(np.float32),
    "v": _random.normal(size=12).astype(np.float32),
    "n": np.array([[1, np.nan, 3, -2], [np.nan, 5, -np.inf, 0], [2, 2, 7, 1]], np.float32),
    "i": _random.integers(-3, 4, (4, 5)).astype(np.int32),
    "k": np.array([3, 0, 2, 2, 1, 3, 0]),
    "u": np.array([0, 1, 200, 255], np.uint8),
    "z": (_random.normal(size=(3, 4)) + 1j * _random.normal(size=(3, 4))).astype(np.complex64),
    "h": _random.normal(size=6).astype(np.float16),
    "e": np.zeros((0, 3), np.float32),
}


def assert_same(got, expected):
    if isinstance(expected, tuple | list):
        assert len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(got, cp.ndarray)
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(got.get(), expected)
        else:
            tolerance = TOLERANCES.get(expected.dtype.char, 1e-6)
            np.testing.assert_allclose(got.get(), expected, tolerance, tolerance)
    else:
        assert got == expected


def evaluate(xp, source):
    """Statements may come first, each ended by a semicolon."""
    names = {
        "xp": xp,
        "np": np,
        **{name: xp.array(host) for name, host in HOST.items() if name in source},
    }
    statements, _, result = source.rpartition(";")
    exec(statements, names)
    return eval(result.strip(), names)


def check(source):
    with np.errstate(all="ignore"):
        expected = evaluate(np, source)
    assert_same(evaluate(cp, source), expected)


def lines(text):
    return text.strip().splitlines()
