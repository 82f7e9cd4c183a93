"""Ops that the table lacks or declines. Each goes to the first of these that takes it:

1. a composition of ours,
2. PyTorch's decomposition, unless the table has the op: few of those check their arguments,
3. the CPU, which so has the last word on what is an error, and of which class.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._decomp import decomposition_table

from clearwing.torch import _fallback
from clearwing.torch._backend import (
    KEY,
    DeviceFault,
    Function,
    aten,
    has_kernel,
    library,
    resize_output,
)

_Key = torch._C.DispatchKey
# This one's decomposition does not give the statistics that its gradient takes.
_NOT_DECOMPOSED = {aten._scaled_dot_product_flash_attention_for_cpu.default}
# These have no kernel for their gradients, so autograd goes through their decompositions.
_DIFFERENTIATED = (
    aten.multi_margin_loss.default,
    aten.multilabel_margin_loss_forward.default,
    aten._weight_norm_interface.default,
)

_compositions: dict[Any, Callable[..., Any]] = {}
_fallback_library = torch.library.Library("_", "IMPL")


class _Thread(threading.local):
    def __init__(self) -> None:
        self.decomposing: set[Any] = set()


_thread = _Thread()


def composition(*ops: Any) -> Callable[[Function], Function]:
    """Return a decorator for a function of these overloads, and so of their `out` forms.

    For a call that it does not take, it returns NotImplemented or raises.
    """

    def register(function: Function) -> Function:
        for op in ops:
            _compositions[op] = function
            for other, names in _out_forms(op):
                may_alias = torch.Tag.pointwise in op.tags
                _compositions[other] = functools.partial(_into, function, names, may_alias)
        return function

    return register


def _out_forms(op: Any) -> Iterator[tuple[Any, list[str]]]:
    """Yield those that need a kernel from each device, with the names of their outputs."""

    def inputs(each: Any) -> list[tuple[str, str]]:
        return [(one.name, str(one.type)) for one in each._schema.arguments if not one.is_out]

    for other in (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads()):
        names = [each.name for each in other._schema.arguments if each.is_out]
        is_own = torch._C._dispatch_has_kernel(other.name()) and has_kernel(other, "CPU")
        if names and is_own and inputs(other) == inputs(op):
            yield other, names


def _into(
    function: Callable[..., Any],
    names: list[str],
    may_alias: bool,
    /,
    *arguments: Any,
    **named: Any,
) -> Any:
    outputs = [named.pop(name) for name in names]
    operands = [each for each in arguments if torch.is_tensor(each) and not may_alias]
    if any(torch._C._is_alias_of(output, each) for output in outputs for each in operands):
        return NotImplemented
    results = function(*arguments, **named)
    if results is NotImplemented:
        return results
    pairs = list(zip(outputs, results if len(names) > 1 else [results], strict=True))
    if not all(torch.can_cast(result.dtype, output.dtype) for output, result in pairs):
        return NotImplemented
    for output, result in pairs:
        if output.shape != result.shape:
            resize_output(output, result.shape)
        output.copy_(result)
    return tuple(outputs) if len(names) > 1 else outputs[0]


def _decomposed(op: Any, /, *arguments: Any, **named: Any) -> Any:
    """A decomposition may come back to its own op, which then has none."""
    if op not in decomposition_table or op in _NOT_DECOMPOSED or op in _thread.decomposing:
        return NotImplemented
    _thread.decomposing.add(op)
    try:
        return decomposition_table[op](*arguments, **named)
    finally:
        _thread.decomposing.remove(op)


def _function_of(op: Any) -> Callable[..., Any]:
    return _compositions.get(op) or functools.partial(_decomposed, op)


def _attempt(function: Any, arguments: Any, named: dict[str, Any]) -> tuple[Any, Exception | None]:
    """Return a function's result, or NotImplemented and what it raised about its arguments."""
    try:
        return (function(*arguments, **named) if function else NotImplemented), None
    except (torch.OutOfMemoryError, MemoryError, DeviceFault, Warning):
        raise
    except Exception as error:
        return NotImplemented, error


def run_by(function: Any, op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    """Run an op by a function, or on the CPU if there is none or it does not take the call."""
    _fallback.check_devices(op, arguments, named)
    result, error = _attempt(function, arguments, named)
    return _fallback.run_on_cpu(op, arguments, named, error) if result is NotImplemented else result


def run(op: Any, /, *arguments: Any, **named: Any) -> Any:
    """Run an op that the table lacks."""
    return run_by(_function_of(op), op, arguments, named)


def run_declined(op: Any, given: dict[str, Any]) -> Any:
    """Run a call that a row has declined. It has every argument by its name."""
    arguments = [given.pop(each.name) for each in op._schema.arguments if not each.kwarg_only]
    if op.name().startswith("aten::_foreach"):
        return op._op_dk(_Key.CompositeExplicitAutograd, *arguments, **given)
    if op in (aten.copy_.default, aten._to_copy.default):
        # The way to the CPU is made of these, so their errors stand.
        result = _compositions[op](*arguments, **given)
        if result is not NotImplemented:
            return result
        return _fallback.run_on_cpu(op, arguments, given)
    return run_by(_compositions.get(op), op, arguments, given)


def _run_differentiated(op: Any, /, *arguments: Any, **named: Any) -> Any:
    result, _ = _attempt(_function_of(op), arguments, named)
    return op._op_dk(_Key.AutogradCPU, *arguments, **named) if result is NotImplemented else result


def install() -> None:
    """Give the device every other op."""
    _fallback_library.fallback(run, KEY)
    for op in {*_compositions, *decomposition_table}:
        if _is_better_decomposed(op):
            library.impl(op, functools.partial(run, op), KEY)
    for op in _DIFFERENTIATED:
        library.impl(op, functools.partial(_run_differentiated, op), f"Autograd{KEY}")


def _is_better_decomposed(op: Any) -> bool:
    """Such an op would otherwise allocate its result, and arrive as its `out` form."""
    return (
        op.namespace == "aten"
        and torch._C._dispatch_has_kernel(op.name())
        and not has_kernel(op, KEY)
        and (op in _compositions or (has_kernel(op, "CPU") and not op.is_view))
    )
