"""Patches of PyTorch's functions and types, which keep them known to the rest of PyTorch."""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._device import _device_constructors

from clearwing._patching import Original as Original
from clearwing._patching import comfort_of, wrap_plainly

comfort = functools.partial(comfort_of, "PyTorch")
# Later releases have no TorchScript.
_builtins: Any = getattr(torch.jit, "_builtins", None)

# Of CPython's type objects: a flag, the words between the header and the flags, and a slot.
_IMMUTABLE, _WORDS_BEFORE_FLAGS, _NEW_SLOT = 1 << 8, 19, 65
_New = ctypes.PYFUNCTYPE(*[ctypes.py_object] * 4)
_get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)


def _introduce(original: Any, replacement: Any) -> None:
    """Add a replacement to the lists in which subclasses of tensors look its original up."""
    lazy = torch.nn.parameter.UninitializedTensorMixin._allowed_methods
    if any(each is original for each in lazy):
        lazy.append(replacement)
    vision = sys.modules.get("torchvision.tv_tensors._torch_function_helpers")
    keeping_type: set[Any] = getattr(vision, "_FORCE_TORCHFUNCTION_SUBCLASS", set())
    if any(each is original for each in keeping_type):
        keeping_type.add(replacement)


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator whose function replaces `owner.name`, and gets the original first."""
    original = getattr(owner, name)

    def apply(wrapper: Callable[..., Any]) -> None:
        # A default device and TorchScript know functions by identity, and pickle by name.
        constructors = _device_constructors()
        op = _builtins and _builtins._find_builtin(original)
        wrap_plainly(owner, name, wrapper)
        wrapped = getattr(owner, name)
        _introduce(original, wrapped)
        if any(each is original for each in constructors):
            constructors.add(wrapped)
        if op:
            _builtins._register_builtin(wrapped, op)
        if not isinstance(owner, type):
            wrapped.__module__, wrapped.__name__, wrapped.__qualname__ = owner.__name__, name, name

    return apply


def set_on_c_type(kind: type, name: str, value: Any) -> None:
    """Set an attribute of a type that is written in C.

    A stand-in would not do, since PyTorch and programs know such a type by identity.
    """
    offset = object.__basicsize__ + _WORDS_BEFORE_FLAGS * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(id(kind) + offset)
    if flags.value != kind.__flags__:
        raise ImportError(f"Clearwing does not know the types of Python {sys.version}")
    immutable = flags.value & _IMMUTABLE
    flags.value &= ~_IMMUTABLE
    try:
        type.__setattr__(kind, name, value)
    finally:
        flags.value |= immutable


def wrap_constructor(kind: type, wrapper: Callable[..., Any]) -> None:
    """Replace the `__new__` of a type in C by a function that gets the original first."""
    new = _New(_get_slot(kind, _NEW_SLOT))

    def original(own: type, /, *arguments: Any, **named: Any) -> Any:
        return new(own, arguments, named)

    set_on_c_type(kind, "__new__", staticmethod(functools.partial(wrapper, original)))


def specialise(kind: type, ours: type, is_for_us: Callable[..., bool]) -> None:
    """Make a type in C give its subclass, when called with arguments that mean our device."""

    def new(original: Original, own: type, /, *arguments: Any, **named: Any) -> Any:
        if own is kind and is_for_us(*arguments, **named):
            return ours.__new__(ours, *arguments, **named)
        return original(own, *arguments, **named)

    wrap_constructor(kind, new)


@functools.cache
def _speaks_for_program(module: str) -> bool:
    inside = f"{module}.".startswith(("torch.", "clearwing."))
    return not inside or module.startswith(("torch.amp.", "torch.cuda", "torch.distributed.run"))


def is_asked_by_program() -> bool:
    """Say whether the caller's caller is outside PyTorch and Clearwing, or speaks for a program."""
    try:
        return _speaks_for_program(sys._getframe(2).f_globals.get("__name__") or "")
    except ValueError:
        return True
