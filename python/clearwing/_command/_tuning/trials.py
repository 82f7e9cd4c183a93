"""Runs workloads under candidate profiles, each in a child process.

A device reads its profile once, and a driver may crash or hang on a kernel of an unusual shape.
"""

import math
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from clearwing._command._tuning import profiles, workloads
from clearwing._command._tuning.profiles import Settings

Workload = tuple[str, str]


class OutOfTimeError(Exception):
    """The budget is spent."""


class Trials:
    """Times profiles that change one shipped profile, until a deadline."""

    def __init__(
        self, base: str, folder: Path, seconds: float, announce: Callable[[str], None]
    ) -> None:
        """Start the clock. `announce` is told of each trial as it begins."""
        self.verdicts: Counter[str] = Counter(correct=0, wrong=0, failed=0)
        self._base, self._folder, self._announce = base, folder, announce
        self.deadline = time.monotonic() + seconds

    def _run(self, workload: Workload, changes: Settings) -> subprocess.CompletedProcess[str]:
        path = self._folder / "candidate.profile"
        profiles.save(path, self._base, changes)
        try:
            return subprocess.run(
                [sys.executable, "-m", workloads.__name__, self._folder, *workload],
                env={**os.environ, "CLEARWING_PROFILE": str(path)},
                capture_output=True,
                errors="replace",
                timeout=self.deadline - time.monotonic(),
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise OutOfTimeError from None

    def baseline(self, workload: Workload) -> float:
        """Return the shipped profile's seconds. Later results must agree with its own."""
        self._announce(f"the {self._base} profile")
        child = self._run(workload, {})
        if child.returncode != 0:
            cause = child.stderr.strip() or "it crashed or is not finite; run `clearwing doctor`"
            raise RuntimeError(f"the work to tune fails with the {self._base} profile: {cause}")
        return float(child.stdout.split()[-1])

    def seconds(self, workload: Workload, changes: Settings, description: str) -> float:
        """Return a candidate's seconds, or infinity if it fails or computes something else."""
        self._announce(description)
        child = self._run(workload, changes)
        verdict = {0: "correct", workloads.WRONG_STATUS: "wrong"}.get(child.returncode, "failed")
        self.verdicts[verdict] += 1
        return float(child.stdout.split()[-1]) if verdict == "correct" else math.inf
