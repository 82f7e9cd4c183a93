"""`clearwing devices`, and the package's own functions."""

import ast
import json
import os

import pytest

import clearwing


def test_the_report_marks_the_best_device(command):
    report = json.loads(command("devices", "--json", CLEARWING_DEVICE="").stdout)
    best, *others = report["devices"]
    assert best["in_use"] and best["problem"] is None and best["memory_bytes"] > 0
    assert not any(device["in_use"] for device in others)
    table = command("devices", CLEARWING_DEVICE="", COLUMNS="300").stdout
    assert any("* 0" in line and best["name"] in line for line in table.splitlines())


@pytest.mark.linux_only("on Windows the system's loader opens the drivers")
def test_a_skipped_driver_is_shown_with_its_reason(command):
    output = command("devices", OCL_ICD_FILENAMES="lib[red]gone.so").stdout
    assert "lib[red]gone.so: the driver cannot be loaded" in output


def test_no_driver_is_a_failure_that_names_the_remedy(command, no_drivers):
    result = command("devices", "--json", status=1, **no_drivers)
    assert json.loads(result.stdout)["devices"] == []
    assert "pocl-opencl-icd" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("name", ["DEVICE", "MEMORY_LIMIT", "POOL", "CACHE_LIMIT"])
def test_a_bad_setting_is_named(command, name):
    message = command("devices", status=1, **{f"CLEARWING_{name}": "banana"}).stderr
    assert f"CLEARWING_{name}" in message and "'banana'" in message


def test_importing_starts_no_device(python, tmp_path):
    program = "import clearwing; print(clearwing.stats()['launches'])"
    assert python("-c", program, CLEARWING_CACHE_DIR=str(tmp_path / "cache")).stdout == "0\n"
    assert not (tmp_path / "cache").exists()


def test_errors_become_exceptions(python, no_drivers):
    result = python("-c", "import clearwing; clearwing.synchronize()", status=1, **no_drivers)
    assert "RuntimeError: there is no usable OpenCL device" in result.stderr


def test_the_version_is_the_librarys(command):
    assert command("--version").stdout == f"clearwing {clearwing.__version__}\n"


RUSTICL_ON_RAVEN = {"902": b"rusticl\0", "101f": 256 << 20, "1010": 768 << 20}
RUSTICL_ON_UHD_620 = {"902": b"rusticl\0", "1001": 0x8086, "1002": 3}


@pytest.fixture
def described(python, pose, tmp_path):
    """Return the kind, units and budget of a device that gives these answers, by their numbers."""

    def describe(faults, answers):
        for name, answer in answers.items():
            data = answer.to_bytes(8, "little") if isinstance(answer, int) else answer
            (tmp_path / name).write_bytes(data)
        program = (
            "from clearwing._library import *; d = in_use()[0]\n"
            "print([d.kind, d.compute_units, library.cw_memory_available(devices()[0])])"
        )
        settings = pose(faults, CLEARWING_DEVICE="", GPU_ANSWERS=str(tmp_path))
        result = python("-c", program, **settings)
        return ast.literal_eval(result.stdout)

    return describe


def test_an_integrated_gpu_leaves_half_of_the_machines_memory(described):
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    kind, _, budget = described(f"integrated memory-mib={machine >> 20}", {})
    assert kind == "integrated GPU" and budget == pytest.approx(machine / 2, 1e-3)


def test_an_apu_that_mesa_calls_discrete_gets_its_shared_memory(described):
    kind, _, budget = described("", RUSTICL_ON_RAVEN)
    assert kind == "integrated GPU" and budget == (3328 - 416) << 20


def test_mesas_subslices_are_counted_as_execution_units(described):
    assert described("integrated", RUSTICL_ON_UHD_620)[1] == 24
