"""Adds the device to this process, in strict mode: an op that leaves it fails its test."""

import os
import textwrap
from unittest import mock

import pytest
import torch

pytest.register_assert_rewrite("matching")

with mock.patch.dict(os.environ, CLEARWING_STRICT="1"):
    from clearwing.torch import _fallback


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def lenient(monkeypatch):
    """Allow fallbacks for one test."""
    monkeypatch.setattr(_fallback, "_IS_STRICT", False)


@pytest.fixture
def program(python, tmp_path):
    """Return a function that runs indented source as a script, under `clearwing run` if asked."""

    def run(*pieces, is_aliased=False, **options):
        (tmp_path / "program.py").write_text("\n".join(map(textwrap.dedent, pieces)))
        return python(*(["-m", "clearwing", "run"] * is_aliased), "program.py", **options)

    return run
