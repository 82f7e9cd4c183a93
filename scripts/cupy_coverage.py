"""Writes docs/cupy-coverage.md and the arrays' absent.txt, from the names in an installed CuPy.

CuPy imports without a GPU, but needs CUDA's libraries: `pip install 'cupy-cuda12x[ctk]'`.
"""

import importlib
import pkgutil
import textwrap
import types
import warnings
from collections.abc import Iterator
from pathlib import Path

from clearwing.array import _absent

ROOT = Path(__file__).parents[1]
# Only these get a row on the page, with the modules in them. The others bind NVIDIA's libraries,
# or serve CuPy's own development.
LISTED = ("cupy.polynomial", "cupyx.scipy", "cupyx.signal")
LISTED_ALONE = """
    cupy cupy.linalg cupy.fft cupy.random cupy.cuda cupy.testing cupyx cupyx.jit cupyx.profiler
"""


def public_modules(name: str) -> Iterator[types.ModuleType]:
    """Yield a module and those in it. cuTENSOR's comes empty without that library."""
    try:
        module = importlib.import_module(name)
    except ImportError:
        if "cutensor" not in name:
            raise
        module = types.ModuleType(name)
    yield module
    for each in pkgutil.iter_modules(vars(module).get("__path__", [])):
        if not each.name.startswith("_"):
            yield from public_modules(f"{name}.{each.name}")


def public_names(module: types.ModuleType) -> set[str]:
    """Leave out what a module has imported for its own use."""
    is_package = "__path__" in vars(module)
    makers = ("cupy", "numpy", "builtins") if is_package else ("cupy",)

    def is_offered(member: object) -> bool:
        maker = getattr(member, "__module__", None)
        return not isinstance(member, types.ModuleType) and (maker or "cupy").startswith(makers)

    return {name for name, each in vars(module).items() if name[0].isalpha() and is_offered(each)}


def is_present(module: types.ModuleType | None, name: str) -> bool:
    if module is None or not hasattr(module, name):
        return False
    is_flag = name == "available" and name not in vars(module)
    return not is_flag and not isinstance(getattr(module, name), _absent.Absent)


def own_module(name: str) -> types.ModuleType | None:
    try:
        module = importlib.import_module(_absent.own_name(name))
    except ModuleNotFoundError:
        return None
    return module if "__file__" in vars(module) else None


warnings.simplefilter("ignore")
paragraphs, rows, others = [], [], []
for theirs in [*public_modules("cupy"), *public_modules("cupyx")]:
    title, names = theirs.__name__, public_names(theirs)
    ours = own_module(title)
    missing = sorted(name for name in names if not is_present(ours, name))
    if missing or ours is None:
        lines = textwrap.wrap(" ".join(missing), 100, initial_indent="  ", subsequent_indent="  ")
        paragraphs.append("\n".join([title, *lines]))
    count = f"{len(names) - len(missing)} of {len(names)}"
    if names and (title.startswith(LISTED) or title in LISTED_ALONE.split()):
        rows.append(f"| `{title}` | {count} | {', '.join(missing)} |\n")
    elif missing or ours is None:
        others.append(f"`{title}` ({count})" if names else f"`{title}`")

(ROOT / "python/clearwing/array/absent.txt").write_text("\n\n".join(paragraphs) + "\n")
(ROOT / "docs/cupy-coverage.md").write_text(f"""\
# Coverage of CuPy

`scripts/cupy_coverage.py` generates this page by comparing public names with those of CuPy
{importlib.import_module("cupy").__version__}. [Arrays](arrays.md) has the differences in \
behaviour, and the results of CuPy's own tests.

A missing name still imports, so a library that only mentions it works. Calling it raises
`NotImplementedError`, with its name. So `hasattr` does not tell whether a function is implemented.

| Namespace | Names present | Missing |
|---|---|---|
{"".join(rows)}
## Other modules

These import too, and [`absent.txt`](../python/clearwing/array/absent.txt) lists the names that they
lack. Where CuPy has the flag `available`, it is `False`.

{textwrap.fill(", ".join(others) + ".", 100)}
""")
