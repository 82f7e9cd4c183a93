"""cupyx.scipy.stats and spatial.distance against SciPy, and cupy.polynomial against NumPy."""

import numpy as np
import pytest
import scipy.special
from beside_scipy import HOST, assert_close, cases, check, check_refusal, refusals

import clearwing.array as cp
from clearwing.array.cupyx.scipy.spatial import distance


@cases(
    """
zscore(m, 1, 1)
""",
    """
entropy(m * m), entropy(m * m, m[0] ** 2, 2, 1), entropy(i * i, axis=None)
trim_mean(m, 0.2), trim_mean(i, 0.1, None)
boxcox_llf(0.5, m * m), boxcox_llf(0, t), boxcox_llf(-900, t)
m[1, 2] = np.nan; zscore(m, nan_policy="omit"), zmap(i, m, 1), zscore(f, None)
""",
)
def test_stats(source):
    check("stats", source)


@cases(
    """
cdist(m, m[:4] + 1)
""",
    """
[cdist(m, i, name) for name in ("sqeuclidean", "cityblock", "chebyshev", "canberra", "cosine")]
pdist(m, "correlation"), pdist(m, "minkowski", p=3), pdist(i, "hamming"), pdist(i > 0, "russellrao")
pdist(abs(m), "jensenshannon"), euclidean(x, y), minkowski(x, y, 1.5), cosine(x, y)
""",
)
def test_distances(source):
    check("spatial.distance", source)


@pytest.mark.long
def test_distances_that_scipy_lacks():
    u, v = (scipy.special.softmax(HOST[name]) for name in "xy")
    assert_close(distance.kl_divergence(u, v), (u * np.log(u / v)).sum())
    assert_close(distance.hellinger(u, v), np.linalg.norm(u**0.5 - v**0.5) / 2**0.5)
    check("spatial", "distance_matrix(m, i, 1)")


@refusals("""
cdist(m, k) | ValueError | as many coordinates
cdist(x, x) | ValueError | 2-dimensional
pdist(m, "mahalanobis") | ValueError | mahalanobis
pdist(m, w=x) | TypeError | 'w'
""")
def test_bad_points_are_named(source, error, words):
    check_refusal("spatial.distance", source, error, words)


@cases(
    """
polynomial.polyval(v, k)
""",
    """
polynomial.polyval(k[0], k, False), polynomial.polyval(2, i), polynomial.polyvalfromroots(v, k)
polynomial.polyvander(k, 3), polynomial.polycompanion(v), polyutils.as_series([i[0], v * (v > 0)])
polyutils.trimcoef(v, 0.9), polyutils.trimcoef(v, 9), polyutils.trimseq(v * 0)
""",
)
def test_power_series(source):
    def evaluated(xp):
        return eval(source, vars(xp.polynomial) | {name: xp.array(HOST[name]) for name in "vki"})

    assert_close(evaluated(cp), evaluated(np))
