"""Makes Clearwing known to Numba. Nothing more is imported until a program asks Numba for it."""

import functools
import importlib
import sys
from typing import Any

try:
    import numba
except ModuleNotFoundError as error:
    message = 'clearwing.jit needs Numba: run `pip install "clearwing[numba]"`'
    raise ModuleNotFoundError(message, name=error.name) from error
from numba.np.ufunc import decorators

from clearwing import _aliases

_REDIRECTOR = "_numba_cuda_redirector"
_own_getattr = vars(numba).get("__getattr__")


def _submodule(name: str) -> Any:
    if _aliases.is_replaced(f"numba.{name}"):
        return importlib.import_module(f"numba.{name}")
    if _own_getattr:
        return _own_getattr(name)
    raise AttributeError(f"module 'numba' has no attribute {name!r}")


def _builder(name: str) -> Any:
    return getattr(importlib.import_module("clearwing.jit.vectorizers"), name)


def install() -> None:
    """Give Numba the aliased modules as attributes, and our targets for `vectorize`.

    Those are "ocl", "roc" and, if aliased, "cuda".
    """
    vars(numba)["__getattr__"] = _submodule
    is_aliased = _aliases.is_replaced("numba.cuda")
    if is_aliased:
        # numba-cuda's finder would supply its own modules for those that we lack.
        sys.meta_path[:] = [each for each in sys.meta_path if type(each).__module__ != _REDIRECTOR]
    for decorator, name in (
        (decorators.Vectorize, "CUDAVectorize"),
        (decorators.GUVectorize, "CUDAGUFuncVectorize"),
    ):
        registry = decorator.target_registry
        for target in ("ocl", "roc", *["cuda"] * is_aliased):
            registry.pop(target, None)
            registry.ondemand.pop(target, None)
            registry.ondemand[target] = functools.partial(_builder, name)


def cupyx_names() -> Any:
    """Return the members of `cupyx.jit`."""
    return importlib.import_module("clearwing.jit._rawkernel").NAMES


def vectorize(function: Any) -> Any:
    """Return a ufunc on the device that takes any dtypes, from whatever serves the target "ocl"."""
    install()
    return numba.vectorize([], target="ocl")(function)
