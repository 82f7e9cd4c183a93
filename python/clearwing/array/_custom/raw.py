"""RawKernel and RawModule: whole kernels, launched with CUDA's grid and block."""

import math
import operator
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._custom import rewriter
from clearwing.array._custom.program import Function, Program
from clearwing.array._custom.signature import NUMBERS, operand

# CUDA's limit, which the warp operations rely on.
_LARGEST_BLOCK = 1024
_INTEGERS = int, np.integer
_KINDS = {"bool": "b", "signed": "i", "unsigned": "u", "real": "f", "complex": "c"}


def _array_packer(name: str) -> Callable[[Any], Any]:
    def pack(given: Any) -> Any:
        if given is None or isinstance(given, _core.ndarray):
            return given
        if isinstance(given, cp.cuda.MemoryPointer):
            return _core.ndarray((1,), np.uint8, given)
        given = operand(given)
        if isinstance(given, _core.ndarray):
            return given
        if given != 0:
            raise TypeError(f"{name} is a pointer; pass an array, as OpenCL has no addresses")
        return None

    return pack


def _value_packer(name: str, kind: str, size: int) -> Callable[[Any], Any]:
    """CuPy passes a number's own bytes, right or not; here it takes the parameter's type."""
    dtype = np.dtype(f"{_KINDS[kind]}{size}") if kind in _KINDS else None
    is_integer, count = kind in ("signed", "unsigned"), 1 << 8 * size

    def pack(given: Any) -> bytes:
        if is_integer and isinstance(given, _INTEGERS):
            if not -count // 2 <= (number := int(given)) < count:
                raise OverflowError(f"{given} does not fit {name}, which has {8 * size} bits")
            return (number % count).to_bytes(size, sys.byteorder)
        if dtype is not None and isinstance(given, NUMBERS):
            if is_integer and given != int(np.real(given)):
                raise TypeError(f"{name} is an integer, and cannot take {given!r}")
            return bytes(dtype.type(given).tobytes())
        if not isinstance(given, np.ndarray | np.generic):
            raise TypeError(f"{name} is passed by value, and cannot take {type(given)}")
        if dtype is not None and given.size == 1 and given.dtype.names is None:
            return pack(given.item())
        if size and given.nbytes != size:
            raise TypeError(f"{name} takes {size} bytes, and this has {given.nbytes}")
        return given.tobytes()

    return pack


class _Launcher:
    """A kernel on one device, with a way to pack each argument."""

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name = program, name
        self.function = program.function(name)
        self._access = "".join("ru"[each["writes"]] for each in self.function.parameters)
        self._functions: dict[tuple[int, ...], Function] = {}
        self._packers: list[Callable[[Any], Any]] = []
        for parameter in self.function.parameters:
            label, kind = f"the parameter {parameter['name']!r} of {name}", parameter["kind"]
            if kind == "pointer":
                self._packers.append(_array_packer(label))
            elif kind == "local":
                self._packers.append(operator.index)
            else:
                self._packers.append(_value_packer(label, kind, parameter["bytes"]))

    def _function_for(self, block: Sequence[int], shared_bytes: int) -> Function:
        kernel, threads = self.function.kernel, math.prod(block)
        if not 0 < threads <= (largest := min(kernel.device_largest_group, _LARGEST_BLOCK)):
            raise ValueError(f"a block has from 1 to {largest} threads here, not {threads}")
        if not 0 <= shared_bytes <= (spare := kernel.device_local_bytes - kernel.local_bytes):
            raise ValueError(f"shared_mem may be from 0 to {spare} bytes here, not {shared_bytes}")
        # Drivers allow a kernel more threads once they know how many it will have.
        if threads > kernel.largest_group:
            return self.program.function(self.name, block)
        return self.function

    def __call__(
        self, grid: Sequence[int], block: Sequence[int], args: Sequence[Any], shared_bytes: int
    ) -> None:
        if len(args) != len(self._packers):
            raise TypeError(f"{self.name} takes {len(self._packers)} arguments, not {len(args)}")
        packed = [pack(given) for pack, given in zip(self._packers, args, strict=True)]
        key = *block, shared_bytes
        if (function := self._functions.get(key)) is None:
            function = self._functions[key] = self._function_for(block, shared_bytes)
        function.launch(grid, block, packed, self._access, shared_bytes)


def _not_found(name: str) -> Exception:
    error: Exception = cp.cuda.driver.CUDADriverError(
        f"CUDA_ERROR_NOT_FOUND: the code has no kernel or variable {name!r}"
    )
    return error


