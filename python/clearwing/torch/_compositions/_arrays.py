"""Lets a composition use a function of `clearwing.array`."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map

from clearwing.torch._arrays import to_array, to_tensor


def on_arrays(function: Callable[..., Any], *tensors: torch.Tensor) -> Any:
    """Call a function with arrays over tensors, on their device, and give its arrays as tensors."""
    import clearwing.array as cp

    with cp.cuda.Device(tensors[0].get_device()):
        return tree_map(lambda each: to_tensor(each.copy()), function(*map(to_array, tensors)))


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """Return 16-bit floats as float32, and any other tensor as it is."""
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor
