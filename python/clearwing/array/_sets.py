"""Distinct elements, and arrays as sets. Each waits for the size of its result."""

import math
from typing import Any, NamedTuple

import numpy as np

from clearwing.array import _core
from clearwing.array._common import normal_axis, publish
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray, beside, full, ones, zeros
from clearwing.array._joining import concatenate
from clearwing.array._searching import flatnonzero, searchsorted
from clearwing.array._shapes import moveaxis
from clearwing.array._sorting import argsort, lexsort, sort
from clearwing.array._ufuncs import isnan


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def _rows_in_order(rows: ndarray) -> ndarray:
    table = rows.reshape(len(rows), math.prod(rows.shape[1:]))
    return lexsort(table.T[::-1]) if table.size else _core.iota(len(rows))


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or slices along an axis, in order."""
    a = asarray(ar)
    rows = a.reshape(-1) if axis is None else moveaxis(a, normal_axis(axis, a.ndim), 0)
    order = argsort(rows) if axis is None else _rows_in_order(rows)
    ordered = _core.gather(rows, order)
    differs = ordered[1:] != ordered[:-1]
    if equal_nan and rows.ndim == 1:
        differs &= ~(isnan(ordered[1:]) & isnan(ordered[:-1]))
    starts = concatenate((ones(min(len(rows), 1), bool), differs.any(tuple(range(1, rows.ndim)))))
    firsts = flatnonzero(starts)
    values = _core.gather(ordered, firsts)
    results = [values if axis is None else moveaxis(values, 0, axis)]
    if return_index:
        results.append(_core.gather(order, firsts))
    if return_inverse:
        inverse = _core.scatter("replace", zeros(len(rows), np.int64), order, starts.cumsum() - 1)
        results.append(inverse.reshape(a.shape) if axis is None else inverse)
    if return_counts:
        results.append(concatenate((firsts[1:], full(min(len(rows), 1), len(rows)))) - firsts)
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: Any) -> UniqueAllResult:
    """Return the distinct elements, with their first positions, the inverse, and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any) -> UniqueCountsResult:
    """Return the distinct elements, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any) -> UniqueInverseResult:
    """Return the distinct elements, and each element's position among them."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any) -> ndarray:
    """Return the distinct elements; each NaN is distinct."""
    return unique(x, equal_nan=False)


def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False
) -> ndarray:
    """Return whether each element is among the others."""
    element = asarray(element)
    members = beside(element, test_elements)
    dtypes = element.dtype, members.dtype
    if {dtype.kind for dtype in dtypes} == {"i", "u"} and "uint64" in dtypes:
        # They would be searched as floats, which confuse neighbours.
        converted = members.astype(element.dtype)
        members = converted[converted == members]
    members = sort(members, None)
    places = searchsorted(members, element)
    found = (places < members.size) & (_core.gather(members, places) == element)
    return ~found if invert else found


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> ndarray:
    """Return `isin` along one axis."""
    return isin(ar1, ar2, assume_unique, invert).reshape(-1)


def _distinct(a: Any, is_already: bool) -> ndarray:
    return asarray(a).reshape(-1) if is_already else unique(a)


def intersect1d(
    arr1: Any, arr2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Return the distinct elements that both have, and perhaps their first positions in each."""
    dtype = np.result_type(asarray(arr1).dtype, asarray(arr2).dtype)
    (first, first_places), (second, second_places) = (
        unique(asarray(a, dtype), True) for a in (arr1, arr2)
    )
    shared = flatnonzero(isin(first, second))
    values = first[shared]
    if not return_indices:
        return values
    return values, first_places[shared], second_places[searchsorted(second, values)]


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> ndarray:
    """Return the distinct elements of the first that the second lacks."""
    values = _distinct(ar1, assume_unique)
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> ndarray:
    """Return the distinct elements that only one has."""
    both = concatenate((_distinct(ar1, assume_unique), _distinct(ar2, assume_unique)))
    values, counts = unique_counts(both)
    return values[counts == 1]


def union1d(arr1: Any, arr2: Any) -> ndarray:
    """Return the distinct elements that either has."""
    return unique(concatenate((arr1, arr2), None))


publish(globals(), but=[UniqueAllResult, UniqueCountsResult, UniqueInverseResult])
