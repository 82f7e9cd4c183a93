"""Loading the plugin, and the patches that join it to TensorFlow's context, variables and calls."""

import collections
import contextlib
import ctypes
import functools
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import kernel_def_pb2
from tensorflow.python.eager import context, execute, function
from tensorflow.python.framework import kernels, load_library
from tensorflow.python.ops import gen_resource_variable_ops

from clearwing import _library
from clearwing._aliases import after_import
from clearwing._errors import TensorFlowStartedError
from clearwing.tensorflow import _plugin, _xla
from clearwing.tensorflow._patching import (
    CALLER,
    Original,
    comfort,
    necessity,
    on_cpu,
    v1,
    wrap,
)
from clearwing.tensorflow._plugin import DEVICE_TYPE

VERSION = tuple(int(part) for part in tf.__version__.split(".")[:2])
_OLDEST, _NEWEST = (2, 10), (2, 22)
_ASSIGN = "ClearwingAssignVariable"
_TFLITE_CONVERTER = "tensorflow.lite.python.convert"
EagerTensor = tf.__internal__.EagerTensor

# Called as TensorFlow makes its context.
at_start: list[Callable[[], None]] = []


def has_started() -> bool:
    """Say whether TensorFlow has made its context, which its first op does."""
    return context.context()._context_handle is not None


@necessity()
def check_ready() -> None:
    """Raise unless this TensorFlow can still be given a device."""
    if VERSION < _OLDEST:
        raise ImportError(f"Clearwing needs TensorFlow 2.10 or later, not {tf.__version__}")
    if has_started():
        raise TensorFlowStartedError(
            "TensorFlow has already run an op, and takes no new device after that. Import "
            "clearwing.tensorflow earlier (in a notebook, restart the kernel first), or start the "
            "program with `clearwing run`."
        )
    if VERSION > _NEWEST:
        warnings.warn(f"Clearwing is untested with TensorFlow {tf.__version__}", stacklevel=1)


def load_plugin(path: Path) -> None:
    """Have TensorFlow load the plugin. That cannot be undone, so what may fail comes first."""
    with necessity():
        _patch()
        load_library.load_pluggable_device_library(str(path))
    _supply_missing_assignment()


def registered_kernels() -> dict[str, dict[str, list[Any]]]:
    """Return the unlabelled KernelDefs, by device type and then by op."""
    found: dict[str, dict[str, list[Any]]] = collections.defaultdict(dict)
    for kernel in kernels.get_all_registered_kernels().kernel:
        if not kernel.label:
            found[kernel.device_type].setdefault(kernel.op, []).append(kernel)
    return found


def kernel_definition(
    op: str, types: dict[str, set[int]], host_arguments: Iterable[str], priority: int
) -> bytes:
    """Return a serialised KernelDef for the device."""
    kernel = kernel_def_pb2.KernelDef(
        op=op, device_type=DEVICE_TYPE, host_memory_arg=host_arguments, priority=priority
    )
    for name, accepted in types.items():
        kernel.constraint.add(name=name).allowed_values.list.type.extend(sorted(accepted))
    serialised: bytes = kernel.SerializeToString()
    return serialised


def _supply_missing_assignment() -> None:
    """TensorFlow 2.10 has no AssignVariableOp for numbers that suits every device."""
    op = "AssignVariableOp"
    if not any(
        kernel.device_type == "DEFAULT"
        and tf.float32.as_datatype_enum in kernel.constraint[0].allowed_values.list.type
        for kernel in kernels.get_registered_kernels_for_op(op).kernel
    ):
        types = {dtype.as_datatype_enum for dtype in _variable_dtypes()}
        definition = kernel_definition(op, {"dtype": types}, ["resource"], priority=0)
        if not _plugin.library.cw_tensorflow_add_assignment(definition):
            raise ImportError(f"TensorFlow {tf.__version__} cannot put variables on the device")


@functools.cache
def _variable_dtypes() -> set[Any]:
    return {tf.as_dtype(name) for name in _plugin.registered_ops()[_ASSIGN]} - {tf.int32}


def _pointer_in(capsule: object) -> int:
    """Open a capsule by whatever name it has, since that changes between releases."""
    pointer, api = ctypes.c_void_p, ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(pointer, ctypes.py_object)(("PyCapsule_GetName", api))
    open_as = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, pointer)(("PyCapsule_GetPointer", api))
    return int(open_as(capsule, name_of(capsule)))


def _share_eager_context() -> None:
    """The plugin reaches variables through the context that holds them."""

    @wrap(context.Context, "_initialize_logical_devices")
    def _(original: Original, self: Any) -> None:
        _plugin.library.cw_tensorflow_set_context(_pointer_in(self._context_handle))
        original(self)
        for call in at_start:
            call()


def _hidden_from(original: Original, *arguments: Any, **named: Any) -> Any:
    """A wrapper that leaves the devices out of the sessions and contexts that a function makes."""
    _plugin.library.cw_tensorflow_hide_devices(True)
    try:
        return original(*arguments, **named)
    finally:
        _plugin.library.cw_tensorflow_hide_devices(False)


