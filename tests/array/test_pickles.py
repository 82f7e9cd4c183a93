"""Pickles: of functions, which Dask sends to its workers, and those stored by the first release."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clearwing.array as cp
from clearwing.array import cupyx
from clearwing.array.cupyx.scipy import special

STORED = Path(__file__).with_name("objects-v1.pickle")


@pytest.mark.parametrize("module", [cp, cupyx, special], ids=lambda module: module.__name__)
def test_every_ufunc_pickles_by_a_public_name(module):
    ufuncs = [each for each in vars(module).values() if isinstance(each, cp.ufunc)]
    assert ufuncs
    assert pickle.loads(pickle.dumps(ufuncs)) == ufuncs
    assert b"._" not in pickle.dumps(ufuncs)


def test_what_the_first_release_stored_still_opens():
    """Each object lies beside what it held, or went on to give, as a NumPy array."""
    stored = pickle.loads(STORED.read_bytes())
    array, expected = stored["array"]
    assert_array_equal(array.get(), expected, strict=True)
    for name in ("Generator", "RandomState"):
        generator, expected = stored[name]
        assert_array_equal(generator.random(4, dtype=np.float32).get(), expected, strict=True)
    for name in ("csr", "csc", "coo", "dia"):
        matrix, expected = stored[name]
        assert matrix.format == name
        assert_array_equal(matrix.toarray().get(), expected, strict=True)
