"""Reductions, scans, products and windows beside NumPy, on awkward numbers in awkward views."""

import numpy as np
import pytest
from beside_numpy import check, lines
from edges import KINDS, assert_within, numbers, pick, sizes_of
from matrices import noise
from tiers import seeds

import clearwing.array as cp
from clearwing.array import cublas
from clearwing.array.cupyx import scatter_add
from clearwing.array.cupyx.scipy import sparse, special

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = "fedFD?bBhHiIqQ"
SHAPES = [(1,), (8,), (4096,), (70001,), (1, 1), (3, 4), (5000, 16), (7, 1028), (3, 700, 5)]


def dtype_for(seed, dtypes=DTYPES):
    """Each dtype in turn, and after that the commonest."""
    return dtypes[seed] if seed < len(dtypes) else "fffed"[seed % 5]


def drawn(random, shape, dtype):
    """Yield host and device arrays of each kind of numbers. They share a layout, and so their
    kernels: it may start at an odd place, and be strided or reversed."""
    start, step = pick(random, (0, 1, 1, 3)), pick(random, (1, 1, 1, 2, -1))
    for kind in KINDS:
        host = numbers(random, kind, dtype, shape)
        room = np.zeros(start + host.size * abs(step), dtype)
        room[start:][::step] = host.ravel()
        yield host, cp.asarray(room)[start:][::step].reshape(shape)


def exactly(host):
    """NumPy's float32 sums drift too, so the reference is wider."""
    kinds = {"f": np.longdouble, "c": np.clongdouble}
    return host.astype(kinds.get(host.dtype.kind, host.dtype))


def unit(dtype):
    """The rounding error of the arithmetic, which for 16 bits is float32's."""
    return np.finfo(np.promote_types(dtype, "f")).eps


@seeds(2, 36)
def test_reductions(seed):
    random = np.random.default_rng([1, seed])
    shape, dtype = pick(random, SHAPES), np.dtype(dtype_for(seed))
    axis = pick(random, (None, 0, -1, (0, -1) if len(shape) > 2 else None))
    for host, x in drawn(random, shape, dtype):
        exact, sizes = exactly(host), sizes_of(host)
        allowed = {"sum": 4 * unit(dtype) * sizes.sum(axis)}
        if dtype.kind != "c":
            allowed |= {"max": 0, "min": 0}
            allowed |= {} if isinstance(axis, tuple) else {"argmax": 0, "argmin": 0}
        if dtype.kind in "fc":
            allowed["var"] = 100 * unit(dtype) * exact.var(axis)
        if dtype.kind == "f":
            allowed["mean"] = 4 * unit(dtype) * sizes.mean(axis)
        results = {name: getattr(x, name)(axis) for name in allowed}
        for name, result in results.items():
            assert_within(result.get(), getattr(exact, name)(axis), allowed[name])


@seeds(1, 24)
def test_scans(seed):
    random = np.random.default_rng([2, seed])
    axis, dtype = pick(random, (0, -1)), np.dtype(dtype_for(seed))
    for host, x in drawn(random, pick(random, SHAPES), dtype):
        allowed = 64 * unit(dtype) * sizes_of(host).cumsum(axis)
        assert_within(x.cumsum(axis).get(), exactly(host).cumsum(axis), allowed)
        if dtype.kind != "c":
            largest = cp.maximum.accumulate(x, axis)
            assert_within(largest.get(), np.maximum.accumulate(host, axis), 0)


@seeds(0, 12)
def test_sorts(seed):
    random = np.random.default_rng([3, seed])
    for host, x in drawn(random, pick(random, SHAPES), DTYPES.replace("FD", "")[seed]):
        assert_within(x.argsort().get(), host.argsort(kind="stable"), 0)
        assert_within(cp.sort(x).get(), np.sort(host), 0)


@seeds(1, 18)
def test_matrix_products(seed):
    random = np.random.default_rng([4, seed])
    rows, columns = (pick(random, (1, 3, 8, 37)) for _ in range(2))
    depth, dtype = pick(random, (1, 5, 8, 300)), dtype_for(seed)
    operands = [drawn(random, (count, depth), dtype) for count in (rows, columns)]
    for (a, left), (b, right) in zip(*operands, strict=True):
        exact = (exactly(a)[:, None] * exactly(b)).sum(-1).astype(exactly(a).dtype)
        assert_within((left @ right.T).get(), exact, 64 * unit(dtype) * sizes_of(a) @ sizes_of(b).T)


@seeds(1, 12)
def test_convolutions(seed):
    random = np.random.default_rng([5, seed])
    dtype, name = dtype_for(seed, "fedFiq"), pick(random, ("convolve", "correlate"))
    mode, function = pick(random, ("full", "full", "same", "valid")), getattr(np, name)
    operands = [drawn(random, (pick(random, (1, 4, 9, 64)),), dtype) for _ in range(2)]
    for (a, left), (b, right) in zip(*operands, strict=True):
        allowed = 4 * unit(dtype) * function(sizes_of(a), sizes_of(b), mode)
        result = getattr(cp, name)(left, right, mode)
        assert_within(result.get(), function(exactly(a), exactly(b), mode), allowed)


@pytest.mark.long
@pytest.mark.parametrize("dtype", [*"Bhefd", "bfloat16"])
@pytest.mark.parametrize("length", [4, 8, 16])
def test_every_vector_is_read_and_written_at_odd_places(dtype, length):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    host = np.arange(length + 3).astype(dtype)
    x, y = cp.asarray(host), cp.asarray(host)
    y[1:-2] = cp.maximum(x[3:], x[2:-1])
    host[1:-2] = np.maximum(host[3:], host[2:-1])
    assert y.get().tobytes() == host.tobytes()


