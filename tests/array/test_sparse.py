"""cupyx.scipy.sparse against SciPy, on matrices with repeated, unsorted and zero entries."""

import operator
import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from numpy.testing import assert_allclose, assert_array_equal

import clearwing
import clearwing.array as cp
from clearwing.array import _each
from clearwing.array.cupyx import scipy as device_scipy
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.sparse import _arithmetic, _products

long = pytest.mark.long
FORMATS = ["csr", *(pytest.param(name, marks=long) for name in ("csc", "coo", "dia"))]
pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")


def values(shape, dtype="f", seed=0):
    """Small integers, so that every order of adding them gives the same sum."""
    real, imaginary = np.random.default_rng(seed).integers(-4, 5, (2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def pair(format="csr", shape=(7, 9), seed=0, dtype="f", count=30, form="matrix"):
    rng = np.random.default_rng(seed)
    data, row, col = values(count, dtype, seed), *(rng.integers(n, size=count) for n in shape)
    triplets = cp.asarray(data), (cp.asarray(row), cp.asarray(col))
    ours = getattr(sparse, f"coo_{form}")(triplets, shape=shape)
    theirs = getattr(scipy.sparse, f"coo_{form}")((data, (row, col)), shape=shape)
    return ours.asformat(format), theirs.asformat(format)


def same(actual, expected):
    assert sparse.issparse(actual) == scipy.sparse.issparse(expected)
    actual = actual.get()
    if scipy.sparse.issparse(expected):
        if actual.format in ("csr", "csc"):
            actual.check_format()
        actual, expected = actual.toarray(), expected.toarray()
    assert (actual.shape, actual.dtype) == (np.shape(expected), expected.dtype)
    assert_allclose(actual.astype(complex), np.asarray(expected, complex), rtol=2e-6)


@pytest.mark.parametrize("format", FORMATS)
def test_conversions(format):
    ours, theirs = pair(format)
    kind = getattr(sparse, f"{format}_matrix")
    assert (type(ours), ours.nnz) == (kind, theirs.nnz)
    same(ours.toarray(), theirs.toarray())
    for other in ("csr", "csc", "coo"):
        assert ours.asformat(other).format == ours.asformat(other).get().format == other
        same(ours.asformat(other), theirs)
    for source in (theirs, theirs.tocoo(), cp.asarray(theirs.toarray()), ours.T.T):
        same(kind(source), theirs)
    same(pickle.loads(pickle.dumps(ours)), theirs)
    assert ours.tocsr().indices.dtype == np.int32


QUICK = ("add", "product", "sum1")
OPERATIONS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a.multiply(b),
    "product": lambda a, b: a @ b.T,
    "scale": lambda a, b: -(2 * a * 3),
    "sum0": lambda a, b: a.sum(0),
    "sum1": lambda a, b: a.sum(-1),
    "sum": lambda a, b: a.sum(),
    "maximum": lambda a, b: a.tocsr().maximum(b),
    "less": lambda a, b: a.tocsr() < b,
    "greater": lambda a, b: a.tocsr() > 1,
    "absolute": lambda a, b: abs(a.tocsr()).sqrt(),
    "power": lambda a, b: a.power(2),
    "matrix_power": lambda a, b: (a * b.T) ** 3,
    "broadcast": lambda a, b: a.multiply(b.tocsr()[2]) + a.multiply(b.tocsr()[:, 1]),
    "dense": lambda a, b: b.toarray() - a + b,
    "dense_factor": lambda a, b: a.multiply(b.toarray()[:1]),
    "dense_divisor": lambda a, b: a / (abs(b.toarray()) + 1),
    "both_axes": lambda a, b: a.tocsr().sum((1, 0)),
    "mean": lambda a, b: a.mean(1),
    "max": lambda a, b: a.tocsr().max(0),
    "min": lambda a, b: a.tocsr().min(1),
    "largest": lambda a, b: a.tocsr().max(),
    "argmax": lambda a, b: (-abs(a.tocsr())).argmax(1),
    "argmin": lambda a, b: a.tocsr().argmin(0),
    "diagonal": lambda a, b: a.diagonal(-2),
    "reshape": lambda a, b: a.reshape((3, -1), order="F"),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else long) for name in OPERATIONS]
)
def test_operation(name, format):
    (a, host_a), (b, host_b) = pair(format), pair(format, seed=1)
    same(OPERATIONS[name](a, b), OPERATIONS[name](host_a.copy(), host_b))
    same(a, host_a)


