"""Tells the extension where backward passes and optimisers' updates begin and end."""

import weakref
from typing import Any

import torch
from torch.optim import optimizer as optimizers

from clearwing.torch import _core
from clearwing.torch._backend import is_ours


class _Engine:
    """Autograd's engine, kept to the calling thread. Ops are only recorded, so that costs nothing,
    and PyTorch would have a thread for just one of our devices.
    """

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def run_backward(self, *arguments: Any, **named: Any) -> Any:
        with torch.autograd.set_multithreading_enabled(False):
            return _core.run_backward(lambda: self._engine.run_backward(*arguments, **named))


# How many parameters had state when each optimiser's update began.
_known_parameters: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def _before_update(optimizer: Any, *_: Any) -> None:
    if torch.compiler.is_compiling():  # for the CPU, and the compiler cannot follow the rest
        return
    _known_parameters[optimizer] = len(optimizer.state)
    _core.begin_update()


def _forget_update(optimizer: Any) -> None:
    """The engine takes back what a failed step overwrote. This does what it made, and its count."""
    for parameter in list(optimizer.state)[_known_parameters[optimizer] :]:
        del optimizer.state[parameter]
    for parameter, state in optimizer.state.items():
        is_counted_on_host = "step" in state and not is_ours(state["step"])
        if is_counted_on_host and is_ours(parameter) and parameter.grad is not None:
            state["step"] -= 1


def _after_update(optimizer: Any, *_: Any) -> None:
    ends = (group["params"][:1] + group["params"][-1:] for group in optimizer.param_groups)
    try:
        for index in {each.get_device() for pair in ends for each in pair if is_ours(each)}:
            _core.end_step(index)
    except torch.OutOfMemoryError:
        _forget_update(optimizer)
        raise


def install() -> None:
    """Add the hooks."""
    variable: Any = torch.autograd.Variable
    variable._execution_engine = _Engine(variable._execution_engine)
    optimizers.register_optimizer_step_pre_hook(_before_update)
    optimizers.register_optimizer_step_post_hook(_after_update)
