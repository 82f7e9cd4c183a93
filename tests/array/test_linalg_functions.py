"""What is composed from the factorisations, against NumPy and SciPy, and what is refused."""

import numpy
import pytest
import scipy.linalg
from matrices import adjoint, assert_near, assert_same, dtypes, noise, with_singular_values
from tiers import cases

import clearwing.array as cp
from clearwing.array.cupyx import lapack
from clearwing.array.cupyx import linalg as cupyx_linalg
from clearwing.array.cupyx.scipy import linalg as scipy_on_device

usual = dtypes("f", long="dFD")
INF = numpy.inf


def compare(name, *arguments, modules=(cp.linalg, numpy.linalg), roundings=200, **options):
    moved = [cp.asarray(a) if isinstance(a, numpy.ndarray) else a for a in arguments]
    ours = getattr(modules[0], name)(*moved, **options)
    theirs = getattr(modules[1], name)(*arguments, **options)
    pairs = zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]
    for actual, expected in pairs:
        if expected.dtype.kind in "fc":
            assert_same(actual, expected, roundings)
        else:
            numpy.testing.assert_array_equal(actual.get(), expected, strict=True)


def compare_scipy(name, *arguments, **options):
    compare(name, *arguments, modules=(scipy_on_device, scipy.linalg), **options)


@usual
@cases("orders", [(3, 1)], long=[(None, "fro"), (0, "nuc"), (1, -2), (-INF, INF), (INF, -INF)])
def test_norms(dtype, orders):
    x = noise((3, 5, 7), dtype)
    for order, axis in zip(orders, (1, (2, 1)), strict=True):
        compare("norm", x, order, axis, keepdims=True)
    compare("norm", x)
    compare("vector_norm", x, axis=(0, -1))
    compare("matrix_norm", x)


@pytest.mark.long
@usual
def test_least_squares(dtype):
    deficient = with_singular_values([3, 2, 1, 0, 0], 7, dtype)
    for a in noise((7, 5), dtype), noise((5, 7), dtype), deficient:
        compare("lstsq", a, noise((len(a), 3), dtype, 1), 1e-5)
        compare("pinv", a, 1e-5)
        compare("matrix_rank", a)


def test_default_cutoffs_drop_single_precision_noise():
    a = numpy.arange(35, dtype="f").reshape(7, 5)
    compare("pinv", a)
    compare("lstsq", a, noise((7,), "f"))


@pytest.mark.long
@usual
def test_inverses_and_powers(dtype):
    a = noise((6, 6), dtype) + 4 * numpy.eye(6, dtype=dtype)
    for exponent in 0, 1, 5, -2:
        compare("matrix_power", a, exponent)
    for order in None, 1:
        compare("cond", a, order)
    compare("tensorinv", a.reshape(2, 3, 6))
    compare("tensorsolve", a.reshape(3, 6, 2), a[0], (0, 2))
    assert cp.linalg.cond(cp.zeros((2, 2), dtype), 1).get() == INF


@pytest.mark.long
@usual
def test_hermitian_options_and_products(dtype):
    a = noise((2, 3, 3), dtype)
    compare("pinv", a + adjoint(a), hermitian=True)
    compare("svd", a + adjoint(a), compute_uv=False, hermitian=True)
    for name in "cross", "matmul", "vecdot":
        compare(name, a, a[::-1])
    for name in "diagonal", "trace":
        compare(name, a, offset=1)
    compare("outer", a[0, 0], a[1, 1])
    chain = [noise(shape, dtype) for shape in ((4,), (4, 9), (9, 2), (2, 6))]
    assert_same(cp.linalg.multi_dot(list(map(cp.asarray, chain))), numpy.linalg.multi_dot(chain))


@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        ("inv", [(2, 3)], {}),
        ("det", [(3,)], {}),
        ("solve", [(3, 3), (2,)], {}),
        ("solve", [(2, 3, 3), (4, 3, 1)], {}),
        ("lstsq", [(4, 3), (3,)], {}),
        ("qr", [(2, 2)], {"mode": "thin"}),
        ("eigh", [(2, 2)], {"UPLO": "X"}),
        ("norm", [(2, 2)], {"ord": 3}),
        ("norm", [(2,)], {"ord": "fro"}),
        ("norm", [(2, 2)], {"axis": 2}),
        ("norm", [(2, 2)], {"axis": (0, -2)}),
        ("norm", [(2, 2)], {"axis": 0.5j}),
        ("cond", [(0, 0)], {}),
        ("matrix_power", [(2, 2)], {"n": 1.5}),
        ("cross", [(2,), (2,)], {}),
    ],
)
def test_bad_arguments_raise_what_numpy_does(name, shapes, options):
    with pytest.raises((TypeError, ValueError)) as expected:
        getattr(numpy.linalg, name)(*(numpy.ones(shape, "f") for shape in shapes), **options)
    with pytest.raises(expected.type):
        getattr(cp.linalg, name)(*(cp.ones(shape, "f") for shape in shapes), **options)


