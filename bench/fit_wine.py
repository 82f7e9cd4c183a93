"""Times a step of Keras `fit` under Wine beside the same on Linux, as fit.py does, and in turn.

`make test-windows WINDOWS_PARTS=speed` runs it, with the command that starts Windows Python.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

CASES = ["uwb_loc_v3:64", "MobileNetV2:8"]
ROUNDS = 3


def step_seconds(python: list[str], case: str) -> float:
    command = [*python, str(Path(__file__).with_name("fit.py")), "--child", "warm", case]
    return float(json.loads(subprocess.check_output(command).splitlines()[-1])["step_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="+", help="the command that starts Windows Python")
    pythons = [sys.executable], parser.parse_args().python
    print("| Model:batch | Linux step, ms | Wine step, ms | Ratio | Load |\n" + "|---" * 5 + "|")
    for case in CASES:
        rounds = [[step_seconds(python, case) for python in pythons] for _ in range(ROUNDS)]
        linux, wine = map(min, zip(*rounds, strict=True))
        figures = f"{linux * 1e3:.1f} | {wine * 1e3:.1f} | {wine / linux:.2f}"
        print(f"| {case} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
