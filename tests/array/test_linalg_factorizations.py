"""The factorisations against NumPy, or by their defining equations, small and past each leaf."""

import signal
import threading

import numpy
import pytest
from matrices import (
    adjoint,
    assert_near,
    assert_orthonormal,
    assert_same,
    dtypes,
    noise,
    wide,
    with_singular_values,
)
from tiers import cases

import clearwing
import clearwing.array as cp
from clearwing._library import library
from clearwing.array import cupyx
from clearwing.array.cupyx.scipy import linalg
from clearwing.array.linalg._stacks import run

limits = library.cw_private_linear_limits().contents
both = dtypes("f", long="dFD")
small = dtypes("fD", long="dF")


@pytest.fixture(autouse=True, params=["own", pytest.param("teams", marks=pytest.mark.long)])
def kernel_shape(request, monkeypatch):
    """Also run the kernels as a GPU does, where the device is a CPU."""
    if request.param == "teams":
        monkeypatch.setattr(limits, "poses_as_gpu", True)


def check_solve(shape, columns, dtype):
    a, b = noise(shape, dtype), noise((*shape[:-1], columns), dtype, 1)
    on_device = cp.asarray(a)
    x = cp.linalg.solve(on_device, cp.asarray(b))
    assert x.dtype == dtype
    scale = abs(a).sum(axis=-1).max(initial=0) * abs(wide(x)).max(initial=0)
    assert_near(wide(a) @ wide(x), b, dtype, 10, scale)  # the backward error
    assert (on_device.get() == a).all()


@small
def test_solve(dtype):
    for shape, columns in ((1, 1), 1), ((3, 7, 7), 2), ((32, 32), 40), ((0, 3, 3), 1), ((0, 0), 2):
        check_solve(shape, columns, dtype)


@both
def test_solve_in_blocks(dtype):
    check_solve((2, 100, 100), 36, dtype)


@pytest.mark.long
@both
def test_solve_with_one_long_side(dtype):
    check_solve((600, 600), 1, dtype)


def test_solve_broadcasts_and_pivots():
    a = numpy.array([[[[0, 1], [1, 0]]], [[[1e-20, 1], [1, 1]]]], "f")
    for b in noise((2,), "f"), noise((3, 2, 4), "f"):
        assert_same(cp.linalg.solve(cp.asarray(a), cp.asarray(b)), numpy.linalg.solve(a, b))


@pytest.mark.parametrize(
    ("routine", "operands", "message"),
    [
        ("qr", [((3,), "f")], "at least 2 axes"),
        ("qr", [((3, 3), "e")], "not float16"),
        ("cholesky", [((3, 2), "f")], "square"),
        ("solve_triangular", [((3, 3), "f"), ((2, 3), "f")], "no system"),
        ("solve_triangular", [((3, 3), "f"), ((3, 3), "F")], "must be float32"),
        ("solve_triangular", [((2, 3, 3), "f"), ((4, 3, 1), "f")], "broadcast"),
        ("solve_lu", [((3, 3), "f"), ((3, 1), "f"), ((2,), "i")], "no system"),
        ("solve_lu", [((3, 3), "f"), ((3, 1), "f"), ((3,), "f")], "must be int32"),
        ("solve_band", [((0, 3), "f"), ((3, 1), "f")], "diagonal"),
        ("modified_rotation", [((3,), "f")], "four real"),
        ("routine_count", [((3, 3), "f")], "no cw_routine"),
    ],
)
def test_the_c_library_refuses_bad_operands(routine, operands, message):
    with pytest.raises(ValueError, match=message):
        run(routine, *(cp.ones(*operand) for operand in operands))


def test_a_signal_ends_a_decomposition_that_waits():
    a = cp.asarray(noise((300, 300), "f"))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.01, signal.raise_signal, (signal.SIGINT,))
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            cp.linalg.eigvals(a).get()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, earlier)
    check_solve((3, 7, 7), 2, "f")


def test_an_svd_whose_sweeps_do_not_end_raises(monkeypatch):
    monkeypatch.setattr(limits, "sweeps", 0)
    with pytest.raises(numpy.linalg.LinAlgError, match="SVD did not converge"):
        cp.linalg.svdvals(cp.asarray(noise((65, 65), "f")))


