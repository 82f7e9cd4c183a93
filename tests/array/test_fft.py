"""Fourier, cosine and sine transforms against SciPy, by each of the algorithms."""

import locale

import numpy
import pytest
import scipy.fft
import scipy.fftpack
from matrices import assert_near, assert_same, dtypes, noise, wide
from tiers import cases

import clearwing
import clearwing.array as cp
from clearwing import _library, _system
from clearwing.array.cupyx.scipy import fft as scipy_on_device
from clearwing.array.cupyx.scipy import fftpack
from clearwing.array.fft import config

LARGE = 1 << 17  # the elements from which other kernels are used
usual = dtypes("F", long="D")


def compare(name, x, module=cp.fft, reference=scipy.fft, **options):
    on_device = cp.asarray(x)
    result = getattr(module, name)(on_device, **options)
    assert result.dtype == getattr(reference, name)(x, **options).dtype
    assert result.flags.c_contiguous
    assert_near(result, getattr(reference, name)(wide(x), **options), x.dtype, 10)
    assert (on_device.get() == x).all()


@pytest.fixture
def cache():
    """The plan cache, empty, and with its limits restored afterwards."""
    cache = config.get_plan_cache()
    size, memsize = cache.get_size(), cache.get_memsize()
    cache.clear()
    yield cache
    cache.set_size(size)
    cache.set_memsize(memsize)


@dtypes("FD")
def test_small_lengths_compile_nothing_new(dtype):
    compare("fft", noise((3, 5), dtype))
    compiles = clearwing.stats()["compiles"]
    for length in *range(2, 70), 251, 360, 1024, 10000:
        compare("fft", noise((3, length), dtype))
        compare("ifft", noise((2, length, 3), dtype), axis=1)
    assert clearwing.stats()["compiles"] == compiles


@usual
def test_large_prime_factors(dtype):
    compare("fft", noise((3, 1009), dtype))
    compare("ifft", noise((2, 2 * 257, 3), dtype), axis=1)


