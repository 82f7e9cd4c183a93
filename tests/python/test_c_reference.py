"""docs/c-api.md is current, and lists just what the library offers."""

import re
import subprocess
from pathlib import Path

from clearwing import _library

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/c-api.md").read_text()


def test_the_page_is_current(python):
    assert python(ROOT / "scripts/c_api.py").stdout == PAGE, "run `make docs`"


def test_the_page_declares_each_exported_function():
    command = ["nm", "--dynamic", "--defined-only", _library.path("libclearwing.so.0")]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    exported = set(re.findall(r" T (?!cw_private_|_)(\w+)", symbols))
    declarations = "".join(re.findall(r"```c\n.*?```", PAGE, re.S))
    assert set(re.findall(r"\b(cw_\w+)\(", declarations)) == exported


def test_the_page_lists_each_op():
    ops = re.findall(r"^CW_OP\((\w+)", (ROOT / "include/clearwing_ops.def").read_text(), re.M)
    listed = re.findall(r"`CW_(\w+)`", PAGE.partition("\n## Elementwise ops")[2])
    assert sorted(listed) == sorted(ops)
