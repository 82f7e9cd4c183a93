"""Bilinear upsampling with half-pixel centres, and its gradient."""

import numbers
from collections.abc import Sequence

import tensorflow as tf

from opencl_tf._tensors import Tensor, floats, sizes


def _factors(size: Sequence[int]) -> list[int]:
    if len(size) != 2 or not all(isinstance(each, numbers.Integral) and each > 0 for each in size):
        raise ValueError(f"size must be two positive whole scale factors, not {size!r}")
    return [int(each) for each in size]


def upsampling_bilinear_2d(x: Tensor, size: Sequence[int]) -> Tensor:
    """Multiply the images' height and width by the two factors of `size`."""
    x, factors = floats(x), _factors(size)
    known = x.shape.with_rank(4)[1:3]
    sides = known.as_list() if known.is_fully_defined() else tf.unstack(tf.shape(x)[1:3])
    new_sides = [sides[0] * factors[0], sides[1] * factors[1]]
    return tf.raw_ops.ResizeBilinear(images=x, size=new_sides, half_pixel_centers=True)


def upsampling_bilinear_2d_grad(
    grad_out: Tensor, input_sizes: Tensor, size: Sequence[int]
) -> Tensor:
    """Return the gradient of the images, whose shape is `input_sizes`."""
    grad_out, shape = floats(grad_out), sizes(input_sizes)
    factors, known = [1, *_factors(size), 1], tf.get_static_value(shape)
    if known is not None and not grad_out.shape.is_compatible_with(known * factors):
        raise ValueError(f"grad_out has shape {grad_out.shape}, not {known} upsampled by {size}")
    return tf.raw_ops.ResizeBilinearGrad(
        grads=grad_out, original_image=tf.zeros(shape), half_pixel_centers=True
    )
