"""The sparse solvers and eigensolvers, against SciPy's and against dense algebra."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from beside_scipy import assert_close
from numpy.testing import assert_allclose

import clearwing.array as cp
from clearwing.array.cupyx.scipy import sparse
from clearwing.array.cupyx.scipy.sparse import linalg

long = pytest.mark.long
DTYPES = ["d", *(pytest.param(each, marks=long) for each in "fD")]


def numbers(shape, dtype="d", seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def thinned(shape, dtype="d"):
    return numbers(shape, dtype) * (numbers(shape, seed=1) > 0.8)


def hermitian(size, dtype="d"):
    return thinned((size, size), dtype) + thinned((size, size), dtype).conj().T


def moved(dense):
    return sparse.csr_matrix(scipy.sparse.csr_matrix(dense))


def slack(dtype):
    return 2e-4 if dtype == "f" else 1e-9


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("which", ["LM", "SA"])
def test_eigsh(which, dtype):
    a = hermitian(80, dtype)
    values, vectors = (each.get() for each in linalg.eigsh(moved(a), 4, which=which, ncv=15))
    every = np.linalg.eigvalsh(a)
    wanted = np.sort(every[np.argsort(every if which == "SA" else -abs(every))[:4]])
    assert_close(cp.asarray(values), wanted, slack(dtype))
    assert_allclose(a @ vectors, vectors * values, atol=10 * slack(dtype))
    assert_allclose(vectors.conj().T @ vectors, np.eye(4), atol=slack(dtype))


def test_eigsh_goes_on_past_an_invariant_space_and_warns_if_it_stops_early():
    found = linalg.eigsh(moved(np.diag([3.0] * 3 + [1.0] * 77)), 4, ncv=15)[0]
    assert_allclose(found.get(), [1, 3, 3, 3])
    with pytest.warns(RuntimeWarning, match="not converged"):
        linalg.eigsh(moved(hermitian(80)), 4, ncv=15, maxiter=1)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_eigsh_takes_values_whose_squares_float32_cannot_hold(scale):
    """`svds` gives it the squares of singular values."""
    a = (np.diag(np.arange(1, 7)) * scale).astype("f")
    found = linalg.eigsh(cp.asarray(a), 2, v0=cp.ones(6, "f"), return_eigenvectors=False)
    assert_close(found, a.diagonal()[-2:])


@long
@pytest.mark.parametrize("shape", [(50, 30), (30, 50)])
@pytest.mark.parametrize("dtype", "dF")
def test_svds(shape, dtype):
    a = thinned(shape, dtype)
    u, s, vh = (each.get() for each in linalg.svds(moved(a), 3))
    U, S, Vh = np.linalg.svd(a)
    assert_allclose(s, S[2::-1], slack(dtype.lower()))
    assert_allclose(u * s @ vh, U[:, :3] * S[:3] @ Vh[:3], atol=slack(dtype.lower()))
    assert_allclose(linalg.norm(moved(a), 2).get(), S[0], slack(dtype.lower()))


@long
def test_the_spectral_norm_of_integers():
    a = np.array([[1, 2], [0, -3]])
    assert_allclose(linalg.norm(moved(a), 2).get(), np.linalg.norm(a, 2))


@long
@pytest.mark.parametrize(("size", "dtype"), [(60, "d"), (60, "D"), (60, "f"), (7, "d")])
def test_lobpcg(size, dtype):
    a, weights = hermitian(size, dtype), np.diag(np.linspace(1, 2, size)).astype(dtype)
    values, vectors = scipy.linalg.eigh(a, weights)
    start, options = cp.asarray(numbers((size, 3), dtype)), {"maxiter": 200, "tol": slack(dtype)}
    found, x = linalg.lobpcg(moved(a), start, moved(weights), **options)
    assert_close(found, values[:-4:-1], slack(dtype))
    assert_allclose(x.get().conj().T @ weights @ x.get(), np.eye(3), atol=slack(dtype))
    fixed, helper = cp.asarray(vectors[:, :2]), cp.asarray(np.linalg.inv(weights))
    found, _ = linalg.lobpcg(
        moved(a), start, moved(weights), helper, fixed, largest=False, **options
    )
    assert_close(found, values[2:5], slack(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_least_squares_take_scipys_steps(dtype):
    a, b = thinned((40, 20), dtype), numbers(40, dtype)
    for damp in (0, 0.7):
        given = {"damp": damp, "atol": 1e-6, "btol": 1e-6, "conlim": 1e8}
        for name, limit, same in (
            ("lsmr", "maxiter", range(8)),
            ("lsqr", "iter_lim", [0, 1, 2, 4, 5, 6, 7, 8]),
        ):
            got = getattr(linalg, name)(moved(a), cp.asarray(b), **given, **{limit: 6})
            expected = getattr(scipy.sparse.linalg, name)(a, b, **given, **{limit: 6})
            assert got[0].dtype == expected[0].dtype
            for i in same:
                assert_allclose(
                    cp.asnumpy(got[i]), expected[i], 0, slack(dtype) * np.max(abs(expected[i]))
                )
        # SciPy's LSQR only estimates this one.
        assert_allclose(got[3], np.linalg.norm(b - a @ got[0].get()), slack(dtype))
    best = np.linalg.lstsq(a, b, None)[0].astype(got[0].dtype)
    assert_close(linalg.lsqr(moved(a), cp.asarray(b))[0], best, slack(dtype))
    start = cp.asarray(numbers(20, dtype))
    assert_close(linalg.lsmr(moved(a), cp.asarray(b), start, 0, 0, 0, 0, 99)[0], best, slack(dtype))


@long
@pytest.mark.parametrize("dtype", "dfD")
def test_minres_and_cgs(dtype):
    a, b, rtol = hermitian(40, dtype), numbers(40, dtype), slack(dtype) / 100
    a += np.diag(np.resize([12, -12], 40))
    helper = moved(np.diag(np.linspace(1, 2, 40)).astype(dtype))
    x, status = linalg.minres(moved(a), cp.asarray(b), shift=0.5, tol=rtol, M=helper, check=True)
    assert status == 0
    assert x.dtype == np.promote_types(dtype, float)
    assert_close(x, np.linalg.solve(a - 0.5 * np.eye(40), b), slack(dtype))
    assert linalg.minres(moved(a), cp.asarray(b), maxiter=2)[1] == 2
    a = thinned((40, 40), dtype) + 9 * np.eye(40, dtype=dtype)
    x, status = linalg.cgs(moved(a), cp.asarray(b), rtol=rtol, M=helper)
    assert status == 0
    assert_close(x, np.linalg.solve(a, b), slack(dtype))


@long
@pytest.mark.parametrize(
    ("size", "offsets", "dtype"),
    [
        (27, (-1, 1, 0), "d"),
        (203, (-3, 2, 1), "D"),
        (99, (0,), "f"),
        (99, (0, 2), "f"),
        (9, (-8, 0, 1), "d"),
    ],
)
def test_direct_solvers(size, offsets, dtype):
    a = sum(np.diag(numbers(size - abs(k), dtype, abs(k + 9)), k) for k in offsets)
    a = a + np.sign(a.real) * (np.eye(size, dtype=dtype) * 3 if dtype == "f" else 0)
    b = numbers((size, 2), dtype)
    residual = a @ (x := linalg.spsolve(moved(a), cp.asarray(b)).get()) - b
    assert x.dtype == dtype
    assert abs(residual).max() < 100 * np.finfo(dtype).eps * abs(x).max()


@pytest.mark.slow
@pytest.mark.parametrize("axis", [0, 1])
def test_one_large_row_or_column_costs_a_band_no_digits(axis):
    """A spline's end condition is such a row, if its samples are close together."""
    a, x = 4 * np.eye(27) + np.eye(27, k=1) - np.eye(27, k=-1), numbers(27)
    scales = np.where(np.arange(27) == 9, 1e14, 1)
    scaled, b = (a * scales, a @ x) if axis else (a * scales[:, None], a @ x * scales)
    got = linalg.spsolve(moved(scaled), cp.asarray(b)).get()
    assert_allclose(got * scales if axis else got, x, 0, 1e-13)


