"""cupy.random: its distributions against SciPy's with fixed seeds, and its streams and checks."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import clearwing
import clearwing.array as cp
from clearwing.array import _each, random
from clearwing.array.random import _discrete

COUNT = 100_000
# A sound sampler fails one of the few hundred checks here for about one seed in a thousand.
SIGNIFICANCE = 3e-6

CONTINUOUS = {
    "uniform": (lambda low, high: stats.uniform(low, high - low), [(-2, 5)]),
    "normal": (stats.norm, [(1, 3)]),
    "gamma": (lambda a, b: stats.gamma(a, scale=b), [(0.2, 2), (1, 1), (3.5, 2), (1e6, 1)]),
    "beta": (stats.beta, [(0.3, 0.8), (2, 5), (0.5, 40), (1e5, 2e5)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, scale=np.exp(mean)), [(1, 0.5)]),
    "exponential": (lambda scale: stats.expon(scale=scale), [(3,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "pareto": (stats.lomax, [(3,)]),
    "power": (stats.powerlaw, [(0.4,), (5,)]),
    "rayleigh": (lambda scale: stats.rayleigh(scale=scale), [(2,)]),
    "weibull": (stats.weibull_min, [(0.7,), (4,)]),
    "triangular": (
        lambda a, c, b: stats.triang((c - a) / (b - a), a, b - a),
        [(1, 2, 5), (0, 0, 1)],
    ),
    "wald": (lambda mean, b: stats.invgauss(mean / b, scale=b), [(2, 3), (100, 0.01)]),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa), [(0, 1e-9), (0, 0.7), (0, 30), (0, 1e8)]),
    "chisquare": (stats.chi2, [(1,), (7,)]),
    "noncentral_chisquare": (stats.ncx2, [(0.5, 3), (4, 90)]),
    "f": (stats.f, [(3, 9)]),
    "noncentral_f": (stats.ncf, [(3, 9, 2)]),
    "standard_t": (stats.t, [(1.5,), (30,)]),
}
DISCRETE = {
    "poisson": (stats.poisson, [(0.02,), (3,), (9.9,), (10,), (77.7,), (3e9,)]),
    "binomial": (
        stats.binom,
        [(1, 0.3), (15, 0.6), (20, 0.5), (900, 0.97), (10**10, 3e-10), (10**8, 0.25)],
    ),
    "hypergeometric": (
        lambda good, bad, n: stats.hypergeom(good + bad, good, n),
        [(1, 1, 1), (3, 900, 20), (10, 7, 12), (60, 90, 30), (4000, 3000, 5000)],
    ),
    "negative_binomial": (stats.nbinom, [(0.5, 0.3), (40, 0.1)]),
    "geometric": (stats.geom, [(0.4,), (1e-4,)]),
    "logseries": (stats.logser, [(0.2,), (0.99,)]),
    "zipf": (stats.zipf, [(1.6,), (4,)]),
}


def cases(table, quick):
    return [
        pytest.param(name, dtype, marks=() if f"{name}{dtype[-2:]}" in quick else pytest.mark.long)
        for name in table
        for dtype in ("float32", "float64")
    ]


def assert_counts(observed, probabilities):
    expected = np.asarray(probabilities) * np.sum(observed)
    statistic = ((observed - expected) ** 2 / expected).sum()
    assert stats.chi2.sf(statistic, len(expected) - 1) > SIGNIFICANCE, (observed, expected)


@pytest.mark.parametrize(
    ("name", "dtype"), cases(CONTINUOUS, "uniform32 normal32 normal64 gamma32")
)
def test_continuous_distribution(name, dtype):
    reference, settings = CONTINUOUS[name]
    for parameters in settings:
        x = getattr(random.RandomState(1), name)(*parameters, size=COUNT, dtype=dtype).get()
        assert x.dtype == dtype
        assert stats.kstest(x.astype(float), reference(*parameters).cdf).pvalue > SIGNIFICANCE
        ranks = stats.rankdata(x)
        assert abs(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]) < 5 / COUNT**0.5


@pytest.mark.parametrize(("name", "dtype"), cases(DISCRETE, "poisson32 binomial64"))
def test_discrete_distribution(name, dtype, monkeypatch):
    # A device without float64 works in float32.
    monkeypatch.setattr(_discrete, "widest_float", lambda: np.dtype(dtype))
    reference, settings = DISCRETE[name]
    for parameters in settings:
        x = getattr(random.RandomState(2), name)(*parameters, size=COUNT).get()
        assert x.dtype == np.int64
        edges = np.unique(np.quantile(x, np.linspace(0.001, 0.99, 60), method="lower"))
        edges = edges[edges < x.max()]
        observed = np.bincount(np.searchsorted(edges, x))
        assert_counts(observed, np.diff([0, *reference(*parameters).cdf(edges), 1]))
        if stats.iqr(x) > 1000:
            assert_counts(np.bincount(x % 4), [0.25] * 4)


def test_degenerate_parameters_give_constants():
    state = random.RandomState(0)
    assert state.binomial(cp.asarray([0, 7, 7]), cp.asarray([0.5, 0, 1])).tolist() == [0, 0, 7]
    assert state.geometric(1.0, 3).tolist() == [1, 1, 1]
    assert state.gamma(0, size=2, dtype="f").tolist() == [0, 0]


def test_parameters_broadcast():
    shapes = cp.asarray([[1], [100]], np.float32)
    x = random.RandomState(3).gamma(shapes, size=(2, COUNT), dtype="f").get()
    assert_allclose(x.mean(1), [1, 100], rtol=0.02)
    assert random.normal(shapes, cp.ones(3, "f"), dtype="f").shape == (2, 3)
    assert random.rand().shape == ()
    assert random.poisson(1, (0, 2)).shape == (0, 2)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-3, 4, "int8"), (0, 2, "bool"), (-8, 8, "int64"), (0, 3 << 30, "uint32"), (0, 3 << 62, "u8")],
)
def test_integers_are_unbiased(low, high, dtype):
    x = random.RandomState(4).randint(low, high, COUNT, dtype).get()
    assert x.dtype == dtype
    # Taking a remainder would favour the first third, and scaling would favour every third value.
    bins = high - low if high - low < 100 else 3
    offsets = x.astype(object) - low
    for classes in (offsets * bins // (high - low), offsets % bins):
        assert_counts(np.bincount(classes.astype(int)), [1 / bins] * bins)


def test_integers_with_array_bounds_and_endpoint():
    low = cp.asarray([[-5], [10]])
    x = random.default_rng(5).integers(low, low + 2, (2, 500), endpoint=True).get()
    assert [set(row) for row in x] == [{-5, -4, -3}, {10, 11, 12}]


def test_permutations_and_choices():
    rng = random.default_rng(6)
    order = rng.permutation(COUNT).get()
    assert_array_equal(np.sort(order), np.arange(COUNT))
    assert_counts(
        np.bincount(order * 4 // COUNT * 4 + np.arange(COUNT) * 4 // COUNT), [1 / 16] * 16
    )
    rows = cp.arange(40).reshape(20, 2)
    random.shuffle(rows)
    assert rows.tolist() != sorted(rows.tolist()) == np.arange(40).reshape(20, 2).tolist()
    x = rng.choice(4, COUNT, p=[0.1, 0, 0.6, 0.3]).get()
    assert_counts(np.bincount(x)[[0, 2, 3]], [0.1, 0.6, 0.3])
    assert 1 not in x


@pytest.mark.long
def test_choice_without_replacement_draws_in_turn():
    state, p = random.RandomState(7), np.array([0.6, 0.3, 0.1, 0])
    pairs = np.array([state.choice(4, 2, replace=False, p=p).get() for _ in range(600)])
    expected = [(i, j, p[i] * p[j] / (1 - p[i])) for i in range(3) for j in range(3) if i != j]
    observed = [(pairs == (i, j)).all(1).sum() for i, j, _ in expected]
    assert sum(observed) == len(pairs)
    assert_counts(observed, [chance for *_, chance in expected])
    assert len(set(state.choice(cp.arange(50) * 2, 50, replace=False).tolist())) == 50


@pytest.mark.long
def test_vector_distributions():
    state, p = random.RandomState(8), np.array([0.1, 0, 0.2, 0.4, 0.3])
    x = state.multinomial(50, p, COUNT).get()
    assert (x.sum(1) == 50).all()
    assert_allclose(x.mean(0), 50 * p, rtol=0.01)
    assert_allclose(np.cov(x.T), 50 * (np.diag(p) - np.outer(p, p)), atol=0.2)
    shares = state.dirichlet([0.2, 1, 4], COUNT).get()
    assert_allclose(shares.sum(1), 1)
    assert stats.kstest(shares[:, 0], stats.beta(0.2, 5).cdf).pvalue > SIGNIFICANCE
    assert_allclose(state.dirichlet([1e-5] * 3, 99).get().sum(1), 1)
    covariance = [[2, 1], [1, 3]]
    for method in ("cholesky", "eigh", "svd"):
        y = state.multivariate_normal([1, -1], covariance, COUNT, "raise", method=method).get()
        assert_allclose(np.cov(y.T), covariance, atol=0.06)
        assert_allclose(y.mean(0), [1, -1], atol=0.03)


def test_kernels_use_the_engines_philox():
    # With the full range, the first element's bits are the draw's first two words.
    everything = cp.asarray(np.uint64(0)), cp.asarray(np.uint64(2**64 - 1))
    streams = [random.XORWOW(9)._stream for _ in range(2)]
    ours = streams[0].sample("integer", (1,), np.uint64, None, *everything)
    assert ours.tolist() == streams[1].fused("bits", (1,), np.uint64).tolist()


def test_normal_numbers_are_box_and_mullers_however_they_are_read():
    u = random.default_rng(3).random(4096, "f").get().reshape(-1, 2)
    angles = (u[:, 1:] * np.float32(2 * np.pi)).astype(float)
    radii = np.sqrt(-2 * np.log(np.maximum(u[:, :1], 1e-7), dtype=float))
    x = random.default_rng(3).standard_normal(4096, "f").get()
    assert_allclose(x, (radii * np.hstack([np.sin(angles), np.cos(angles)])).ravel(), 1e-6, 1e-9)
    assert_array_equal(random.default_rng(3).standard_normal(4093, "f").get(), x[:4093])


def test_normal_numbers_keep_their_digits_at_both_ends():
    u = random.default_rng(3).random(1 << 22, "f").get()[::2]
    x = random.default_rng(3).standard_normal(1 << 22, "f").get().reshape(-1, 2)
    assert u.min() < 2e-6 and u.max() > 1 - 2e-6
    radii = np.sqrt(-2 * np.log(np.maximum(u, 1e-7), dtype=float))
    assert_allclose(np.hypot(*x.T, dtype=float), radii, 5e-7)


def test_a_sampler_with_numbers_for_parameters_is_one_launch():
    rng = random.default_rng(0)
    for sampler in (lambda: rng.integers(-5, 1000, 99), lambda: rng.poisson(50, 99)):
        sampler().get()
        launches = clearwing.stats()["launches"]
        sampler().get()
        assert clearwing.stats()["launches"] == launches + 1


def test_a_gpus_work_items_take_several_elements_and_draw_the_same(monkeypatch):
    lows = cp.arange(3000)
    expected = random.default_rng(0).integers(lows, 5000).get()
    on_cpu = _each.is_cpu(0)
    monkeypatch.setattr(_each, "is_cpu", lambda device: not on_cpu)
    assert_array_equal(random.default_rng(0).integers(lows, 5000).get(), expected)


def draw(source):
    return source.random(4, np.float32).tolist()


def test_seeds():
    random.seed(5)
    first, second = draw(random), draw(random)
    assert first != second
    assert first == draw(random.RandomState(np.int8(5))) != draw(random.RandomState(5 + 2**32))
    assert draw(random.RandomState([1, 2])) == draw(random.RandomState(np.uint8([1, 2])))
    assert draw(random.RandomState([1, 2])) != draw(random.RandomState([1, 2, 0]))
    assert draw(random.RandomState()) != draw(random.RandomState())
    sequence = np.random.SeedSequence(3)
    assert draw(random.default_rng(3)) == draw(random.Generator(random.Philox4x3210(sequence)))


def test_seed_from_the_environment(monkeypatch):
    monkeypatch.setenv("CUPY_SEED", " 12\n")
    random.reset_states()
    assert draw(random) == draw(random.RandomState(12))
    monkeypatch.setenv("CUPY_SEED", "twelve")
    random.reset_states()
    with pytest.raises(ValueError, match="CUPY_SEED"):
        random.rand()


@pytest.mark.parametrize("make", [random.RandomState, random.default_rng])
def test_copies_go_on_from_the_same_place(make):
    source = make(1)
    draw(source)
    copies = pickle.loads(pickle.dumps(source)), copy.deepcopy(source)
    assert draw(copies[0]) == draw(copies[1]) == draw(source)


def test_the_stored_state_has_a_version():
    bits = random.XORWOW()
    bits.state = {"version": 1, "key": 0, "draw": 0}
    # Philox 4x32-10 of a zero key and counter, from its authors' known answers.
    words = bits.random_raw(4).get().view(np.uint32).tolist()
    assert words == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    with pytest.raises(ValueError, match="version 2"):
        bits.state = {**bits.state, "version": 2}


def test_threads_never_share_a_draw():
    shared, alone = random.RandomState(1), random.RandomState(1)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: draw(shared), range(64)))
    assert sorted(draws) == sorted(draw(alone) for _ in range(64))


def test_generator_fills_out():
    out = cp.zeros(4, np.float32)
    assert random.default_rng(1).random(dtype="f", out=out) is out
    assert out.tolist() == draw(random.default_rng(1))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: random.randint(3, 3)),
        (ValueError, lambda: random.randint(0, 300, dtype="uint8")),
        (TypeError, lambda: random.randint(5, dtype=float)),
        (TypeError, lambda: random.rand(2, dtype=int)),
        (TypeError, lambda: random.normal(None)),
        (ValueError, lambda: random.rand(-1)),
        (ValueError, lambda: random.normal(cp.zeros(3), size=2)),
        (ValueError, lambda: random.poisson(float("nan"))),
        (ValueError, lambda: random.poisson(cp.asarray([1.0, -1]))),
        (ValueError, lambda: random.hypergeometric(2, 2, 5)),
        (ValueError, lambda: random.choice(3, 4, replace=False)),
        (ValueError, lambda: random.choice(2, p=[0.5, 0.6])),
        (ValueError, lambda: random.seed(-1)),
        (TypeError, lambda: random.seed(1.5)),
        (TypeError, lambda: random.shuffle([1, 2])),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call()
