"""Seeded random programs of views, writes and ops beside NumPy, with fusion on and off.

The elements are small whole numbers, so every order of summation gives the same answer.
"""

import operator
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import clearwing.array as cp

OPERATORS = [operator.add, operator.sub, operator.mul]
IN_PLACE = [operator.iadd, operator.isub, operator.setitem]


def some_slices(rng, shape, lengths=None):
    """Slices of a shape, which give `lengths` if that is named."""
    index = []
    for size, wanted in zip(
        shape, lengths or [rng.randint(min(n, 1), n) for n in shape], strict=True
    ):
        step = rng.choice([s for s in (1, 1, 2, -1, -3) if (wanted - 1) * abs(s) < size] or [1])
        span = max(wanted - 1, 0) * abs(step)
        start = rng.randint(0, max(size - 1 - span, 0)) + (span if step < 0 else 0)
        stop = start + wanted * step
        index.append(slice(start, stop if stop >= 0 else None, step))
    return (*index, ...)


def view(rng, x):
    order = rng.sample(range(x.ndim), x.ndim)
    index = some_slices(rng, x.shape)
    return rng.choice(
        [lambda xp, a: a[index], lambda xp, a: a.transpose(order), lambda xp, a: a[None]]
    )


def reshape(rng, x):
    # NumPy's results follow their operands' order, so only a copy is sure to be one on both sides.
    shape = rng.choice([(-1,), x.shape[::-1]])
    return lambda xp, a: a.copy().reshape(shape)


def combine(rng, x):
    first = some_slices(rng, x.shape)
    second, function = some_slices(rng, x.shape, x[first].shape), rng.choice(OPERATORS)
    return lambda xp, a: function(a[first], a[second]).clip(-50, 50)[...]


def write(rng, x):
    """The source overlaps its target as often as not."""
    target = some_slices(rng, x.shape)
    source, function = some_slices(rng, x.shape, x[target].shape), rng.choice(IN_PLACE)

    def step(xp, a):
        values = a[source] if xp is cp else a[source].copy()
        function(a, target, values) if function is operator.setitem else function(a[target], values)
        return a

    return step


def indexed(rng, x):
    rows, number = rng.sample(range(len(x)), rng.randint(1, len(x))), rng.randint(-9, 9)

    def by_rows(xp, a):
        a[rows] = a[rows[::-1]] + number
        return a[rows]

    def by_mask(xp, a):
        a[a > number] = -number
        return a

    return rng.choice([by_rows, by_mask])


def reduce(rng, x):
    axis, name = rng.randrange(x.ndim), rng.choice(["sum", "max"])
    return rng.choice(
        [
            lambda xp, a: getattr(a, name)(axis, keepdims=True) - a,
            lambda xp, a: a.cumsum(axis).clip(-50, 50),
        ]
    )


def run_program(rng, steps=8):
    host = np.array([rng.randint(-5, 5) for _ in range(96)], np.float32).reshape(
        rng.choice([(4, 24), (2, 6, 8)])
    )
    pairs = [(host, cp.asarray(host))]
    for _ in range(steps):
        expected, ours = rng.choice(pairs)
        step = rng.choice([view, view, reshape, combine, write, write, indexed, reduce])(
            rng, expected
        )
        pairs.append((step(np, expected), step(cp, ours)))
        if rng.random() < 0.2:
            np.testing.assert_array_equal(pairs[-1][1].get(), pairs[-1][0], strict=True)
        if rng.random() < 0.3:
            del pairs[rng.randrange(len(pairs))]
    for expected, ours in pairs:
        np.testing.assert_array_equal(ours.get(), expected, strict=True)


def programs(count):
    options = {
        "deadline": None,
        "derandomize": True,
        "database": None,
        "suppress_health_check": list(HealthCheck),
    }
    return settings(max_examples=count, **options)(
        given(st.randoms(use_true_random=True))(lambda rng: run_program(rng))
    )


@pytest.mark.slow
@pytest.mark.parametrize("fusion", ["1", "0"])
@pytest.mark.parametrize("count", [12, pytest.param(150, marks=pytest.mark.long)])
def test_random_programs(python, fusion, count):
    program = f"import test_array_programs as t; t.programs({count})()"
    python("-c", program, CLEARWING_FUSION=fusion, PYTHONPATH=str(Path(__file__).parent))
