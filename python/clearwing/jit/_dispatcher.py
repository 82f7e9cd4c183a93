"""The `jit` decorator, and the object that picks a kernel for each launch's arguments."""

import functools
import inspect
import math
import operator
import threading
from collections.abc import Callable
from typing import Any

from clearwing.array import _core
from clearwing.jit import _numba, args
from clearwing.jit._compiler.builder import Options, narrowed
from clearwing.jit._kernel import Kernel, Program, Shape, Sizes

types = _numba.types
_GROUP_SIZE = 256
# Numba's options that ask for nothing that a driver would not decide for itself.
_IGNORED_OPTIONS = {"inline", "forceinline", "opt", "lineinfo", "cache", "max_registers", "lto"}
_IGNORED_OPTIONS |= {"launch_bounds"}
_compiling = threading.RLock()


def _sizes(name: str, given: Any) -> Sizes:
    sizes = list(given) if isinstance(given, tuple | list) else [given]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {sizes}")
    if not all(hasattr(each, "__index__") for each in sizes):
        raise TypeError(f"{name} must be a sequence of integers, got {sizes}")
    if min(sizes) < 1:
        raise ValueError(f"{name} must be positive, got {sizes}")
    return tuple(map(operator.index, sizes))


# Typed, so that 2.0 is refused even after 2.
@functools.lru_cache(maxsize=256, typed=True)
def _shape(griddim: Any, blockdim: Any, sharedmem: Any = 0) -> Shape:
    if operator.index(sharedmem) < 0:
        raise ValueError(f"the bytes of shared memory cannot be negative, got {sharedmem}")
    return Shape(
        _sizes("griddim", griddim), _sizes("blockdim", blockdim), operator.index(sharedmem)
    )


