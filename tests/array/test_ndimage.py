"""cupyx.scipy.ndimage against SciPy, in every boundary mode."""

import re

import numpy as np
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal

import clearwing.array as cp
from clearwing.array import _each
from clearwing.array.cupyx.scipy import ndimage
from clearwing.array.cupyx.scipy.ndimage import _ranks

long = pytest.mark.long
MODES = ["reflect", "mirror", "nearest", "wrap", "constant", "grid-wrap", "grid-constant"]
FOOTPRINT = np.array([[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0]], bool)


def image(shape=(13, 45), dtype="f", seed=0):
    x = np.random.default_rng(seed).uniform(0 if np.dtype(dtype).kind == "u" else -60, 60, shape)
    return (x + 1j * x[::-1] if np.dtype(dtype).kind == "c" else x).astype(dtype)


def blobs(shape=(13, 45), density=0.6, seed=0):
    return np.random.default_rng(seed).random(shape) < density


def check(name, *arguments, slack=0, **keywords):
    """Floats may differ by rounding at the scale of the largest; integers only by `slack`."""

    def moved(x):
        return cp.asarray(x) if isinstance(x, np.ndarray) else x

    expected = np.asarray(getattr(scipy.ndimage, name)(*arguments, **keywords))
    actual = getattr(ndimage, name)(
        *map(moved, arguments), **{key: moved(x) for key, x in keywords.items()}
    ).get()
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "fc":
        scale = abs(expected[np.isfinite(expected)]).max(initial=0)
        slack = max(slack, 64 * np.finfo(expected.dtype).eps * scale)
    assert_allclose(actual + 0.0, expected + 0.0, 0, slack, err_msg=f"{name} {keywords}")


@pytest.fixture(params=["cpu", "gpu"])
def kernel_shape(request, monkeypatch):
    monkeypatch.setattr(_each, "is_cpu", lambda device: request.param == "cpu")


@pytest.mark.usefixtures("kernel_shape")
@pytest.mark.parametrize("mode", MODES)
def test_windows_in_every_mode(mode):
    for origin in (0, (1, -2)):
        settings = {"mode": mode, "cval": 2.5, "origin": origin}
        check("correlate", image(), image((3, 4), seed=1), **settings)
        check("convolve", image(), image((3, 4), seed=1), **settings)
        check("minimum_filter", image(), footprint=FOOTPRINT, **settings)
        check("median_filter", image(), footprint=FOOTPRINT, **settings)
    # A window longer than the array goes round more than once.
    check("gaussian_filter", image((3, 2)), 3, mode=mode, cval=2.5)


FILTERS = [
    ("gaussian_filter", {"sigma": (1.5, 0, 0.7), "order": (2, 0, 1)}),
    ("uniform_filter", {"size": (3, 4, 2), "origin": (1, -2, 0), "mode": MODES[2:5]}),
    ("sobel", {"axis": 1}),
    ("maximum_filter", {"size": (2, 5), "axes": (0, 2)}),
    ("gaussian_filter1d", {"sigma": 2, "axis": 1, "order": 3, "radius": 5}),
    ("convolve1d", {"weights": np.float32([1, 0, 3, -2]), "axis": 0, "origin": 1}),
    ("correlate", {"weights": np.float32([[1, 2], [3, 4]]), "axes": (0, 2)}),
    ("prewitt", {"mode": "constant", "cval": 3}),
    ("laplace", {}),
    ("gaussian_laplace", {"sigma": 1.2}),
    ("gaussian_gradient_magnitude", {"sigma": 1.2}),
    ("minimum_filter1d", {"size": 4, "origin": -1}),
    ("rank_filter", {"rank": -2, "size": 3}),
    ("percentile_filter", {"percentile": 30, "size": (2, 3, 4), "mode": "constant", "cval": 7}),
    ("grey_erosion", {"structure": np.float32([[[1, 0], [3, 2]]]), "mode": "nearest"}),
    ("grey_dilation", {"footprint": FOOTPRINT[None], "structure": np.ones((1, 3, 4)).cumsum(2)}),
    ("grey_opening", {"size": (2, 3, 4)}),
    ("grey_closing", {"footprint": FOOTPRINT[None], "origin": (0, 1, -1)}),
    ("morphological_gradient", {"size": 3}),
    ("morphological_laplace", {"size": 3}),
    ("white_tophat", {"size": 3}),
    ("black_tophat", {"size": 2}),
]


@pytest.mark.parametrize("dtype", ["f", pytest.param("d", marks=long)])
@pytest.mark.parametrize(
    ("name", "keywords"), [*FILTERS[:4], *(pytest.param(*case, marks=long) for case in FILTERS[4:])]
)
def test_filter(name, keywords, dtype):
    check(name, image((6, 7, 40), dtype), **keywords)


