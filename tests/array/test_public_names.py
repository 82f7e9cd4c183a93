"""The namespaces have exactly these names, so that no helper becomes public by accident."""

import importlib
import types
from pathlib import Path

import pytest

from clearwing.array import _types

BLOCKS = Path(__file__).with_name("public-names.txt").read_text().split("\n\n")
NAMES = {block.split()[0]: set(block.split()[1:]) for block in BLOCKS}


@pytest.mark.parametrize("namespace", NAMES)
def test_a_namespace_has_its_names_and_no_others(namespace):
    members = vars(module := importlib.import_module(namespace))
    listed = members.get("__all__") or [name for name in members if name[0] != "_"]
    found = {name for name in listed if not isinstance(getattr(module, name), types.ModuleType)}
    # What is borrowed depends on NumPy's version.
    borrowed = _types.borrowed if namespace == "clearwing.array" else ()
    assert found.difference(borrowed) == NAMES[namespace]


def test_the_alias_has_the_name_and_the_submodules_that_libraries_look_for(command, tmp_path):
    (tmp_path / "program.py").write_text(
        "import cupy\n"
        "assert cupy.__name__ == cupy.ones(1).__array_namespace__().__name__ == 'cupy'\n"
        "from cupy import *\n"
        "testing.assert_allclose, fft.fft, linalg.norm, random.rand, cuda.Device\n"
    )
    command("run", "program.py")
