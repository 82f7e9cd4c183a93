"""Ops that the table lacks or declines. Each goes to the first of these that takes it:

1. a composition of ours,
2. PyTorch's own kernel in terms of other ops, or its decomposition,
3. the CPU.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

from clearwing.torch import _fallback
from clearwing.torch._backend import KEY, Function, has_kernel, library

_Key = torch._C.DispatchKey

_compositions: dict[Any, Callable[..., Any]] = {}
_fallback_library = torch.library.Library("_", "IMPL")


class _Thread(threading.local):
    def __init__(self) -> None:
        self.decomposing: set[Any] = set()


_thread = _Thread()


def composition(*ops: Any) -> Callable[[Function], Function]:
    """Return a decorator for a function of these overloads. It may return NotImplemented."""

    def register(function: Function) -> Function:
        _compositions.update(dict.fromkeys(ops, function))
        return function

    return register


def _decomposed(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    """A decomposition may come back to its own op, which then has none."""
    decomposition = decomposition_table.get(op)
    if op.name().startswith("aten::_foreach"):
        decomposition = functools.partial(op._op_dk, _Key.CompositeExplicitAutograd)
    if not decomposition or op in _thread.decomposing:
        return NotImplemented
    _thread.decomposing.add(op)
    try:
        return decomposition(*arguments, **named)
    finally:
        _thread.decomposing.remove(op)


def run(op: Any, /, *arguments: Any, **named: Any) -> Any:
    """Run an op that no row of the table takes."""
    _fallback.check_devices(op, arguments, named)
    result = _compositions[op](*arguments, **named) if op in _compositions else NotImplemented
    if result is NotImplemented:
        result = _decomposed(op, arguments, named)
    return _fallback.run_on_cpu(op, arguments, named) if result is NotImplemented else result


def run_declined(op: Any, given: dict[str, Any]) -> Any:
    """The same, with every argument by its name."""
    arguments = [given.pop(each.name) for each in op._schema.arguments if not each.kwarg_only]
    return run(op, *arguments, **given)


def install() -> None:
    """Give the device every other op."""
    _fallback_library.fallback(run, KEY)
    for op in {*_compositions, *decomposition_table}:
        if _is_better_decomposed(op):
            library.impl(op, functools.partial(run, op), KEY)


def _is_better_decomposed(op: Any) -> bool:
    """Such an op would otherwise allocate its result, and arrive as its `out` form."""
    return (
        op.namespace == "aten"
        and torch._C._dispatch_has_kernel(op.name())
        and not has_kernel(op, KEY)
        and (op in _compositions or (has_kernel(op, "CPU") and not op.is_view))
    )
