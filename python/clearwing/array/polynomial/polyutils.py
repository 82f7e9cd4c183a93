"""`cupy.polynomial.polyutils`: tidies coefficients."""

from typing import Any

import numpy as np

import clearwing.array as cp
from clearwing.array._common import floating, publish
from clearwing.array._core import ndarray


def _length(is_kept: ndarray) -> int:
    """Return the place after the last true element."""
    return int((is_kept * cp.arange(1, len(is_kept) + 1)).max())


def trimseq(seq: Any) -> ndarray:
    """Return a series without the zeros at its end. Its first element stays."""
    seq = cp.asarray(seq)
    if seq.ndim != 1:
        raise (ValueError if seq.ndim else TypeError)(f"a series has one axis, not {seq.ndim}")
    return seq[: max(_length(seq != 0), 1)] if seq.size else seq


def as_series(alist: Any, trim: bool = True) -> list[ndarray]:
    """Return copies of several series, in one dtype of floats."""
    series = [cp.atleast_1d(each) for each in alist]
    if any(each.size == 0 or each.ndim != 1 for each in series):
        raise ValueError("Coefficient array is empty, or is not 1-d")
    if any(each.dtype == bool for each in series):
        raise ValueError("Coefficient arrays have no common type: one has bools")
    dtype = np.result_type(*(floating(each).dtype for each in series))
    return [(trimseq(each) if trim else each).astype(dtype) for each in series]


def trimcoef(c: Any, tol: float = 0) -> ndarray:
    """Return a series without the coefficients at its end that are no larger than `tol`."""
    if tol < 0:
        raise ValueError("tol must be non-negative")
    (c,) = as_series([c], trim=False)
    return c[:length] if (length := _length(abs(c) > tol)) else cp.zeros(1, c.dtype)


publish(globals())
