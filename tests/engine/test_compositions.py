"""The op layer through the C API: what no front end's tests reach, and its checks of arguments."""

import ctypes

import numpy as np
import pytest
from engine_api import call, lib, upload

from clearwing import _library

c = _library.binding
IMAGES = np.ones((1, 4, 4, 2), np.float32)
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
IDS = np.array([0, 1])
ONE = np.float32(1)


def on_device(*arguments):
    return [upload(each) if hasattr(each, "dtype") else each for each in arguments]


def refusal(name, *arguments):
    with pytest.raises(ValueError) as caught:
        call(name, *on_device(*arguments))
    assert lib.cw_last_status() == c.CW_ERROR_ARGUMENT
    return str(caught.value)


def place():
    return ctypes.pointer(ctypes.c_void_p())


WINDOW = c.cw_window(2, (2, 2), (1, 1), (1, 1))
BAD = [
    ("activate", (99, MATRIX, 0), "no activation"),
    ("activate", (c.CW_ACTIVATION_ELU, IDS, 0), "cannot be int64"),
    ("activation_gradient", (-1, MATRIX, MATRIX, 0), "no activation"),
    ("softmax", (IDS, 1, 0), "cannot be int64"),
    ("softmax", (MATRIX, 4, 0), "ax"),
    ("cross_entropy", (ONE, ONE, False, place()), "at least 1 axes"),
    ("cross_entropy", (MATRIX, IDS[:1], True, place()), "the labels must have the shape [2]"),
    ("local_response", (MATRIX, c.cw_local_norm(-1)), "negative"),
    ("extend", (MATRIX, 2, 1, 1, c.CW_BORDER_EDGE), "axis 2 is out of range"),
    ("extend", (MATRIX, 0, 1, 1, c.CW_BORDER_CONSTANT), "no border"),
    ("extend", (MATRIX[:0], 0, 1, 1, c.CW_BORDER_WRAP), "cannot be extended"),
    ("extend", (MATRIX, 0, 2**63 - 1, 1, c.CW_BORDER_WRAP), "too large"),
    ("mirror_gradient", (MATRIX, 1, 1, 1, c.CW_BORDER_REFLECT), "mirror image"),
    ("tile", (MATRIX, [1, -1]), "cannot be repeated"),
    ("space_to_depth", (IMAGES, 0), "blocks of 0"),
    ("depth_to_space", (MATRIX, 2), "must have 4 axes"),
    ("band_part", (IDS, 0, 0), "at least 2 axes"),
    ("diagonals", (MATRIX, c.cw_band(1, 0), ONE), "lacks the diagonals"),
    ("with_diagonals", (MATRIX, c.cw_band(), MATRIX), "must have the shape [2]"),
    ("gather_batched", (MATRIX, IDS, 0, 1), "batch axes"),
    ("gather_at", (IDS, IDS), "cannot index"),
    ("scatter_at", (c.CW_SCATTER_ADD, MATRIX, IDS, MATRIX), "the updates"),
    ("combine_segments", (6, MATRIX, IDS, 2, False), "no segment mode"),
    ("combine_segments", (0, MATRIX, IDS, -1, False), "negative"),
    ("segments_gradient", (c.CW_SEGMENT_MAX, MATRIX, IDS), "only sums and means"),
    ("suppress", (IMAGES[0], IMAGES[0], c.cw_suppression(), place()), "the boxes must have"),
    ("suppress", (IDS, MATRIX, c.cw_suppression(), place()), "cannot be int64"),
    ("running", (c.CW_REDUCE_MAX, MATRIX, 0, 0), "no reduction"),
    ("top_k", (MATRIX, 4, place()), "k is 4"),
    ("search_sorted", (IDS, IDS, False), "must be matrices"),
    ("bin_totals", (MATRIX, 2, None), "the ids cannot be float32"),
    ("bin_totals", (IDS, -1, None), "negative"),
    ("bin_totals", (IDS, 2, MATRIX), "the weights must have the shape [2]"),
    ("cross", (MATRIX, IDS), "3 elements"),
    ("change_colors", (c.CW_COLOR_TO_HSV, IMAGES, None), "3 channels"),
    ("resize", (IMAGES, [0, 2], c.cw_resizing()), "cannot be resized"),
    ("resize", (IMAGES, [2, 2], c.cw_resizing(99)), "no filter"),
    ("resize_gradient", (IMAGES, [2, 2], c.cw_resizing(c.CW_FILTER_BOX)), "must be positive"),
    ("transform_images", (IMAGES, MATRIX, [2, 2], False, 0, ONE), "the transforms"),
    ("dilate", (IMAGES, MATRIX, WINDOW), "the filter"),
    ("at_window_maxima", (MATRIX, WINDOW, MATRIX), "must have 4 axes"),
]


