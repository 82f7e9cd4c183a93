"""The plugin's entry points for the shim (src/tensorflow/shim.h)."""

import ctypes
import itertools

from clearwing import _library
from clearwing._library import binding
from clearwing.tensorflow._patching import v1

DEVICE_TYPE = "OPENCL"
PATH = _library.part("tensorflow")
DTYPES = [_library.library.cw_dtype_name(dtype).decode() for dtype in range(binding.CW_DTYPE_COUNT)]
library = _library.Library(PATH)


def prepare() -> None:
    """Bind the plugin to the TensorFlow that is imported."""
    if missing := library.cw_tensorflow_prepare():
        raise ImportError(
            f"this TensorFlow lacks {missing.decode()}, which Clearwing needs: "
            "install an earlier TensorFlow, or a later Clearwing"
        )


def raise_failure(code: int) -> None:
    """Raise the library's latest failure as TensorFlow's error of that code, unless that is OK."""
    if code:
        kind = vars(v1.errors)["exception_type_from_error_code"](code)
        raise kind(None, None, str(_library.last_error()))


def registered_ops() -> dict[str, tuple[str, ...]]:
    """Return the dtypes of every row of the plugin's tables, its own ops included."""
    ops = {}
    bits = ctypes.c_uint32()
    for index in itertools.count():
        if (name := library.cw_tensorflow_op(index, bits)) is None:
            break
        ops[name.decode()] = tuple(kind for i, kind in enumerate(DTYPES) if bits.value >> i & 1)
    return ops


def supported_ops() -> dict[str, tuple[str, ...]]:
    """Return the names of the dtypes that the device takes, for each TensorFlow op that it runs.

    Ops that only pass tensors around, such as Identity, constants and control flow, are
    TensorFlow's own and work with any dtype.
    """
    ops = registered_ops()
    return {name: ops[name] for name in sorted(ops) if not name.startswith("Clearwing")}
