"""Imports and includes run one way, through the layers of docs/architecture.md."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2].resolve()

# Each folder of src/, and those that it stands on. It may include from them, from all that they
# stand on, and from include/.
C_LAYERS = {
    "support/numbers.h": [],
    "support/platform": ["support/numbers.h"],
    "support": ["support/platform"],
    "preprocessor": ["support"],
    "driver": ["preprocessor"],
    "kernels": ["driver"],
    "engine": ["kernels"],
    "shorthand": [],
    "ops": ["engine", "shorthand", "fft"],
    "instruments": ["engine"],
    "checks": ["ops"],
    "driver/probe": ["checks"],
    "cuda": ["preprocessor"],
    "fft": ["support"],
    "extension": [],
    "python": ["extension"],
    "torch": ["extension", "shorthand", "support/platform"],
    "tensorflow": ["shorthand", "support/platform"],
}
# The same for packages. "clearwing" is the modules that are in no other.
PYTHON_LAYERS = {
    "clearwing": [],
    "clearwing.opencl": ["clearwing"],
    "clearwing.cl_utils": ["clearwing.opencl"],
    "clearwing.array": ["clearwing.opencl"],
    "clearwing.jit": ["clearwing.array"],
    "clearwing.tensorflow": ["clearwing.array"],
    "clearwing.torch": ["clearwing.array"],
    "clearwing._command": ["clearwing"],
    "clearwing.__main__": ["clearwing._command"],
    "clpy": ["clearwing.array"],
    "opencl_tf": ["clearwing.tensorflow"],
}
# Modules that hand a program something of a higher layer, and import it only when asked to.
BRIDGES = {
    ("clearwing._aliases", "clearwing.torch"),
    ("clearwing._numba_hooks", "clearwing.jit"),
    ("clearwing.opencl._arrays", "clearwing.array"),
}


def layer_of(name, layers, separator):
    around = [each for each in layers if (name + separator).startswith(each + separator)]
    return max(around, key=len, default=None)


def reach(layer, layers):
    return {layer}.union(*(reach(each, layers) for each in layers[layer]))


def included(file):
    """Yield the files of src/ that a file includes, by their paths in it."""
    source = ROOT / "src"
    own_folder = source / file.relative_to(source).parts[0]
    for name in re.findall(r'^\s*#\s*include\s*["<](.*)[">]', file.read_text(), re.M):
        places = (folder / name for folder in (file.parent, own_folder, source))
        found = next((place.resolve() for place in places if place.is_file()), None)
        if found and source in found.parents:
            yield found.relative_to(source).as_posix()


def imported(file, package):
    """Yield each name that a file imports, and whether that happens as the file is imported."""
    tree = ast.parse(file.read_text())
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    deferred = {node for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                names = [each.name for each in aliases]
            case ast.ImportFrom(module=module, names=aliases, level=level):
                origin = importlib.util.resolve_name("." * level + (module or ""), package)
                names = [f"{origin}.{each.name}" for each in aliases]
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                names = [name] if ast.unparse(function).endswith("import_module") else []
            case _:
                names = []
        yield from ((name, node not in deferred) for name in names)


@pytest.mark.parametrize("layers", [C_LAYERS, PYTHON_LAYERS], ids=["c", "python"])
def test_no_layer_stands_on_itself(layers):
    graphlib.TopologicalSorter(layers).prepare()


def test_c_includes_only_what_is_below():
    upward = []
    for file in (ROOT / "src").rglob("*.[ch]"):
        name = file.relative_to(ROOT / "src").as_posix()
        layer = layer_of(name, C_LAYERS, "/")
        assert layer, f"{name} is in no layer"
        allowed = reach(layer, C_LAYERS)
        upward += [(name, h) for h in included(file) if layer_of(h, C_LAYERS, "/") not in allowed]
    assert not upward


def test_only_the_platform_layer_knows_the_system():
    standard = r"ctype|errno|float|inttypes|limits|locale|(tg)?math|setjmp|std\w+|string|time"
    portable = re.compile(rf"({standard}|assert|complex|Python|structmember|CL/\w+|vkFFT)\.h")
    knowing = []
    for file in (*(ROOT / "src").rglob("*.[ch]"), *(ROOT / "include").iterdir()):
        text = file.read_text()
        headers = re.findall(r"^#include <(.*)>", text, re.M)
        if re.search(r"_WIN32|__linux|__MINGW", text) or not all(map(portable.fullmatch, headers)):
            knowing.append(file.relative_to(ROOT).as_posix())
    assert sorted(knowing) == [f"src/support/platform/{name}.c" for name in ("linux", "windows")]


def test_python_imports_only_what_is_below():
    upward = set()
    for file in (ROOT / "python").rglob("*.py"):
        parts = file.relative_to(ROOT / "python").with_suffix("").parts
        module, package = ".".join(parts), ".".join(parts[:-1])
        layer = layer_of(module, PYTHON_LAYERS, ".")
        assert layer, f"{module} is in no layer"
        for name, is_at_once in imported(file, package):
            other = layer_of(name, PYTHON_LAYERS, ".")
            if other and other not in reach(layer, PYTHON_LAYERS):
                assert not is_at_once, f"{module} imports {name}"
                upward.add((module, other))
    assert upward == BRIDGES


def test_one_module_knows_the_system():
    asking = re.compile(r"sys\.platform|os\.name|platform\.system|hasattr\((?:os|signal|ctypes),")
    files = [file.name for file in ROOT.glob("python/**/*.py") if asking.search(file.read_text())]
    assert files == ["_system.py"]


def test_the_extension_names_no_member_that_python_attaches():
    text = "".join(file.read_text() for file in (ROOT / "src/python").glob("*.c"))
    assert not re.findall(r'PyObject_(?:CallMethod|GetAttrString)\([^"]*"(_[a-z]\w*)"', text)
