"""Special functions, scans, sorts, segments and linear algebra against the CPU's kernels."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, each_of, normal

pytestmark = pytest.mark.long
raw = tf.raw_ops


def complex_normal(*shape):
    return normal(*shape) + 1j * normal(*shape, seed=1)


def test_special_functions():
    check(tf.math.digamma, np.float32([0.1, 1, 2.5, 30, -0.5, -3.3]), gradients=False)
    check(tf.math.lgamma, np.float32([0.1, 1.5, 30]))
    check(tf.math.erfinv, np.float32([-0.999, -0.5, 0, 0.1, 0.9]), tolerance=1e-4)
    check(tf.math.ndtri, np.float32([1e-6, 0.01, 0.5, 0.7, 0.999]), tolerance=1e-4)
    edges = np.float32([1, -1, 1e30, np.inf, np.nan])
    check(tf.math.nextafter, edges[:, None], edges, gradients=False, tolerance=0)
    zeros = np.float32([0, 0, 2, -3]), np.float32([0, 1, 3, 0.5])
    check(each_of("xdivy xlogy xlog1py"), *zeros, gradients=False)
    check(each_of("elu selu softplus softsign gelu silu", tf.nn), np.float32([-90, -1, 0, 2, 90]))
    check(lambda a, b: raw.ApproximateEqual(x=a, y=b, tolerance=0.5), normal(9), normal(9, seed=1))
    remainders = lambda a, b: [raw.Mod(x=a, y=b), tf.truncatemod(a, b)]  # noqa: E731
    check(remainders, *np.float32([[7, -7], [-2, 2]]), gradients=False)


def test_bits_and_complex_numbers():
    numbers, shifts = np.int64([-9, 5, 2**40, -1]), np.int64([1, 0, 7, 63])
    check(each_of("left_shift right_shift", tf.bitwise), numbers, shifts)
    check(lambda x: [tf.bitwise.invert(x), raw.PopulationCount(x=x)], numbers)
    check(each_of("abs angle conj real imag exp square"), complex_normal(5))
    check(lambda a, b: tf.abs(tf.complex(a, b)), normal(4), normal(4, seed=1))
    check(tf.linalg.adjoint, complex_normal(2, 3))


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_scans(exclusive, reverse):
    scans = each_of("cumsum cumprod cumulative_logsumexp")
    check(lambda x: scans(x, 1, exclusive, reverse), normal(2, 7, 3), tolerance=1e-4)


def test_a_running_logsumexp_spans_any_range():
    x = np.float32([-np.inf, -1000, -999, 0, 1000, 3])
    check(lambda x: tf.math.cumulative_logsumexp(x)[1:] / x[1:], x + 1, gradients=False)


def test_more_reductions():
    check(lambda x: each_of("reduce_prod reduce_logsumexp reduce_std")(x, 1), normal(3, 4, 2))
    check(lambda x: [tf.math.reduce_euclidean_norm(x, 0), tf.nn.l2_loss(x)], normal(3, 4))


def test_sorting_and_searching():
    tied = np.round(normal(3, 40) * 3)
    check(lambda x: [tf.math.top_k(x, 5), tf.sort(x, 0), tf.argsort(x, stable=True)], tied)
    check(lambda x: [raw.NthElement(input=x, n=3, reverse=r) for r in (False, True)], tied)
    check(lambda t, x: tf.math.in_top_k(t, x, 12), np.int64([0, 39, 40]), tied)
    sides = lambda a, v: [tf.searchsorted(a, v, side) for side in ("left", "right")]  # noqa: E731
    check(sides, np.sort(tied), tied[:, :9] + np.float32([-20, 20, 0] * 3), gradients=False)
    check(sides, np.sort(tied), np.float32([[np.nan, -np.inf, np.inf]] * 3), gradients=False)
    check(tf.function(sides), np.sort(tied).astype("int64"), tied.astype("int64") + 1)
    tied[0, 0] = np.nan
    check(lambda x: raw.Bucketize(input=x, boundaries=[-1, 0, 2.5]), tied)


def test_segments():
    x, ids = normal(6, 2), np.int32([0, 0, 2, 2, 2, 3])
    check(each_of("segment_sum segment_mean segment_max segment_min"), x, ids)
    check(tf.math.segment_prod, x, ids, gradients=False)
    unsorted = each_of(" ".join(f"unsorted_segment_{n}" for n in ("max", "min", "prod", "mean")))
    check(lambda x, ids: unsorted(x, ids, 4), x, np.int32([3, 0, 2, 1, 2, 3]))
    check(lambda x, ids: unsorted(x, ids, 6)[:3], x, ids - 1, gradients=False, tolerance=0)
    chosen = each_of("segment_sum segment_mean segment_sqrt_n", tf.sparse)
    for count in (None, 6):
        check(lambda x, n=count: chosen(x, [5, 1, 1, 0, 3, 5], ids, n), x)


def test_histograms():
    ids, weights = np.int32([[1, 1, 4], [0, 7, 1]]), normal(2, 3)
    check(lambda i, w: raw.Bincount(arr=i, size=6, weights=w), ids, weights, gradients=False)
    check(lambda i, w: raw.DenseBincount(input=i, size=6, weights=w), ids, weights, gradients=False)
    check(lambda i: raw.DenseBincount(input=i, size=6, weights=[], binary_output=True), ids)
    check(lambda i: raw.DenseBincount(input=i, size=4, weights=[]), ids)
    check(lambda x: tf.histogram_fixed_width(x, [-1.0, 1.5], 7), normal(200))


def test_sparse_tensors():
    def uses(values, dense):
        sparse = tf.SparseTensor([[0, 1], [2, 0], [2, 2]], values, (3, 3))
        product = tf.sparse.sparse_dense_matmul
        return [
            tf.sparse.to_dense(sparse, 7.0),
            tf.sparse.add(sparse, dense),
            product(sparse, dense),
            product(sparse, dense, adjoint_a=True, adjoint_b=True),
        ]

    check(uses, normal(3), normal(3, 3))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("abc,cde->abde", [(2, 3, 4), (4, 2, 5)]),
        ("aecd,abcd->acbe", [(2, 3, 4, 5), (2, 6, 4, 5)]),
        ("...ij,...jk->...ki", [(2, 1, 3, 4), (5, 4, 2)]),
        ("iij,k->jk", [(3, 3, 2), (4,)]),
        ("ab,cd->", [(2, 3), (4, 5)]),
        ("ij,jk,kl->il", [(2, 3), (3, 4), (4, 2)]),
    ],
)
def test_einsum(equation, shapes):
    check(lambda *inputs: tf.einsum(equation, *inputs), *(normal(*shape) for shape in shapes))


def test_linear_algebra():
    a, b = normal(2, 5, 5), normal(2, 5, 3)
    a[0, 0, 0] = 0  # needs a pivot
    check(tf.linalg.inv, a, tolerance=1e-3)
    check(tf.linalg.det, a, gradients=False, tolerance=1e-3)
    check(tf.linalg.slogdet, a, gradients=False, tolerance=1e-4)
    check(
        lambda a, b: [tf.linalg.solve(a, b, adjoint) for adjoint in (False, True)],
        a,
        b,
        tolerance=1e-3,
    )
    positive = a @ a.swapaxes(1, 2) + np.eye(5, dtype="f")
    check(tf.linalg.cholesky, positive, tolerance=1e-4)
    for options in ((True, False), (False, True)):
        check(
            lambda a, b, o=options: tf.linalg.triangular_solve(a, b, *o),
            positive,
            b,
            tolerance=1e-4,
        )
    check(tf.linalg.qr, b, tolerance=1e-4)
    check(lambda x: tf.linalg.qr(x, True), b.swapaxes(1, 2), gradients=False, tolerance=1e-4)
    check(tf.linalg.cross, b, b[:, ::-1])


def test_the_gradient_of_a_determinant():
    """From 2.22 on, TensorFlow takes it from a singular value decomposition."""
    check(tf.linalg.det, normal(2, 5, 5), tolerance=1e-3)


def test_a_singular_matrix_is_an_error():
    with pytest.raises(tf.errors.InvalidArgumentError, match="not invertible"):
        tf.linalg.inv(tf.ones((3, 3))).numpy()


def test_fourier_transforms():
    check(each_of("fft ifft fft2d ifft2d fft3d ifft3d", tf.signal), complex_normal(2, 3, 4, 6))
    check(each_of("rfft rfft2d rfft3d", tf.signal), normal(3, 4, 7), gradients=False)
    check(each_of("irfft irfft2d irfft3d", tf.signal), np.complex64(np.fft.rfftn(normal(3, 4, 8))))
    for length in (5, 12):
        check(
            lambda x, n=length: tf.signal.irfft(tf.signal.rfft(x, [n]), [n]),
            normal(2, 8),
            gradients=False,
        )
    check(lambda x: tf.abs(tf.signal.stft(x, 256, 64)), normal(1024), tolerance=1e-4)
