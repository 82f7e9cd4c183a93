"""Non-max suppression keeps the CPU's boxes, in its order."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, counting, normal, uniform

from clearwing import _library

raw = tf.raw_ops
# On a coarse grid, so that many scores are equal, overlaps are just at the threshold, and some
# boxes are flipped or empty
BOXES, SCORES = np.floor(8 * uniform(300, 4)), np.round(4 * normal(300)) / 4
SCORES[:3] = np.nan, np.inf, -np.inf


@pytest.fixture(params=[False, True], ids=["one lane", "many lanes"])
def teams(request, monkeypatch):
    limits = _library.library.cw_private_linear_limits().contents
    monkeypatch.setattr(limits, "poses_as_gpu", request.param)


def every_version(boxes, scores, most, overlap=0.5, least=-1.0):
    given = {"boxes": boxes, "scores": scores, "max_output_size": most, "iou_threshold": overlap}
    results = [raw.NonMaxSuppression(**given), raw.NonMaxSuppressionV2(**given)]
    given["score_threshold"] = least
    results.append(raw.NonMaxSuppressionV3(**given))
    for pads in (False, True):
        results.append(raw.NonMaxSuppressionV4(**given, pad_to_max_output_size=pads))
        results.append(
            raw.NonMaxSuppressionV5(**given, soft_nms_sigma=0.0, pad_to_max_output_size=pads)
        )
    return results


@pytest.mark.long
@pytest.mark.parametrize(
    ("count", "most", "overlap"), [(300, 20, 0.5), (300, 400, 0.25), (300, 0, 1.0), (0, 3, 0.0)]
)
def test_hard_suppression(teams, count, most, overlap):
    arrays = BOXES[:count], SCORES[:count]
    check(lambda *given: every_version(*given, most, overlap), *arrays, gradients=False)


def test_ties_go_to_the_earliest_box_in_float16_too(teams):
    def suppress(boxes, scores):
        return tf.image.non_max_suppression(boxes, scores, 50, 0.5)

    check(suppress, np.float16(BOXES), np.float16(SCORES), gradients=False)


@pytest.mark.long
@pytest.mark.parametrize("least", [0.1, -np.inf])
def test_soft_suppression(teams, least):
    def suppress(boxes, scores):
        return tf.image.non_max_suppression_with_scores(boxes, scores, 80, 0.3, least, 0.5)

    check(suppress, uniform(90, 4), normal(90), gradients=False)


@pytest.mark.long
def test_a_long_list_stays_on_the_device(teams):
    corners = 400 * uniform(60000, 2)
    boxes = np.concatenate([corners, corners + 60], 1)
    with counting() as counted:
        check(
            lambda *given: tf.image.non_max_suppression(*given, 150),
            boxes,
            normal(60000),
            gradients=False,
        )
    assert counted["bytes_to_host"] < 1024


@pytest.mark.long
@pytest.mark.parametrize(
    ("sets", "count", "each", "total", "pads", "clips"),
    [(1, 40, 5, 9, False, True), (3, 40, 50, 200, True, False), (3, 0, 2, 4, False, True)],
)
def test_suppression_by_class(sets, count, each, total, pads, clips):
    def suppress(*given):
        return tuple(
            tf.image.combined_non_max_suppression(*given, each, total, 0.3, 0.4, pads, clips)
        )

    check(suppress, 0.5 + normal(2, count, sets, 4) / 2, uniform(2, count, 3), gradients=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((BOXES[:, :3], SCORES, 3), "the boxes must have the shape"),
        ((BOXES, SCORES[None], 3), "the scores must have 1 axes"),
        ((BOXES, SCORES, -1), "negative"),
        ((BOXES, SCORES, 3, 1.5), r"must be in \[0, 1\]"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.image.non_max_suppression(*arguments)
