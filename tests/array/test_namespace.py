"""The namespace's functions beside NumPy's. The rarer ones run with the long tests."""

import ast
from pathlib import Path

import numpy as np
import pytest
from beside_numpy import assert_same, check, evaluate, lines

import clearwing.array as cp

COMMON = """
xp.arange(2, 20, 3), xp.arange(0, 1, 0.3), xp.linspace(-1, 2, 7), xp.eye(3, 4, 1), xp.tril(m, 1)
xp.tril(m, 1.0), xp.triu(m, -1.0), xp.triu(v, 2)
xp.full((2, 3), v[:3]), xp.ones_like(i), xp.array([v, -v]), xp.meshgrid(v[:2], v[:3])
xp.concatenate([m, i], 1), xp.stack([v, v], 1), xp.tile(m, (2, 1, 2)), xp.roll(m, (1, -2), (0, 1))
xp.split(a, [1, 3], 2), xp.moveaxis(a, 0, -1), xp.flip(a, 1), xp.diagonal(a, 1, 1, 2)
xp.repeat(m, 2, 1), xp.repeat(v[:7], k), xp.pad(m, 2), xp.pad(m, (1, 6), "reflect")
a.sum((0, 2)), i.sum(), u.prod(), a.mean(1), a.std(ddof=1), i.var(0), n.max(1), n.argmin(0)
(i > 0).any(1), xp.count_nonzero(i, 0), a.cumsum(1), i.cumprod(0), xp.nansum(n), xp.nanmean(n, 1)
xp.sort(a, 1), xp.argsort(i, kind="stable"), xp.sort(n), xp.searchsorted(xp.sort(v), m, "right")
xp.nonzero(i), xp.where(i > 0, m, 0), xp.unique(i, True, True, True), xp.isin(i, k)
xp.take(a, k, 1), xp.take_along_axis(m, abs(i), 1), xp.clip(m, -0.5, i), xp.round(m, 1)
xp.bincount(k, minlength=6), xp.histogram(a, 4), xp.median(a, 1), xp.percentile(m, 30, 0)
m @ m.T, a @ m[0], i.dot(i.T), xp.tensordot(a, m), xp.einsum("bij,kj,bk->bi", a, m, a[..., 0])
xp.add.at(v, k, 1); xp.maximum.at(m, (k, k), v[:7]); v, m, xp.add.reduceat(v, k)
xp.isclose(n, n + 1e-7), xp.diff(m, 2), xp.convolve(v, v[:4], "same"), xp.cov(m)
"""
RARE = """
xp.logspace(0, 2, 4), xp.mgrid[0:2, 0:1:3j], xp.indices((2, 3)), xp.diag(v, -1), xp.vander(k, 3)
xp.hanning(6), xp.blackman(5), xp.kaiser(7, 3.0)
xp.r_[v, 1, 0:3], xp.c_[k, k], xp.triu_indices(4, 1)
xp.dstack([m, m]), xp.column_stack([k, k]), xp.resize(k, (3, 4)), xp.delete(m, [0, -1], 1)
xp.rot90(a, 3, (1, 2)), xp.array_split(v, 5), xp.trim_zeros(k[1:]), xp.append(m, v)
[xp.pad(m, ((2, 7), (9, 1)), mode) for mode in ("edge", "wrap", "symmetric", "mean", "maximum")]
[xp.pad(m, 11, mode, reflect_type="odd") for mode in ("reflect", "symmetric")]
xp.pad(i, (2, 3), "linear_ramp", end_values=(7, -5)), xp.pad(m, 1, constant_values=((1, 2), (3, 4)))
xp.nanmax(n, 0), xp.nanargmin(n, 1), xp.nanvar(n[:, ::3], 0), xp.nanmedian(n, 1), xp.nancumsum(n)
[xp.quantile(m, [0, 0.3, 0.625, 1], 0, method=how) for how in METHODS]
xp.average(m, 1, abs(v[:5])), xp.corrcoef(m), xp.cov(m, fweights=k[:5])
xp.correlate(v[:4], v, "same")
xp.bincount(k, v[:7]), xp.histogram(v, xp.asarray([-1, 0, 2]), density=True)
xp.digitize(v, k[2::-1][:2])
xp.histogram2d(v, v[::-1], 3, weights=v * v)[0], xp.histogramdd(m[:, :2], (2, 3))[0]
xp.histogramdd(m[:, :2], 2)[1], xp.histogram2d(v, v, 2, ((0, 1), (0, 2)))[1]
xp.lexsort((m, i)), xp.sort(z), xp.unique(i // 3, axis=1), xp.unique(n), z.cumprod(1), z.argmin()
xp.intersect1d(i, k, return_indices=True), xp.setdiff1d(i, k), xp.setxor1d(i, k), xp.union1d(i, k)
xp.choose(abs(i) % 3, [m, -m, m[0]]), xp.select([i > 1, i < 0], [m, -m], 9)
xp.compress(k[:4] > 1, m, 0)
xp.put(m, k[:3], v[:2]); xp.place(v, v > 0, [1, 2]); m, v
xp.putmask(i, i < 0, 5); xp.fill_diagonal(n, 0); i, n
xp.unravel_index(k, (2, 2)), xp.ravel_multi_index((k, k), (4, 5)), xp.argwhere(i > 1)
m[xp.ix_(k, k)]
xp.gradient(m), xp.gradient(v, xp.cumsum(abs(v) + 1), edge_order=2), xp.trapezoid(m)
xp.unwrap(v * 4)
xp.interp(m, xp.sort(v), v), xp.interp(v, k[:3], v[:3], period=4), xp.ediff1d(k, 0)
xp.nan_to_num(n)
xp.kron(m, i), xp.cross(a[..., :3], m[:, :3]), xp.outer(k, v), xp.vdot(z, z), xp.trace(a), z @ z.T
xp.einsum("ii->i", m[:, :4]), xp.einsum("...j,j", a, m[0]), xp.einsum(m, [0, 1], i, [0, 1], [])
xp.packbits(i > 0, 1), xp.unpackbits(u, bitorder="little"), xp.round(i * 55, -1), xp.angle(z)
xp.frexp(n), xp.ldexp(m, i), xp.modf(n), xp.nextafter(h, 0), xp.logaddexp(n, 1), xp.heaviside(n, 3)
xp.gcd(i * 6, 4), xp.lcm(i, 6), xp.fmax(n, 1), xp.sinc(m), xp.i0(m * 15), xp.bitwise_count(i)
[f(z * s) for s in (1e-3, 1, 30) for f in (xp.tanh, xp.arcsin, xp.arccos, xp.arctanh, xp.expm1)]
xp.subtract.reduce(m), xp.bitwise_xor.reduce(i, None), xp.hypot.accumulate(v), xp.less.outer(k, k)
xp.bitwise_xor.at(i, (k, k), 1); xp.negative.at(v, k); i, v
xp.sort(xp.roots(xp.asarray([1, -3, 2, 0, 0, 0, 0.0])).real), xp.roots(xp.asarray([2, 0.0]))
xp.polyval(v[:3], m), xp.polymul(k, k), xp.poly(k[:3]), xp.polyfit(k, k * k + 1, 2)
xp.apply_along_axis(lambda x: x[:2] * 2, 1, a), xp.piecewise(v, [v < 0], [lambda x: -x, 1])
xp.vectorize(lambda x, y: x if x > y else -y)(m, m[0])
xp.lib.stride_tricks.sliding_window_view(m, (2, 3)), xp.shares_memory(v[::2], v[1::2])
xp.searchsorted(xp.sort(v), 1), xp.digitize(v, [0, 0.5]), xp.histogram(v, [-1, 0, 2])[0]
xp.isin(n, [1, 2.0]), xp.pad(m, 2, "linear_ramp"), xp.logspace(0, 1, 3, dtype="f"), xp.median(h)
x = xp.array([2**63 - 3, 2**63 - 2, -1]); xp.isin(x, x.astype("L")), xp.isin(x.astype("L"), x)
x, y = xp.array([[300, 300, 1], [300, -300, 1]], "e"); x @ y, xp.einsum("i,i", x, y)
xp.copyto(v, np.float64(2)); v, xp.asarray(m.T.flat), xp.take(v, u, mode="clip")
[xp.isdtype(x.dtype, kind) for x in (u, v, z) for kind in ("numeric", ("integral", xp.float32))]
xp.subtract.at(v, k[:4], u); v, xp.trace(m, np.uint8(1)), xp.triu_indices(3, np.uint8(0))
xp.logspace(0, 1, 4, base=abs(m[:, 0])), xp.hanning(np.uint8(5))
xp.arange(2**63, 2**63 + 2), xp.nanmedian(n[:, 1:], 1)
""".replace(
    "METHODS",
    "'linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation "
    "hazen weibull median_unbiased normal_unbiased interpolated_inverted_cdf'.split()",
)
# Without doubles, these give float32 where NumPy gives float64.
SUMS_IN_SINGLES = (";xp.bincount(k, v", ";xp.histogram2d(", ";xp.histogramdd(")
# NumPy takes these integers as float64, though its results have none.
DOUBLES_WITHIN = (";xp.pad(i, (2, 3), 'linear_ramp'", ";xp.digitize(v, k")


