"""Replaces a function of another library by one that wraps it.

A release of that library may lack the function. So patches come in groups, each applied whole or
not at all.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

Original = Callable[..., Any]

_undoings: list[Callable[[], None]] = []
_losses: set[str] = set()


def replace(owner: Any, name: str, replacement: Any) -> None:
    """Set an attribute of a module or class, unless the rest of its group fails."""
    if name in vars(owner):
        _undoings.append(functools.partial(setattr, owner, name, vars(owner)[name]))
    else:
        _undoings.append(functools.partial(delattr, owner, name))
    setattr(owner, name, replacement)


def wrap_plainly(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace `owner.name` by a function that gets the original first."""
    original = getattr(owner, name)

    @functools.wraps(original)  # whose module also keeps AutoGraph from converting the wrapper
    def wrapped(*arguments: Any, **named: Any) -> Any:
        return wrapper(original, *arguments, **named)

    replace(owner, name, wrapped)


@contextlib.contextmanager
def whole_or_not_at_all() -> Iterator[None]:
    """Undo the patches of a block that meets a missing name."""
    earlier = len(_undoings)
    try:
        yield
    except (AttributeError, ImportError):
        while len(_undoings) > earlier:
            _undoings.pop()()
        raise


@contextlib.contextmanager
def comfort_of(library: str, loss: str) -> Iterator[None]:
    """Turn a missing name into one warning, which ends by saying what is lost.

    It is also a decorator. Import the private modules that only a comfort uses inside it.
    """
    try:
        with whole_or_not_at_all():
            yield
    except (AttributeError, ImportError) as error:
        if loss not in _losses:
            _losses.add(loss)
            warnings.warn(
                f"Clearwing cannot adapt this {library} ({error}), so {loss}", stacklevel=1
            )
