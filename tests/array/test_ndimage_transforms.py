"""ndimage's Fourier filters, distances, generic filters and tables of labels, against SciPy."""

import numpy as np
import pytest
import scipy.ndimage
from beside_scipy import HOST, assert_close, cases, check, check_refusal, refusals

import clearwing.array as cp
from clearwing.array.cupyx.scipy import ndimage


@cases(
    """
distance_transform_edt(m < 1.5, (1, 0.7))
gaussian_gradient_magnitude(m, 2, axes=1), gaussian_laplace(m, (1, 2), axes=(1, 0))
fourier_shift(f * 1j, (0, 12345.5))
""",
    """
distance_transform_edt(cube < 2, (2.1, 0.31, 1.7), return_indices=True)
distance_transform_edt(x < 1)
gaussian_gradient_magnitude(m, (1, 2), axes=(1, 0)), gaussian_laplace(m, 2, axes=1)
fourier_gaussian(m, (1, 2)), fourier_uniform(f, 3, 398), fourier_shift(m * 1j, (0.5, -2), 16, 0)
fourier_ellipsoid(x, 3), fourier_ellipsoid(m, (2, 3)), fourier_ellipsoid(cube, 2)
histogram(m, -1, 1, 4), histogram(m, -1, 1, 4, i), list(histogram(i, -9, 8, 17, i // 4, [1, -2]))
labeled_comprehension(m, i, [1, 3, 99], xp.median, float, -1)
labeled_comprehension(m, i, None, xp.sum, float, 0)
labeled_comprehension(m, i, 2, lambda values, places: places.sum(), int, 0, True)
{int(key): places for key, places in value_indices(i, ignore_value=0).items()}
""",
)
def test_beside_scipy(source):
    check("ndimage", source)


@pytest.mark.long
def test_an_image_with_no_zero_is_infinitely_far_from_one():
    distances, indices = ndimage.distance_transform_edt(cp.ones((3, 4)), return_indices=True)
    assert_close((distances, indices), (np.full((3, 4), np.inf), np.full((2, 3, 4), -1, "i")))


@pytest.mark.long
@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_generic_filters(mode):
    norm = cp.ReductionKernel("X x", "Y y", "x * x", "a + b", "y = sqrt(a)", "0", "norm")
    ends = cp.RawKernel(
        """extern "C" __global__ void ends(const double *x, int count, double *y) {
        y[0] = x[0] - 2 * x[count - 1]; }""",
        "ends",
    )
    shifted = cp.RawKernel(
        """extern "C" __global__
        void shifted(const double *x, ptrdiff_t n, double *y, ptrdiff_t m) {
        for (ptrdiff_t i = 0; i < m; i++) y[i] = x[i] - x[i + n - m]; }""",
        "shifted",
    )

    def on_host(line, results):
        results[...] = line[:-3] - line[3:]

    image, options = HOST["m"], {"mode": mode, "cval": 2, "origin": -1}
    for kernel, function in (norm, np.linalg.norm), (ends, lambda x: x[0] - 2 * x[-1]):
        expected = scipy.ndimage.generic_filter(image, function, footprint=HOST["k"] > 0, **options)
        got = ndimage.generic_filter(cp.asarray(image), kernel, footprint=HOST["k"] > 0, **options)
        assert_close(got, expected)
    got = ndimage.generic_filter1d(cp.asarray(image), shifted, 4, 0, **options)
    assert_close(got, scipy.ndimage.generic_filter1d(image, on_host, 4, 0, **options))
    assert got.flags.c_contiguous


def test_a_generic_filters_reduction_sees_one_window():
    above = "(_raw_x[_in_ind.size() / 2] > x) * (_j + _i)"
    kernel = cp.ReductionKernel("X x", "Y y", above, "a + b", "y = a / _in_ind.size()", "0", "lt")
    expected = scipy.ndimage.generic_filter(HOST["m"], lambda x: (x[4] > x) @ np.arange(9) / 9, 3)
    assert_close(ndimage.generic_filter(cp.asarray(HOST["m"]), kernel, 3), expected)
    kernel = cp.ReductionKernel("X x", "Y y", "_raw_x.size()", "a + b", "y = a", "0", "whole")
    with pytest.raises(NotImplementedError, match="_raw_x only"):
        ndimage.generic_filter(cp.asarray(HOST["m"]), kernel, 3)


@pytest.mark.long
def test_indices_of_nearest_zeros_go_in_any_integers_that_hold_them():
    image, indices = HOST["x"] < 1, cp.empty((1, 200), np.int16)
    ndimage.distance_transform_edt(cp.asarray(image), None, False, True, indices=indices)
    assert_close(abs(indices[0] - cp.arange(200.0)), scipy.ndimage.distance_transform_edt(image))
    with pytest.raises(RuntimeError, match="int32"):
        ndimage.distance_transform_edt(cp.ones(40_000), None, False, True, indices=indices)


@pytest.mark.long
def test_zoom_warns_of_a_mode_that_does_not_suit_its_grid():
    with pytest.warns(UserWarning, match="grid-wrap"):
        ndimage.zoom(cp.ones(4), 2, order=0, mode="wrap", grid_mode=True)


@refusals("""
generic_filter(m, sum, 3) | TypeError | not Python
distance_transform_edt(m, return_distances=False) | RuntimeError | at least one
value_indices(m) | ValueError | integer
""")
def test_bad_input_is_named(source, error, words):
    check_refusal("ndimage", source, error, words)