@pytest.mark.parametrize(("name", "arguments", "message"), BAD, ids=[case[0] for case in BAD])
def test_bad_arguments_are_refused(name, arguments, message):
    assert message in refusal(name, *arguments)


def test_the_values_in_structures_are_checked():
    held = on_device(MATRIX, IDS)
    matrix, ids = (each._as_parameter_ for each in held)
    assert "the mean" in refusal("batch_norm", IMAGES, c.cw_channel_norm(3, matrix, ids, ids), IDS)
    assert "4 axes" in refusal("normalize", IMAGES, c.cw_norm(None, matrix))
    assert "the boxes" in refusal("crop", IMAGES, c.cw_boxes(matrix, ids), [2, 2], 0)
    assert "one uint64" in refusal("random_permutation", c.cw_stream(ids, ids), 3)
    assert "3 to 4" in refusal("descend", c.cw_descent(c.CW_OPTIMIZER_ADAM, gradient=matrix))


def test_a_null_operand_passes_its_error_along():
    first = refusal("activate", 99, MATRIX, 0)
    assert refusal("softmax", None, 1, 0) == first


def test_only_results_outlive_a_composition():
    x, places = upload(np.ones((2, 300), np.float32)), place()
    x.numpy()
    before = lib.cw_counter(b"ops_pending")
    refusal("cross_entropy", x, IDS[:1], True, places)
    assert not places[0]
    call("top_k", x, 2, places)
    lib.cw_release(places[0])
    assert lib.cw_counter(b"ops_pending") == before


@pytest.mark.parametrize(("dtype", "classes"), [(np.uint8, 256), (np.int8, 300)])
def test_there_may_be_more_classes_than_the_labels_can_count(dtype, classes):
    logits = np.random.default_rng(0).normal(size=(2, classes)).astype(np.float32)
    labels, gradient = np.array([np.iinfo(dtype).max, 3], dtype), place()
    loss = call("cross_entropy", *on_device(logits, labels), True, gradient)
    lib.cw_release(gradient[0])
    expected = np.log(np.exp(logits).sum(1)) - logits[[0, 1], labels]
    np.testing.assert_allclose(loss.numpy(), expected, rtol=1e-5)


def test_a_tile_may_repeat_more_axes_than_a_view_has_room_for():
    x = np.arange(2**9, dtype=np.int32).reshape((2,) * 9)
    np.testing.assert_array_equal(call("tile", upload(x), [2] * 9).numpy(), np.tile(x, [2] * 9))
    x = np.arange(6).reshape(2, *[1] * 14, 3)
    for counts in ([2, 3, *[1] * 13, 2], [1] * 15 + [0]):
        np.testing.assert_array_equal(call("tile", upload(x), counts).numpy(), np.tile(x, counts))


def test_ids_outside_the_bins_count_for_nothing():
    ids = np.tile(np.array([0, 2, 2, -1, 3, 2**62, -(2**63)]), 1024)
    for weights, each in (None, 1), (upload(np.full(ids.size, 3, np.float16)), 3):
        totals = call("bin_totals", upload(ids), 3, weights).numpy()
        assert totals.tolist() == [1024 * each, 0, 2048 * each]