@long
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 4)])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "dia"])
def test_matrices_without_entries(format, shape):
    ours = getattr(sparse, f"{format}_matrix")(shape, dtype="f")
    theirs = scipy.sparse.csr_matrix(shape, dtype="f")
    for name in ("add", "multiply", "product", "sum0", "sum"):
        same(OPERATIONS[name](ours, ours), OPERATIONS[name](theirs, theirs))
    same(ours[:, 1:].toarray(), theirs[:, 1:].toarray())
    same(ours @ cp.ones(shape[1], "f"), np.zeros(shape[0], "f"))


@pytest.mark.parametrize("cpu", [True, False])
@pytest.mark.parametrize("dtype", ["f", *(pytest.param(c, marks=long) for c in "dFDi?")])
def test_dense_products_in_both_kernel_shapes(dtype, cpu, monkeypatch):
    monkeypatch.setattr(_each, "is_cpu", lambda device: cpu)
    # One row is long enough to be added in blocks.
    lengths = [3, 0, 20_000, 1, 700, *[5] * 1200]
    starts = np.cumsum([0, *lengths])
    indices = np.random.default_rng(0).integers(50, size=starts[-1])
    theirs = scipy.sparse.csr_matrix((values(starts[-1], dtype), indices, starts))
    ours = sparse.csr_matrix(theirs)
    for columns in ((), (3,), (37,)):
        dense = values((50, *columns), dtype)
        same(ours @ cp.asarray(dense), theirs @ dense)


@pytest.fixture
def tiled(monkeypatch):
    monkeypatch.setattr(_each, "is_cpu", lambda device: False)
    monkeypatch.setattr(_products, "_TILED_FROM", 0)


@pytest.mark.parametrize("dtype", ["f", *(pytest.param(c, marks=long) for c in "dFDi")])
def test_products_with_a_vector_in_tiles(dtype, tiled):
    rng = np.random.default_rng(0)
    # Rows that end with a tile, or just after; tiles of no entries; and rows of many tiles.
    for lengths in (
        [1023, 1024, 1022, 0, 1, 2048, 31, 32, 33],
        [*[0] * 3000, 7, *[0] * 3000],
        [3, 600_000, *np.minimum(rng.zipf(1.5, 3000), 5000)],
    ):
        starts = np.cumsum([0, *lengths])
        data, dense = (rng.integers(-3, 4, size).astype(dtype) for size in (starts[-1], 50))
        if data.dtype.kind == "c":
            data, dense = data + 1j * data[::-1], dense * (1 + 2j)
        parts = data, rng.integers(50, size=len(data)), starts
        theirs = scipy.sparse.csr_matrix(parts, (len(lengths), 50))
        ours, vector = sparse.csr_matrix(theirs), cp.asarray(dense)
        (ours @ vector).get()
        launches = clearwing.stats()["launches"]
        np.testing.assert_array_equal((ours @ vector).get(), theirs @ dense)
        assert dtype == "i" or clearwing.stats()["launches"] - launches == 3


@long
def test_segment_sums_in_tiles_leave_out_what_no_row_has(tiled):
    data = np.arange(9000) % 7.0
    data[[0, 2999, 8999]] = np.nan
    sums = _products.segment_sums(cp.asarray([3000, 3000, 3001, 7000]), cp.asarray(data, "f"))
    assert sums.tolist() == [0, data[3000], data[3001:7000].sum()]


@pytest.mark.parametrize("format", ["csc", *(pytest.param(f, marks=long) for f in ("coo", "dia"))])
def test_products_follow_writes_to_the_arrays(format):
    (ours, theirs), x = pair(format), values((2, 7))
    for _ in range(2):
        same(ours @ cp.asarray(values(9)), theirs @ values(9))
        same(cp.asarray(x) @ ours, x @ theirs)
        ours.data *= 2
        getattr(ours, {"csc": "indices", "coo": "row", "dia": "offsets"}[format])[0] = (
            -7 if format == "dia" else 6
        )
        theirs = ours.get()


@pytest.mark.parametrize("shape", ["cpu", "gpu", "tiles"])
def test_wrong_indices_stay_inside(shape, monkeypatch):
    monkeypatch.setattr(_each, "is_cpu", lambda device: shape == "cpu")
    monkeypatch.setattr(_products, "_TILED_FROM", 0 if shape == "tiles" else 2**31)
    huge, ones = 2**31 - 1, cp.ones(4000, "f")
    indices = cp.asarray(np.tile(np.int32([1, -1, 3, huge, -huge]), 800))
    matrix = sparse.csr_matrix((ones, indices, cp.asarray([0, 5, 4000], "i")), shape=(2, 3))
    assert (matrix @ ones[:3]).tolist() == [1, 799]
    assert matrix.toarray().tolist() == [[0, 1, 0], [0, 799, 0]]
    with pytest.raises(ValueError, match="outside"):
        matrix.check_format()
    matrix.indptr[...] = cp.asarray([-huge, huge, 7], "i")
    first, second = (matrix @ ones[:3]).tolist()
    # Tiles take rows to be in order, so they may find only a part of one that is not.
    assert second == 0 and (0 <= first <= 800 if shape == "tiles" else first == 800)
    with pytest.raises(ValueError, match="indptr"):
        matrix.check_format()
    matrix.indptr = matrix.indptr[:2]
    with pytest.raises(ValueError, match="indptr"):
        matrix @ ones[:3]


