"""cupyx.scipy.spatial.distance. Differences are summed as they are made, so they take no memory.

Each metric measures along the last axis, and broadcasts the others.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _absent
from clearwing.array._common import deliver, floating, publish, widened
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy import special


def _vectors(u: Any, v: Any) -> tuple[Array, Array]:
    """As in CuPy, two matrices of one row are two vectors."""
    u, v = cp.atleast_1d(u, v)
    return (u[0], v[0]) if u.shape[:-1] == v.shape[:-1] == (1,) else (u, v)


def _pair(u: Any, v: Any) -> tuple[Array, Array]:
    u, v = (widened(floating(each)) for each in _vectors(u, v))
    if u.shape[-1] != v.shape[-1]:
        raise ValueError(f"points must have as many coordinates, not {u.shape} and {v.shape}")
    if "c" in (u.dtype.kind, v.dtype.kind):
        raise TypeError("points must have real coordinates")
    return u, v


def _gaps(u: Any, v: Any) -> Array:
    return abs(cp.subtract(*_pair(u, v)))


def sqeuclidean(u: Array, v: Array) -> Array:
    """Return the sum of the squared differences."""
    return (_gaps(u, v) ** 2).sum(-1)


def euclidean(u: Array, v: Array) -> Array:
    """Return its square root."""
    return cp.sqrt(sqeuclidean(u, v))


def cityblock(u: Array, v: Array) -> Array:
    """Return the sum of the differences' sizes."""
    return _gaps(u, v).sum(-1)


def chebyshev(u: Array, v: Array) -> Array:
    """Return the largest difference."""
    return _gaps(u, v).max(-1)


def minkowski(u: Array, v: Array, p: float = 2) -> Array:
    """Return the p-norm of the difference."""
    if not p > 0:
        raise ValueError(f"p must be greater than 0, not {p}")
    if metric := {1: cityblock, 2: euclidean, math.inf: chebyshev}.get(p):
        return metric(u, v)
    return (_gaps(u, v) ** float(p)).sum(-1) ** (1 / float(p))


def canberra(u: Array, v: Array) -> Array:
    """Return the sum of the differences, each as a share of the two sizes."""
    u, v = _pair(u, v)
    return cp.where((u == 0) & (v == 0), 0, _gaps(u, v) / (abs(u) + abs(v))).sum(-1)


def cosine(u: Array, v: Array) -> Array:
    """Return 1 less the cosine of the angle between two vectors."""
    u, v = (each / cp.sqrt((each * each).sum(-1, keepdims=True)) for each in _pair(u, v))
    return (sqeuclidean(u, v) / 2).clip(0, 2)


def correlation(u: Array, v: Array) -> Array:
    """Return the same after their means are taken away."""
    return cosine(*(each - each.mean(-1, keepdims=True) for each in _pair(u, v)))


def hamming(u: Array, v: Array) -> Array:
    """Return the share of the coordinates that differ."""
    dtype = numpy.result_type(*(each.dtype for each in _pair(u, v)))
    return cp.not_equal(*_vectors(u, v)).mean(-1, dtype)


def russellrao(u: Array, v: Array) -> Array:
    """Return the share of the coordinates that are not true in both."""
    u, v = _pair(u, v)
    return ((u == 0) | (v == 0)).mean(-1, numpy.result_type(u.dtype, v.dtype))


def kl_divergence(u: Array, v: Array) -> Array:
    """Return the sum of u log(u / v)."""
    return special.rel_entr(*_pair(u, v)).sum(-1)


def jensenshannon(u: Array, v: Array) -> Array:
    """Return the root of two distributions' mean divergence from their mean."""
    u, v = (each / each.sum(-1, keepdims=True) for each in _pair(u, v))
    return cp.sqrt(cp.maximum(sum(kl_divergence(each, (u + v) / 2) for each in (u, v)), 0) / 2)


def hellinger(u: Array, v: Array) -> Array:
    """Return the root of 1 less the sum of sqrt(u v)."""
    u, v = map(cp.sqrt, _pair(u, v))
    return cp.sqrt(cp.maximum(1 - (u * v).sum(-1), 0))


_OTHER_NAMES: dict[Callable[..., Array], str] = {
    canberra: "",
    chebyshev: "chebychev cheby cheb ch",
    cityblock: "cblock cb c",
    correlation: "co",
    cosine: "cos",
    euclidean: "euclid eu e",
    hamming: "matching hamm ha h",
    hellinger: "",
    jensenshannon: "js",
    kl_divergence: "kl_div kld",
    minkowski: "mi m pnorm",
    russellrao: "",
    sqeuclidean: "sqe sqeuclid",
}
_METRICS = {
    name: metric
    for metric, names in _OTHER_NAMES.items()
    for name in (metric.__name__, *names.split())
}


def _measured(u: Array, v: Array, metric: Any, options: dict[str, Any]) -> Array:
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name, not {metric!r}")
    if metric.lower() not in _METRICS:
        known = ", ".join(each.__name__ for each in _OTHER_NAMES)
        raise ValueError(f"Unknown Distance Metric {metric!r}: choose from {known}")
    function = _METRICS[metric.lower()]
    # As in CuPy, every metric may be given a p.
    return function(u, v, **{k: x for k, x in options.items() if k != "p" or function is minkowski})


def _points(given: Any) -> Array:
    if (points := cp.asarray(given)).ndim != 2:
        raise ValueError(f"points must be the rows of a 2-dimensional array, not {points.shape}")
    return points


def cdist(XA: Array, XB: Array, metric: Any = "euclidean", out: Any = None, **kwargs: Any) -> Array:
    """Return the distance from each row of XA to each row of XB."""
    return deliver(_measured(_points(XA)[:, None], _points(XB), metric, kwargs), out, "same_kind")


def pdist(X: Array, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """Return the distance from each row to each later one."""
    distances = cdist(X, X, metric, **kwargs)[cp.triu_indices(len(X), 1)]
    return deliver(distances, out, "same_kind")


def distance_matrix(x: Array, y: Array, p: float = 2.0) -> Array:
    """Return the p-norm of the difference between each row of x and each of y."""
    return cdist(x, y, "minkowski", p=p)


publish(globals())
__getattr__ = _absent.other_names(__name__)
