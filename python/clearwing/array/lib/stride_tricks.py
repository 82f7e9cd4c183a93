"""Views with strides of the caller's choosing. None may leave the memory that it views."""

from typing import Any

from clearwing.array._common import integers, normal_axis
from clearwing.array._core import ndarray
from clearwing.array._creation import viewable

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True
) -> ndarray:
    """Return a view of the same memory with that shape and those strides, in bytes."""
    x = viewable(x)
    return x._strided(
        x.shape if shape is None else shape, x.strides if strides is None else strides
    )


def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> ndarray:
    """Return a view of every window of a shape, whose axes come last."""
    x, window = viewable(x), integers(window_shape)
    axes = range(x.ndim) if axis is None else [normal_axis(at, x.ndim) for at in integers(axis)]
    if len(axes) != len(window):
        raise ValueError(f"window_shape has {len(window)} lengths, for {len(axes)} axes")
    shape = list(x.shape)
    for at, length in zip(axes, window, strict=True):
        if not 0 <= length <= shape[at]:
            raise ValueError("a window cannot be negative, or larger than the array")
        shape[at] -= length - 1
    return x._strided((*shape, *window), (*x.strides, *(x.strides[at] for at in axes)))
