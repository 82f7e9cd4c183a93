"""The set-up scripts and the advice about idle GPUs, on a made-up machine with a made-up apt."""

import dataclasses
import os
import runpy
import subprocess
from pathlib import Path

import pytest

from clearwing import _hardware, _library, _system

SCRIPTS = Path(__file__).parents[2] / "scripts"
AMD, INTEL, NVIDIA = "0x1002", "0x8086", "0x10de"
MESA, POCL = "mesa-opencl-icd", "pocl-opencl-icd"
RUNTIME, LEGACY = "intel-opencl-icd", "intel-opencl-icd-legacy"

CPU = _library.Device(0, "", "", "GenuineIntel", "", None, "CPU", True, 1, 1, 1)
UHD = dataclasses.replace(CPU, vendor="Intel(R) Corporation", kind="integrated GPU")
RADEON = dataclasses.replace(CPU, vendor="Advanced Micro Devices, Inc.", kind="discrete GPU")

# Their state is files in the current folder: `archive` is what an update puts in `lists`, and
# conflicts/NAME is what apt would remove to install NAME.
PROGRAMS = {
    "id": "echo 1000",
    "sudo": 'echo "$*" >>sudo.log; exec "$@"',
    "dpkg-query": "cat status",
    "apt-cache": 'grep -x "$2" lists',
    "apt-get": """
        [ "$1" = update ] && exec cp archive lists
        packages=$(printf '%s\\n' "$@" | grep -v -e '^-' -e '^install$')
        for package in $packages; do
          grep -qx "$package" lists || exit 100
          for other in $(cat "conflicts/$package" 2>/dev/null); do
            case "$*" in
            *--simulate*) echo "Remv $other [1.0]" ;;
            *--no-remove*) exit 100 ;;
            *) sed -i "/ $other /d" status ;;
            esac
          done
        done
        case "$*" in *--simulate*) ;; *) printf 'installed %s \\n' $packages >>status ;; esac
    """,
}


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("bin", "conflicts", "pci", "dri"):
        Path(folder).mkdir()
    for name, source in PROGRAMS.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{source}\n")
        Path("bin", name).chmod(0o755)
    for name in ("status", "lists", "sudo.log"):
        Path(name).touch()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("RUSTICL_ENABLE", raising=False)
    monkeypatch.setattr(_hardware, "_PCI_DEVICES", tmp_path / "pci")
    monkeypatch.setattr(_hardware, "_NODES", tmp_path / "dri")


def offer(*packages):
    Path("archive").write_text("\n".join(("dpkg", *packages, "")))


def installed():
    lines = map(str.split, Path("status").read_text().splitlines())
    return [words[1] for words in lines if words[0] == "installed"]


