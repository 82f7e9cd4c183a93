"""Patches of TensorFlow and Keras. Each group is a `necessity`, without which the device stays off,
or a `comfort`, which it can spare.
"""

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from clearwing._patching import Original as Original
from clearwing._patching import comfort_of, whole_or_not_at_all
from clearwing._patching import replace as replace
from clearwing._patching import wrap_plainly as wrap_plainly

# The stack level at which a wrapper's warning points to whoever called the wrapped function.
CALLER = 4

# The module itself, in the wheel for Windows, warns that each name taken from it is deprecated.
v1 = types.SimpleNamespace(**vars(tf.compat.v1))

comfort = functools.partial(comfort_of, "TensorFlow or Keras")


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator whose function replaces `owner.name`, and gets the original first.

    A function that is hot, or that traces users' code and so needs AutoGraph, takes `wrap_plainly`.
    """
    original = getattr(owner, name)

    def apply(wrapper: Callable[..., Any]) -> None:
        @functools.wraps(original)
        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def wrapped(*arguments: Any, **named: Any) -> Any:
            return wrapper(original, *arguments, **named)

        replace(owner, name, wrapped)

    return apply


@contextlib.contextmanager
def necessity() -> Iterator[None]:
    """Turn a missing name into an ImportError. Like `comfort`, it is also a decorator."""
    try:
        with whole_or_not_at_all():
            yield
    except AttributeError as error:
        raise ImportError(
            f"this TensorFlow lacks something that Clearwing needs ({error}): "
            "install an earlier TensorFlow, or a later Clearwing"
        ) from error


def on_cpu(original: Original, *arguments: Any, **named: Any) -> Any:
    """A wrapper that keeps a function's eager work on the CPU. Graphs get no device named."""
    if not tf.executing_eagerly():
        return original(*arguments, **named)
    with tf.device("CPU"):
        return original(*arguments, **named)
