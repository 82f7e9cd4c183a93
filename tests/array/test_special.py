"""cupyx.scipy.special against SciPy in float64, on wide ranges and at the edges of each domain."""

import math

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import clearwing.array as cp
from clearwing.array.cupyx.scipy import special

COUNT = 600


def even(low, high):
    return lambda rng: rng.uniform(low, high, COUNT)


def decades(low, high):
    return lambda rng: 10 ** rng.uniform(low, high, COUNT)


def whole(low, high):
    return lambda rng: rng.integers(low, high, COUNT).astype(float)


def signed(low, high):
    return lambda rng: decades(low, high)(rng) * rng.choice([-1, 1], COUNT)


def either(*makers):
    return lambda rng: np.choose(rng.integers(len(makers), size=COUNT), [f(rng) for f in makers])


UNIT = either(even(0, 1), decades(-20, 0))
SHAPE = decades(-1, 2.5)
WAVE = either(even(0, 30), decades(-12, 1))

# The arguments; the error allowed, in units of the dtype's epsilon; and the size below which a
# result's error counts as absolute, for functions that cross zero. Much of what the larger bounds
# allow is the rounding of an exponent, which SciPy has too.
CASES = {
    "erf": ([signed(-10, 1)], 16, 0),
    "erfc": ([even(-3, 8)], 64, 0),
    "erfcx": ([either(even(-5, 10), decades(-5, 10))], 32, 0),
    "erfinv": ([either(even(-1, 1), signed(-20, 0))], 16, 0),
    "erfcinv": ([either(even(0, 2), decades(-30, 0))], 16, 0),
    "ndtr": ([even(-8, 8)], 128, 0),
    "ndtri": ([UNIT], 16, 0),
    "log_ndtr": ([either(even(-10, 5), lambda rng: -decades(0, 8)(rng))], 64, 0),
    "gamma": ([either(even(-30, 34), signed(-10, 0))], 16, 0),
    "rgamma": ([even(-30, 30)], 16, 0),
    "gammaln": ([either(even(-20, 20), decades(-10, 20))], 32, 1),
    "loggamma": ([decades(-5, 5)], 32, 1),
    "gammasgn": ([even(-9, 9)], 0, 0),
    "digamma": ([either(even(1, 2), decades(-10, 20))], 16, 0),
    "psi": ([even(-30, 0)], 1024, 4),  # SciPy's own error reaches 630
    "polygamma": ([whole(1, 8), decades(-2, 4)], 32, 0),
    "poch": ([even(0.1, 50), even(0, 8)], 512, 0),
    "beta": ([decades(-3, 1.5), decades(-3, 1.5)], 512, 0),
    "betaln": ([decades(-3, 2), decades(-3, 2)], 256, 1),
    # SciPy's own error reaches 500.
    "binom": ([either(whole(0, 60), even(0, 25)), either(whole(0, 30), even(0, 1))], 1024, 0),
    "zeta": ([even(1.01, 9), decades(-2, 3)], 32, 0),
    "zetac": ([either(even(-20, 1), even(1, 60))], 512, 1e-3),
    "gammainc": ([SHAPE, SHAPE], 4096, 0),
    "gammaincc": ([either(SHAPE, decades(-8, 0)), SHAPE], 4096, 0),
    "gammaincinv": ([decades(0, 4), UNIT], 256, 0),
    "gammainccinv": ([decades(0, 4), UNIT], 256, 0),
    "betainc": ([SHAPE, SHAPE, even(0, 1)], 4096, 0),
    "betaincc": ([SHAPE, SHAPE, even(0, 1)], 4096, 0),
    "betaincinv": ([decades(0, 3), decades(0, 3), UNIT], 256, 0),
    "betainccinv": ([decades(0, 3), decades(0, 3), even(0, 1)], 256, 0),
    "exp1": ([decades(-10, 1.8)], 32, 0),
    "expn": ([whole(0, 20), decades(-4, 1.8)], 32, 0),
    "expi": ([either(even(-60, 0), even(0.5, 80))], 128, 0),  # SciPy's own reaches 95
    "bdtr": ([whole(0, 20), whole(20, 50), even(0, 1)], 1024, 0),
    "bdtrc": ([whole(0, 20), whole(20, 50), even(0, 1)], 1024, 0),
    "bdtri": ([whole(0, 20), whole(20, 50), even(0, 1)], 1024, 0),
    "nbdtr": ([whole(0, 20), whole(1, 20), even(0, 1)], 1024, 0),
    "nbdtrc": ([whole(0, 20), whole(1, 20), even(0, 1)], 1024, 0),
    "nbdtri": ([whole(0, 20), whole(1, 20), even(0, 1)], 1024, 0),
    "pdtr": ([whole(0, 30), even(0, 30)], 1024, 0),
    "pdtrc": ([whole(0, 30), even(0, 30)], 1024, 0),
    "pdtri": ([whole(0, 30), even(0, 1)], 256, 0),
    "chdtr": ([even(1, 30), even(0, 50)], 1024, 0),
    "chdtrc": ([even(1, 30), even(0, 50)], 1024, 0),
    "chdtri": ([even(1, 30), even(0, 1)], 256, 0),
    "gdtr": ([even(0.1, 3), even(0.1, 9), even(0, 9)], 1024, 0),
    "gdtrc": ([even(0.1, 3), even(0.1, 9), even(0, 9)], 1024, 0),
    "fdtr": ([even(1, 30), even(1, 30), decades(-2, 2)], 1024, 0),
    "fdtrc": ([even(1, 30), even(1, 30), decades(-2, 2)], 1024, 0),
    "fdtri": ([even(1, 30), even(1, 30), even(0, 1)], 1024, 0),
    "stdtr": ([even(1, 30), signed(-3, 2)], 1024, 0),
    "j0": ([WAVE], 32, 0.3),
    "j1": ([either(WAVE, even(-9, 0))], 32, 0.3),
    "y0": ([WAVE], 32, 0.3),
    "y1": ([WAVE], 32, 0.3),
    "yn": ([whole(-5, 9), even(0.1, 30)], 64, 0.3),
    "i0": ([either(even(-80, 80), signed(-9, 1))], 32, 0),
    "i1": ([either(even(-80, 80), signed(-9, 1))], 32, 0),
    "i0e": ([signed(-5, 9)], 32, 0),
    "i1e": ([signed(-5, 9)], 32, 0),
    "k0": ([decades(-9, 1.8)], 16, 0),
    "k1": ([decades(-9, 1.8)], 16, 0),
    "k0e": ([decades(-3, 9)], 16, 0),
    "k1e": ([decades(-3, 9)], 16, 0),
    "ellipk": ([even(-9, 1)], 16, 0),
    "ellipkm1": ([decades(-30, 3)], 16, 0),
    "ellipe": ([even(-9, 1)], 32, 0),
    "expit": ([even(-60, 60)], 8, 0),
    "logit": ([UNIT], 8, 0),
    "log_expit": ([even(-200, 60)], 8, 0),
    "softplus": ([even(-60, 200)], 8, 0),
    "xlogy": ([whole(-2, 3), decades(-9, 9)], 8, 0),
    "xlog1py": ([whole(-2, 3), decades(-9, 9)], 8, 0),
    "entr": ([even(-1, 3)], 8, 0),
    "rel_entr": ([either(even(-1, 3), whole(0, 2)), either(even(-1, 3), whole(0, 2))], 16, 0),
    "kl_div": ([either(even(-1, 3), whole(0, 2)), either(even(-1, 3), whole(0, 2))], 16, 1),
    "huber": ([even(-1, 3), even(-5, 5)], 8, 0),
    "pseudo_huber": ([even(-1, 3), signed(-6, 3)], 16, 0),
    "boxcox": ([decades(-3, 3), either(even(-2, 2), whole(0, 2))], 64, 0),
    "boxcox1p": ([decades(-9, 3), either(even(-2, 2), whole(0, 2))], 64, 0),
    "inv_boxcox": ([even(0, 9), either(even(0, 2), whole(0, 2))], 64, 0),
    "inv_boxcox1p": ([even(0, 9), either(even(0, 2), whole(0, 2))], 64, 0),
    "exprel": ([signed(-30, 1.8)], 8, 0),
    "cosm1": ([signed(-9, 0.5)], 16, 0),
    "sinc": ([even(-9, 9)], 8, 1),
    "sindg": ([either(even(-999, 999), lambda rng: 90 * whole(-9, 9)(rng))], 8, 0),
    "cosdg": ([even(-999, 999)], 8, 0),
    "tandg": ([even(-80, 80)], 16, 0),
    "cotdg": ([even(10, 170)], 16, 0.1),
    "radian": ([even(0, 360), even(0, 60), even(0, 60)], 8, 0),
    "exp10": ([even(-30, 30)], 16, 0),
    "exp2": ([even(-30, 30)], 8, 0),
    "cbrt": ([signed(-9, 9)], 8, 0),
    "round": ([lambda rng: whole(-9, 9)(rng) / 2], 0, 0),
    "log1p": ([decades(-9, 9)], 8, 0),
    "expm1": ([signed(-9, 1)], 8, 0),
}
QUICK = {
    "float32": "erfinv gamma digamma gammainc betainc j0 k0 logit",
    "float64": "ndtri gamma zeta gammaincc betainc expi",
}
EDGES = [np.nan, -np.inf, -2, -1, -0.0, 0, 0.5, 1, 2, np.inf]


