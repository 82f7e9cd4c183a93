"""OpenCL-Tensorflow's API on Clearwing's device, which importing this package turns on."""

import importlib
import warnings

import clearwing
from clearwing._errors import TensorFlowStartedError

try:
    importlib.import_module("clearwing.tensorflow")
except TensorFlowStartedError as error:
    warnings.warn(f"opencl_tf runs on the CPU. {error}", RuntimeWarning, stacklevel=2)

from opencl_tf import layers, ops, raw_ops
from opencl_tf.ops import *  # noqa: F403

__all__ = ["layers", "ops", "raw_ops"]
__all__ += ops.__all__
__version__ = clearwing.__version__