@pytest.mark.parametrize(
    "source", lines(COMMON) + [pytest.param(line, marks=pytest.mark.long) for line in lines(RARE)]
)
def test_matches_numpy(source):
    check(source)


def test_long_arrays_take_the_kernels_that_short_ones_do_not():
    host = np.random.default_rng(1).normal(size=300_001).astype(np.float32)
    host[::1000] = np.nan
    ours = cp.asarray(host)
    assert_same(cp.sort(ours), np.sort(host))
    assert_same(cp.flatnonzero(ours > 1), np.flatnonzero(host > 1))
    assert_same(cp.histogram(ours, 5000, (-2, 2))[0], np.histogram(host, 5000, (-2, 2))[0])
    names = (host > 0).astype(np.int32)
    assert_same(
        cp.bincount(cp.asarray(names), cp.nan_to_num(ours)), np.bincount(names, np.nan_to_num(host))
    )


def on_the_host(source):
    with np.errstate(all="ignore"):
        return evaluate(np, source)


def has_doubles(result):
    if isinstance(result, tuple | list):
        return any(map(has_doubles, result))
    return getattr(result, "dtype", None) in (np.float64, np.complex128)


def in_singles(result):
    return list(map(in_singles, result)) if isinstance(result, list) else result.astype(np.float32)