@pytest.mark.parametrize("dtype", ["uint8", *(pytest.param(t, marks=long) for t in ("i2", "i8"))])
def test_integers_match_exactly(dtype):
    x = image(dtype=dtype)
    x[:, 20:] = 100
    check("gaussian_filter", x, 1.3)
    check("uniform_filter", x, 3)
    check("sobel", x)
    check("median_filter", x, 4)
    check("maximum_filter", x, 3, mode="constant", cval=-1.5)


def test_output_may_be_the_input_or_a_view():
    x, expected = cp.asarray(image()), scipy.ndimage.gaussian_filter(image().T, 1)
    view = x.T
    assert ndimage.gaussian_filter(view, 1, output=view) is view
    assert_allclose(x.get().T, expected, atol=1e-4)
    unfiltered = ndimage.gaussian_filter(x, 0)
    unfiltered[...] = 0
    assert x.any()
    assert ndimage.median_filter(x[:0], 3).shape == (0, 45)


def test_zero_weights_hide_nan_and_ranks_order_infinities():
    x = image()
    x[5, 5], x[2, 2:5] = np.nan, [np.inf, -np.inf, np.inf]
    with np.errstate(invalid="ignore"):
        check("correlate", x, FOOTPRINT.astype("f"))
    x[5, 5] = 0
    check("rank_filter", x, 1, 3)


@long
def test_complex_filters_and_other_outputs():
    weights = image((2, 3), "F")
    check("correlate", image(dtype="F"), weights, mode="constant", cval=1 + 2j)
    check("convolve", image(), weights)
    check("gaussian_filter", image(dtype="F"), 1)
    check("shift", image(dtype="F"), 0.3)
    check("sobel", image(dtype="uint8"), output="f")


@pytest.mark.usefixtures("kernel_shape")
@pytest.mark.parametrize("name", ["erosion", "dilation", "opening", "closing"])
def test_binary_morphology(name):
    x = blobs(density=0.2 if name in ("dilation", "closing") else 0.9)
    check(f"binary_{name}", x)
    check(f"binary_{name}", x, FOOTPRINT, origin=(1, -1), border_value=1)
    check(f"binary_{name}", x, iterations=3, mask=blobs(seed=1))


def test_filling_and_matching():
    check("binary_fill_holes", blobs(density=0.45))
    check("binary_propagation", blobs(density=0.02, seed=1), mask=blobs())
    check("binary_hit_or_miss", blobs(), np.array([[1, 0], [1, 1]]))
    check("generate_binary_structure", 3, 2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", [3, *(pytest.param(n, marks=long) for n in (0, 1, 2, 4, 5))])
def test_splines_in_every_mode(order, mode):
    x, points = image((29, 33), "d"), image((2, 300), "d", seed=1) * 1.5
    points[:, :100] = points[:, :100] / 5 + 15
    check("map_coordinates", x, points, order=order, mode=mode, cval=2.5, slack=1e-9)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("rotate", {"angle": 25}),
        ("zoom", {"zoom": (1.7, 0.6)}),
        ("shift", {"shift": (1.25, -3.5), "mode": "nearest"}),
        ("rotate", {"angle": 90}),
        ("rotate", {"angle": -200, "reshape": False, "mode": "mirror"}),
        ("zoom", {"zoom": 2.2, "grid_mode": True, "mode": "reflect"}),
        ("affine_transform", {"matrix": np.array([[0.9, 0.2, 1.1], [-0.3, 1.1, 2.05], [0, 0, 1]])}),
        ("spline_filter", {"output": "f"}),
    ],
)
def test_resampling(name, keywords):
    check(name, image((23, 31)), **keywords)


@long
def test_resampling_integers_and_volumes():
    check("zoom", image(dtype="uint8") * 4, 1.9, mode="nearest")
    check("shift", image(dtype="int16"), 0.5, order=0)
    check("rotate", image((19, 3, 21)), 30, axes=(0, 2))
    check("iterate_structure", FOOTPRINT, 3)


@pytest.mark.parametrize("mode", ["nearest", pytest.param("grid-constant", marks=long)])
def test_rotation_keeps_planes_apart(mode):
    x = image((13, 3, 15))
    x[:, 0] = np.nan
    for prefilter in (False, True):
        settings = {"axes": (0, 2), "mode": mode, "cval": 2, "prefilter": prefilter}
        expected = scipy.ndimage.rotate(x, 30, **settings)[:, 1:]
        assert_allclose(
            ndimage.rotate(cp.asarray(x), 30, **settings)[:, 1:].get(), expected, 0, 1e-3
        )


