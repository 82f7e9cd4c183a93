"""Turns the device on for this process, in strict mode: an op that leaves it fails its test."""

import os
import textwrap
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


@pytest.fixture
def program(python, tmp_path):
    """Return a function that runs pieces of indented source as one script, in a new process."""

    def run(*pieces, **options):
        (tmp_path / "program.py").write_text("\n".join(map(textwrap.dedent, pieces)))
        return python("program.py", **options)

    return run


@pytest.fixture
def on_device(program):
    """The same, with the device on and the usual names imported."""
    imports = "import clearwing.tensorflow, clearwing, numpy as np, pytest, tensorflow as tf"
    return lambda *pieces, **options: program(imports, *pieces, **options)