def cases(names):
    return [
        pytest.param(name, dtype, marks=() if name in quick.split() else pytest.mark.long)
        for dtype, quick in QUICK.items()
        for name in names
    ]


def both(name, arguments, dtype):
    arguments = [np.asarray(x, dtype) for x in arguments]
    result = getattr(special, name)(*map(cp.asarray, arguments))
    assert result.dtype == dtype
    counts = {"polygamma": 1, "yn": 1, "bdtr": 2, "nbdt": 2}
    integers = counts.get(name, counts.get(name[:4], 0))
    wide = [x.astype(int if n < integers else float) for n, x in enumerate(arguments)]
    with np.errstate(all="ignore"):
        return result.get(), getattr(scipy.special, name)(*wide).astype(dtype)


@pytest.mark.parametrize(("name", "dtype"), cases(CASES))
def test_matches_scipy(name, dtype):
    makers, units, floor = CASES[name]
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    arguments = [make(rng) for make in makers]
    actual, expected = both(name, arguments, dtype)
    if name == "gamma":  # above 33, SciPy for Windows is itself 45 units out
        expected = np.array([math.gamma(x) for x in np.asarray(arguments[0], dtype)], dtype)
    tolerance = units * limits.eps
    # Some devices flush denormals, so intermediate results near them are not exact either.
    assert_allclose(actual, expected, tolerance, tolerance * floor + limits.tiny / limits.eps)