def _hide_devices_where_unusable() -> None:
    """A session keeps its variables out of the plugin's reach, and TensorFlow ignores
    set_visible_devices for plugins.
    """

    def open_session(original: Original, *arguments: Any, **named: Any) -> None:
        if not v1.executing_eagerly_outside_functions():
            warnings.warn("a TensorFlow 1 session runs on the CPU only", stacklevel=CALLER)
        _hidden_from(original, *arguments, **named)

    for session in (v1.Session, v1.InteractiveSession):
        wrap(session, "__init__")(open_session)

    @wrap(context.Context, "ensure_initialized")
    def _context(original: Original, self: Any) -> None:
        if self._context_handle is not None:
            original(self)
        elif self.get_visible_devices(DEVICE_TYPE):
            _library.devices()  # opened this late, so that the program may fork until its first op
            original(self)
        else:
            _hidden_from(original, self)


@comfort("converting a model to TFLite may crash")
def _hide_devices_from_tflite() -> None:
    """The converter has a session of its own, and reads its variables from host memory."""
    wrap(sys.modules[_TFLITE_CONVERTER], "convert")(_hidden_from)


@comfort("DLPack refuses tensors that are on the device")
def _export_dlpack_from_the_host() -> None:
    """Other libraries cannot read the device's memory, so they get a copy."""

    def export(original: Original, tf_tensor: Any, **named: Any) -> Any:
        if isinstance(tf_tensor, EagerTensor) and is_on_device(tf_tensor):
            tf_tensor = on_cpu(tf.identity, tf_tensor)
        return original(tf_tensor, **named)

    def describe(original: Original, tensor: Any) -> Any:
        return original(on_cpu(tf.zeros, 0) if is_on_device(tensor) else tensor)

    wrap(tf.experimental.dlpack, "to_dlpack")(export)
    if hasattr(EagerTensor, "__dlpack__"):
        wrap(EagerTensor, "__dlpack__")(export)
        wrap(EagerTensor, "__dlpack_device__")(describe)


def is_on_device(tensor: Any) -> bool:
    """Say whether an eager tensor is on a device of this process, whichever worker that is."""
    task = context.context().host_address_space()
    return bool(tensor.device.startswith(f"{task}/device:{DEVICE_TYPE}:"))


def run_exchange(name: str, device: int, dtype: Any, ticket: int, *inputs: Any) -> Any:
    """Run one of the ops of ops/exchange.c to its end. It has an output if it has no input."""
    eager = context.context()
    operands = [
        EagerTensor(
            ticket, f"{eager.host_address_space()}/device:CPU:0", tf.int64.as_datatype_enum
        ),
        *inputs,
    ]
    attributes = ("dtype", dtype.as_datatype_enum)
    with tf.device(f"{DEVICE_TYPE}:{device}"):
        outputs = execute.execute(name.encode(), 1 - len(inputs), operands, attributes, eager)
    if eager.is_async():
        with tf.experimental.async_scope():
            pass  # its end waits
    return outputs


def _version_eager_assignments() -> None:
    """Send plain assignments through the engine, as the plugin's graph pass does in functions."""

    @wrap(gen_resource_variable_ops, "assign_variable_op")
    def _(original: Original, resource: Any, value: Any, *rest: Any, **named: Any) -> Any:
        if not (
            isinstance(resource, EagerTensor)
            and isinstance(value, EagerTensor)
            and tf.executing_eagerly()
            and is_on_device(resource)
            and value.dtype in _variable_dtypes()
        ):
            return original(resource, value, *rest, **named)
        validates = bool(rest[0] if rest else named.get("validate_shape"))
        attributes = ("dtype", value.dtype.as_datatype_enum, "validate_shape", validates)
        execute.execute(_ASSIGN.encode(), 0, [resource, value], attributes, context.context())
        return None


def _keep_variables_where_they_can_be_updated() -> None:
    """On a device without float64, such variables go to the CPU, and their updates follow them."""

    @wrap(gen_resource_variable_ops, "var_handle_op")
    def _(original: Original, *arguments: Any, **named: Any) -> Any:
        lacking = {tf.float64, tf.complex128} - _variable_dtypes()
        with tf.device("CPU") if named.get("dtype") in lacking else contextlib.nullcontext():
            return original(*arguments, **named)


def _flush() -> None:
    while (code := _library.briefly(_plugin.library.cw_tensorflow_flush)) < 0:
        pass  # Python has had its turn to handle signals
    _plugin.raise_failure(code)


def _plan_each_call_whole() -> None:
    """Flush around the outermost function call, so that the engine plans exactly one step.

    A step then has the same plan whatever came before it and whoever reads its results, and a
    failure is raised by the call that caused it and undoes nothing older.
    """
    # Not a count, which a KeyboardInterrupt could leave wrong for good.
    running: set[object] = set()

    @wrap(function.ConcreteFunction, "_call_flat")
    def _(original: Original, *arguments: Any, **named: Any) -> Any:
        if not tf.executing_eagerly():
            return original(*arguments, **named)
        call = object()
        try:
            running.add(call)
            if len(running) == 1:
                _flush()
            results = original(*arguments, **named)
        finally:
            running.discard(call)
            if not running:
                _flush()
        return results


def _patch() -> None:
    _xla.patch()
    _share_eager_context()
    _hide_devices_where_unusable()
    _version_eager_assignments()
    _keep_variables_where_they_can_be_updated()
    _plan_each_call_whole()


def install() -> None:
    """Apply the patches that are only comforts."""
    after_import(_TFLITE_CONVERTER, _hide_devices_from_tflite)
    _export_dlpack_from_the_host()
