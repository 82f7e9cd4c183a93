"""SciPy's backend protocol, for `scipy.fft.set_backend(cupyx.scipy.fft)`."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array._core import ndarray

__ua_domain__ = "numpy.scipy.fft"


def __ua_convert__(dispatchables: Sequence[Any], coerce: bool) -> Any:
    """Accept arrays on the device, and others only if told to coerce."""
    values = [
        cp.asarray(each.value)
        if coerce and each.coercible and each.type is numpy.ndarray
        else each.value
        for each in dispatchables
    ]
    return values if all(isinstance(value, ndarray) for value in values) else NotImplemented


def __ua_function__(method: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    """Call this package's function of the same name."""
    function = getattr(sys.modules[__package__], method.__name__, None)
    return NotImplemented if function is None else function(*arguments, **options)
