"""Evaluates an expression with a module of SciPy's and with ours, and compares the two."""

import importlib
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clearwing.array as cp

_random = np.random.default_rng(0)
HOST = {
    "x": _random.normal(size=200),
    "y": _random.normal(size=200),
    "v": _random.normal(size=7),
    "w": _random.normal(size=6),
    "m": _random.normal(size=(9, 12)),
    "k": _random.normal(size=(3, 4)),
    "cube": _random.normal(size=(3, 90, 4)),
    "f": _random.normal(size=(3, 200)).astype(np.float32),
    "z": _random.normal(size=200) + 1j * _random.normal(size=200),
    "i": _random.integers(-9, 9, (9, 12)),
    "t": np.cumsum(_random.uniform(0.2, 1, 9)),
}


def assert_close(got, expected, tolerance=None):
    """Floats may differ by rounding at the scale of the largest."""
    if isinstance(expected, dict):
        assert got.keys() == expected.keys()
        got, expected = [got[key] for key in expected], list(expected.values())
    if isinstance(expected, tuple | list):
        for pair in zip(got, expected, strict=True):
            assert_close(*pair, tolerance)
        return
    if isinstance(expected, np.ndarray) and expected.ndim:
        assert isinstance(got, cp.ndarray)
        assert got.dtype == expected.dtype
    got, expected = cp.asnumpy(got), np.asarray(expected)
    assert got.shape == expected.shape
    if expected.dtype.kind in "fc":
        tolerance = tolerance or (2e-5 if expected.dtype.char in "fF" else 1e-11)
        scale = abs(expected[np.isfinite(expected)]).max(initial=0)
        assert_allclose(got, expected, 0, tolerance * scale)
    else:
        assert_array_equal(got, expected)


def evaluate(xp, module, source, **more):
    """Statements may come first, each ended by a semicolon. The module's names need no prefix."""
    module = importlib.import_module(
        ("scipy." if xp is np else f"{cp.__name__}.cupyx.scipy.") + module
    )
    words = set(re.findall(r"\w+", source))
    arrays = {name: xp.array(host) for name, host in (HOST | more).items() if name in words}
    names = {**vars(module), "xp": xp, "np": np, **arrays}
    statements, _, result = source.rpartition(";")
    exec(statements, names)
    return eval(result.strip(), names)


def check(module, source, tolerance=None, **more):
    expected = evaluate(np, module, source, **more)
    assert_close(evaluate(cp, module, source, **more), expected, tolerance)


def cases(quick, slow=""):
    """Run a test on each line of two texts. Those of the second are `long`."""
    marked = (pytest.param(line, marks=pytest.mark.long) for line in slow.strip().splitlines())
    return pytest.mark.parametrize("source", [*quick.strip().splitlines(), *marked])


def refusals(text):
    """Run a test on lines of a call, an exception and words of its message, parted by bars."""
    rows = [[part.strip() for part in line.split("|")] for line in text.strip().splitlines()]
    return pytest.mark.parametrize(("source", "error", "words"), rows)


def check_refusal(module, source, error, words):
    with pytest.raises(eval(error), match=words):
        evaluate(cp, module, source)