@usual
def test_scipy_factorisations(dtype):
    a, b = noise((6, 6), dtype) + 2 * numpy.eye(6, dtype=dtype), noise((6, 3), dtype, 1)
    compare_scipy("lu_factor", a)
    compare_scipy("lu", a[:4])
    compare_scipy("lu", a[:, :4], permute_l=True)
    triangles = numpy.stack([numpy.triu(a)] * 6)
    x = scipy_on_device.solve_triangular(cp.asarray(triangles), cp.asarray(a))
    assert_same(x, scipy.linalg.solve_triangular(a, a.T).T, 200)  # a vector for each matrix
    for trans in range(3):
        x = scipy_on_device.lu_solve(scipy_on_device.lu_factor(cp.asarray(a)), cp.asarray(b), trans)
        assert_same(x, scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b, trans), 200)
        compare_scipy("solve_triangular", a, b, trans, lower=trans == 1, unit_diagonal=trans == 0)
    with pytest.raises(ValueError, match="infs or NaNs"):
        scipy_on_device.lu_factor(cp.asarray(a * INF))


def test_pivots_out_of_range_give_nan():
    factors = cp.eye(2, dtype="f"), cp.asarray([1 << 30, -5], "i")
    assert numpy.isnan(scipy_on_device.lu_solve(factors, cp.ones(2, "f")).get()).all()


@pytest.mark.long
@usual
def test_exponentials_of_rates_that_lie_far_apart(dtype):
    rates = numpy.array([1e-3, 1, 1e12])
    spring, decays = [[0, 1e-9], [-1e9, 0]], numpy.diag(-rates) + numpy.diag(rates[:2], -1)
    for a in numpy.array(spring), decays:
        got = scipy_on_device.expm(cp.asarray(a, dtype)).get()
        numpy.testing.assert_allclose(got, scipy.linalg.expm(a), 200 * numpy.finfo(dtype).eps)


@pytest.mark.long
@usual
def test_exponentials_and_definite_solvers(dtype):
    a, b = noise((2, 6, 6), dtype), noise((2, 6), dtype, 1)
    for factor in 0, 0.01, 4:
        compare_scipy("expm", a * factor, roundings=400)
    definite = a @ adjoint(a) + 6 * numpy.eye(6, dtype=dtype)
    assert_same(cupyx_linalg.invh(cp.asarray(definite)), numpy.linalg.inv(definite))
    solution = numpy.linalg.solve(definite, b[..., None])[..., 0]
    assert_same(lapack.posv(cp.asarray(definite), cp.asarray(b)), solution)
    factor = scipy_on_device.cho_factor(cp.asarray(definite[0]))
    assert_same(scipy_on_device.cho_solve(factor, cp.asarray(b[0])), solution[0])
    assert_same(lapack.gesv(cp.asarray(definite[0]), cp.asarray(b[0])), solution[0])
    for part, side in (a[0, :4], b[0, :4]), (a[0, :, :4], b[0]):
        x = lapack.gels(cp.asarray(part), cp.asarray(side))
        assert_near(x, numpy.linalg.pinv(part) @ side, dtype, 200)


@pytest.mark.long
def test_special_matrices():
    u, v = noise((7,), "d"), noise((6,), "D", 1)
    for name in "toeplitz", "hankel", "circulant", "companion", "fiedler", "fiedler_companion":
        for vector in u, v, u[:2]:
            compare_scipy(name, vector)
    for name in "toeplitz", "hankel", "leslie":
        compare_scipy(name, u, u[:0:-1])
    for name in "hadamard", "helmert", "hilbert", "dft":
        compare_scipy(name, 8)
    for mode in "full", "same", "valid":
        for size in 4, 9:
            compare_scipy("convolution_matrix", u, size, mode)
    compare_scipy("helmert", 5, full=True)
    compare_scipy("block_diag", u, v.reshape(2, 3))
    compare_scipy("khatri_rao", v.reshape(2, 3), v.reshape(2, 3)[::-1])
    band = numpy.triu(numpy.tril(noise((5, 6), "d"), 3), -1)
    assert scipy_on_device.bandwidth(cp.asarray(band)) == (1, 3)