@long
def test_sparse_product_in_bands(monkeypatch):
    monkeypatch.setattr(_arithmetic, "_TERMS", 8)
    (a, host_a), (b, host_b) = pair(), pair(shape=(9, 5), seed=1)
    same(a @ b, host_a @ host_b)


MASK = np.array([1, 0, 0, 1, 1, 0, 1], bool)
KEYS = [
    np.s_[2, -3],
    np.s_[1:5, 8:1:-2],
    np.s_[[4, 0, -1], :],
    np.s_[-1],
    np.s_[..., 3],
    np.s_[:, [5, 1, 2]],
    np.s_[[1, 2, 6], [0, 8, 3]],
    np.s_[[[1], [5]], [0, 8, 3]],
    np.s_[[1, 5], 2],
    np.s_[MASK, 2:],
    np.s_[3:3],
]


@pytest.mark.parametrize("format", ["csr", pytest.param("csc", marks=long)])
@pytest.mark.parametrize("key", [*KEYS[:2], *(pytest.param(key, marks=long) for key in KEYS[2:])])
def test_reading_parts(key, format):
    ours, theirs = pair(format)
    same(ours[key], theirs[key])


@long
@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("key", KEYS)
def test_assigning_parts(key, format):
    (ours, theirs), (other, host_other) = pair(format), pair(format, seed=1)
    ours[key] = theirs[key] = 5
    same(ours, theirs)
    dense = theirs.toarray()
    ours[key], dense[key] = other[key], host_other.toarray()[key]
    same(ours.toarray(), dense)


@long
def test_tidying_in_place():
    parts = np.float32([1, 2, 0, 4]), np.int32([2, 0, 1, 2]), np.int32([0, 4, 4])
    matrix = sparse.csr_matrix(tuple(map(cp.asarray, parts)))
    assert not matrix.has_sorted_indices
    matrix.sort_indices()
    assert (matrix.indices.tolist(), matrix.has_canonical_format) == ([0, 1, 2, 2], False)
    matrix.sum_duplicates()
    assert matrix.data.tolist() == [2, 0, 5]
    matrix.eliminate_zeros()
    matrix.setdiag(cp.asarray([7, 8]), 1)
    assert matrix.toarray().tolist() == [[2, 7, 5], [0, 0, 8]]
    assert matrix.getnnz(0).tolist() == [1, 1, 2]


@long
@pytest.mark.parametrize(
    "make",
    [
        lambda m, a, b: m.eye(4, 6, 1, format="csr"),
        lambda m, a, b: m.identity(3, "f"),
        lambda m, a, b: m.diags([1.0, -2.0, 1.0], [-1, 0, 1], shape=(4, 5)),
        lambda m, a, b: m.diags([[1.0, 2, 3], [4.0, 5]], [0, -1], format="csc"),
        lambda m, a, b: m.spdiags(values((2, 4)), [0, 2], 3, 4),
        lambda m, a, b: m.hstack([a, b]),
        lambda m, a, b: m.vstack([a, b.tocoo()], dtype="d"),
        lambda m, a, b: m.bmat([[a, None], [a, b]]),
        lambda m, a, b: m.block_diag([a, b.T], "csr"),
        lambda m, a, b: m.kron(a, b, "csr"),
        lambda m, a, b: m.kronsum(a[:3, :3], b[:4, :4]),
        lambda m, a, b: m.tril(a, 1),
        lambda m, a, b: m.triu(a, -1, "csc"),
    ],
)
def test_construction(make):
    (a, host_a), (b, host_b) = pair(), pair(seed=1)
    actual, expected = make(sparse, a, b), make(scipy.sparse, host_a, host_b)
    same(actual, expected)
    assert actual.format == expected.format


@long
@pytest.mark.parametrize(("side", "density"), [(40, 0.2), (40, 0.9), (10**6, 1e-9)])
def test_random_matrices(side, density):
    matrix = sparse.random(side, side, density, "csr", random_state=0).get()
    assert matrix.nnz == round(side * side * density)
    assert abs(matrix.indices.mean() / side - 0.5) < 0.08
    assert 0 <= matrix.data.min() < matrix.data.max() < 1


