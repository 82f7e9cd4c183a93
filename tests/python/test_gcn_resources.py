"""The gcn profile's kernels fit AMD's GCN chips, as LLVM's back end compiles them.

Over 128 vector registers leaves a SIMD one wavefront, and scratch memory is slower still.
"""

import itertools
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clearwing._command._tuning import profiles

CHIPS = ("iceland", "polaris10", "gfx900")  # Topaz, Polaris and Vega
LIMITS = {"ScratchSize": 0, "NumVgprs": 128, "LDSByteSize": 32 * 1024}
LIBRARY = "/usr/lib/clc/tahiti-amdgcn-mesa-mesa3d.bc"
TILES = {key: line for key, line in profiles.shipped("gcn").items() if len(line) > 1}


def excesses(source, chip):
    command = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-nogpulib", f"-mcpu={chip}"]
    command += ["-target", "amdgcn-mesa-mesa3d", "-Xclang", "-mlink-builtin-bitcode"]
    command += ["-Xclang", LIBRARY, "-S", "-o", "-", source]
    listing = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    used = {name: max(map(int, re.findall(rf"; {name}: (\d+)", listing))) for name in LIMITS}
    return [f"{source} on {chip}: {name} {n}" for name, n in used.items() if n > LIMITS[name]]


@pytest.fixture
def check(python, tmp_path):
    def run(kind, changes, expected):
        profiles.save(tmp_path / "tried.profile", "gcn", changes)
        python(
            Path(__file__).with_name("plan_kernels.py"),
            kind,
            CLEARWING_PROFILE="tried.profile",
            CLEARWING_DUMP_DIR=str(tmp_path),
            CLEARWING_MEMORY_LIMIT="512M",
        )
        names = {path: path.name.rpartition("_")[0] for path in tmp_path.glob("*.cl")}
        assert set(expected) <= set(names.values())
        sources = [path for path, name in names.items() if kind == "others" or name in expected]
        with ThreadPoolExecutor(2) as pool:
            found = pool.map(lambda pair: excesses(*pair), itertools.product(sources, CHIPS))
        assert list(itertools.chain(*found)) == []

    return run


@pytest.mark.parametrize("tile", TILES)
def test_tiled_products(check, tile):
    others_off = {key: (0,) for key in TILES if key != tile}
    check(
        "products",
        others_off,
        ["matmul", "conv_forward", "conv_input_gradient", "conv_filter_gradient"],
    )


def test_direct_and_fused_kernels(check):
    depthwise = [f"depthwise_{name}" for name in ("forward", "input_gradient", "filter_gradient")]
    winograd = [f"winograd_{name}" for name in ("windows", "operand", "product", "result")]
    check("others", {}, [*depthwise, *winograd, "add_partials"])


def test_a_greedy_kernel_is_caught(tmp_path):
    source = tmp_path / "greedy.cl"
    source.write_text(
        """kernel void greedy(global float *x, int i) {
          float table[2000];
          for (int j = 0; j < i; j++) table[j] = x[j];
          *x = table[(int)*x];
        }"""
    )
    assert "ScratchSize" in "".join(excesses(source, CHIPS[0]))
