"""The checks that precede a kernel family's first use, on a test driver that miscompiles."""

import json
import signal

import pytest

PROGRAM = """
import json, sys
import numpy as np
import clearwing, clearwing.array as cp
from clearwing._command._layers import Layer

def convolution():
    result = Layer(128, 128, 28, 3).passes(4)["filter gradient"]().numpy()
    return float(np.abs(result).mean())

x = np.random.default_rng(0).random((20000, 24), np.float32)
h = x[:24].astype(np.float16)
work = {
    "halves": lambda: np.allclose((cp.asarray(h) @ cp.asarray(h)).get(), h @ h, 2e-3),
    "sum": lambda: np.allclose(cp.asarray(x).sum(0).get(), x.sum(0, float), 1e-5),
    "rows": lambda: np.allclose(((y := cp.asarray(x)) / y.sum(1)[:, None]).get().sum(1), 1),
    "product": lambda: np.allclose((cp.asarray(x[:9]) @ cp.asarray(x[:24])).get(), x[:9] @ x[:24]),
    "convolution": convolution,
}
results = {}
for name in sys.argv[1:]:
    try:
        results[name] = work[name]()
    except RuntimeError as error:
        results[name] = str(error)
print(json.dumps(results | {"checks": clearwing.stats()["checks"]}))
"""


@pytest.fixture
def posed(python, pose, tmp_path):
    def run(*arguments, faults="", **options):
        settings = pose(faults, CLEARWING_CHECKS="", CLEARWING_DEVICE="", CLEARWING_PROFILE="")
        settings["CLEARWING_CACHE_DIR"] = str(tmp_path / "cache")
        return json.loads(python(*arguments, **settings | options).stdout)

    return run


@pytest.mark.slow
def test_a_miscompiled_family_falls_back_and_the_verdict_is_cached(posed):
    victim = {"GPU_VICTIM": "NAME reduce_parts,float4 x0"}
    assert posed("-c", PROGRAM, "sum", CLEARWING_CHECKS="0", **victim) == {
        "sum": False,
        "checks": 0,
    }
    assert posed("-c", PROGRAM, "sum", **victim) == {"sum": True, "checks": 3}
    assert posed("-c", PROGRAM, "sum", **victim) == {"sum": True, "checks": 0}


@pytest.mark.slow
def test_a_family_that_is_always_wrong_is_an_error_and_the_others_work(posed):
    results = posed("-c", PROGRAM, "product", "sum", GPU_VICTIM="NAME matmul")
    assert "driver of Mock RX 580" in results["product"] and "matrix product" in results["product"]
    assert results["sum"] is True


def test_a_miscompiled_direct_product_gives_way_to_tiles(posed):
    victim = {"GPU_VICTIM": "NAME direct_matmul"}
    assert not posed("-c", PROGRAM, "product", CLEARWING_CHECKS="0", **victim)["product"]
    assert posed("-c", PROGRAM, "product", **victim)["product"] is True


@pytest.mark.long
def test_a_miscompiled_row_kernel_gives_way_to_the_other_shape(posed):
    victim = {"GPU_VICTIM": "NAME rows,define TOTAL_WORDS"}
    assert not posed("-c", PROGRAM, "rows", CLEARWING_CHECKS="0", **victim)["rows"]
    assert posed("-c", PROGRAM, "rows", **victim)["rows"] is True


@pytest.mark.long
def test_miscompiled_matrix_units_give_way_to_the_plain_block(posed):
    victim = {"faults": "nvidia capability=75", "GPU_VICTIM": "define WARPS_ACROSS"}
    assert not posed("-c", PROGRAM, "halves", CLEARWING_CHECKS="0", **victim)["halves"]
    assert posed("-c", PROGRAM, "halves", **victim)["halves"] is True


def test_a_driver_that_refuses_ptx_is_given_none(posed):
    faults = "nvidia capability=80 no-ptx"
    assert posed("-c", PROGRAM, "halves", faults=faults, CLEARWING_CHECKS="0")["halves"] is True


@pytest.mark.slow
def test_a_crash_in_the_driver_costs_only_its_variant(posed):
    victim = {"faults": "crash-victim", "GPU_VICTIM": "NAME winograd_product"}
    survivor = posed("-c", PROGRAM, "convolution", **victim)["convolution"]
    sound = posed("-c", PROGRAM, "convolution", CLEARWING_CHECKS="0")["convolution"]
    assert survivor == pytest.approx(sound, 1e-5)
    with pytest.raises(json.JSONDecodeError):
        unchecked = {"CLEARWING_CHECKS": "0", "CLEARWING_CACHE_DIR": "empty"}
        posed("-c", PROGRAM, "convolution", status=-signal.SIGABRT, **victim, **unchecked)


def test_every_check_can_fail(posed):
    tests = posed("-m", "clearwing", "doctor", "--json", faults="dry-run", status=1)["tests"]
    assert {"reductions", "division"} < tests.keys()
    assert all("wrong in every variant" in problem for problem in tests.values())


@pytest.mark.long
def test_doctor_names_the_variant_in_use(posed):
    report = posed("-m", "clearwing", "doctor", "--json", GPU_VICTIM="NAME scan,team_totals")
    assert not any(report["tests"].values())
    assert list(report["variants"]) == ["scan"] and "another kind" in report["variants"]["scan"]
