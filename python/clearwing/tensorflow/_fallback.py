"""Ops that the device lacks: their kernels, which run TensorFlow's CPU code, and their accounts."""

import re
from collections.abc import Iterable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from clearwing._fallbacks import Accounts, Fallback
from clearwing._library import binding
from clearwing.tensorflow import _plugin, _tensorflow

_INT32 = tf.int32.as_datatype_enum
_RESOURCE = tf.resource.as_datatype_enum
_INDICES = {_INT32, tf.int64.as_datatype_enum}
_NUMERIC = {tf.as_dtype(name).as_datatype_enum for name in _plugin.DTYPES}
# An op's definition does not say what kind of resource it takes. These take variables.
_ON_VARIABLES = re.compile("Resource(?!Accumulator)|Stateful")
# The kinds that the plugin can pass on to the CPU kernel.
_ATTRIBUTE_KINDS = {"type", "int", "float", "bool", "string", "list(int)", "list(float)"}


_accounts = Accounts("clearwing.tensorflow")


def fallbacks() -> dict[str, Fallback]:
    """Return, by name, each op that has run on the CPU for want of an OpenCL kernel."""
    return _accounts.totals()


_observer = binding.fallback_observer(lambda op, *cost: _accounts.record(op.decode(), *cost))


def _accepted(kernels: Iterable[Any], attribute: Any) -> set[int]:
    """Return the numeric types that any of the KernelDefs takes for a type attribute."""
    allowed = _NUMERIC & set(attribute.allowed_values.list.type or _NUMERIC)
    types: set[int] = set()
    for kernel in kernels:
        limits = (c.allowed_values.list.type for c in kernel.constraint if c.name == attribute.name)
        types.update(next(limits, allowed))
    return types & allowed


def _can_fall_back(op: Any) -> bool:
    arguments = [*op.input_arg, *op.output_arg]
    if on_variables := _ON_VARIABLES.match(op.name):
        arguments = [each for each in op.input_arg if each.type != _RESOURCE] + [*op.output_arg]
    return (
        bool(op.input_arg)
        and (bool(on_variables) or not op.is_stateful)
        and not op.name.startswith("_")
        and all(attribute.type in _ATTRIBUTE_KINDS for attribute in op.attr)
        and all(not each.is_ref and (each.type_attr or each.type in _NUMERIC) for each in arguments)
    )


def _register(op: Any, types: dict[str, set[int]], on_host: Iterable[Any], priority: int) -> None:
    if all(types.values()):
        names = [argument.name for argument in on_host]
        definition = _tensorflow.kernel_definition(op.name, types, names, priority)
        if not _plugin.library.cw_tensorflow_add_fallback(op.name.encode(), definition):
            raise ImportError(f"Clearwing could not register {op.name} with TensorFlow")


def _register_op(op: Any, cpu_kernels: list[Any], generic_kernels: list[Any]) -> None:
    attributes = [attribute for attribute in op.attr if attribute.type == "type"]
    types = {attribute.name: _accepted(cpu_kernels, attribute) for attribute in attributes}
    data = [each for each in attributes if not types[each.name] <= _INDICES]
    if generic_kernels:
        # TensorFlow has kernels that suit every device, and those must not be hidden.
        if not data:
            return
        types[data[0].name] -= _accepted(generic_kernels, data[0])
    arguments = [*op.input_arg, *op.output_arg]
    indices = [each for each in arguments if types.get(each.type_attr, {each.type}) <= _INDICES]
    is_shape_arithmetic = len(indices) == len(arguments)
    on_host = [each for each in indices if is_shape_arithmetic or each in op.input_arg]
    on_host += [each for each in op.input_arg if each.type == _RESOURCE]
    _register(op, types, on_host, priority=0)
    if data:
        # int32 tensors live in host memory, so an op on nothing else copies nothing.
        only_int32 = {each.name: types[each.name] & {_INT32} for each in data}
        _register(op, types | only_int32, arguments, priority=1)


def install(strict: bool) -> None:
    """Give the device a kernel for each op on numbers or variables that the CPU has one for."""
    _plugin.library.cw_tensorflow_set_strict(strict)
    _plugin.library.cw_tensorflow_observe_fallbacks(_observer)
    kernels = _tensorflow.registered_kernels()
    for name, cpu_kernels in kernels["CPU"].items():
        op = op_def_registry.get(name)
        if op is not None and _can_fall_back(op):
            _register_op(op, cpu_kernels, kernels["DEFAULT"].get(name, []))
