"""Replaces a function of another library by one that wraps it."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

# The stack level at which a wrapper's warning points to whoever called the wrapped function.
CALLER = 4


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator whose function replaces `owner.name`, and gets the original first."""
    original = getattr(owner, name)

    def replace(wrapper: Callable[..., Any]) -> None:
        @functools.wraps(original)
        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def wrapped(*arguments: Any, **named: Any) -> Any:
            return wrapper(original, *arguments, **named)

        setattr(owner, name, wrapped)

    return replace


def wrap_plainly(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The same, for a function that is hot, or that traces users' code and so needs AutoGraph."""
    original = getattr(owner, name)

    @functools.wraps(original)  # whose module also keeps AutoGraph from converting the wrapper
    def wrapped(*arguments: Any, **named: Any) -> Any:
        return wrapper(original, *arguments, **named)

    setattr(owner, name, wrapped)


def on_cpu(original: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """A wrapper that keeps a function's eager work on the CPU. Graphs get no device named."""
    if not tf.executing_eagerly():
        return original(*arguments, **named)
    with tf.device("CPU"):
        return original(*arguments, **named)