@pytest.mark.parametrize(("name", "dtype"), cases(n for n, c in CASES.items() if len(c[0]) == 1))
def test_edges_of_the_domain(name, dtype):
    actual, expected = both(name, [EDGES], dtype)
    if name.endswith("dg"):
        # SciPy gives up on an infinite angle by returning 0.
        expected[np.isinf(EDGES)] = np.nan
    assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


def test_incomplete_functions_at_their_edges():
    a, x = np.meshgrid(EDGES, EDGES)
    assert_allclose(*both("gammainc", [a, x], "float32"), rtol=1e-5)
    a, b, x = np.meshgrid([np.nan, -1, 0.5, 2], [np.nan, -1, 0.5, 2], EDGES)
    assert_allclose(*both("betainc", [a, b, x], "float32"), rtol=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-3), ("float64", 1e-10)])
def test_large_parameters_near_the_mean(dtype, tolerance):
    rng = np.random.default_rng(1)
    a, b, deviations = decades(1, 5)(rng), decades(1, 5)(rng), even(-3, 3)(rng)
    name = "gammainc" if dtype == "float32" else "gammaincc"
    assert_allclose(*both(name, [a, a + deviations * a**0.5], dtype), rtol=tolerance / 100)
    x = (a + deviations * np.sqrt(a * b / (a + b))) / (a + b)
    assert_allclose(*both("betainc", [a, b, x], dtype), rtol=tolerance)


def test_factorials_are_exact():
    assert_array_equal(special.gamma(cp.arange(1, 21)).get(), np.cumprod([1.0, *range(1, 20)]))


def test_they_are_ufuncs():
    a, x = np.float32([[1], [2], [3]]), np.float32([0.5, 1, 2, 4, 8, 16])
    out = cp.zeros((3, 6), np.float32)
    target = out[:, ::2]
    assert special.gammainc(cp.asarray(a), cp.asarray(x)[::-2], out=target) is target
    assert_allclose(out.get()[:, ::2], scipy.special.gammainc(a, x[::-2]), 1e-5)
    assert not out.get()[:, 1::2].any()
    assert special.gammainc(2.0, cp.asarray(x)).dtype == np.float32
    assert special.gamma(cp.zeros((0, 3), np.float32)).shape == (0, 3)
    with pytest.raises(TypeError):
        special.gamma(cp.ones(2, np.complex64))


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_exponential_sums_do_not_overflow(name):
    x = np.random.default_rng(2).normal(0, 3, (5, 7)).astype(np.float32) + 500
    x[0, 0] = -np.inf
    actual = getattr(special, name)(cp.asarray(x), axis=1).get()
    assert_allclose(actual, getattr(scipy.special, name)(x, axis=1), 1e-5, 1e-6)


@pytest.mark.long
def test_logsumexp_with_weights_and_multigammaln():
    a, b = np.array([[1, np.inf, 3], [-np.inf] * 3]), np.array([1, 0, -2.0])
    actual = special.logsumexp(cp.asarray(a), 1, cp.asarray(b), keepdims=True, return_sign=True)
    assert_allclose(actual[0].get(), [[np.log(2 * np.e**3 - np.e)], [-np.inf]])
    assert_array_equal(actual[1].get(), [[-1], [0]])
    x = np.array([2.5, 9])
    assert_allclose(special.multigammaln(cp.asarray(x), 4).get(), scipy.special.multigammaln(x, 4))
