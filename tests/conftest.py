"""Runs the command and Python as a user would, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LINUX_FIXTURES = {
    "pose": "the test driver is for Linux",
    "no_drivers": "Windows' loader has no setting that hides drivers",
    "on_two_devices": "it needs PoCL, and sets its variables",
}


def pytest_itemcollected(item):
    for name in LINUX_FIXTURES.keys() & item.fixturenames:
        item.add_marker(pytest.mark.linux_only(LINUX_FIXTURES[name]))


@pytest.fixture
def python(tmp_path):
    """Return a function that runs Python in a temporary folder; its keywords are variables."""

    def run(*arguments, status=0, timeout=300, **variables):
        # This process's own path, since a relative PYTHONPATH means nothing over there.
        folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        path = [variables.pop("PYTHONPATH", ""), *map(os.path.abspath, filter(None, folders))]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path)), **variables}
        result = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def command(python):
    return lambda *arguments, **options: python("-m", "clearwing", *arguments, **options)


@pytest.fixture(scope="session")
def interrupted():
    """Return the exit status of a Python that Ctrl-C has ended."""
    command = [sys.executable, "-c", "raise KeyboardInterrupt"]
    return subprocess.run(command, capture_output=True, check=False).returncode


@pytest.fixture
def no_drivers(tmp_path):
    """Return the variables that hide every driver."""
    return {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}


@pytest.fixture(scope="session")
def pose(tmp_path_factory):
    """Return a function that gives the variables which make the test driver pose as its words."""
    library = tmp_path_factory.mktemp("driver") / "libmock_driver.so"
    sources = Path(__file__).parent.glob("driver/mock/*.c")
    options = ("-shared", "-fPIC", "-D_GNU_SOURCE", "-fvisibility=hidden")
    subprocess.run(["cc", *options, *sources, "-o", library], check=True)

    def variables(words="", **others):
        driver = {"OCL_ICD_VENDORS": str(library), "OCL_ICD_FILENAMES": "", "MOCK_FAULTS": words}
        # A device is probed afresh when a variable that drivers read, such as GPU_*, changes.
        return driver | {"GPU_POSE": words, "CLEARWING_DEVICE": "gpu"} | others

    return variables