@long
def test_triangles_factors_and_singular_matrices():
    a, b = sum(np.diag(numbers(60 - abs(k)) / 4 + 2 * (k == 0), k) for k in (-2, 0, 1)), numbers(60)
    assert_close(linalg.factorized(moved(a))(cp.asarray(b * 1j)), np.linalg.solve(a, b * 1j))
    for matrix in (a, a + 0.01):
        for lower, unit in (True, False), (False, True):
            got = linalg.spsolve_triangular(moved(matrix), cp.asarray(b), lower, unit_diagonal=unit)
            assert_close(got, scipy.linalg.solve_triangular(matrix, b, 0, lower, unit))
    a[:, 7] = 0
    for matrix in (a, np.ones((60, 60))):
        with pytest.warns(RuntimeWarning, match="singular"):
            assert np.isnan(linalg.spsolve(moved(matrix), cp.asarray(b)).get()).all()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda a: linalg.eigsh(a, 9), ValueError, "smaller than 9"),
        (lambda a: linalg.eigsh(a, 2, which="BE"), ValueError, "which"),
        (lambda a: linalg.lsmr(a, cp.ones(4)), ValueError, "shape"),
        (lambda a: linalg.spsolve(a, cp.ones(4)), ValueError, "mismatch"),
        (lambda a: linalg.spsolve(cp.ones((4, 4)), cp.ones(4)), TypeError, "sparse"),
        (lambda a: linalg.lobpcg(a, cp.ones((4, 2))), ValueError, "rows"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(moved(np.eye(9)))


@long
def test_splu():
    a, b = thinned((12, 12), "D") + np.eye(12)[::-1], numbers((12, 2))
    factors = linalg.splu(moved(a))
    for trans, matrix in {"N": a, "T": a.T, "H": a.conj().T}.items():
        assert_close(factors.solve(cp.asarray(b), trans), np.linalg.solve(matrix, b))
    assert_close((factors.L @ factors.U).toarray()[factors.perm_r], a)


@long
def test_spilu_has_no_fill_in_a_wide_band_and_speeds_cg():
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (30, 30))
    a, b = scipy.sparse.kronsum(line, line).toarray(), cp.asarray(numbers(900))
    factors = linalg.spilu(moved(a))
    assert_allclose((factors.L @ factors.U).toarray().get()[a != 0], a[a != 0], atol=1e-4)
    assert factors.nnz == (a != 0).sum() + 900
    plain, helped, inverse = [], [], linalg.LinearOperator(a.shape, factors.solve, dtype="d")
    linalg.cg(moved(a), b, callback=plain.append)
    x, status = linalg.cg(moved(a), b, M=inverse, callback=helped.append)
    assert status == 0
    assert len(helped) < len(plain) / 2
    assert_allclose(a @ x.get(), b.get(), atol=1e-3)