def single_results(source):
    statements, _, results = source.rpartition(";")
    tree = ast.parse(results.strip(), mode="eval").body
    parts = tree.elts if isinstance(tree, ast.Tuple) else [tree]
    return [f"{statements};{ast.unparse(part)}" for part in parts]


def check_without_doubles():
    """Each result is NumPy's if NumPy needs no double for it, and otherwise says what to do."""
    for line in lines(COMMON) + lines(RARE):
        for source in single_results(line):
            expected = on_the_host(source)
            if source.startswith(SUMS_IN_SINGLES):
                assert_same(evaluate(cp, source), in_singles(expected))
            elif has_doubles(expected) or source.startswith(DOUBLES_WITHIN):
                with pytest.raises(TypeError, match="CLEARWING_FLOAT64=float32"):
                    evaluate(cp, source)
            else:
                assert_same(evaluate(cp, source), expected)
    # A float32 cannot name these places, and each rounds the wrong way.
    line = cp.arange(2**24 + 4, dtype=np.int32)
    assert cp.quantile(line, [0.5, 1], method="lower").tolist() == [2**23 + 1, 2**24 + 3]
    assert cp.histogram(cp.ones(2, "f"), 1, weights=line[-2:])[0].tolist() == [2**25 + 5]


@pytest.mark.long
def test_a_device_without_doubles_needs_none_for_float32(python, pose, tmp_path):
    python(
        "-c",
        "import test_namespace; test_namespace.check_without_doubles()",
        PYTHONPATH=str(Path(__file__).parent),
        **pose("polaris"),
        CLEARWING_CACHE_DIR=str(tmp_path),
    )


@pytest.mark.rusticl
@pytest.mark.unposed
def test_a_tile_of_two_fetches_on_rusticl(python):
    program = """
import numpy as np, clearwing.array as cp
a, b = (np.random.default_rng(0).normal(size=s).astype("f") for s in ((9, 128, 140), (9, 140, 141)))
np.testing.assert_allclose((cp.asarray(a) @ cp.asarray(b)).get(), a @ b, atol=1e-3)
"""
    python(
        "-c",
        program,
        RUSTICL_ENABLE="llvmpipe",
        LP_CL="1",
        CLEARWING_DEVICE="rusticl",
        CLEARWING_PROFILE="gcn",
    )


def test_kernels_read_views_that_are_strided_or_start_inside_an_element():
    numbers = np.arange(17, dtype=np.float32)
    ours, theirs = (x[1:].view(np.complex64) for x in (cp.asarray(numbers), numbers))
    found = cp.searchsorted(ours, ours[::-2], "right")
    np.testing.assert_array_equal(found.get(), np.searchsorted(theirs, theirs[::-2], "right"))
