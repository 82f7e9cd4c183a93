"""The GPU kernels' results, from the parts of the users' drivers that run on a processor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from compilers import BUILD, RADEONS, ROOT
from sampling import IS_WHOLE, some_of

pytestmark = pytest.mark.cards

MESAS = some_of(["25.0", "26.1"], 2)
PRODUCTS = ["kernels_matmul", "kernels_conv"]
PROGRAMS = [*PRODUCTS, *(f"kernels_{name}" for name in ("depthwise", "scan", "sort", "scatter"))]


def run(*command, **variables):
    """No plainer variant may stand in for a kernel that is wrong."""
    settings = {"CLEARWING_CHECKS": 0, "CLEARWING_DEVICE": "", "OCL_ICD_FILENAMES": "", **variables}
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    if not IS_WHOLE:
        environment["CLEARWING_TEST_SMALL"] = "1"
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def on_llvmpipe(mesa, *command):
    driver = {"OCL_ICD_VENDORS": "libRusticlOpenCL.so.1", "RUSTICL_ENABLE": "llvmpipe"}
    root = BUILD / f"cards/mesa-{mesa}"
    return run(ROOT / "scripts/with-root", root, *command, CLEARWING_PROFILE="gcn", **driver)


@pytest.mark.parametrize("mesa", MESAS)
@pytest.mark.parametrize("program", [*PROGRAMS, "engine_reductions", "engine_attention"])
def test_the_kernels_on_mesas_software_device(mesa, program):
    on_llvmpipe(mesa, BUILD / f"test_{program}")


@pytest.mark.parametrize("mesa", MESAS)
def test_the_demos_losses_on_mesas_software_device(mesa, record_property):
    """Stock TensorFlow computes in float64: in float32 its own third loss is off by 6e-4."""
    script = Path(__file__).with_name("demo_losses.py")
    stock = list(map(float, run(sys.executable, script, "float64").split()))
    ours = on_llvmpipe(mesa, sys.executable, "-m", "clearwing", "run", script, "float32").split()
    difference = max(abs(float(loss) - other) for loss, other in zip(ours, stock, strict=True))
    record_property(f"mesa{mesa} losses", f"within {difference:.1e}")
    assert len(stock) == 3 and difference <= 1e-4


@pytest.mark.parametrize("program", PRODUCTS)
def test_subgroups_on_intels_cpu_runtime(program, tmp_path):
    library = BUILD / "cards/intel-cpu/lib/libintelocl.so"
    run(
        BUILD / f"test_{program}",
        OCL_ICD_VENDORS=library,
        LD_LIBRARY_PATH=library.parent,
        CLEARWING_PROFILE="intel",
        CLEARWING_DUMP_DIR=tmp_path,
    )
    assert any("#define SUBGROUP 8" in source.read_text() for source in tmp_path.iterdir())


@pytest.mark.parametrize("program", PRODUCTS)
def test_the_rolled_loop_that_llvms_back_end_gets(program, tmp_path):
    next(target for target in RADEONS if target.back_end == "llvm").save_answers(tmp_path)
    run(ROOT / "scripts/pose", "memory-mib=8192", BUILD / f"test_{program}", GPU_ANSWERS=tmp_path)
