"""cupyx.scipy.stats and spatial.distance against SciPy, and cupy.polynomial against NumPy."""

import numpy as np
import pytest
import scipy.spatial
import scipy.special
from beside_scipy import HOST, assert_close, cases, check, check_refusal, refusals

import clearwing.array as cp
from clearwing.array.cupyx.scipy import interpolate
from clearwing.array.cupyx.scipy.spatial import Delaunay, _delaunay, distance


@cases(
    """
zscore(m, 1, 1)
boxcox_llf(2, z)
""",
    """
entropy(m * m), entropy(m * m, m[0] ** 2, 2, 1), entropy(i * i, axis=None)
trim_mean(m, 0.2), trim_mean(i, 0.1, None)
boxcox_llf(0.5, m * m), boxcox_llf(0, t), boxcox_llf(-900, t)
boxcox_llf(0, z), boxcox_llf(-1.5, z)
zmap(v, xp.ones(4))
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
    assert distance.cosine(u[None], v[None]).shape == ()
    check("spatial", "distance_matrix(m, i, 1)")


@cases(
    """
KDTree(m).query(i)
""",
    """
s = KDTree(m.T); s.query(x[:9], 20, p=1), s.query(m.T[None], [3, 1], distance_upper_bound=3.5)
s = KDTree(abs(x).reshape(-1, 2) % 1, boxsize=1); s.query(y.reshape(-1, 2), 3, p=np.inf)
s = KDTree(m); s.query_ball_point(i / 9, 4, return_length=True)
sorted(KDTree(m).query_pairs(5, 2, 0, "set"))
s = KDTree(m); [list(map(int, each)) for each in s.query_ball_point(i / 9, 4, return_sorted=True)]
s, r = KDTree(m), KDTree(i / 9); s.count_neighbors(r, t), s.count_neighbors(r, t, 2, None, False)
KDTree(m).sparse_distance_matrix(KDTree(i / 9), 4, output_type="coo_matrix").toarray()
""",
)
def test_neighbours(source):
    check("spatial", source)


def _triangles(tri):
    return sorted(map(sorted, tri.simplices.tolist()))


@pytest.mark.parametrize("count", [30, pytest.param(3000, marks=pytest.mark.long)])
def test_triangles_are_scipys(count):
    points, queries = np.random.default_rng(0).normal(size=(2, count, 2))
    ours, theirs = Delaunay(cp.asarray(points)), scipy.spatial.Delaunay(points)
    assert _triangles(ours) == _triangles(theirs)
    if count > 30:
        found, expected = ours.find_simplex(cp.asarray(queries)).get(), theirs.find_simplex(queries)
        assert np.array_equal(found < 0, expected < 0)
        pair = ours.simplices.get()[found], theirs.simplices[expected]
        assert np.array_equal(*(np.sort(each)[found >= 0] for each in pair))


@pytest.mark.long
@pytest.mark.parametrize("turn", [1, 0.1, np.exp(0.3j)])
def test_triangles_tile_a_grid_with_repeats(turn):
    """Each square's corners are on one circle, and each side's on one line."""
    grid = (np.arange(12)[:, None] + 1j * np.arange(9)).ravel() * turn
    points = np.tile(np.stack([grid.real, grid.imag], 1), (2, 1))
    tri = Delaunay(cp.asarray(points))
    corners = points[tri.simplices.get()]
    areas = np.linalg.det(corners[:, 1:] - corners[:, :1]) / 2 / abs(turn) ** 2
    assert np.isclose(areas, 0.5).sum() == 2 * 11 * 8
    assert np.isclose(abs(areas).sum(), 11 * 8)
    assert (tri.find_simplex(cp.asarray(points)) >= 0).all()
    with pytest.raises(ValueError, match="one line"):
        Delaunay(cp.arange(10).reshape(5, 2))


@pytest.mark.long
@pytest.mark.parametrize("name", ["LinearNDInterpolator", "CloughTocher2DInterpolator"])
def test_interpolation_holds_on_a_slanted_edge_of_the_hull(name):
    def points(x, y):
        turned = (x + 1j * y).ravel() * np.exp(0.3j)
        return np.stack([turned.real, turned.imag], 1)

    samples, along = points(np.arange(12)[:, None], np.arange(9)), np.linspace(0, 1, 200)
    queries = np.concatenate(
        [samples, points(11 * along, 0), points(0, 8 * along), points(11 * along, 8 - 1e-9)]
    )
    values = np.stack([samples @ (1, 2), np.sin(7 * samples[:, 0])], 1)
    found = getattr(interpolate, name)(cp.asarray(samples), cp.asarray(values), 0)
    got = found(cp.asarray(queries)).get()
    np.testing.assert_allclose(got[:, 0], queries @ (1, 2), atol=1e-5)
    np.testing.assert_allclose(got[: len(samples)], values, atol=1e-9)


def test_a_point_with_many_neighbours_takes_several_launches(monkeypatch):
    monkeypatch.setattr(_delaunay, "_MOST_STEPS", 100)
    angles = np.linspace(0, 6, 50)
    points = np.append(np.stack([np.cos(angles), np.sin(angles)], 1), [[0, 0]], 0)
    got, wanted = Delaunay(cp.asarray(points)).simplices, scipy.spatial.Delaunay(points).simplices
    assert sorted(map(sorted, got.tolist())) == sorted(map(sorted, wanted.tolist()))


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