class RawModule:
    """Code with any number of kernels and variables. `path` names a file of source, not PTX."""

    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | os.PathLike[str] | None = None,
        options: Iterable[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Iterable[str] | None = None,
        jitify: bool = False,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("Exactly one of `code` and `path` keyword arguments must be given.")
        if not isinstance(code, str | None):
            raise TypeError(f"code must be a str, not {type(code)}")
        if backend not in ("nvrtc", "nvcc"):
            raise ValueError(f"Invalid backend {backend}")
        self.code, self.file_path, self.options, self.backend = code, path, options, backend
        self.enable_cooperative_groups = enable_cooperative_groups
        self.name_expressions = None if name_expressions is None else tuple(name_expressions)
        self._options = rewriter.parse_options(options)
        self._programs: dict[int, Program] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_programs": {}}

    def _source(self) -> str:
        if self.file_path is None:
            return rewriter.fragment("kernel.cu", self.code or "")
        path = Path(self.file_path)
        if path.suffix.lower() in (".cubin", ".ptx", ".fatbin", ".hsaco"):
            raise NotImplementedError(f"{path} is compiled for CUDA; give its source instead")
        return rewriter.fragment(str(path.absolute()), path.read_text(encoding="utf-8-sig"))

    def _program(self) -> Program:
        device = _core.current_device()
        if device not in self._programs:
            self._programs.setdefault(device, Program(self._source(), self._options))
        return self._programs[device]

    def compile(self, log_stream: IO[str] | None = None) -> None:
        """Build every kernel now, and not when it is first used."""
        kernels = self._program().translate("")[1]["kernels"]
        for name in (*kernels, *(self.name_expressions or ())):
            self.get_function(name)

    def get_function(self, name: str) -> "RawKernel":
        """Return a kernel, by its name or by an expression such as `scale<float>`."""
        kernel = RawKernel.__new__(RawKernel)
        kernel._adopt(self, name)
        kernel.compile()
        return kernel

    def get_global(self, name: str) -> Any:
        """Return the memory of a `__device__` or `__constant__` variable."""
        program = self._program()
        try:
            source, report = program.translate(name or "?")
        except rewriter.NoSuchEntryError:
            raise _not_found(name) from None
        if report["name"]:
            raise _not_found(name)
        return program.variables(source, report)[0].data


class RawKernel:
    """The kernel `name` of `code`, called as `kernel(grid, block, args, shared_mem=0)`."""

    # What only NVIDIA's driver knows is -1, as it is in CuPy when the driver does not.
    num_regs = ptx_version = binary_version = const_size_bytes = -1
    cache_mode_ca = 0
    preferred_shared_memory_carveout = -1

    def __init__(
        self,
        code: str,
        name: str,
        options: Iterable[str] = (),
        backend: str = "nvrtc",
        *,
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        jitify: bool = False,
    ) -> None:
        module = RawModule(
            code=code,
            options=options,
            backend=backend,
            enable_cooperative_groups=enable_cooperative_groups,
        )
        self._adopt(module, name)

    def _adopt(self, module: RawModule, name: str) -> None:
        self._module, self.name = module, name
        self.code, self.options, self.backend = module.code, module.options, module.backend
        self.enable_cooperative_groups = module.enable_cooperative_groups
        self._launchers: dict[int, _Launcher] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_launchers": {}}

    def _launcher(self) -> _Launcher:
        device = _core.current_device()
        if device not in self._launchers:
            try:
                self._launchers[device] = _Launcher(self._module._program(), self.name or "?")
            except rewriter.NoSuchEntryError:
                raise _not_found(self.name) from None
        return self._launchers[device]

    def __call__(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        args: Sequence[Any],
        *,
        shared_mem: int = 0,
        stream: object = None,
    ) -> None:
        """Launch it. All streams are one queue."""
        self._launcher()(grid, block, args, operator.index(shared_mem))

    def compile(self, log_stream: IO[str] | None = None) -> None:
        """Build it now, and not when it is first called."""
        self._launcher()

    @property
    def kernel(self) -> "RawKernel":
        """The built kernel, which is called in the same way."""
        self.compile()
        return self

    @property
    def max_threads_per_block(self) -> int:
        """The threads that the driver promises; a launch may have up to the device's limit."""
        return int(min(self._launcher().function.kernel.largest_group, _LARGEST_BLOCK))

    @property
    def shared_size_bytes(self) -> int:
        """The shared memory that it declares."""
        return int(self._launcher().function.kernel.local_bytes)

    @property
    def local_size_bytes(self) -> int:
        """The private memory of each thread, as the driver reports it."""
        return int(self._launcher().function.kernel.private_bytes)

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        """The most that `shared_mem` can be. Setting it only checks that so much is there."""
        return int(self._launcher().function.kernel.device_local_bytes) - self.shared_size_bytes

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, wanted: int) -> None:
        if wanted > (spare := self.max_dynamic_shared_size_bytes):
            raise ValueError(f"this device has {spare} bytes of shared memory to spare")

    @property
    def attributes(self) -> dict[str, int]:
        """All of the kernel's figures, under CuPy's names."""
        names = (
            "max_threads_per_block shared_size_bytes const_size_bytes local_size_bytes num_regs "
            "ptx_version binary_version cache_mode_ca max_dynamic_shared_size_bytes "
            "preferred_shared_memory_carveout"
        )
        return {name: getattr(self, name) for name in names.split()}
