"""`cupy.testing`: NumPy's assertions, for arrays on the device or the host."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.testing

from clearwing.array import _absent
from clearwing.array._common import publish
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray


def _on_host(assertion: Callable[..., Any]) -> Callable[..., Any]:
    def fetched(given: Any) -> Any:
        return given.get() if isinstance(given, ndarray) else given

    @functools.wraps(assertion, assigned=("__name__", "__doc__"))
    def check(*arguments: Any, **options: Any) -> Any:
        return assertion(*map(fetched, arguments), **{k: fetched(v) for k, v in options.items()})

    return check


assert_allclose = _on_host(np.testing.assert_allclose)
assert_array_almost_equal = _on_host(np.testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = _on_host(np.testing.assert_array_almost_equal_nulp)
assert_array_less = _on_host(np.testing.assert_array_less)
assert_array_max_ulp = _on_host(np.testing.assert_array_max_ulp)


def assert_array_equal(
    x: Any,
    y: Any,
    err_msg: str = "",
    verbose: bool = True,
    strides_check: bool = False,
    **options: Any,
) -> None:
    """Raise unless two arrays have the same elements, and perhaps the same strides."""
    _on_host(np.testing.assert_array_equal)(x, y, err_msg, verbose, **options)
    if strides_check and x.strides != y.strides:
        raise AssertionError(f"Strides are not equal: {x.strides} and {y.strides}. {err_msg}")


def assert_array_list_equal(
    xlist: Sequence[Any], ylist: Sequence[Any], err_msg: str = "", verbose: bool = True
) -> None:
    """Raise unless two lists, or two tuples, hold equal arrays."""
    if (
        type(xlist) is not type(ylist)
        or not isinstance(xlist, list | tuple)
        or len(xlist) != len(ylist)
    ):
        raise AssertionError("expected two lists, or two tuples, of one length")
    for x, y in zip(xlist, ylist, strict=True):
        assert_array_equal(x, y, err_msg, verbose)


def shaped_arange(shape: Any, xp: Any = None, dtype: Any = np.float32, order: Any = "C") -> Any:
    """Return 1, 2, 3 and so on: as bools, whether they are even; as complex, times 1+i."""
    numbers = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape)
    kind = np.dtype(dtype).kind
    host = (numbers % 2 == 0 if kind == "b" else numbers * (1 + 1j if kind == "c" else 1)).astype(
        dtype, order
    )
    return host if xp is np else asarray(host)


def shaped_random(
    shape: Any,
    xp: Any = None,
    dtype: Any = np.float32,
    scale: float = 10,
    seed: int = 0,
    order: Any = "C",
) -> Any:
    """Return seeded numbers from 0 up to `scale`, which are the same for either `xp`."""
    real, imaginary = np.random.RandomState(seed).random_sample((2, *shape))
    kind = np.dtype(dtype).kind
    host = np.asarray(
        real < 0.5 if kind == "b" else (real + 1j * imaginary if kind == "c" else real) * scale
    ).astype(dtype, order)
    return host if xp is np else asarray(host)


publish(globals())

__getattr__ = _absent.other_names(__name__)