def _narrowed_type(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(
            list(map(_narrowed_type, kind)), getattr(kind, "instance_class", None)
        )
    if isinstance(kind, types.Array) and (dtype := _numba.as_dtype(kind.dtype)) is not None:
        return kind.copy(dtype=_numba.from_dtype(narrowed(dtype)))
    return kind


class Launcher:
    """A kernel with its groups chosen. Calling it launches the kernel."""

    def __init__(self, dispatcher: "Dispatcher", shape: Shape, warns: bool = False) -> None:
        self.dispatcher, self._shape, self._warns = dispatcher, shape, warns
        self.griddim, self.blockdim = shape.griddim, shape.blockdim

    def __call__(self, *arguments: Any) -> None:
        leaves: list[Any] = []
        program = self.dispatcher._program(arguments, leaves)
        if self._warns:
            self._shape.warn_if_small(program)
        if self._shape.group_count:
            program.launch(self._shape, leaves)


class Dispatcher:
    """A kernel or a device function. `kernel[blocks, threads](...)` launches it."""

    def __init__(self, function: Any, options: Options, is_device: bool = False) -> None:
        if not inspect.isfunction(function):
            raise TypeError(f"jit takes a Python function, not {function!r}")
        functools.update_wrapper(self, function)
        self.py_func, self._options, self._is_device = function, options, is_device
        self.overloads: dict[tuple[Any, ...], Kernel] = {}
        self.extensions: list[Any] = []
        # The result's type for each signature that `jit` was given. With none, any types go.
        self._declared: dict[tuple[Any, ...], Any] = {}
        self._programs: dict[Any, Program] = {}

    @property
    def signatures(self) -> list[tuple[Any, ...]]:
        return list(self.overloads or self._declared)

    def _declare(self, signature: Any) -> None:
        arguments, result = _numba.parse_signature(signature)
        if not self._is_device:
            if result not in (None, types.none):
                raise TypeError("CUDA kernel must have void return type.")
            self.compile(arguments)
        self._declared[arguments] = result

    def compile(self, signature: Any) -> Kernel:
        """Return the kernel for these types, translating it if need be."""
        arguments, _ = _numba.parse_signature(signature)
        with _compiling:
            if arguments not in self.overloads:
                self.overloads[arguments] = Kernel(self.py_func, arguments, self._options)
            return self.overloads[arguments]

    def _matching(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        has_float64 = _core.has_float64(_core.current_device())

        def usable(kinds: tuple[Any, ...]) -> tuple[Any, ...]:
            return kinds if has_float64 else tuple(map(_narrowed_type, kinds))

        candidates = {usable(each): each for each in self._declared}
        if (match := _numba.best_match(list(candidates), usable(given))) is None:
            listed = ", ".join(map(str, given))
            raise TypeError(f"No matching definition for argument type(s) {listed}")
        return candidates[match]

    def _extended(self, value: Any) -> Any:
        kind = None
        for extension in reversed(self.extensions):
            kind, value = extension.prepare_args(kind, value, stream=0, retr=[])
        return value

    def _program(self, arguments: tuple[Any, ...], leaves: list[Any]) -> Program:
        if self.extensions:
            arguments = tuple(map(self._extended, arguments))
        key = (_core.current_device(), *[args._key(each, leaves) for each in arguments])
        if (program := self._programs.get(key)) is None:
            given = tuple(map(args._numba_type, key[1:]))
            kernel = self.compile(self._matching(given) if self._declared else given)
            program = self._programs[key] = kernel._program()
        return program

    def __getitem__(self, configuration: Any) -> Launcher:
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError(
                "must specify at least the griddim and blockdim: kernel[blocks, threads]"
            )
        if self._is_device:
            raise TypeError(
                f"{self.py_func.__name__} is a device function, so only a kernel can call it"
            )
        griddim, blockdim = (tuple(e) if type(e) is list else e for e in configuration[:2])
        return Launcher(self, _shape(griddim, blockdim, *configuration[3:]), warns=True)

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Launcher:
        """Choose groups that have at least `ntasks` work-items in all."""
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        size = tpb or _GROUP_SIZE
        shape = _shape(-(-ntasks // size), size, sharedmem) if ntasks else Shape((0,), (size,))
        return Launcher(self, shape)

    def configure(self, global_size: Any, local_size: Any = None, stream: Any = None) -> Launcher:
        """Choose groups as OpenCL does: by the work-items in all, and in each group."""
        totals = _sizes("global_size", global_size)
        items: Sizes = () if local_size is None else _sizes("local_size", local_size)
        for total in totals if local_size is None else ():
            room = _GROUP_SIZE // math.prod(items)
            items += (max(size for size in range(1, room + 1) if total % size == 0),)
        if len(items) != len(totals) or any(map(operator.mod, totals, items)):
            raise ValueError(f"global_size {totals} must be a multiple of local_size {items}")
        return Launcher(self, _shape(tuple(map(operator.floordiv, totals, items)), items))

    def specialize(self, *arguments: Any) -> "Dispatcher":
        """Return a kernel that takes only the types of these arguments."""
        special = Dispatcher(self.py_func, self._options)
        special._declare(tuple(args._numba_type(args._key(each, [])) for each in arguments))
        return special

    def inspect_source(self, signature: Any = None) -> Any:
        """Return the OpenCL C for a signature, or a dict of it for all those used so far."""
        if signature is not None:
            return self.compile(signature).inspect_source()
        return {key: kernel.inspect_source() for key, kernel in self.overloads.items()}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._is_device:
            raise TypeError(
                f"{self.py_func.__name__} is a device function, so only a kernel can call it"
            )
        raise ValueError(
            "Kernel launch configuration was not specified. Use the syntax "
            f"{self.py_func.__name__}[blocks, threads](arguments)"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.py_func, self._options, self._is_device, self._declared
        return _rebuilt, (_numba.dumps(state),)

    def __repr__(self) -> str:
        return f"<{'device function' if self._is_device else 'kernel'} {self.py_func.__qualname__}>"


def _rebuilt(state: bytes) -> Dispatcher:
    *settings, declared = _numba.loads(state)
    dispatcher = Dispatcher(*settings)
    dispatcher._declared = declared
    return dispatcher


def jit(
    func_or_sig: Any = None,
    device: bool = False,
    *,
    debug: bool | None = None,
    boundscheck: bool | None = None,
    fastmath: Any = False,
    link: Any = (),
    extensions: Any = (),
    **others: Any,
) -> Any:
    """Make a function a kernel, or with `device=True` a function that kernels can call.

    The first argument is the function, or a signature, or a list of them. `boundscheck` raises
    IndexError for an index outside an array. `debug` also raises ZeroDivisionError. Either makes a
    launch wait for the kernel and raise its exceptions. `fastmath` takes the device's quick
    float32 functions.
    """
    if link:
        raise NotImplementedError("an OpenCL kernel cannot link CUDA code")
    if unknown := set(others) - _IGNORED_OPTIONS:
        raise TypeError(f"jit has no option {', '.join(sorted(unknown))}")
    checks = bool(debug or _numba.setting("BOUNDSCHECK")) if boundscheck is None else boundscheck
    options = Options(fastmath=bool(fastmath), debug=bool(debug), boundscheck=bool(checks))
    signatures = [func_or_sig] if _numba.is_signature(func_or_sig) else func_or_sig

    def decorate(function: Callable[..., Any]) -> Dispatcher:
        dispatcher = Dispatcher(_numba.python_function(function) or function, options, device)
        dispatcher.extensions += extensions
        for signature in signatures if isinstance(signatures, list) else ():
            dispatcher._declare(signature)
        return dispatcher

    return decorate if isinstance(signatures, list | None) else decorate(func_or_sig)
