"""Finds out what a call means: a lowering, a cast, or a Python function to inline."""

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from clearwing.jit import _numba
from clearwing.jit._compiler import flow
from clearwing.jit._compiler.builder import LOWERINGS, Builder, lowers
from clearwing.jit._compiler.casting import as_dtype, cast
from clearwing.jit._compiler.flow import UnsupportedError
from clearwing.jit._compiler.objects import numba_type, to_python
from clearwing.jit._compiler.values import (
    NONE,
    Array,
    Method,
    Object,
    Tuple,
    Value,
    described,
)

types = _numba.types
Inliner = Callable[[Builder, Any, Sequence[Value], dict[str, Value]], Value]
_signature = functools.cache(inspect.signature)


@lowers(flow.copy)
def _copy(out: Builder, value: Value) -> Value:
    return value


@lowers(flow.refuse)
def _refuse(out: Builder, reason: Object) -> Value:
    raise UnsupportedError(reason.value)


@lowers(flow.throw)
def _throw(out: Builder, exception: Value) -> Value:
    raised = to_python(exception, "an exception")
    if isinstance(raised, BaseException):
        out.throw(type(raised), *raised.args)
    elif isinstance(raised, type) and issubclass(raised, BaseException):
        out.throw(raised)
    else:
        raise UnsupportedError(f"cannot raise {described(exception)}")
    return NONE


def bound(
    name: str, signature: inspect.Signature, arguments: Sequence[Any], keywords: dict[str, Value]
) -> dict[str, Any]:
    """Return a call's arguments by the names of their parameters."""
    try:
        return dict(signature.bind(*arguments, **keywords).arguments)
    except TypeError as error:
        raise UnsupportedError(f"in a call of {name}: {error}") from None


def converted(out: Builder, value: Value, wanted: Any) -> Value:
    """Return a value as the type that a signature gives it."""
    if isinstance(wanted, types.BaseTuple) and isinstance(value, Tuple):
        if len(wanted) == len(value.items):
            pairs = zip(value.items, wanted, strict=True)
            return Tuple(tuple(converted(out, *pair) for pair in pairs), value.fields)
    elif isinstance(wanted, types.Array):
        dtype = out.real(as_dtype(Object(wanted.dtype)))
        if isinstance(value, Array) and (value.dtype, len(value.shape)) == (dtype, wanted.ndim):
            return value
    elif isinstance(wanted, types.Number | types.Boolean | types.NPDatetime | types.NPTimedelta):
        return cast(out, value, as_dtype(Object(wanted)))
    else:
        return value
    raise UnsupportedError(f"the signature asks for {wanted}, not {described(value)}")


def _call_declared(
    out: Builder,
    callee: Any,
    arguments: Sequence[Value],
    keywords: dict[str, Value],
    inline: Inliner,
) -> Value:
    """Call a function that was given signatures, through the one that fits best."""
    function, declared = callee.py_func, callee._declared
    if keywords:
        given = bound(function.__name__, inspect.signature(function), arguments, keywords)
        arguments = list(given.values())
    fitting = [each for each in declared if len(each) == len(arguments)]
    if len(fitting) > 1:
        fitting = [_numba.best_match(fitting, tuple(map(numba_type, arguments)))]
    if not fitting or fitting[0] is None:
        given_types = ", ".join(map(described, arguments))
        raise UnsupportedError(f"no signature of {function.__name__} takes ({given_types})")
    arguments = [converted(out, *pair) for pair in zip(arguments, fitting[0], strict=True)]
    return converted(out, inline(out, function, arguments, {}), declared[fitting[0]])


def _call_class(
    out: Builder, kind: type, arguments: Sequence[Value], keywords: dict[str, Value]
) -> Value | None:
    if issubclass(kind, BaseException):
        return Object(kind(*(to_python(each, "an exception's argument") for each in arguments)))
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        given = bound(kind.__name__, inspect.signature(kind), arguments, keywords)
        if len(given) == len(kind._fields):
            return Tuple(tuple(given.values()), kind._fields)
    return None


def _overload(function: Any, arguments: Sequence[Value], keywords: dict[str, Value]) -> Any:
    for chooser in _numba.overloads_of(function):
        keyword_types = {name: numba_type(each) for name, each in keywords.items()}
        if chosen := chooser(*map(numba_type, arguments), **keyword_types):
            return chosen[1] if isinstance(chosen, tuple) else chosen
    return None


def call(
    out: Builder,
    callee: Value,
    arguments: Sequence[Value],
    keywords: dict[str, Value],
    inline: Inliner,
) -> Value:
    """Emit a call, and return its result."""
    function = callee.value if isinstance(callee, Object) else None
    lowering = LOWERINGS.get(function) if isinstance(function, Hashable) else None
    if isinstance(callee, Method):
        lowering, arguments = callee.lowering, [callee.receiver, *arguments]
    if lowering:
        bound(described(callee), _signature(lowering), [out, *arguments], keywords)
        return lowering(out, *arguments, **keywords)
    is_numpy_type = isinstance(function, type) and issubclass(function, np.generic)
    if (is_numpy_type or isinstance(function, types.Type)) and len(arguments) == 1:
        return cast(out, arguments[0], as_dtype(callee))
    if isinstance(function, type) and (made := _call_class(out, function, arguments, keywords)):
        return made
    if getattr(function, "_declared", None):
        return _call_declared(out, function, arguments, keywords, inline)
    if body := _numba.python_function(function) or _overload(function, arguments, keywords):
        return inline(out, body, arguments, keywords)
    is_users = inspect.isfunction(function) and not function.__module__.startswith("numpy")
    advice = "; decorate it with jit(device=True)" if is_users else ""
    raise UnsupportedError(f"{described(callee)} cannot be called in a kernel{advice}")
