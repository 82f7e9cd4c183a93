"""Puts Clearwing under the libraries that a program imports, at the moment it imports them."""

import contextlib
import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from clearwing import _library

# For each name that `alias` takes: the library to watch for, and our module to import after it.
# Keras imports TensorFlow before it runs any op, and not at all on another back end.
_COMPANIONS = {
    "tensorflow": ("tensorflow", "clearwing.tensorflow"),
    "keras": ("tensorflow", "clearwing.tensorflow"),
}
# The libraries whose place a module of ours takes, submodules and all.
_REPLACEMENTS = {
    "cupy": "clearwing.array",
    "cupyx": "clearwing.array.cupyx",
    "numba.cuda": "clearwing.jit",
    "numba.ocl": "clearwing.jit",
    "numba.roc": "clearwing.jit",
    "opencl4py": "clearwing.opencl",
    "cl_utils": "clearwing.cl_utils",
}


class _CompanionLoader:
    """Stands in for a library's loader just long enough to run our code after it."""

    def __init__(self, spec: ModuleSpec, companions: list[Callable[[], object]]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._companions = companions

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        for companion in list(self._companions):
            companion()


class _Watcher:
    """A finder that leaves the finding to the others, and wraps the loaders of watched names."""

    def __init__(self) -> None:
        self.companions: dict[str, list[Callable[[], object]]] = {}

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


class _Replacer:
    """A finder and loader that gives our own module, the very same object, for another name."""

    def __init__(self) -> None:
        self.replacements: dict[str, str] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for theirs, ours in self.replacements.items():
            if _is_within(name, theirs) and not name.endswith(".__main__"):
                own_name = ours + name.removeprefix(theirs)
                if own := importlib.util.find_spec(own_name):
                    is_package = own.submodule_search_locations is not None
                    loader: Any = self
                    return ModuleSpec(
                        name,
                        loader,
                        origin=own.origin,
                        loader_state=own_name,
                        is_package=is_package,
                    )
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        # An import gives whatever is left in sys.modules.
        ours = sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
        if module.__name__ == "cupy":
            ours.__name__ = "cupy"  # by which libraries tell one array namespace from another


def _is_within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


_watcher = _Watcher()
_replacer = _Replacer()


def replace(library: str, ours: str) -> None:
    """Make every later import of `library`, or of a module in it, give that of `ours`."""
    if _replacer in sys.meta_path:
        sys.meta_path.remove(_replacer)
    sys.meta_path.insert(0, _replacer)
    if library in _replacer.replacements:
        return
    _replacer.replacements[library] = ours
    for name in [name for name in sys.modules if _is_within(name, library)]:
        del sys.modules[name]
    parent, _, child = library.rpartition(".")
    if parent in sys.modules:
        vars(sys.modules[parent]).pop(child, None)


def is_replaced(library: str) -> bool:
    """Say whether `replace` has been called for a library."""
    return library in _replacer.replacements


def _join_numba() -> None:
    # A Numba that we cannot use still serves `njit`. Importing our module later says what is wrong.
    # And if that is what is importing Numba, the hooks are not whole yet, and it installs them.
    with contextlib.suppress(ImportError, AttributeError):
        importlib.import_module("clearwing._numba_hooks").install()


def is_cuda_ours() -> bool:
    """Say whether the alias "torch.cuda" has been asked for."""
    return _join_torch in _watcher.companions.get("torch", ())


def _join_torch() -> None:
    # A PyTorch that we cannot serve still runs programs on its own devices.
    try:
        names = _library.chosen_names()
        package = importlib.import_module("clearwing.torch")
    except (ImportError, RuntimeError) as error:
        print(f"Clearwing: PyTorch is left as it is: {error}", file=sys.stderr)
        return
    # If that package is what is importing PyTorch, it is not whole yet, and ends by doing this.
    if hasattr(package, "_cuda"):
        package._cuda.install()
    print(f"Clearwing: PyTorch runs on {', '.join(names)}", file=sys.stderr)


def after_import(library: str, companion: Callable[[], object]) -> None:
    """Call `companion` once the module `library` is imported, which may be at once."""
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    _watcher.companions.setdefault(library, []).append(companion)
    if library in sys.modules:
        companion()


def alias(*names: str) -> None:
    """Make the named libraries run on Clearwing, as `clearwing run` does; all, if none is named.

    The names are "tensorflow", "keras", "torch.cuda", "cupy" (with "cupyx"), "numba.cuda",
    "numba.ocl", "numba.roc", "opencl4py" and "cl_utils". TensorFlow and PyTorch are switched at
    once if they are already imported. The others are ours in every later import.
    """
    known = [*_COMPANIONS, "torch.cuda", *_REPLACEMENTS]
    for name in names:
        if name not in known:
            raise ValueError(f"there is no alias for {name!r}; choose from {', '.join(known)}")
    for name in names or known:
        if name in _COMPANIONS:
            library, companion = _COMPANIONS[name]
            after_import(library, functools.partial(importlib.import_module, companion))
        elif name == "torch.cuda":
            if not is_cuda_ours():
                after_import("torch", _join_torch)
        else:
            for library in ("cupy", "cupyx") if name.startswith("cupy") else (name,):
                replace(library, _REPLACEMENTS[library])
            if name.startswith("numba."):
                after_import("numba", _join_numba)