@pytest.mark.parametrize("shape", [(150, 170), pytest.param((9, 20, 31), marks=long)])
def test_label(shape):
    for density, structure in (
        (0.59, None),
        (0.4, np.ones((3,) * len(shape))),
        (1, None),
        (0, None),
    ):
        x = blobs(shape, density)
        labels, count = ndimage.label(cp.asarray(x), structure)
        expected = scipy.ndimage.label(x, structure)
        assert (count, labels.dtype) == (expected[1], np.int32)
        assert_array_equal(labels.get(), expected[0])


@long
@pytest.mark.parametrize("index", [None, 3, np.array([5, 1, 2, 5])])
def test_measurements(index):
    x, labels = image(dtype="d"), scipy.ndimage.label(blobs(density=0.5))[0]
    for name in ["sum", "mean", "variance", "standard_deviation", "minimum", "maximum", "median"]:
        check(name, x, labels, index)
    for name in ("minimum_position", "maximum_position", "center_of_mass"):
        actual = getattr(ndimage, name)(cp.asarray(x), cp.asarray(labels), index)
        assert_allclose(actual, getattr(scipy.ndimage, name)(x, labels, index))
    labels[labels == 2] = 0
    assert ndimage.find_objects(cp.asarray(labels)) == scipy.ndimage.find_objects(labels)


@pytest.mark.parametrize("index", [1, pytest.param(np.array([2, 1]), marks=long)])
def test_measurements_of_nan(index):
    x, labels = np.array([np.inf, 2, np.nan, -np.inf, 3, 5, 4]), np.array([1, 1, 1, 1, 1, 2, 2])
    for name in ("minimum", "maximum", "median"):
        check(name, x, labels, index)


@long
def test_points_that_are_not_finite_or_far_away():
    points = cp.asarray([[np.nan, np.inf, 1e300, -1e18], [0, 0, 0, 0]])
    for mode in MODES:
        values = ndimage.map_coordinates(cp.ones((4, 4)), points, order=1, mode=mode, cval=7)
        assert values.tolist() == [7, 7, *[7 if "constant" in mode else 1] * 2]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (RuntimeError, lambda x: ndimage.gaussian_filter(x, 1, mode="edge")),
        (RuntimeError, lambda x: ndimage.gaussian_filter(x, (1, 2, 3))),
        (ValueError, lambda x: ndimage.uniform_filter(x, 3, origin=2)),
        (RuntimeError, lambda x: ndimage.correlate(x, x[0])),
        (RuntimeError, lambda x: ndimage.sobel(x, output=x[1:])),
        (ValueError, lambda x: ndimage.sobel(x, axis=2)),
        (RuntimeError, lambda x: ndimage.rank_filter(x, 9, 3)),
        (RuntimeError, lambda x: ndimage.median_filter(x)),
        (RuntimeError, lambda x: ndimage.zoom(x, 2, order=6)),
        (RuntimeError, lambda x: ndimage.map_coordinates(x, x)),
        (ValueError, lambda x: ndimage.label(x, FOOTPRINT)),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call(cp.asarray(image()))


def test_a_real_dtype_for_a_complex_result_is_promoted():
    with pytest.warns(UserWarning, match="promoting"):
        result = ndimage.correlate1d(cp.full(5, 1j, "F"), [1, 2], output=np.float32)
    assert (result.dtype, result.tolist()) == ("F", [3j] * 5)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 9, 12, 15, 16, 25, 27, 49, 50])
def test_each_sorting_network_sorts(count):
    """A network that sorts all zeros and ones sorts anything. Past 16 places they are sampled."""
    bits = np.random.default_rng(0).random((count, 1 << 16)) < np.linspace(0, 1, 1 << 16)
    bits[:16] = (np.arange(1 << 16) >> np.arange(16)[:, None] & 1)[:count]
    for low, high in re.findall(r"(\d+), (\d+)", _ranks._comparisons(count)):
        a, b = bits[int(low)], bits[int(high)]
        a[:], b[:] = a & b, a | b
    assert (bits[:-1] <= bits[1:]).all()


@pytest.mark.parametrize(
    ("size", "dtype"),
    [(5, "f"), (8, "f"), *(pytest.param(*c, marks=long) for c in [(1, "f"), (7, "i1"), (5, "d")])],
)
def test_ranks_by_a_network_and_by_bisection_in_a_gpus_runs(size, dtype, monkeypatch):
    monkeypatch.setattr(_each, "is_cpu", lambda device: False)
    check("median_filter", image(dtype=dtype), size)