def test_a_launch_with_too_much_work_is_split(monkeypatch):
    monkeypatch.setattr(limits, "launch_work", 1)
    check_solve((600, 3, 3), 2, "f")


@small
def test_determinants(dtype):
    a = noise((4, 6, 6), dtype)
    a[1, 2] = 0
    assert_same(cp.linalg.det(cp.asarray(a)), numpy.linalg.det(a))
    ours, theirs = cp.linalg.slogdet(cp.asarray(a)), numpy.linalg.slogdet(a)
    assert_same(ours.sign, theirs.sign)
    numpy.testing.assert_allclose(ours.logabsdet.get(), theirs.logabsdet, atol=1e-5)
    assert cp.linalg.det(cp.zeros((0, 0), dtype)).get() == 1


def test_a_determinant_survives_partial_products_that_overflow():
    a = numpy.diag(numpy.array([1e30, -1e30, 1e-30, 2e-30], "f"))
    assert_near(cp.linalg.det(cp.asarray(a)), -2, "f")


@dtypes("fF")
def test_a_determinant_of_many_factors(dtype):
    phases = noise((300,), dtype)
    a = numpy.diag(phases / abs(phases) * numpy.resize([1.99, 1e15, 1e-15], 300)).astype(dtype)[
        ::-1
    ]
    assert_same(cp.linalg.det(cp.asarray(a)), numpy.linalg.det(wide(a)).astype(dtype), 100)


def test_many_exchanges_of_rows_are_made_and_undone():
    a, b = noise((290, 290), "f") + 40 * numpy.eye(290, dtype="f"), noise((290, 11), "f", 1)
    a = numpy.random.default_rng(0).permutation(a)
    factors, pivots = linalg.lu_factor(cp.asarray(a))
    for trans, matrix in enumerate((a, a.T)):
        x = linalg.lu_solve((factors, pivots), cp.asarray(b), trans)
        assert_near(x, numpy.linalg.solve(wide(matrix), b), "f")
    pivots[140] = 290
    assert numpy.isnan(linalg.lu_solve((factors, pivots), cp.asarray(b)).get()).all()


def check_cholesky(shape, dtype):
    a = noise(shape, dtype)
    a = a @ adjoint(a) + shape[-1] * numpy.eye(shape[-1], dtype=dtype)
    junk = numpy.where(numpy.tri(shape[-1], dtype=bool), a, numpy.nan)
    assert_same(cp.linalg.cholesky(cp.asarray(junk)), numpy.linalg.cholesky(a))
    upper = cp.linalg.cholesky(cp.asarray(adjoint(junk)), upper=True)
    assert_same(upper, adjoint(numpy.linalg.cholesky(a)))


@small
def test_cholesky(dtype):
    check_cholesky((3, 9, 9), dtype)


@both
def test_cholesky_in_blocks(dtype):
    check_cholesky((2, 292, 292), dtype)


@cases("name", ["cholesky", "inv", "eigvalsh"], long=["svdvals", "eigvals"])
def test_a_failure_spoils_only_its_matrix_or_raises(name):
    bad = [[1, 2], [2, 4]] if name in ("cholesky", "inv") else [[1, 0], [numpy.inf, 1]]
    a, function = cp.asarray([bad, [[2, 1], [1, 2]]], "f"), getattr(cp.linalg, name)
    assert numpy.isfinite(function(a).get()).reshape(2, -1).all(axis=1).tolist() == [False, True]
    with cupyx.errstate(linalg="raise"):
        function(a[1])
        with pytest.raises(numpy.linalg.LinAlgError):
            function(a)
    assert cupyx.geterr()["linalg"] == "ignore"


def check_qr(shape, dtype, mode="reduced"):
    a = noise(shape, dtype)
    for ours, theirs in zip(
        cp.linalg.qr(cp.asarray(a), mode), numpy.linalg.qr(a, mode), strict=True
    ):
        assert_same(ours, theirs, 200)


@small
@cases("mode", ["complete"], long=["reduced", "raw"])
def test_qr(dtype, mode):
    for shape in (2, 7, 5), (2, 5, 7), (3, 0), (0, 2, 3):
        check_qr(shape, dtype, mode)


@both
def test_qr_in_blocks(dtype):
    check_qr((2, 300, 164), dtype)


@pytest.mark.long
@both
def test_qr_of_columns_too_tall_for_a_team(dtype, monkeypatch):
    monkeypatch.setattr(limits, "tallest", 38)
    check_qr((2, 40, 4), dtype)


