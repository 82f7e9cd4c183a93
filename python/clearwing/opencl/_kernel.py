"""Kernels, their arguments, and what the driver says of their work-groups."""

import ctypes
import re
from typing import TYPE_CHECKING, Any

from clearwing.opencl._constants import CL_INVALID_CONTEXT, CL_OUT_OF_RESOURCES
from clearwing.opencl._device import Device
from clearwing.opencl._driver import Resource, failure, natural, pointers
from clearwing.opencl._host import host_memory, is_cffi
from clearwing.opencl._info import Info, number, size_tuple, text
from clearwing.opencl._memory import SVM, Buffer, Pipe, require_feature, shared_memory

if TYPE_CHECKING:
    from clearwing.opencl._program import Program


class skip:
    """Makes `set_args` leave arguments as they are: one for `skip`, and n for `skip(n)`."""

    number = 1

    def __init__(self, number: int = 1) -> None:
        if number < 1:
            raise ValueError(f"skip takes a number of at least 1, not {number}")
        self.number = number


class WorkGroupInfo:
    """The limits of a kernel on a device."""

    work_group_size = Info(0x11B0, number)
    compile_work_group_size = Info(0x11B1, size_tuple)
    local_mem_size = Info(0x11B2, number)
    preferred_work_group_size_multiple = Info(0x11B3, number)
    private_mem_size = Info(0x11B4, number)
    global_work_size = Info(0x11B5, size_tuple)

    def __init__(self, kernel: "Kernel", device: Device) -> None:
        kernel.program.context._require([device], "clGetKernelWorkGroupInfo")
        self.kernel = kernel
        self.device = device

    def _query(self, code: int) -> bytes:
        subject = self.kernel._address, self.device._address, code
        return self.kernel._driver.query("clGetKernelWorkGroupInfo", *subject)


def _bare_attributes(answer: bytes) -> str:
    """OpenCL asks for the attributes without their wrapping, which some drivers leave on."""
    compact = re.sub(r"\s+\(", "(", text(answer))
    return re.sub(r"__attribute__\(\((.*?)\)\)(?=\s|$)", r"\1", compact).strip()


class Kernel(Resource):
    """A kernel function, and the arguments that have been set, which it keeps alive."""

    num_args = Info(0x1191, number)
    reference_count = Info(0x1192, number)
    attributes = Info(0x1195, _bare_attributes)

    def __init__(self, program: "Program", name: str, address: int) -> None:
        driver = program._driver
        super().__init__(driver, address, driver.unchecked, "clReleaseKernel", address)
        self.program = program
        self.name = name
        self._context_address = program.context._address
        self._memory: dict[int, object] = {}
        self._local_bytes: dict[int, int] = {}
        self._fits_on: Device | None = None

    def __repr__(self) -> str:
        return f"<clearwing.opencl.Kernel {self.name!r}>"

    def _query(self, code: int) -> bytes:
        return self._driver.query("clGetKernelInfo", self._address, code)

    def get_work_group_info(self, device: Device) -> WorkGroupInfo:
        """Return the kernel's limits on a device."""
        return WorkGroupInfo(self, device)

    def _set(self, function: str, index: int, memory: object, *value: Any) -> None:
        index = natural(index, "an argument's index", bits=32)
        if code := self._driver.unchecked(function, self._address, index, *value):
            raise failure(code, function, f"argument {index} of kernel {self.name!r}")
        self._memory[index] = memory

    def set_arg(self, idx: int, vle: Any, size: int | None = None) -> None:
        """Set an argument: a Buffer, Pipe or SVM; NumPy's or cffi's bytes, by value; or None.

        None is a null buffer, or with a size that many bytes of local memory.
        """
        if isinstance(vle, SVM):
            self.set_arg_svm(idx, vle)
        elif isinstance(vle, Buffer | Pipe):
            if vle.context._live_address != self._context_address:
                raise failure(CL_INVALID_CONTEXT, "clSetKernelArg", f"argument {idx} is another's")
            handle = pointers([vle._address])
            self._set("clSetKernelArg", idx, vle, ctypes.sizeof(handle), handle)
        elif vle is None:
            room = ctypes.sizeof(ctypes.c_void_p) if size is None else natural(size, "size")
            self._set("clSetKernelArg", idx, None, room, None)
            self._fits_on, self._local_bytes[idx] = None, 0 if size is None else room
        elif hasattr(vle, "__array_interface__") or is_cffi(vle):
            value = host_memory(vle, size)
            self._set("clSetKernelArg", idx, None, value.size, value.address)
        else:
            raise ValueError(
                f"argument {idx} of kernel {self.name!r} is a {type(vle).__name__}; give a number "
                "its type, as in numpy.float32(2), and a device array as to_buffer(array)"
            )

    def set_arg_svm(self, idx: int, svm_ptr: Any) -> None:
        """Set an argument to an SVM, or to an address or a NumPy array inside one."""
        require_feature(self.program.context, "svm_capabilities", "clSetKernelArgSVMPointer")
        address = None if svm_ptr is None else shared_memory(svm_ptr, 0).address
        self._set("clSetKernelArgSVMPointer", idx, svm_ptr, address)

    def set_args(self, *args: Any) -> None:
        """Set arguments from the first on. Each may also be `(value, size)`, or a `skip`."""
        index = 0
        for argument in args:
            if argument is skip or isinstance(argument, skip):
                index += argument.number
            else:
                is_pair = isinstance(argument, tuple) and len(argument) == 2
                self.set_arg(index, *(argument if is_pair else (argument,)))
                index += 1

    def _buffers_for_launch(self, device: Device) -> list[Buffer]:
        """Return the buffers among the arguments, having refused what makes drivers crash."""
        if self._fits_on is not device:
            needed, room = self.get_work_group_info(device).local_mem_size, device.local_memsize
            needed = max(needed, sum(self._local_bytes.values()))  # which rusticl leaves out
            if needed > room:
                about = f"kernel {self.name!r} needs {needed} bytes of local memory, of {room}"
                raise failure(CL_OUT_OF_RESOURCES, "clEnqueueNDRangeKernel", about)
            self._fits_on = device
        for index, memory in self._memory.items():
            if isinstance(memory, Resource) and memory._live_address is None:
                raise ValueError(f"argument {index} of kernel {self.name!r} has been released")
        return [memory for memory in self._memory.values() if isinstance(memory, Buffer)]
