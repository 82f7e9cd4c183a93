"""Gives `jit_compile` its effect wherever XLA has a back end, and none on the device.

TensorFlow fixes that option as it traces, and shares a function's traces between devices. So a
function that asks for XLA loses the option, and gets a twin that has it. A function whose trace
depended on the place, as one does that calls such a function, gets a twin for each other place.
"""

import contextvars
import functools
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context, def_function, function

from clearwing.tensorflow._patching import Original, on_cpu, v1, wrap_plainly
from clearwing.tensorflow._plugin import DEVICE_TYPE

_Function = def_function.Function
_COMPILED = "compiled"
# The calls in progress, outermost first: each function, and the graph that calls it, or None.
_calls = contextvars.ContextVar[tuple[tuple[Any, Any], ...]]("calls", default=())


def _graph() -> Any:
    return None if tf.executing_eagerly() else v1.get_default_graph()


def _place_in(graph: Any) -> str:
    """Return the type of the device that an op would go to if it were made now."""
    if not v1.executing_eagerly_outside_functions():
        return "CPU"  # where sessions run
    kind = None
    while not kind and graph is not None and graph.building_function:
        kind = tf.DeviceSpec.from_string(graph.create_op("NoOp", [], []).device).device_type
        graph = graph.outer_graph
    kind = kind or context.context().device_spec.device_type
    if kind and tf.config.list_logical_devices(kind):  # a "GPU" may only stand for the device
        return str(kind)
    return DEVICE_TYPE if tf.config.get_visible_devices(DEVICE_TYPE) else "CPU"


def place() -> str:
    """Return the type of the device in use, and tie the traces in progress to their places."""
    for caller, graph in _calls.get():
        if not hasattr(caller, "_clearwing_home"):
            caller._clearwing_home = _place_in(graph)
    return _place_in(_graph())


def _twin(original: Any, purpose: str) -> Any:
    twins = vars(original).setdefault("_clearwing_twins", {})
    if purpose not in twins:
        twin = tf.function(
            original.python_function,
            input_signature=original.input_signature,
            autograph=original._autograph,
            jit_compile=purpose == _COMPILED or None,
            reduce_retracing=original._reduce_retracing,
            experimental_autograph_options=original._experimental_autograph_options,
        )
        twin._clearwing_is_twin = True
        twins.setdefault(purpose, twin)
    return twins[purpose]


def _asks_for_xla(called: Any) -> bool:
    """Not done as it is made, since that may be before Clearwing's import."""
    if called._jit_compile:
        # A function from a SavedModel only calls its saved traces, which say this themselves.
        called._clearwing_asks_for_xla = type(called) is _Function
        called._jit_compile = None
    return getattr(called, "_clearwing_asks_for_xla", False)


def _reaches_device_variables(compiled: Any, arguments: Any, named: Any) -> bool:
    """XLA takes only the variables of the device that it runs on."""
    captured = compiled.get_concrete_function(*arguments, **named).captured_inputs
    handles = [each for each in captured if getattr(each, "dtype", None) == tf.resource]
    given = [each for each in tf.nest.flatten([arguments, named]) if isinstance(each, tf.Variable)]
    return any(DEVICE_TYPE in each.device for each in handles + given)


def _suited(called: Any, arguments: Any, named: Any) -> Any:
    asks_for_xla = _asks_for_xla(called)
    if not (asks_for_xla or hasattr(called, "_clearwing_home")) or type(called) is not _Function:
        return called
    here = place()
    if asks_for_xla and here != DEVICE_TYPE:
        compiled = _twin(called, _COMPILED)
        if not _reaches_device_variables(compiled, arguments, named):
            return compiled
    return called if here == called._clearwing_home else _twin(called, here)


def _dispatch(original: Original, called: Any, /, *arguments: Any, **named: Any) -> Any:
    if hasattr(called, "_clearwing_is_twin") or tf.config.functions_run_eagerly():
        return original(called, *arguments, **named)
    earlier = _calls.set((*_calls.get(), (called, _graph())))
    try:
        return original(_suited(called, arguments, named), *arguments, **named)
    finally:
        _calls.reset(earlier)


def _with_twins(original: Original, called: Any) -> Any:
    """Add up a count or a list over a function and its twins."""
    twins = getattr(called, "_clearwing_twins", {}).values()
    return sum(map(original, twins), original(called))


def _compiler_ir(original: Original, called: Any, /, *arguments: Any, **named: Any) -> Any:
    compiled = _twin(called, _COMPILED) if _asks_for_xla(called) else called
    return functools.partial(on_cpu, on_cpu(original, compiled, *arguments, **named))


def _call_trace(original: Original, trace: Any, /, *arguments: Any, **named: Any) -> Any:
    """A compiled trace may be called outside its device's scope, as its gradient's often is."""
    option = getattr(trace, "_attrs", {}).get("_XlaMustCompile")
    is_compiled = option is not None and getattr(option, "b", option)
    if is_compiled and tf.executing_eagerly() and _place_in(None) == DEVICE_TYPE:
        return on_cpu(original, trace, *arguments, **named)
    return original(trace, *arguments, **named)


def patch() -> None:
    """Apply the patches, which the device needs: XLA would refuse it."""
    trial = tf.function(lambda: None, jit_compile=True)
    _asks_for_xla(trial), _twin(trial, _COMPILED)  # which raise if a private attribute is gone
    wrap_plainly(_Function, "__call__", _dispatch)
    wrap_plainly(_Function, "_get_concrete_function_garbage_collected", _dispatch)
    wrap_plainly(_Function, "_list_all_concrete_functions", _with_twins)
    wrap_plainly(_Function, "experimental_get_tracing_count", _with_twins)
    wrap_plainly(_Function, "experimental_get_compiler_ir", _compiler_ir)
    wrap_plainly(function.ConcreteFunction, "_call_flat", _call_trace)
