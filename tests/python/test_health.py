"""`clearwing doctor` and `clearwing stress`, on a sound device and with faults put in."""

import dataclasses
import itertools
import json

import numpy as np
import pytest

from clearwing import _hardware, _library
from clearwing._command import _loads, _tensor, main


def test_doctor_passes_a_sound_device(command):
    report = json.loads(command("doctor", "--json").stdout)
    assert report["error"] is None and "numpy" in report["packages"]
    assert "matrix product" in report["tests"] and not any(report["tests"].values())


def test_doctor_names_an_untested_tensorflow(command, tmp_path):
    record = tmp_path / "packages/tensorflow-3.0.0.dist-info/METADATA"
    record.parent.mkdir(parents=True)
    record.write_text("Name: tensorflow\nVersion: 3.0.0\n")
    result = command("doctor", PYTHONPATH=str(tmp_path / "packages"))
    assert "TensorFlow 3.0.0 is untested" in result.stdout


def test_doctor_gives_the_remedy_for_no_driver(command, no_drivers):
    assert "install a driver" in command("doctor", status=1, **no_drivers).stderr


def test_stress_runs_three_phases(command):
    arguments = ("stress", "--duration", 0.1, "--size", 96, "--platform", _library.in_use()[0].name)
    phases = json.loads(command(*arguments, "--json").stdout)["phases"]
    assert [phase["unit"] for phase in phases] == ["GFLOP/s", "GB/s", "GFLOP/s"]
    assert all(phase["rate"] > 0 and phase["wrong_rounds"] == 0 for phase in phases)


def test_every_counted_step_really_runs():
    for load in _loads.loads(96):
        before = _library.counters()["launches"]
        *_, tally = _loads.run(load, 0.1)
        assert _library.counters()["launches"] - before > tally.steps


def test_stress_catches_one_flipped_bit(monkeypatch, capsys):
    download, calls = _tensor.Tensor.numpy, itertools.count()

    def unstable(self):
        array = download(self)
        array.view(np.uint32)[-1, -1] ^= next(calls) == 1
        return array

    monkeypatch.setattr(_tensor.Tensor, "numpy", unstable)
    assert main(["stress", "--duration", "0.1", "--size", "96"]) == 1
    output = capsys.readouterr()
    assert output.out.count("1 WRONG") == 1 and "cooling" in output.err


@pytest.mark.parametrize("flags", [("--size", 0), ("--size", 10**6), ("--duration", "nan")])
def test_stress_refuses_bad_flags(command, flags):
    assert f"{flags[0]} must be" in command("stress", *flags, status=2).stderr


@pytest.mark.linux_only("the sensors are in Linux's sysfs")
def test_temperature_comes_from_the_makers_sensor(tmp_path, monkeypatch):
    card = tmp_path / "0000:01:00.0"
    (card / "hwmon/hwmon3").mkdir(parents=True)
    (card / "class").write_text("0x030000\n")
    (card / "vendor").write_text("0x1002\n")
    (card / "hwmon/hwmon3/temp1_input").write_text("71500\n")
    monkeypatch.setattr(_hardware, "_PCI_DEVICES", tmp_path)
    radeon = dataclasses.replace(_library.in_use()[0], vendor="AMD", kind="discrete GPU")
    assert _hardware.temperature(radeon) == 71.5
    assert _hardware.temperature(dataclasses.replace(radeon, kind="CPU")) is None
