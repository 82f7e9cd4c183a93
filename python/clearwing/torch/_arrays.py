"""Exchange with `clearwing.array`. Both sides have one cell, so each sees the other's writes."""

from typing import Any

import numpy as np
import torch

from clearwing.torch import _core
from clearwing.torch._backend import is_ours


def to_array(tensor: torch.Tensor) -> Any:
    """Return a `clearwing.array` array over the elements of a tensor on the device."""
    from clearwing.array import _core as arrays

    if not is_ours(tensor):
        given = tensor.device if torch.is_tensor(tensor) else type(tensor).__name__
        raise TypeError(f"to_array takes a tensor on an OpenCL device, not {given}")
    tensor = tensor.resolve_conj().resolve_neg()
    dtype, storage = np.dtype(str(tensor.dtype).removeprefix("torch.")), tensor.untyped_storage()
    size = storage.nbytes()
    cell = _core.lend_cell(storage.data_ptr())
    whole = arrays.wrap(cell, tensor.get_device(), size, np.uint8, (size,))
    strides = tuple(stride * dtype.itemsize for stride in tensor.stride())
    offset = tensor.storage_offset() * dtype.itemsize if tensor.numel() else 0
    return whole._strided(tuple(tensor.shape), strides, offset, dtype)


def to_tensor(array: Any) -> torch.Tensor:
    """Return a tensor over the elements of a `clearwing.array` array."""
    from clearwing.array._core import ndarray

    if not isinstance(array, ndarray):
        raise TypeError(f"to_tensor takes a clearwing.array array, not {type(array).__name__}")
    strides = [
        step if size > 1 else 0 for size, step in zip(array.shape, array.strides, strict=True)
    ]
    if any(each < 0 or each % array.itemsize for each in (array._offset, *strides)):
        raise ValueError(
            "a tensor cannot have negative strides, or parts of elements; copy the array"
        )
    whole = _core.share_cell(array._cell, array._device)
    empty = whole.new_empty(0, dtype=getattr(torch, array.dtype.name))
    strides = [max(step, 0) // array.itemsize for step in array.strides]
    return empty.set_(
        whole.untyped_storage(), array._offset // array.itemsize, array.shape, strides
    )
