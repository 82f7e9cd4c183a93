"""Float32 signals need no float64, even where the coefficients on the host have it."""

import pytest

PROGRAM = """
import numpy as np, scipy.interpolate, scipy.ndimage, scipy.signal, scipy.sparse
import clearwing.array as cp
from clearwing.array.cupyx.scipy import interpolate, ndimage, signal, sparse

assert not cp._core.has_float64(0)
host = np.random.default_rng(0).normal(size=(2, 5000)).astype("f")
sos, places = scipy.signal.butter(4, 0.2, output="sos"), np.arange(30, dtype="f")
for ours, theirs, call in [
    (signal, scipy.signal, lambda m, x: m.sosfiltfilt(sos, x)),
    (signal, scipy.signal, lambda m, x: m.resample_poly(x, 2, 3, 1)),
    (signal, scipy.signal, lambda m, x: m.fftconvolve(x[0], x[1])),
    (signal, scipy.signal, lambda m, x: m.welch(x)[1]),
    (signal, scipy.signal, lambda m, x: m.find_peaks(x[0], distance=9, width=1)[1]["widths"]),
    (ndimage, scipy.ndimage, lambda m, x: m.distance_transform_edt(x < 2)),
    (interpolate, scipy.interpolate, lambda m, x: m.CubicSpline(places, x[0, :30])(places / 2)),
]:
    got, expected = call(ours, cp.asarray(host)).get(), call(theirs, host)
    assert got.dtype == "f"
    np.testing.assert_allclose(got, expected, 0, 2e-5 * abs(expected).max())
matrix = scipy.sparse.diags([places[1:], places, places[1:]], [-1, 0, 1])
found = sparse.linalg.eigsh(sparse.csr_matrix(matrix), 2, ncv=9)[0].get()
np.testing.assert_allclose(found, np.linalg.eigvalsh(matrix.toarray())[-2:], 2e-5)
"""


@pytest.mark.long
def test_on_a_card_that_lacks_it(python, pose):
    python("-c", PROGRAM, timeout=900, **pose("polaris"))
