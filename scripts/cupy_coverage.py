"""Prints docs/cupy-coverage.md from the names in an installed CuPy, which it does not import."""

import ast
import importlib
import importlib.metadata
from pathlib import Path

MODULES = """
    cupy cupy.linalg cupy.fft cupy.random cupy.cuda cupy.testing cupyx cupyx.profiler
    cupyx.scipy.fft cupyx.scipy.linalg cupyx.scipy.ndimage cupyx.scipy.sparse
    cupyx.scipy.sparse.linalg cupyx.scipy.special
"""

release = importlib.metadata.distribution(importlib.metadata.packages_distributions()["cupy"][0])
root = Path(str(release.locate_file("")))


def is_module(package: str, name: str) -> bool:
    folder = root / package.replace(".", "/")
    return (folder / name).is_dir() or any(folder.glob(f"{name}.*"))


def public_names(package: str) -> set[str]:
    names = set()
    for node in ast.parse((root / package.replace(".", "/") / "__init__.py").read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.module and node.module != "__future__":
            names |= {
                each.asname or each.name
                for each in node.names
                if not is_module(node.module, each.name)
            }
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
    return {name for name in names if name[0].isalpha()}


print(f"""\
# Coverage of CuPy

`scripts/cupy_coverage.py` generates this page by comparing public names with those of CuPy
{release.version}. [Arrays](arrays.md) has the differences in behaviour, and the results of CuPy's
own tests. Of the modules that are not listed, `cupy.polynomial`, `cupyx.jit`, `cupyx.scipy.signal`
and `cupyx.scipy.interpolate` are among those absent.

| Namespace | Names present | Missing |
|---|---|---|""")
for package in MODULES.split():
    ours = importlib.import_module(
        "clearwing.array"
        + (f".{package}" if package.startswith("cupyx") else package.removeprefix("cupy"))
    )
    names = public_names(package)
    missing = sorted(name for name in names if not hasattr(ours, name))
    print(f"| `{package}` | {len(names) - len(missing)} of {len(names)} | {', '.join(missing)} |")
