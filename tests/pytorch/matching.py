"""Compares what the device gives with what PyTorch's own kernels give on the CPU."""

import contextlib
import copy

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import clearwing

DEVICE = "opencl"


def moved(values, device):
    """Copies of the tensors in a nest, with their strides; floats among them want gradients."""

    def move(tensor):
        return tensor.detach().to(device, copy=True).requires_grad_(tensor.is_floating_point())

    return tree_map_only(torch.Tensor, move, values)


def assert_matches(actual, expected, **tolerances):
    assert all(each.device.type == DEVICE for each in tree_leaves(actual) if torch.is_tensor(each))
    torch.testing.assert_close(actual, expected, check_device=False, equal_nan=True, **tolerances)


def results_and_gradients(function, arguments, device):
    if isinstance(function, torch.nn.Module):
        function = copy.deepcopy(function).to(device)
    arguments = moved(arguments, device)
    results = function(*arguments)
    leaves = [each for each in tree_leaves(arguments) if getattr(each, "requires_grad", False)]
    state = []
    if isinstance(function, torch.nn.Module):
        leaves += function.parameters()
        state = list(function.buffers())
    tracked = [each for each in tree_leaves(results) if getattr(each, "requires_grad", False)]
    generator = torch.Generator().manual_seed(1)
    pulls = [torch.randn(each.shape, generator=generator).to(each) for each in tracked]
    gradients = torch.autograd.grad(tracked, leaves, pulls, allow_unused=True) if tracked else ()
    return results, gradients, state


def check(function, *arguments, **tolerances):
    """Compare a function's or a module's results and gradients, and a module's buffers."""
    expected = results_and_gradients(function, arguments, "cpu")
    assert_matches(results_and_gradients(function, arguments, DEVICE), expected, **tolerances)


@contextlib.contextmanager
def counting():
    """Give a dictionary that, after the block, has how much each counter grew in it."""
    torch.opencl.synchronize()
    before, grown = clearwing.stats(), {}
    yield grown
    grown.update({name: value - before[name] for name, value in clearwing.stats().items()})
