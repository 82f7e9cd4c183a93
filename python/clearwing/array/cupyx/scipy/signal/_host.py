"""Calls SciPy on the host, which is only for work on a filter's few coefficients."""

import importlib
from typing import Any

import numpy

import clearwing.array as cp


def scipy_signal() -> Any:
    """Return `scipy.signal`."""
    try:
        return importlib.import_module("scipy.signal")
    except ModuleNotFoundError as error:
        message = "designing a filter needs SciPy: run `pip install scipy`"
        raise ModuleNotFoundError(message, name=error.name) from error


def downloaded(given: Any) -> Any:
    """Return an argument with NumPy's arrays for the device's, in lists and tuples too."""
    if isinstance(given, cp.ndarray):
        return given.get()[()]
    if isinstance(given, cp.poly1d):
        return given.get()
    return type(given)(map(downloaded, given)) if type(given) in (list, tuple) else given


def uploaded(result: Any) -> Any:
    """Return a result with the device's arrays for NumPy's. Single numbers stay on the host."""
    if isinstance(result, numpy.ndarray):
        return cp.asarray(result)
    return type(result)(map(uploaded, result)) if type(result) in (list, tuple) else result


def coefficients(given: Any) -> numpy.ndarray[Any, Any]:
    """Return one of NumPy's arrays, with at least one axis."""
    return numpy.atleast_1d(downloaded(given))
