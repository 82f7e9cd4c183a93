"""Run a recorded step with seeded data, and report its time, launches, memory and checksums.

It needs no TensorFlow. To check one device against another, save `--json` from the first and give
that file to `--expect` on the second.
"""

import argparse
import dataclasses
import json
import math
from pathlib import Path

from clearwing import _library
from clearwing._checksums import Checksums
from clearwing._instruments import Replay

_REPORT_VERSION = 1


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this subcommand's arguments."""
    parser.add_argument("recording", type=Path, help="a file from `clearwing record`")
    parser.add_argument("--steps", type=int, default=10, help="steps to time; 0 only checks")
    parser.add_argument(
        "--resident", action="store_true", help="upload the batch once, not at every step"
    )
    parser.add_argument("--expect", type=Path, metavar="REPORT", help="checksums to agree with")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def _read_expected(path: Path) -> Checksums:
    try:
        saved = json.loads(path.read_bytes())["checksums"]
        reads, changes = ([float(norm) for norm in saved[key]] for key in ("reads", "changes"))
        return Checksums(reads, changes, saved["digest"], float(saved.get("noise", 0)))
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is no report; save one with `replay --json`") from error


def main(arguments: argparse.Namespace) -> int:
    """Print the report. Checksums that are not finite, or not as expected, are a failure."""
    if arguments.steps < 0:
        arguments.parser.error("--steps cannot be negative")
    expected = _read_expected(arguments.expect) if arguments.expect else None
    replay = Replay(arguments.recording, arguments.resident)
    checksums = replay.checked_step()
    cost = replay.measure(arguments.steps) if arguments.steps else None
    device = _library.describe(replay.device).name.decode()
    if arguments.json:
        checksums.noise = checksums.differences(replay.nudged_checksums()).worst_change
        report = {"version": _REPORT_VERSION, "device": device}
        report |= dataclasses.asdict(cost) if cost else {}
        print(json.dumps(report | {"checksums": dataclasses.asdict(checksums)}))
    else:
        print(f"Device       {device}")
        if cost:
            print(f"Step         {cost.seconds * 1e3:.2f} ms, the median of {arguments.steps}")
            print(f"Host         {cost.host_seconds * 1e3:.2f} ms planning and launching")
            print(f"Launches     {cost.launches}")
            print(f"Peak memory  {cost.peak_bytes / 2**20:,.1f} MiB")
        print(f"Values read  {', '.join(f'{norm:.7g}' for norm in checksums.reads[-8:])}")
        print(
            f"Variables    {len(checksums.changes)}, moved by {math.hypot(*checksums.changes):.7g}"
        )
        print(f"Digest       {checksums.digest}")
        if expected:
            print(f"Differences  {checksums.differences(expected)}")
    if not checksums.are_finite():
        raise RuntimeError("the step computed NaN or infinity")
    if expected and not checksums.agrees_with(expected, replay.nudged_checksums):
        raise RuntimeError(
            f"the checksums differ from {arguments.expect} by {checksums.differences(expected)}, "
            "so one of the two devices computes wrongly; please report it with the recording"
        )
    return 0
