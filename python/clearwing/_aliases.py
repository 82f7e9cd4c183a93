"""Puts Clearwing under the libraries that a program imports, at the moment it imports them."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each name that `alias` takes: the library to watch for, and our module to import after it.
# Keras imports TensorFlow before it runs any op, and not at all on another back end.
_COMPANIONS = {
    "tensorflow": ("tensorflow", "clearwing.tensorflow"),
    "keras": ("tensorflow", "clearwing.tensorflow"),
}


class _CompanionLoader:
    """Stands in for a library's loader just long enough to run our code after it."""

    def __init__(self, spec: ModuleSpec, companion: Callable[[], object]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._companion = companion

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._companion()


class _Watcher:
    """A finder that leaves the finding to the others, and wraps the loaders of watched names."""

    def __init__(self) -> None:
        self.companions: dict[str, Callable[[], object]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.companions:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # A mere folder of that name has no loader, and is not the library.
        if spec is not None and spec.loader is not None:
            spec.loader = _CompanionLoader(spec, self.companions[name])  # type: ignore[assignment]
        return spec


_watcher = _Watcher()


def after_import(library: str, companion: Callable[[], object]) -> None:
    """Call `companion` once the module `library` is imported, which may be at once."""
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    _watcher.companions[library] = companion
    if library in sys.modules:
        companion()


def alias(*names: str) -> None:
    """Make the named libraries run on Clearwing, as `clearwing run` does; all, if none is named.

    The names are "tensorflow" and "keras". A library that is already imported is switched at once,
    and any other when the program imports it.
    """
    for name in names:
        if name not in _COMPANIONS:
            raise ValueError(
                f"there is no alias for {name!r}; choose from {', '.join(_COMPANIONS)}"
            )
    for name in names or _COMPANIONS:
        library, companion = _COMPANIONS[name]
        after_import(library, functools.partial(importlib.import_module, companion))