@pytest.mark.known_fault
def test_halves_at_odd_places():
    assert cp.isnan(cp.asarray(np.arange(9, dtype="e"))[1:]).tolist() == [False] * 8


@pytest.mark.known_fault
def test_a_variance_far_from_zero():
    host = (1e4 + 0.01 * np.random.default_rng(0).normal(size=4096)).astype("f")
    assert float(cp.var(cp.asarray(host))) == pytest.approx(host.var(dtype="d"), rel=1e-5)


@pytest.mark.known_fault
def test_a_long_running_sum():
    assert float(cp.full(40_000_000, 0.1, "f").cumsum()[-1]) == pytest.approx(4e6, rel=1e-5)


@pytest.mark.known_fault
def test_padding_times_nan():
    result = cp.convolve(cp.array([1, 2, 3, 4], "f"), cp.array([1, 1, np.nan], "f"))
    np.testing.assert_array_equal(result.get(), [1, 3, *[np.nan] * 4])


LONG = 30_000_001
LONG_SUMS = {
    "sum": lambda x: x.sum(),
    "columns": lambda x: x[:-1].reshape(-1, 3).sum(0).sum(),
    "running columns": lambda x: x[:-1].reshape(-1, 3).cumsum(0)[-1].sum(),
    "running rows": lambda x: x[:-1].reshape(4, -1).cumsum(1)[:, -1].sum(),
    "halves": lambda x: (x.astype("e") * 0 + 2**-10).cumsum()[-1].astype("f") * 102.4,
    "product": lambda x: (cp.ones((2, LONG), "f") @ cp.broadcast_to(x[:, None], (LONG, 2)))[0, 0],
    "scatter": lambda x: (scatter_add(t := cp.zeros(2, "f"), cp.zeros(LONG, "B"), x), t[0])[1],
    "sparse": lambda x: sparse.csr_array(
        (x, cp.arange(LONG, dtype="i"), cp.array([0, LONG], "i")), (1, LONG)
    ).sum(1)[0],
}


@pytest.mark.long
@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums_do_not_drift(name):
    tolerance = {"halves": 5e-4, "product": 2e-4}.get(name, 1e-5)
    assert float(LONG_SUMS[name](cp.full(LONG, 0.1, "f"))) == pytest.approx(3e6, rel=tolerance)


MASKS = """
xp.cross(n[:, :2], n[:, 1:]), xp.cross(n[:, :3], n[:, 2:])
xp.pad(m, 9, "reflect", reflect_type="odd"), xp.pad(m, 11, "symmetric", reflect_type="odd")
xp.pad(n[1, 1:3], 1, "reflect", reflect_type="odd")
xp.pad(n[:, 1:], 2, "symmetric", reflect_type="odd")
xp.tril(n), xp.triu(n, 1), xp.diag(n[1]), xp.trace(n), xp.einsum("ii->i", n[:, :3])
"""


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Arrays of 2-dimensional vectors")
@pytest.mark.parametrize("source", lines(MASKS))
def test_masks_select(source):
    check(source)


@pytest.mark.long
@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize("trans", "NT")
def test_a_triangular_product_leaves_out_the_other_half(side, trans):
    a, b = np.ones((3, 3), "f"), np.ones((3, 3), "f")
    b[1, 1] = np.inf
    half = np.triu(a) if trans == "N" else np.tril(a)
    count = (lambda x: half @ x) if side == "L" else (lambda x: x @ half)
    result = cublas.trmm(side, trans, cp.asarray(a), cp.asarray(b))
    assert_within(result.get(), np.where(count(np.isinf(b)), np.inf, count(a)), 0)


@pytest.mark.long
def test_logsumexp_keeps_terms_that_are_small_beside_the_peak():
    x = cp.array([[0, -20], [3, 3], [-np.inf, -np.inf], [np.inf, 0], [np.nan, 0]], "f")
    expected = [np.exp(-20), 3 + np.log(2), -np.inf, np.inf, np.nan]
    np.testing.assert_allclose(special.logsumexp(x, 1).get(), expected, 1e-6)


@pytest.mark.parametrize("dtype", "fd")
def test_remainders_of_zeros_and_multiples_among_other_numbers(dtype):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(2000) < 0.5, rng.uniform(-999, 999, 2000), rng.integers(-9, 9, 2000))
    for values, divisor in ((x, 4), (np.rint(x), 2), (np.rint(x) * 90, 360)):
        values = values.astype(dtype)
        for name in ("fmod", "remainder", "floor_divide"):
            got = getattr(cp, name)(cp.asarray(values), divisor).get()
            np.testing.assert_array_equal(got, getattr(np, name)(values, divisor))


@pytest.mark.long
def test_a_radix_sort_whose_groups_take_several_tiles(python):
    source = """if True:
        import numpy as np, clearwing.array as cp
        x = np.random.default_rng(0).standard_normal((1100, 8300), "f")
        assert (cp.sort(cp.asarray(x)).get() == np.sort(x)).all()"""
    python("-c", source, CLEARWING_PROFILE="nvidia")


@pytest.mark.known_fault
def test_rows_of_complex_doubles_less_their_means():
    x = noise((3, 200), "D")
    on_device = cp.asarray(x)
    centred = on_device - on_device.mean(1, keepdims=True)
    np.testing.assert_allclose(centred.get(), x - x.mean(1, keepdims=True), atol=1e-14)