@usual
def test_butterflies(dtype, monkeypatch):
    monkeypatch.setenv("CLEARWING_VKFFT", "0")
    for length in 16, 32, 8 * 9 * 25 * 7, 11 * 64:
        compare("fft", noise((LARGE // length + 1, length), dtype))
        compare("ifft", noise((LARGE // length // 3 + 1, length, 3), dtype), axis=1)


@pytest.mark.skipif(
    not _library.path("binding.py")
    .with_stem("libclearwing_fft")
    .with_suffix(_system.LIBRARY_SUFFIX)
    .exists(),
    reason="this build has no VkFFT",
)
@usual
@cases(
    "case",
    [((129, 60, 17), 1)],
    long=[((9, 2**14), -1), ((131, 1009), -1), ((7, 20011), -1), ((2048, 65), 0), ((9, 30030), -1)],
)
def test_vkfft(dtype, case, cache, monkeypatch):
    shape, axis = case
    monkeypatch.setenv("CLEARWING_VKFFT", "1")
    x, before = noise((2, *shape), dtype), locale.setlocale(locale.LC_ALL)
    name = "ifft" if axis == 1 else "fft"
    for index in 0, 1:  # the second starts inside its memory, and reuses the plan
        result = getattr(cp.fft, name)(cp.asarray(x)[index], axis=axis)
        assert_near(result, getattr(scipy.fft, name)(wide(x[index]), axis=axis), dtype, 10)
    ((key, plan),) = cache
    assert key[0] == "VkFFT"
    assert not plan.is_refused
    assert cache.hits == 1
    assert locale.setlocale(locale.LC_ALL) == before


def test_the_plan_cache_keeps_the_latest_within_its_limits(cache, capsys):
    config.set_plan_cache_size(3)
    for length in 257, 263, 269, 257, 271:
        compare("fft", noise((length,), "F"))
    assert [key[1][1] for key, _ in cache] == [271, 257, 269]
    assert (cache.hits, cache.misses) == (1, 4)
    both = 8 * (271 + 257 + 2 * 1024)
    config.set_plan_cache_max_memsize(both + 1)
    assert (cache.get_curr_size(), cache.get_curr_memsize()) == (2, both)
    compare("fft", noise((1009,), "F"))  # whose plan is too large to keep
    config.show_plan_cache_info()
    assert f"2 of 3 plans, {both} of {both + 1} bytes" in capsys.readouterr().out
    with pytest.raises(ValueError, match="limit"):
        cache.set_size(-2)


def test_an_item_of_a_batch_is_read_where_it_lies():
    x = cp.asarray(noise((3, 4, 16), "F"))
    cp.fft.fft(x).get()
    launches = clearwing.stats()["launches"]
    assert_same(cp.fft.fft(x[1]), scipy.fft.fft(x.get()[1]))
    assert clearwing.stats()["launches"] == launches + 1


@usual
@cases("norm", ["ortho"], long=[None, "forward"])
def test_real_transforms(dtype, norm):
    x = noise((3, 10), dtype)
    for n in None, 2, 7, 14:
        for name in "rfft", "ihfft":
            compare(name, x.real.copy(), n=n, norm=norm)
        for name in "irfft", "hfft":
            compare(name, x, n=n, norm=norm)


def test_real_transforms_of_the_shortest_and_of_prime_lengths():
    for n in 1, 2, 3, 257, 2 * 257:
        compare("rfft", noise((n, 2), "f"), axis=0)
        compare("irfft", noise((n // 2 + 1, 2), "F"), n=n, axis=0)


def test_a_real_row_that_starts_at_an_odd_element():
    x = noise((9,), "f")
    assert_same(cp.fft.rfft(cp.asarray(x)[1:]), scipy.fft.rfft(x[1:]))


@usual
@cases("options", [{}], long=[{"s": (7, 3), "axes": (2, 0), "norm": "ortho"}])
def test_several_axes(dtype, options):
    x = noise((4, 5, 6), dtype)
    for name in "fftn", "ifft2", "irfftn":
        compare(name, x, **options)
    compare("rfftn", x.real.copy(), **options)
    compare("hfftn", x, scipy_on_device, **options)
    compare("ihfft2", x.real.copy(), scipy_on_device, **options)


def test_frequencies_and_shifts():
    x = noise((4, 5), "f")
    for name in "fftshift", "ifftshift":
        assert_same(getattr(cp.fft, name)(cp.asarray(x)), getattr(numpy.fft, name)(x), 0)
    for name in "fftfreq", "rfftfreq":
        for n in 6, 7:
            assert_near(
                getattr(cp.fft, name)(n, 0.3, dtype="f"), getattr(numpy.fft, name)(n, 0.3), "f"
            )


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("fft", (0,), {}),
        ("fft", (4,), {"n": -1}),
        ("fft", (4,), {"norm": "unit"}),
        ("fft", (4,), {"axis": 1}),
        ("irfft", (1,), {}),
        ("fftn", (4, 4), {"s": (2,), "axes": (0, 1)}),
    ],
)
def test_bad_arguments_raise_what_numpy_does(name, shape, options):
    with pytest.raises((IndexError, ValueError)) as expected:
        getattr(numpy.fft, name)(numpy.ones(shape, "f"), **options)
    with pytest.raises(expected.type):
        getattr(cp.fft, name)(cp.ones(shape, "f"), **options)


def test_an_empty_batch():
    for name in "fft", "rfft", "irfft":
        compare(name, numpy.zeros((0, 4), "f"))


@cases("kind", [2], long=[1, 3, 4])
@cases("name", ["dct"], long=["dst"])
def test_cosine_and_sine_transforms(name, kind):
    x = noise((3, 7), "f")
    for function in name, f"i{name}":
        for options in {}, {"norm": "ortho", "n": 6}:
            compare(function, x, scipy_on_device, type=kind, **options)


@pytest.mark.long
def test_the_rest_of_scipy():
    x = noise((4, 7), "d")
    compare("idstn", noise((4, 7), "D"), scipy_on_device, norm="forward", s=(5, -1))
    for n in 4, 7, 10:
        compare("rfft", x, fftpack, scipy.fftpack, n=n)
        compare("irfft", x, fftpack, scipy.fftpack, n=n, axis=0)
    compare("ifft2", x, fftpack, scipy.fftpack, shape=(3, 8))
    for name in "fht", "ifht":
        for options in {}, {"offset": 0.2, "bias": 0.3}:
            result = getattr(scipy_on_device, name)(cp.asarray(x[:, :6]), 0.4, 1.5, **options)
            assert_same(result, getattr(scipy.fft, name)(x[:, :6], 0.4, 1.5, **options), 1000)


def test_scipy_dispatches_to_the_backend():
    x = noise((3, 5), "F")
    with scipy.fft.set_backend(scipy_on_device):
        assert_same(scipy.fft.fft(cp.asarray(x)), scipy.fft.fft(x))


def test_next_fast_len():
    smooth = [n for n in range(1, 1100) if pow(210, 11, n) == 0]
    for target in range(1, 1000):
        assert scipy_on_device.next_fast_len(target) == min(n for n in smooth if n >= target)
