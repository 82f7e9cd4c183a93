"""`fuse`, which has little to do: the engine fuses every function's operations by itself."""

import functools
import types
from collections.abc import Callable
from typing import Any


class Fusion:
    """A function that was given to `fuse`."""

    def __init__(self, func: Callable[..., Any], name: str | None = None) -> None:
        functools.update_wrapper(self, func)
        self.func = func
        self.name = name or getattr(func, "__name__", "fused")

    def __repr__(self) -> str:
        return f"<Fusion {self.name!r}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function."""
        return self.func(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def clear_cache(self) -> None:
        """Do nothing, since plans are the engine's and depend on nothing but their graph."""


def fuse(function: Callable[..., Any] | None = None, /, kernel_name: str | None = None) -> Any:
    """Mark a function as one kernel, as `@fuse`, `@fuse()` or `@fuse(kernel_name=...)`."""
    if isinstance(function, str):
        function, kernel_name = None, function
    if function is None:
        return functools.partial(Fusion, name=kernel_name)
    return Fusion(function, kernel_name)
