"""ElementwiseKernel, ReductionKernel and fuse, against NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clearwing
import clearwing.array as cp

BLOCK = np.random.default_rng(2).integers(-9, 10, (4, 5, 6)).astype(np.float32)
SQUARED = cp.ElementwiseKernel(
    "T x, T y", "T z", "z = (x - y) * (x - y) // no semicolon", "squared"
)
DOT = cp.ReductionKernel("T x, T y", "T z", "x * y", "a + b", "z = a", "0", "dot")


@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a, a),
        lambda a: (a[1:, ::-2, 1::2], a[0, :3, :1]),
        lambda a: (a.T, 3),
        lambda a: (a[0, 0, 0, ...], np.int8(2)),
        lambda a: (a[:0], a[0]),
    ],
)
def test_broadcasting_and_strides(views):
    x, y = views(BLOCK)
    assert_array_equal(SQUARED(*views(cp.asarray(BLOCK))).get(), (x - y) ** 2, strict=True)


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int64, np.float16, np.complex64])
def test_a_letter_takes_any_dtype(dtype):
    x = np.arange(5).astype(dtype)
    kernel = cp.ElementwiseKernel("T x, T y", "T z", "z = x * y + x")
    assert_array_equal(kernel(cp.asarray(x), 3).get(), x * dtype(3) + x, strict=True)


def test_sizes_compile_nothing():
    SQUARED(cp.asarray(BLOCK), 1).get()
    others = [cp.asarray(np.ones(shape, np.float32)) for shape in (7, (300, 2))]
    before = clearwing.stats()["compiles"]
    assert all(SQUARED(other, 3).get().min() == 4 for other in others)
    assert clearwing.stats()["compiles"] == before


def test_outputs_are_read_and_may_be_views():
    kernel = cp.ElementwiseKernel(
        "T x", "T total, int32 place", "if (x < 0) continue; total += x; place = i"
    )
    total, place = cp.ones((6, 2), np.float32), cp.zeros(6, np.int32)
    returned = kernel(cp.asarray(BLOCK[0, 0]), total[::-1, 1], place)
    assert returned[1] is place
    assert_array_equal(total.get()[::-1].T, [np.ones(6), 1 + BLOCK[0, 0].clip(0)])
    assert_array_equal(place.get(), np.arange(6) * (BLOCK[0, 0] >= 0))


def test_raw_arrays():
    kernel = cp.ElementwiseKernel(
        "raw T x",
        "T flat, raw T placed",
        """int at[] = {i % rows, 1, 2};
           flat = x[x.size() - 1 - i];
           placed[i] = twice(x[at]) + x.ndim + x.strides()[0];""",
        preamble="const int two[] = {2}; template <class U> U twice(U u) { return *two * u; }",
        loop_prep="const int rows = x.shape()[0]",
        after_loop="if (threadIdx.x == 0) assert(rows > 0)",
    )
    flat, placed = kernel(cp.asarray(BLOCK).T, size=9)
    assert_array_equal(flat.get(), BLOCK.T.ravel()[::-1][:9])
    assert_array_equal(placed.get(), 2 * BLOCK.T[np.arange(9) % 6, 1, 2] + 3 + 4)


def test_an_input_that_is_written_through_a_cast_leaves_earlier_values():
    x = cp.asarray(np.ones(2, np.float32))
    before = x + 1
    cp.ElementwiseKernel("raw T x", "", "atomicAdd((T *)&x[0], 1)")(x, size=5)
    assert (before.get().tolist(), x.get().tolist()) == ([2, 2], [6, 1])


def test_the_indexer_keeps_dimensions_on_request():
    operation = "y = 100 * _ind.get()[0] + _ind.get()[2] + _ind.size()"
    kernel = cp.ElementwiseKernel("", "int32 y", operation, reduce_dims=False, no_return=True)
    y = cp.empty((2, 1, 3), np.int32)
    assert pickle.loads(pickle.dumps(kernel))(y, block_size=4) is None
    assert y.get().tolist() == [[[6, 7, 8]], [[106, 107, 108]]]


def test_bad_calls():
    x = cp.asarray(BLOCK)
    for error, words, call in [
        (TypeError, "Wrong number", lambda: SQUARED(x)),
        (TypeError, "Type is mismatched", lambda: SQUARED(x, x.astype(np.int32))),
        (TypeError, "Unsupported type", lambda: SQUARED(x, BLOCK)),
        (TypeError, "must be cupy.ndarray", lambda: SQUARED(x, x, 1)),
        (ValueError, "broadcast", lambda: SQUARED(x, x.T)),
        (ValueError, "Out shape", lambda: SQUARED(x, x, x[0])),
        (ValueError, "undecided", lambda: SQUARED(1, 2)),
        (ValueError, "'size' can be used only", lambda: SQUARED(x, x, size=3)),
        (ValueError, "'i'", lambda: cp.ElementwiseKernel("T i", "T y", "")),
        (ValueError, "kernel name", lambda: cp.ElementwiseKernel("T x", "T y", "", "a b")),
        (ValueError, "duplicate", lambda: DOT(x, x, axis=(0, -3))),
        (IndexError, "axis 3", lambda: DOT(x, x, axis=3)),
        (ValueError, "Out shape", lambda: DOT(x, x, axis=0, out=x)),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_reduction_axes(axis):
    x = cp.asarray(BLOCK)
    expected = (BLOCK * BLOCK[::-1]).sum(axis, keepdims=axis == 0)
    assert_array_equal(DOT(x, x[::-1], axis=axis, keepdims=axis == 0).get(), expected, strict=True)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((100_003,), 0),
        ((3, 20_001), 1),
        ((20_001, 3), 0),
        ((700, 300), 0),
        ((700, 3), 1),
        ((0, 2), 0),
    ],
)
def test_reductions_in_one_stage_and_two(shape, axis):
    x = np.random.default_rng(3).integers(-3, 4, shape).astype(np.float32)
    assert_array_equal(DOT(cp.asarray(x), 2, axis=axis).get(), 2 * x.sum(axis))


def test_a_reduction_over_a_struct_with_positions():
    kernel = cp.ReductionKernel(
        "T x",
        "int64 place, T mean",
        "Best(x, _J, x)",
        "Best(max(a.top, b.top), a.top > b.top ? a.at : b.at, a.sum + b.sum)",
        "place = a.at, mean += a.sum / (_in_ind.size() / _out_ind.size())",
        None,
        reduce_type="Best",
        preamble="""struct Best {
          T top, sum; long at;
          __device__ Best() : top(-INFINITY), sum(0), at(-1) {}
          __device__ Best(T top, long at, T sum) : top(top), sum(sum), at(at) {}
        };""",
    )
    x = np.random.default_rng(4).permutation(30_000).reshape(3, -1).astype(np.float32)
    place, mean = cp.empty(3, np.int64), cp.ones(3, np.float32)
    assert kernel(cp.asarray(x), place, mean, axis=1) is place
    assert_array_equal(place.get(), x.argmax(1))
    assert_allclose(mean.get(), 1 + x.mean(1), rtol=1e-5)
    with pytest.raises(ValueError, match="no identity"):
        kernel(cp.asarray(x[:0]))


def test_a_reduction_indexes_raw_arrays_by_flat_position():
    kernel = cp.ReductionKernel("S t, raw T y", "T out", "y[_j * 6 + t]", "a + b", "out = -a", "0")
    labels, scores = np.arange(20, dtype=np.int32) % 6, BLOCK.reshape(20, 6)
    assert kernel(cp.asarray(labels), cp.asarray(scores)).get() == -scores[range(20), labels].sum()


def test_a_looped_array_can_also_be_indexed():
    kernel = cp.ReductionKernel("T x", "T y", "x < _raw_x[_in_ind.size() / 2]", "a + b", "y = a", 0)
    assert kernel(cp.asarray(BLOCK).T).get() == (BLOCK.T.flat[60] > BLOCK).sum()


@pytest.mark.parametrize("fuse", [cp.fuse, cp.fuse(), cp.fuse(kernel_name="other")])
def test_a_fused_function_is_one_launch(fuse):
    @fuse
    def distance(x, y):
        return (x - y) * (x - y)

    x = cp.asarray(BLOCK)
    clearwing.synchronize()
    before = clearwing.stats()["launches"]
    assert_array_equal(distance(x, 2).get(), distance(BLOCK, 2))
    assert clearwing.stats()["launches"] == before + 1
    assert distance.__name__ == "distance"