def install(*arguments, status=0):
    command = [SCRIPTS / "install-packages", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stderr


def plug_in(vendor, kind="0x030000"):
    """Add a PCI device, and return its render node."""
    slot = len(os.listdir("pci"))
    folder, node = Path(f"pci/0000:0{slot}:00.0"), Path(f"dri/renderD{128 + slot}")
    (folder / "drm" / node.name).mkdir(parents=True)
    (folder / "class").write_text(kind + "\n")
    (folder / "vendor").write_text(vendor + "\n")
    node.touch()
    return node


def set_up_drivers(monkeypatch, serves):
    """Run the script where each package of `serves` brings that device; return what is there."""
    main = runpy.run_path(str(SCRIPTS / "install_driver.py"))["main"]
    serves = {POCL: CPU, **serves}
    script = main.__globals__
    monkeypatch.setitem(
        script, "usable_devices", lambda: [serves[name] for name in installed() if name in serves]
    )
    monkeypatch.setitem(script, "LIST_DEVICES", ["true"])
    assert main() == 0
    return installed()


def test_only_what_is_missing_is_installed():
    Path("status").write_text("installed libat64 libb, liba (= 1)\nconfig-files gcc \n")
    offer("gcc")
    install("liba", "libb", "libat64")
    assert Path("sudo.log").read_text() == ""
    install("liba", "gcc")
    assert installed() == ["libat64", "gcc"]


@pytest.mark.parametrize(("flags", "status"), [((), 1), (("--optional",), 0)])
def test_no_package_is_removed(flags, status):
    offer(MESA, "libclc-15")
    install(MESA)
    Path("conflicts/libclc-15").write_text(MESA)
    assert f"would have to remove {MESA}" in install(*flags, "libclc-15", status=status)
    assert installed() == [MESA]


def test_a_package_that_the_system_lacks_is_named():
    offer("gcc")
    assert "have no banana. On Ubuntu" in install("gcc", "banana", status=1)


def test_an_optional_package_that_the_system_lacks_needs_no_password():
    offer("gcc")
    install("--optional", "gcc")  # with no lists yet
    Path("sudo.log").write_text("")
    assert "have no banana; going on" in install("--optional", "banana")
    assert installed() == ["gcc"] and Path("sudo.log").read_text() == ""


@pytest.mark.parametrize(
    ("gpus", "offered", "serves", "expected"),
    [
        ([], [MESA], {}, [POCL]),
        ([NVIDIA], [MESA], {}, [POCL]),
        ([INTEL], [RUNTIME, MESA], {RUNTIME: UHD, MESA: UHD}, [RUNTIME]),
        ([INTEL], [RUNTIME, LEGACY, MESA], {LEGACY: UHD, MESA: UHD}, [RUNTIME, LEGACY]),
        ([INTEL], [MESA], {MESA: UHD}, [MESA]),
        ([AMD], [MESA], {}, [MESA, POCL]),
        ([INTEL, AMD], [RUNTIME, MESA], {RUNTIME: UHD, MESA: RADEON}, [RUNTIME, MESA]),
        ([AMD, INTEL], [RUNTIME, MESA], {RUNTIME: UHD, MESA: RADEON}, [MESA]),
    ],
)
def test_drivers_are_tried_until_the_gpu_works(monkeypatch, gpus, offered, serves, expected):
    for vendor in gpus:
        plug_in(vendor)
    offer(POCL, *offered)
    assert set_up_drivers(monkeypatch, serves) == expected


@pytest.mark.parametrize("advice", ["--device /dev/dri", "usermod -aG render", "missing firmware"])
def test_no_driver_is_tried_on_a_gpu_that_is_out_of_reach(monkeypatch, advice):
    node = plug_in(AMD)
    if "--device" in advice:
        node.unlink()
    elif "usermod" in advice:
        monkeypatch.setattr(os, "access", lambda path, mode: False)  # no mode closes it to root
    else:
        next(Path("pci").glob("*/drm/*")).rmdir()
    offer(POCL, MESA)
    assert set_up_drivers(monkeypatch, {MESA: RADEON}) == [POCL]
    assert advice in _hardware.unserved_gpu_warnings([CPU])[0]


def test_the_script_reads_the_real_list_of_devices(python):
    script = SCRIPTS / "install_driver.py"
    path = {"PYTHONPATH": str(Path(_hardware.__file__).parents[1])}  # the folder has changed
    offer()
    assert "* in use" in python(script, **path).stdout
    no_driver = {"OCL_ICD_VENDORS": "libgone.so", "OCL_ICD_FILENAMES": ""}
    assert f"have no {POCL}" in python(script, status=1, **path, **no_driver).stderr


def test_on_windows_the_remedy_is_the_makers_own_driver(monkeypatch):
    adapters = [r"PCI\VEN_10DE&DEV_1C8D&REV_A1\4&1", r"PCI\VEN_8086&DEV_5917\3&2", r"ROOT\BASIC\0"]
    monkeypatch.setattr(_system, "display_adapters", lambda: adapters)
    (warning,) = _hardware.unserved_gpu_warnings([UHD])
    assert r"NVIDIA GPU at PCI\VEN_10DE&DEV_1C8D: install the driver from nvidia.com" in warning


def test_a_gpu_without_a_driver_gets_a_warning(monkeypatch):
    plug_in(INTEL)
    plug_in(INTEL, kind="0x040300")  # a sound card
    plug_in(AMD, kind="0x038000")
    intel, amd = _hardware.unserved_gpu_warnings([CPU])
    assert "Intel GPU at 0000:00:00.0" in intel and LEGACY in intel
    assert MESA in amd and "Debian 13" in amd
    assert _hardware.unserved_gpu_warnings([RADEON, CPU]) == [intel]
    too_old = dataclasses.replace(RADEON, problem="its driver is too old")
    assert _hardware.unserved_gpu_warnings([UHD, too_old]) == [amd]
    monkeypatch.setenv("RUSTICL_ENABLE", "iris")
    still_intel, amd = _hardware.unserved_gpu_warnings([CPU])
    assert still_intel == intel and "RUSTICL_ENABLE=iris hides it" in amd
