"""Turns the device on for this process, in strict mode: an op that leaves it fails its test."""

import os
from unittest import mock

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
pytest.importorskip("tensorflow.python")
pytest.register_assert_rewrite("comparing")

with mock.patch.dict(os.environ, CLEARWING_STRICT="1"):
    from clearwing.tensorflow import _plugin


@pytest.fixture
def lenient():
    """Allow fallbacks for one test."""
    _plugin.library.cw_tensorflow_set_strict(False)
    yield
    _plugin.library.cw_tensorflow_set_strict(True)