def test_least_squares_may_take_no_step():
    a, b = moved(thinned((9, 4))), cp.ones(9)
    for x, stop, steps, *_ in linalg.lsqr(a, b, iter_lim=0), linalg.lsmr(a, b, maxiter=0):
        assert (stop, steps, bool(x.any())) == (0, 0, False)


@pytest.mark.parametrize("solver", ["cg", "gmres", "minres"])
def test_an_infinite_right_side_is_a_breakdown(solver):
    assert getattr(linalg, solver)(cp.eye(2), cp.asarray([1, np.inf]))[1] == -1


def test_an_operator_with_no_dtype_loses_no_digits():
    assert linalg.LinearOperator((3, 3), lambda x: 2 * x).dtype == np.float64


@long
def test_eigsh_finds_each_copy_of_a_repeated_eigenvalue():
    line = 2 * np.eye(20) - np.eye(20, k=1) - np.eye(20, k=-1)
    grid = np.kron(line, np.eye(20)) + np.kron(np.eye(20), line)
    assert_close(linalg.eigsh(moved(grid), 6)[0], np.linalg.eigvalsh(grid)[-6:])


@pytest.mark.slow
def test_a_band_takes_penalties_at_its_ends():
    a, b = 2 * np.eye(27) - np.eye(27, k=1) - np.eye(27, k=-1), np.zeros(27)
    a[0, 0] = a[-1, -1] = 1e30
    b[[0, -1]] = 1e30, 2e30
    assert_close(linalg.spsolve(moved(a), cp.asarray(b)), np.linspace(1, 2, 27))
