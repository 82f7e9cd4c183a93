"""Test every driver afresh, check the device's arithmetic, and say how to fix what is wrong."""

import argparse
import importlib.metadata
import itertools
import json
import os
import platform
import tempfile
from collections.abc import Iterator
from typing import Any

import clearwing
from clearwing import _library

_TENSORFLOW_RELEASES = [f"2.{minor}" for minor in range(10, 23)]
_TENSORFLOW_PACKAGES = ("tensorflow", "tensorflow-cpu", "tf-nightly", "tf-nightly-cpu")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's arguments."""
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def _versions() -> dict[str, str]:
    """Read from the packages' records, since importing TensorFlow takes seconds and may crash."""
    versions = {"clearwing": clearwing.__version__, "python": platform.python_version()}
    for package in (*_TENSORFLOW_PACKAGES, "keras", "torch", "numpy"):
        for distribution in importlib.metadata.distributions(name=package):
            versions.setdefault(package, distribution.version)
    return versions


def _tensorflow_warnings(versions: dict[str, str]) -> list[str]:
    oldest, *_, newest = _TENSORFLOW_RELEASES
    remedy = f'pip install "tensorflow-cpu=={newest}.*"'
    installed = [versions[package] for package in _TENSORFLOW_PACKAGES if package in versions]
    if not installed and "torch" not in versions:
        return [f"TensorFlow is not installed; to train Keras models, run {remedy}"]
    return [
        f"TensorFlow {version} is untested: Clearwing is for {oldest} to {newest}; run {remedy}"
        for version in installed
        if ".".join(version.split(".")[:2]) not in _TENSORFLOW_RELEASES
    ]


def _verdicts() -> Iterator[list[Any]]:
    """Yield each kernel family's name, its problem, and the plainer variant that passed instead."""
    for index in itertools.count():
        if not (found := _library.library.cw_private_verdict_of(_library.devices()[0], index)):
            return
        texts = found.contents.family, found.contents.problem, found.contents.variant
        yield [text and text.decode(errors="replace") for text in texts]


def main(arguments: argparse.Namespace) -> int:
    """Print the findings. It is a failure if no device works, or the one in use miscalculates."""
    from clearwing._command import _device_report

    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["CLEARWING_CACHE_DIR"] = empty_cache  # so that no old verdict is believed
        found = _device_report.DeviceReport()
        os.environ["CLEARWING_CHECKS"] = "1"
        verdicts = [] if found.error else list(_verdicts())
    tests = {name: None if variant else problem for name, problem, variant in verdicts}
    variants = {name: f"{variant}, as {problem}" for name, problem, variant in verdicts if variant}
    versions = _versions()
    found.warnings += _tensorflow_warnings(versions)
    if arguments.json:
        report = {"packages": versions, "tests": tests, "variants": variants}
        print(json.dumps(found.as_json() | report, indent=2))
    else:
        print(", ".join(f"{package} {version}" for package, version in versions.items()))
        found.show()
        for name, problem in tests.items():
            print(f"Test of {name}: {problem or 'passed'} {variants.get(name, '')}".rstrip())
    if found.error or any(tests.values()):
        raise RuntimeError(found.error or "the device failed its self-test")
    return 0
