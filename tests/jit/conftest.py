"""Silences the advice that Numba's users get about small launches and host arrays."""

import numba
import pytest

from clearwing.array import _core


@pytest.fixture(autouse=True)
def _no_performance_warnings(monkeypatch):
    for name in ("CUDA_LOW_OCCUPANCY_WARNINGS", "CUDA_WARN_ON_IMPLICIT_COPY"):
        monkeypatch.setattr(numba.config, name, 0)


@pytest.fixture
def float64():
    """Skip a test on a device where the answers would be float32's."""
    if not _core.has_float64(_core.current_device()):
        pytest.skip("the device has no float64")
