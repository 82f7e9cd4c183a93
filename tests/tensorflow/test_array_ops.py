"""Ops that index, select and rearrange, against the CPU's kernels."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, each_of, normal

pytestmark = pytest.mark.long
raw = tf.raw_ops


@pytest.mark.parametrize("align", ["RIGHT_LEFT", "LEFT_RIGHT"])
@pytest.mark.parametrize("k", [0, 1, (-1, 2)], ids=str)
def test_bands_of_diagonals(k, align):
    def round_trip(x):
        band = tf.linalg.diag_part(x, k=k, padding_value=9, align=align)
        return [
            band,
            tf.linalg.diag(band, k=k, num_rows=3, num_cols=4, padding_value=7, align=align),
            tf.linalg.set_diag(x, band * 2, k=k, align=align),
        ]

    check(round_trip, normal(2, 3, 4))


def test_other_diagonals():
    check(lambda x: tf.linalg.tensor_diag_part(tf.linalg.tensor_diag(x)), normal(2, 3))
    check(
        lambda x: [tf.linalg.band_part(x, *b) for b in ((-1, 0), (1, 1), (0, -1))], normal(2, 4, 5)
    )
    check(lambda x: raw.MatrixDiagPart(input=raw.MatrixDiag(diagonal=x)), normal(2, 3))


def test_scatters():
    base, updates, repeated = normal(4, 3, 2), normal(3, 2), np.int64([[1, 2], [0, 0], [1, 2]])
    check(each_of("tensor_scatter_nd_add tensor_scatter_nd_sub", tf), base, repeated, updates)
    check(each_of("tensor_scatter_nd_max tensor_scatter_nd_min", tf), base, repeated, updates)
    check(tf.tensor_scatter_nd_update, base, repeated[:2], updates[:2])
    check(lambda i, u: tf.scatter_nd(i, u, (4, 3, 2)), repeated, updates)
    check(lambda x, i: tf.gather_nd(x, i), base, repeated)
    check(lambda x, i: tf.gather(x, i, batch_dims=1), base, np.int32([[2, 0]] * 4))
    for op in (raw.InplaceAdd, raw.InplaceSub, raw.InplaceUpdate):
        check(lambda x, v, op=op: op(x=x * 1, i=[2, 0], v=v), updates, updates[1:], gradients=False)
    assign = lambda x, v: raw.TensorStridedSliceUpdate(  # noqa: E731
        input=x, begin=[3], end=[0], strides=[-2], value=v
    )
    check(assign, base, base[:2] * 2)


def test_one_hot_and_permutations():
    ids = np.int64([[2, -1], [0, 5]])
    check(lambda i: [tf.one_hot(i, 3), tf.one_hot(i, 4, 5.0, -1.0, axis=1)], ids)
    check(tf.math.invert_permutation, np.int64([3, 0, 2, 1]))
    check(lambda i: tf.unravel_index(i, np.int64([3, 4, 2])), np.int64([0, 23, 9]))
    check(lambda: [tf.range(1.0, -2, -0.4), tf.range(2, 11, 3, tf.int64), tf.eye(3)])


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_mirrored_padding(mode):
    check(lambda x: tf.pad(x, [[2, 1], [0, 0], [3, 3]], mode), normal(3, 2, 4))


def test_rearranging():
    x = normal(2, 4, 6, 8)
    check(lambda x: [tf.reverse(x, [1, -1]), tf.roll(x, [1, -7, 2], [1, 2, 1])], x)
    check(lambda x: tf.reverse_sequence(x, np.int64([3, 0]), 2, 0), x)
    check(lambda x: each_of("depth_to_space space_to_depth", tf.nn)(x, 2), x)
    edges = [[1, 1], [0, 3]]
    check(lambda x: tf.space_to_batch_nd(x, [2, 3], edges), x)
    check(lambda x: tf.batch_to_space(x, [1, 2], edges), x)
    check(lambda x: raw.SpaceToBatch(input=x, paddings=[[1, 1], [0, 2]], block_size=2), x)
    check(lambda x: raw.BatchToSpace(input=x, crops=edges, block_size=2), normal(4, 2, 3, 2))
    check(lambda x: tf.repeat(x, [2, 0, 1], axis=0), normal(3, 2))


@pytest.mark.parametrize("op", [tf.nn.depth_to_space, tf.nn.space_to_depth])
def test_blocks_with_channels_first(op):
    check(
        lambda x: op(tf.transpose(x, (0, 3, 1, 2)), 2, data_format="NCHW"),
        normal(2, 4, 6, 8),
        reference=lambda x: tf.transpose(op(x, 2), (0, 3, 1, 2)),
    )


def test_selections_whose_size_depends_on_the_data():
    x, ids = normal(5, 3), np.int32([2, 0, 2, 2, 0])
    check(lambda x: [tf.where(x > 0), tf.boolean_mask(x, x[:, 0] > 0), tf.where(x > 9)], x)
    check(lambda x: tf.dynamic_partition(x, ids, 3), x)
    check(
        lambda a, b: tf.dynamic_stitch([[3, 0], [[1, 3], [2, 4]]], [a, b]), x[:2], normal(2, 2, 3)
    )
    check(each_of("unique unique_with_counts", tf), np.int64([7, -1, 7, 3, -1, 7]))


def test_check_numerics():
    check(lambda x: tf.debugging.check_numerics(x, "fine"), normal(4))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"the loss.*NaN"):
        tf.debugging.check_numerics(tf.sqrt([1.0, -1.0]), "the loss").numpy()
