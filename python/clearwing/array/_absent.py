"""The names of CuPy's that Clearwing lacks. They import, and raise when they are called.

Libraries import much that they never use. `absent.txt` has a paragraph for each module, and
`scripts/cupy_coverage.py` writes it.
"""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib import resources
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

_ROOT = "clearwing.array"


def own_name(module: str) -> str:
    """Return our name for a module of CuPy's."""
    return f"{_ROOT}.{module}" if module.startswith("cupyx") else _ROOT + module[len("cupy") :]


@functools.cache
def _table() -> dict[str, tuple[str, list[str]]]:
    """Return CuPy's name for each of our modules, and the names that it lacks."""
    paragraphs = resources.files(_ROOT).joinpath("absent.txt").read_text("utf-8").split("\n\n")
    return {own_name(module): (module, names) for module, *names in map(str.split, paragraphs)}


class Absent(type):
    """A stand-in is a class, so that it can be derived from, caught, and put in annotations."""

    _full_name: str

    def __call__(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(f"Clearwing does not implement {cls._full_name}")

    def __getitem__(cls, parameters: Any) -> "Absent":
        return cls

    # Some stand for constants, which must not pass for a flag or a number.
    __bool__ = __index__ = __call__


@functools.cache
def _stand_in(module: str, name: str) -> Absent:
    bases = (Exception,) if name.endswith(("Error", "Exception", "Synchronized")) else ()
    members = {"_full_name": f"{module}.{name}", "__module__": own_name(module)}
    return Absent(name, bases, members | {"__doc__": "Clearwing does not implement this."})


def other_names(module: str) -> Callable[[str], Any]:
    """Return a module's `__getattr__`, which imports its submodules and gives its stand-ins."""

    def find(name: str) -> Any:
        if name.isidentifier() and not name.startswith("_"):
            theirs, names = _table().get(module, ("", []))
            if name in names:
                # That is how CuPy says that one of NVIDIA's libraries is not there.
                return False if name == "available" else _stand_in(theirs, name)
            is_package = "__path__" in vars(sys.modules[module])
            if is_package and importlib.util.find_spec(f"{module}.{name}"):
                return importlib.import_module(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _Finder:
    """Makes the modules that have nothing but stand-ins. It comes last, so a file would win."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{_ROOT}.") or name not in _table():
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        vars(module).update(__getattr__=other_names(name), __all__=_table()[name][1])


sys.meta_path.append(_Finder())