@long
def test_arrays_multiply_elementwise():
    ours, theirs = pair(form="array")
    same(ours * ours, theirs * theirs)
    same(ours.sum(1), theirs.sum(1))
    assert isinstance(ours.T, sparse.csc_array)
    assert sparse.issparse(ours)
    assert not sparse.isspmatrix(ours)
    assert device_scipy.get_array_module(1, ours) is device_scipy
    assert device_scipy.get_array_module(theirs) is scipy


def test_repeats_add_up_in_the_dtype_that_is_asked_for():
    parts = np.int8([100, 100]), ([0, 0], [1, 1])
    same(sparse.csr_matrix(parts, dtype="f"), scipy.sparse.csr_matrix(parts, dtype="f"))


def test_another_format_is_not_changed_with_its_source():
    matrix = sparse.csr_matrix((np.float32([1, 2]), [1, 0], [0, 2]))
    listed = matrix.tocoo()
    matrix.sort_indices()
    assert listed.toarray().tolist() == [[2, 1]]


def test_a_transpose_sees_assignments_to_stored_entries():
    matrix = sparse.csr_matrix(np.float32([[1, 2], [0, 3]]))
    turned = matrix.T
    matrix[0, 1] = 5
    matrix.setdiag(7)
    assert turned.toarray().tolist() == [[7, 0], [5, 7]]


def test_triplets_keep_their_values_when_a_matrix_of_them_is_assigned_to():
    data = cp.ones(2, "f")
    sparse.coo_matrix((data, ([0, 1], [0, 1]))).setdiag(7)
    assert data.tolist() == [1, 1]


def test_numpys_arrays_are_operands():
    (ours, theirs), dense = pair(), values((7, 9))
    same(ours.maximum(dense), theirs.maximum(dense))
    same(ours == dense, theirs == dense)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda a: a + a.T),
        (ValueError, lambda a: a @ cp.ones(7, "f")),
        (NotImplementedError, lambda a: a + 1),
        (IndexError, lambda a: a[7]),
        (IndexError, lambda a: a[:, [0, -10]]),
        (IndexError, lambda a: a[0, 0, 0]),
        (ValueError, lambda a: a.sum(2)),
        (ValueError, lambda a: sparse.coo_matrix((a.data[:1], ([2], [0])), shape=(2, 2))),
        (ValueError, lambda a: sparse.coo_matrix((a.data[:1], ([2**32], [0])), shape=(2, 2))),
        (ValueError, lambda a: sparse.csr_matrix((a.data, a.indices, a.indptr), shape=(9, 9))),
        (ValueError, lambda a: sparse.hstack([a, a.T])),
        (TypeError, lambda a: operator.mul(a, "text")),
        (ValueError, lambda a: a.maximum(a.get())),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call(pair()[0])


@pytest.mark.parametrize(
    ("solver", "dtype"),
    [
        ("cg", "f"),
        *(pytest.param(s, d, marks=long) for s in ("cg", "bicgstab", "gmres") for d in "dD"),
    ],
)
def test_solvers(solver, dtype):
    host = pair(shape=(60, 60), count=150, dtype=dtype)[1]
    host = (host @ host.conj().T if solver == "cg" else host) + 9 * scipy.sparse.eye(
        60, dtype=dtype
    )
    matrix, b, solve = sparse.csr_matrix(host), values(60, dtype), getattr(sparse.linalg, solver)
    tolerance, diagonal = np.finfo(dtype).eps ** 0.7, cp.asarray(host.diagonal())
    jacobi = sparse.linalg.LinearOperator(host.shape, lambda x: x / diagonal)
    for preconditioner in (None, jacobi):
        x, status = solve(matrix, cp.asarray(b), rtol=tolerance, M=preconditioner)
        assert status == 0
        assert np.linalg.norm(host @ x.get() - b) < 2 * tolerance * np.linalg.norm(b)
    assert solve(matrix, cp.asarray(b), maxiter=2)[1] == 2


@long
def test_norms_and_operators():
    ours, theirs = pair(dtype="D")
    for order, axis in [(None, None), (1, None), (-np.inf, None), (2, 0), (np.inf, 1), (0, 1)]:
        expected = scipy.sparse.linalg.norm(theirs, order, axis)
        assert_allclose(sparse.linalg.norm(ours, order, axis).get(), expected)
    a, dense, x = sparse.linalg.aslinearoperator(ours), theirs.toarray(), values((9, 2), "D")
    gram = dense.conj().T @ dense
    actual = ((a.H @ a) ** 2 - 2j * a.H @ a).T @ cp.asarray(x)
    assert_array_equal(actual.get(), (gram @ gram - 2j * gram).T @ x)


def test_import_needs_no_scipy(python):
    code = "import sys, clearwing.array.cupyx.scipy.sparse; print('scipy' in sys.modules)"
    assert python("-c", code).stdout.strip() == "False"
