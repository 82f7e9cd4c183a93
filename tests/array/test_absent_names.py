"""What CuPy has and we lack imports, and says so when it is called."""

import importlib
import re
from importlib import resources
from pathlib import Path

import pytest

import clearwing.array as cp
from clearwing.array import _absent

TABLE = resources.files("clearwing.array").joinpath("absent.txt").read_text()
ABSENT = {module: names for module, *names in map(str.split, TABLE.split("\n\n"))}


@pytest.mark.parametrize("module", ABSENT)
def test_each_absent_name_imports_and_names_itself(module):
    ours = importlib.import_module(_absent.own_name(module))
    for name in ABSENT[module]:
        if name == "available":
            assert ours.available is False
            continue
        with pytest.raises(NotImplementedError, match=re.escape(f"{module}.{name}") + "$"):
            getattr(ours, name)(1, option=2)
    assert not hasattr(ours, "no_such_name")


def test_the_coverage_page_counts_them_as_missing():
    page = (Path(__file__).parents[2] / "docs/cupy-coverage.md").read_text()
    rows = re.findall(r"^\| `(.*)` \| (\d+) of (\d+) \| (.*)\|$", page, re.M)
    assert len(rows) > 15
    for module, present, total, names in rows:
        assert names.replace(",", "").split() == ABSENT.get(module, [])
        assert int(total) - int(present) == len(ABSENT.get(module, []))


def test_a_stand_in_can_be_mentioned_but_is_no_value():
    class Hook(cp.cuda.MemoryHook):
        pass

    with pytest.raises(NotImplementedError, match=r"cupy\.cuda\.MemoryHook"):
        Hook()
    assert not isinstance(1, cp.cuda.texture.TextureObject | None)
    for error in (cp.cuda.nccl.NcclError, cp.cuda.compiler.NVCCException):
        assert issubclass(error, Exception)
    for use in (bool, range):
        with pytest.raises(NotImplementedError, match="memcpyDefault"):
            use(cp.cuda.runtime.memcpyDefault)


def test_they_import_under_the_alias(command, tmp_path):
    (tmp_path / "program.py").write_text(
        "import cupyx.jit.cub, cupyx.scipy.signal.windows, cupy.cuda.memory_hooks.debug_print\n"
        "from cupyx.scipy.sparse.csgraph import connected_components\n"
        "from cupyx.distributed import *\n"
        "from cupyx.cusparse import check_availability, spmv\n"
        "assert not check_availability('spmv')\n"
        "import importlib.util, sys\n"
        "assert importlib.util.find_spec('cupyx.no_such_module') is None\n"
        "assert not {'scipy', 'numba'} & set(sys.modules)\n"
        "spmv()\n"
    )
    errors = command("run", "program.py", status=1).stderr
    assert "NotImplementedError: Clearwing does not implement cupyx.cusparse.spmv" in errors
