"""What the namespace's functions share: names of types, and the handling of common arguments."""

import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import numpy as np

from clearwing.array import _core
from clearwing.array._core import ndarray
from clearwing.array.exceptions import AxisError

Axes = int | tuple[int, ...] | None
Out = ndarray | None
# A real number on the host.
Number = int | float | np.integer | np.floating | np.bool_
_Function = TypeVar("_Function", bound=Callable[..., Any])


def method(function: _Function) -> _Function:
    """Make a function a method of ndarray as well."""
    setattr(ndarray, function.__name__, function)
    return function


def attribute(function: Callable[[ndarray], Any]) -> None:
    """Make a function a read-only property of ndarray."""
    setattr(ndarray, function.__name__, property(function))


def attach(**members: Any) -> None:
    """Give ndarray these members."""
    for name, member in members.items():
        setattr(ndarray, name, member)


def named(function: _Function, name: str, doc: str | None) -> _Function:
    """Return one of a family of functions that share a signature, under its public name."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def publish(module: dict[str, Any], but: Collection[object] = (), also: Any = ()) -> None:
    """End a module by setting its `__all__` to the public names of what it has defined.

    Those are its functions, its classes and their instances, and any instances of the type `also`.
    `but` lists the helpers that it has for other modules.
    """
    module["__all__"] = [
        name
        for name, member in module.items()
        if not name.startswith("_")
        and (getattr(member, "__module__", None) == module["__name__"] or isinstance(member, also))
        and member not in but
    ]


def normal_axis(axis: Any, rank: int) -> int:
    """Return an axis counted from the first."""
    number = operator.index(axis)
    if not -rank <= number < rank:
        raise AxisError(number, rank)
    return number % rank


def integers(given: Any) -> tuple[int, ...]:
    """Return an integer, or a sequence of them, as a tuple."""
    if isinstance(given, int):
        return (int(given),)
    if isinstance(given, ndarray):
        given = given.tolist()
    return tuple(map(operator.index, given)) if np.iterable(given) else (operator.index(given),)


def normal_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """Return None, an axis or several as a tuple of axes counted from the first."""
    if axes is None:
        return tuple(range(rank))
    result = tuple(normal_axis(axis, rank) for axis in integers(axes))
    if len(set(result)) < len(result):
        raise ValueError(f"repeated axis: {axes} has a duplicate")
    return result


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """Return the index that applies `index` to one axis."""
    return (*(slice(None),) * axis, index)


def replaced(shape: Iterable[int], axis: int, *lengths: int) -> tuple[int, ...]:
    """Return a shape with other axes in the place of one."""
    whole = tuple(shape)
    return (*whole[:axis], *lengths, *whole[axis + 1 :])


def positions(count: int, axis: int, rank: int) -> ndarray:
    """Return 0 to count - 1 along one of `rank` axes."""
    return _core.iota(count).reshape(replaced((1,) * rank, axis, count))


def deliver(result: ndarray, out: Out, casting: Any = "unsafe") -> ndarray:
    """Return `result`, or `out` with it written there."""
    if out is None:
        return result
    if not isinstance(out, ndarray):
        raise TypeError(f"out must be an array on the device, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    check_cast(result.dtype, out.dtype, casting)
    out[...] = result
    return out


def check_cast(source: Any, target: Any, casting: Any) -> None:
    """Raise unless the rule allows a cast."""
    if not np.can_cast(source, target, casting):
        raise TypeError(f"Cannot cast from {source} to {target} according to the rule {casting!r}")


def on_device(a: Any, name: str = "the argument") -> ndarray:
    """Return `a`, which must be an array on the device already."""
    if not isinstance(a, ndarray):
        raise TypeError(f"{name} must be an array on the device, not {type(a).__name__}")
    return a


def is_inexact(dtype: np.dtype[Any]) -> bool:
    """Return whether a dtype is a float, bfloat16 included, or complex."""
    return dtype.kind not in "biu"


def widest_float() -> np.dtype[Any]:
    """Return the float for intermediate results: float64, where the device has it."""
    has_double = _core.has_float64(_core.current_device())
    return _core.device_dtype(np.float64 if has_double else np.float32)


def widened(a: ndarray) -> ndarray:
    """Return 16-bit floats as float32, so that a composition rounds only once."""
    return a.astype(np.float32) if a.itemsize == 2 and is_inexact(a.dtype) else a


def floating(a: ndarray) -> ndarray:
    """Return integers as float64, as NumPy's statistics take them."""
    return a if is_inexact(a.dtype) else a.astype(np.float64)
