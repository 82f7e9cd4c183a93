"""Ops on images and feature maps, against the CPU's kernels."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import check, normal, uniform

pytestmark = pytest.mark.long
raw = tf.raw_ops


def test_colours():
    image = uniform(2, 4, 5, 3)
    image[0, 0] = image[0, 0, :, :1]  # greys have no hue
    adjusted = lambda x: [  # noqa: E731
        tf.image.adjust_hue(x, -0.3),
        tf.image.adjust_saturation(x, 1.7),
        tf.image.adjust_contrast(x, 0.4),
        tf.image.rgb_to_hsv(x),
        tf.image.hsv_to_rgb(x),
    ]
    check(adjusted, image, gradients=False)


@pytest.mark.parametrize("size", [(11, 13), (3, 4)], ids=str)
@pytest.mark.parametrize(
    "method", ["area", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic", "bilinear"]
)
def test_resampling(method, size):
    resize = lambda x: [tf.image.resize(x, size, method, antialias=a) for a in (False, True)]  # noqa: E731
    check(resize, normal(2, 7, 6, 3), gradients=method != "area", tolerance=1e-4)


@pytest.mark.parametrize("align", [False, True])
def test_the_older_bicubic(align):
    check(lambda x: tf.compat.v1.image.resize_bicubic(x, (9, 4), align), normal(1, 5, 6, 2))


@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
@pytest.mark.parametrize("fill", ["CONSTANT", "REFLECT", "WRAP", "NEAREST"])
def test_projective_transforms(interpolation, fill):
    transforms = np.float32(
        [[1.3, 0.4, -3.1, -0.3, 0.9, 2.2, 0, 0], [1, 0, 9.3, 0, 2.1, -8.2, 0.02, 0.01]]
    )
    warp = lambda x: raw.ImageProjectiveTransformV3(  # noqa: E731
        images=x,
        transforms=transforms,
        output_shape=(7, 5),
        fill_value=0.5,
        interpolation=interpolation,
        fill_mode=fill,
    )
    check(warp, normal(2, 6, 5, 2), gradients=False, tolerance=1e-4)


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(3, 4), (1, 1)], ids=str)
def test_crop_and_resize(method, size):
    boxes = np.float32(
        [[0.11, 0.23, 0.82, 0.93], [0.9, 1.21, 0.13, -0.07], [0.02, 0.03, 0.51, 0.47]]
    )
    crop = lambda x, boxes: tf.image.crop_and_resize(x, boxes, [1, 0, 1], size, method, 2.0)  # noqa: E731
    check(crop, normal(2, 6, 7, 2), boxes, tolerance=1e-4)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_patches(padding):
    x = normal(2, 7, 8, 3)
    patches = lambda x: [  # noqa: E731
        tf.image.extract_patches(x, (1, 2, 3, 1), (1, 2, 1, 1), (1, 2, 1, 1), padding),
        tf.extract_volume_patches(x[None], (1, 2, 2, 3, 1), (1, 1, 2, 2, 1), padding),
    ]
    check(patches, x, gradients=False)  # TensorFlow's gradients use SparseSlice, a fallback
    check(
        lambda x, w: tf.nn.dilation2d(x, w, (1, 2, 1, 1), padding, "NHWC", (1, 1, 2, 1)),
        x,
        normal(2, 3, 3),
    )
    for whole in (False, True):
        check(
            lambda x, w=whole: tf.nn.max_pool_with_argmax(
                x, 3, 2, padding, include_batch_in_index=w
            ),
            x,
        )


def test_the_second_derivative_of_max_pooling():
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.max_pool2d(x, 3, 2, "SAME") ** 2
        return tape.gradient(y, x)

    check(slope, normal(2, 5, 6, 2))


def test_local_response_normalisation():
    check(lambda x: tf.nn.local_response_normalization(x, 2, 1.5, 0.3, 0.75), normal(2, 3, 2, 7))


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_fused_batch_norm(layout, training):
    def normalise(x, scale, offset):
        y, *statistics = tf.compat.v1.nn.fused_batch_norm(
            x, scale, offset, normal(3), uniform(3), 1e-3, layout, training, None, 0.25
        )
        return y, [tf.stop_gradient(each) for each in statistics]

    check(normalise, normal(2, 3, 4, 3) + 2, normal(3), normal(3, seed=1), tolerance=1e-4)
