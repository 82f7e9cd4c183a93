"""`clearwing run` and `clearwing.alias`. Stand-ins take the place of TensorFlow and our plugin."""

import json
import signal

import pytest

# A sitecustomize of the user's, which also shows that ours does not hide it.
STAND_INS = {
    "sitecustomize.py": """
import os, clearwing
clearwing.__path__.insert(0, os.path.join(os.path.dirname(__file__), "ours"))
import sys
sys.meta_path[:] = [f for f in sys.meta_path if "ScikitBuild" not in type(f).__name__]
""",
    "ours/tensorflow.py": "import tensorflow\ntensorflow.devices.append('OPENCL')\n",
    "tensorflow/__init__.py": "devices = ['CPU']\n",
    "keras.py": "from tensorflow import devices\n",
}
BOTH = "['CPU', 'OPENCL']"


@pytest.fixture
def stand_ins(tmp_path):
    for name, source in STAND_INS.items():
        file = tmp_path / "libraries" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    return {"PYTHONPATH": str(tmp_path / "libraries")}


@pytest.mark.parametrize("target", [["my program.py"], ["-m", "my program"]])
def test_a_program_sees_what_plain_python_shows_it(command, python, tmp_path, target):
    (tmp_path / "my program.py").write_text(
        "import json, sys\nprint(json.dumps([__name__, sys.argv, sys.path]))\nsys.exit(7)\n"
    )
    arguments = [*target, "-m", "--help", "--", "two words", ""]
    expected = json.loads(python(*arguments, status=7).stdout)
    assert json.loads(command("run", *arguments, status=7).stdout) == expected


@pytest.mark.linux_only("a process ends by a signal")
def test_a_signal_is_the_programs_own(command, tmp_path):
    (tmp_path / "stop.py").write_text("import os, signal\nos.kill(os.getpid(), signal.SIGTERM)\n")
    command("run", "stop.py", status=-signal.SIGTERM)


def test_a_missing_program_is_named(command):
    assert "nowhere.py" in command("run", "nowhere.py", status=2).stderr
    assert "No module named nowhere" in command("run", "-m", "nowhere", status=1).stderr
    assert "name a script" in command("run", status=2).stderr


@pytest.mark.parametrize("library", ["tensorflow", "keras"])
def test_the_device_arrives_with_the_import_in_children_too(command, tmp_path, stand_ins, library):
    (tmp_path / "train.py").write_text(f"""
import importlib.util, subprocess, sys
assert importlib.util.find_spec("tensorflow") and "tensorflow" not in sys.modules
import {library}
print({library}.devices, flush=True)
assert type(sys.modules["tensorflow"].__loader__).__name__ == "SourceFileLoader"
subprocess.run([sys.executable, "-c", "import {library}; print({library}.devices)"], check=True)
""")
    assert command("run", "train.py", **stand_ins).stdout.splitlines() == [BOTH, BOTH]


@pytest.mark.parametrize(
    ("steps", "devices"),
    [
        ("import keras", "['CPU']"),
        ("clearwing.alias('keras'); import keras", BOTH),
        ("import keras; clearwing.alias('tensorflow'); clearwing.alias()", BOTH),
        ("clearwing.alias(); import clearwing.tensorflow, keras", BOTH),
    ],
)
def test_alias_works_before_or_after_the_import(python, stand_ins, steps, devices):
    result = python("-c", f"import clearwing; {steps}; print(keras.devices)", **stand_ins)
    assert result.stdout.strip() == devices


def test_an_unknown_alias_lists_the_known_ones(python):
    result = python("-c", "import clearwing; clearwing.alias('torch')", status=1)
    assert "no alias for 'torch'; choose from tensorflow, keras" in result.stderr