def test_qr_of_huge_tiny_and_zero_columns():
    a = noise((2, 7, 5), "f") * numpy.array([1e30, 0, 1e-30, 1, 1], "f")
    q, r = cp.linalg.qr(cp.asarray(a))
    assert_orthonormal(q)
    assert (abs(wide(q) @ wide(r) - a) <= 1e-6 * abs(a).max(axis=1, keepdims=True)).all()


def hard_hermitian(size, dtype):
    """Return matrices whose eigenvalues are spread, repeated, close, graded and extreme."""
    a = noise((size, size), dtype)
    basis = numpy.linalg.qr(wide(a))[0]
    spectra = numpy.arange(size) % 3 - 1, numpy.logspace(0, -20, size)
    wilkinson = numpy.diag(abs(numpy.arange(size) - size // 2)) + numpy.eye(size, k=1) * 2
    kinds = [a, a * 1e30, a * 1e-30, 0 * a, 0 * a + 1, numpy.eye(size), wilkinson]
    stack = numpy.array(kinds + [basis * each @ adjoint(basis) for each in spectra], dtype)
    return (stack + adjoint(stack)) / 2


def check_eigh(size, dtype):
    a = hard_hermitian(size, dtype)
    values, vectors = cp.linalg.eigh(cp.asarray(numpy.triu(a)), "U")
    alone = cp.linalg.eigvalsh(cp.asarray(numpy.tril(a)))
    # In a constant matrix all roundings err alike, so this grows with the size, as LAPACK's does.
    assert_orthonormal(vectors, max(40, size // 2))
    for matrix, w, v, only in zip(wide(a), values.get(), wide(vectors), alone.get(), strict=True):
        assert_near(w, numpy.linalg.eigvalsh(matrix), dtype, 40)
        assert_near(only, w, dtype)
        assert_near(matrix @ v, v * w, dtype, 40, scale=abs(w).max())


@both
@cases("size", [9], long=[1, 2, 16, 64])
def test_eigh(dtype, size):
    check_eigh(size, dtype)


@both
def test_eigh_by_divide_and_conquer(dtype):
    check_eigh(141, dtype)


@pytest.mark.long
@dtypes("f", long="D")
def test_strips_of_tall_singular_and_extreme_matrices(dtype, monkeypatch):
    monkeypatch.setattr(limits, "poses_as_gpu", True)
    a = noise((3, 1100, 21), dtype)
    a[1, :, 5], a[2, 7:] = 0, a[2, 6]
    factors = (each.get() for each in linalg.lu(cp.asarray(a[0])))
    assert_near(numpy.linalg.multi_dot([*map(wide, factors)]), a[0], dtype)
    a *= numpy.resize([1e30, 1, 1e-30], 21).astype(dtype)
    q, r = cp.linalg.qr(cp.asarray(a))
    # In the third, equal terms make the roundings of the products that form Q err alike.
    for matrix, left, right, roundings in zip(a, wide(q), wide(r), (20, 20, 200), strict=True):
        assert_orthonormal(left.astype(dtype), roundings)
        bound = roundings * numpy.finfo(dtype).eps * numpy.linalg.norm(wide(matrix), axis=0)
        assert (abs(left @ right - matrix) <= bound).all()
    square = noise((3, 90, 90), dtype)
    square[1, :, 40], square[2, 80, 3] = 0, numpy.nan
    signs, logarithms = (each.get() for each in cp.linalg.slogdet(cp.asarray(square)))
    assert_near(logarithms[0], numpy.linalg.slogdet(wide(square[0]))[1], dtype)
    assert (signs[1], logarithms[1], numpy.isnan(logarithms[2])) == (0, -numpy.inf, True)


@pytest.mark.long
def test_a_gpu_takes_one_launch_for_a_column_of_tridiagonal_form(monkeypatch):
    monkeypatch.setattr(limits, "poses_as_gpu", True)
    a = cp.asarray(noise((141, 141), "f"))
    cp.linalg.eigvalsh(a).get()
    launches = clearwing.stats()["launches"]
    cp.linalg.eigvalsh(a).get()
    assert clearwing.stats()["launches"] - launches < 141 + 60


def check_svd(a, full_matrices):
    u, values, vh = cp.linalg.svd(cp.asarray(a), full_matrices)
    expected = numpy.linalg.svd(a, full_matrices)
    assert (u.shape, vh.shape, u.dtype) == (expected.U.shape, expected.Vh.shape, a.dtype)
    assert_same(values, expected.S, 40)
    assert_same(cp.linalg.svdvals(cp.asarray(a)), expected.S, 40)
    assert_orthonormal(u, 40)
    assert_orthonormal(adjoint(vh.get()), 40)
    size = values.shape[-1]
    product = wide(u)[..., :size] * wide(values)[..., None, :] @ wide(vh)[..., :size, :]
    assert_near(product, a, a.dtype, 40, scale=expected.S.max(initial=0))


def hard_tall(rows, size, dtype):
    spectra = numpy.logspace(0, -20, size), numpy.arange(size) % 2, numpy.ones(size)
    kinds = [with_singular_values(values, rows, dtype) for values in spectra]
    return numpy.array([*kinds, 0 * kinds[0], 0 * kinds[0] + 1 / rows, kinds[0] + kinds[2]])


@both
def test_svd(dtype):
    check_svd(adjoint(hard_tall(9, 7, dtype)) * 1e30, full_matrices=True)


@pytest.mark.long
@small
@pytest.mark.parametrize("full_matrices", [False, True])
def test_svd_of_other_shapes(dtype, full_matrices):
    a = hard_tall(9, 6, dtype)
    for case in a, a[:, :6], a[:, :1], a[:0], a[:, :0]:
        check_svd(case, full_matrices)


@both
def test_svd_from_a_preconditioner(dtype):
    check_svd(hard_tall(90, 77, dtype), full_matrices=False)


def check_eig(a):
    values, vectors = cp.linalg.eig(cp.asarray(a))
    assert values.dtype == vectors.dtype == numpy.result_type(a.dtype, 1j)
    w, v = wide(values), wide(vectors)
    assert_near(wide(a) @ v, v * w[..., None, :], a.dtype, 100, scale=abs(w).max() + abs(a).max())
    assert_near(numpy.linalg.norm(v, axis=-2), numpy.ones(w.shape), a.dtype)
    distances = abs(numpy.linalg.eigvals(wide(a))[..., None] - w[..., None, :])
    assert_near(distances.min(axis=-1), 0 * w, a.dtype, 400, scale=abs(w).max())
    assert (cp.linalg.eigvals(cp.asarray(a)).get() == w).all()
    return w


@both
@cases("size", [9], long=[1, 2, 3, 40])
def test_eig(dtype, size):
    a, shift = noise((4, size, size), dtype), numpy.roll(numpy.eye(size), 1, 0)
    extras = [shift, numpy.eye(size) + numpy.eye(size, k=1), 0 * shift, numpy.triu(a[0])]
    values = check_eig(numpy.concatenate([a, extras]).astype(dtype))
    if a.dtype.kind == "f":
        assert (numpy.sort(values) == numpy.sort(values.conj())).all()


@both
def test_eig_finds_triangular_parts_in_any_order(dtype):
    """Rounding would move an eigenvalue that is repeated in one chain by a root of its size."""
    lower, order = numpy.tril(noise((9, 9), dtype), -1), [4, 8, 0, 2, 7, 1, 5, 3, 6]
    lower[range(9), range(9)] = 2
    with_block = lower.copy()
    with_block[4, 5] = 1
    a = numpy.stack([lower, lower[order][:, order], with_block[order][:, order]])
    assert (check_eig(a) == 2).sum(1).tolist() == [9, 9, 7]


@pytest.mark.long
def test_eig_balances():
    scales = numpy.logspace(-6, 6, 5)
    a = noise((5, 5), "f")
    values = cp.linalg.eigvals(cp.asarray((a * scales / scales[:, None]).astype("f"))).get()
    assert_near(numpy.sort(values), numpy.sort(numpy.linalg.eigvals(a)), "f", 100)


@pytest.mark.long
@both
def test_eig_over_several_launches(dtype):
    check_eig(noise((150, 150), dtype))


def test_eig_refuses_what_would_trip_a_watchdog(monkeypatch):
    monkeypatch.setattr(limits, "poses_as_gpu", True)
    with pytest.raises(NotImplementedError, match="2048 rows"):
        cp.linalg.eigvals(cp.zeros((2049, 2049), "f"))
