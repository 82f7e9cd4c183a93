"""Tells the extension where backward passes and optimisers' updates begin and end."""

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
        _core.begin_backward()
        try:
            with torch.autograd.set_multithreading_enabled(False):
                return self._engine.run_backward(*arguments, **named)
        finally:
            _core.end_backward()


def _before_update(optimizer: Any, *_: Any) -> None:
    _core.begin_update()


def _after_update(optimizer: Any, *_: Any) -> None:
    groups = (group["params"] for group in optimizer.param_groups)
    for index in {
        each.get_device() for group in groups for each in group[:1] + group[-1:] if is_ours(each)
    }:
        _core.end_step(index)


def install() -> None:
    """Add the hooks."""
    variable: Any = torch.autograd.Variable
    variable._execution_engine = _Engine(variable._execution_engine)
    optimizers.register_optimizer_step_pre_hook(_before_update)
    optimizers.register_optimizer_step_post_hook(_after_update)
