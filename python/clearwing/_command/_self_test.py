"""A quick numerical test of the first device in use, against NumPy in float64."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearwing import _library
from clearwing._command._tensor import Tensor, relative_error, upload

# A name, the computation on the device, what it should give, and the relative error allowed.
_Case = tuple[str, Callable[[], Tensor], NDArray[Any], float]


def _cases() -> Iterator[_Case]:
    random = np.random.default_rng(0)
    a = random.standard_normal((131, 257), np.float32)
    b = random.standard_normal((257, 67), np.float32)
    rows = random.integers(0, len(a), 50)
    exact = a.astype(np.float64)
    yield "copy", lambda: upload(a), exact, 0
    yield "look-up", lambda: upload(a).take(upload(rows)), exact[rows], 0
    yield "exp, tanh", lambda: upload(a).apply("exp").apply("tanh"), np.tanh(np.exp(exact)), 1e-5
    yield "sum", lambda: upload(a).sum(1), exact.sum(1), 1e-5
    yield "matrix product", lambda: upload(a) @ upload(b), exact @ b, 1e-5
    if _library.in_use()[0].has_float64:
        yield "float64", lambda: upload(exact).apply("exp"), np.exp(exact), 1e-13


def _problem(compute: Callable[[], Tensor], expected: NDArray[Any], allowed: float) -> str | None:
    try:
        error = relative_error(compute().numpy(), expected)
    except (RuntimeError, MemoryError) as failure:
        return str(failure)
    if error > allowed:
        return f"off by {error:.1e}, where {allowed:.0e} is allowed; update the driver"
    return None


def run() -> dict[str, str | None]:
    """Return each test's name, with its problem or None."""
    return {name: _problem(work, expected, allowed) for name, work, expected, allowed in _cases()}
