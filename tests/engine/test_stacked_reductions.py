"""ALL of a stack of ALLs, and ANY of ANYs, which the engine records as a few reductions."""

import numpy as np
import pytest
from engine_api import REDUCTIONS, call, pointers, upload

import clearwing

SHAPES = [(3, 5), (64,), (1,), (2, 16), (7,)] * 2 + [(64,), (1200, 2000), (33,)]


def whole(name, x):
    return call("reduce", REDUCTIONS.index(name), x, 2 ** len(x.shape) - 1, False)


@pytest.mark.parametrize("name", ["all", "any"])
def test_each_element_of_each_tensor_counts_in_a_few_launches(name):
    def answer(tensors):
        parts = [call("reshape", whole(name, each), 1, (1,)) for each in tensors[:-1]]
        stack = call("concatenate", len(tensors), pointers([*parts, tensors[-1]]), 0)
        del parts
        result = whole(name, stack)
        del stack
        before = clearwing.stats()["launches"]
        return result.numpy(), clearwing.stats()["launches"] - before

    usual = name == "all"
    plain = [upload(np.full(shape, usual)) for shape in SHAPES]
    found, launches = answer(plain)
    assert found == usual
    assert launches <= 4
    for at, shape in enumerate(SHAPES):
        for place in 0, -1:
            changed = np.full(shape, usual)
            changed.flat[place] = not usual
            assert answer([*plain[:at], upload(changed), *plain[at + 1 :]])[0] != usual
