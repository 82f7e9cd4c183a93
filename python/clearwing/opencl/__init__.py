"""opencl4py's API: OpenCL's own objects, on the drivers and devices that Clearwing found.

Importing this loads no driver. `to_array` and `to_buffer` share memory with `clearwing.array`.
"""

from collections.abc import Sequence

from clearwing.opencl._arrays import to_array as to_array
from clearwing.opencl._arrays import to_buffer as to_buffer
from clearwing.opencl._constants import *  # noqa: F403
from clearwing.opencl._context import Context as Context
from clearwing.opencl._device import Device as Device
from clearwing.opencl._driver import CLRuntimeError as CLRuntimeError
from clearwing.opencl._driver import get_ffi as get_ffi
from clearwing.opencl._events import Event as Event
from clearwing.opencl._host import eq_addr as eq_addr
from clearwing.opencl._host import realign_array as realign_array
from clearwing.opencl._kernel import Kernel as Kernel
from clearwing.opencl._kernel import WorkGroupInfo as WorkGroupInfo
from clearwing.opencl._kernel import skip as skip
from clearwing.opencl._memory import SVM as SVM
from clearwing.opencl._memory import Buffer as Buffer
from clearwing.opencl._memory import Pipe as Pipe
from clearwing.opencl._platforms import Platform as Platform
from clearwing.opencl._platforms import Platforms as Platforms
from clearwing.opencl._program import Program as Program
from clearwing.opencl._queue import Queue as Queue


def initialize(backends: Sequence[str] = ()) -> None:
    """Look for devices, as `Platforms` does. `backends` names loaders, and none is needed."""
    Platforms()
