"""A replayed step's checksums, and when two of them agree."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

_TOLERANCE = 1e-3
_NOISE_MARGIN = 4
_MOST_NOISE = 0.5


@dataclass
class Differences:
    """Relative differences between two runs' norms."""

    reads: float  # the largest
    mean_change: float  # taken with their signs, so that rounding cancels and a bias does not
    worst_change: float

    def __str__(self) -> str:
        return (
            f"{self.reads:.1e} in the values read, {self.mean_change:.1e} in the variables' "
            f"changes on average, and {self.worst_change:.1e} in the worst of them"
        )


def _relative(ours: list[float], theirs: list[float], floor: float) -> list[float]:
    pairs = zip(ours, theirs, strict=True)
    return [(a - b) / max(a, b, floor) if a != b else 0 for a, b in pairs] or [0]


@dataclass
class Checksums:
    """What the first step computed: norms of the values read and of each variable's change."""

    reads: list[float]
    changes: list[float]
    digest: str
    noise: float = 0  # `worst_change` from nudging the data, where that has been measured

    def are_finite(self) -> bool:
        """Say whether every norm is a number."""
        return all(map(math.isfinite, self.reads + self.changes))

    def differences(self, other: "Checksums") -> Differences:
        """Compare two runs.

        A change is measured against the typical change when it is smaller than that, since some
        gradients, such as a bias's before batch norm, are nothing but rounding.
        """
        if (len(self.reads), len(self.changes)) != (len(other.reads), len(other.changes)):
            raise ValueError("the checksums are of another recording; replay the same file")
        if not (self.are_finite() and other.are_finite()):
            return Differences(math.inf, math.inf, math.inf)
        reads = _relative(self.reads, other.reads, 0)
        changes = _relative(self.changes, other.changes, statistics.median(self.changes or [0]))
        return Differences(
            max(map(abs, reads)), abs(statistics.mean(changes)), max(map(abs, changes))
        )

    def agrees_with(self, other: "Checksums", nudged: Callable[[], "Checksums"]) -> bool:
        """Say whether two runs differ by no more than rounding explains.

        In a deep network, a ReLU that rounds to the other side of zero moves single gradients by
        several percent. `nudged` repeats this run on nearly the same data, to show by how much.
        """
        found = self.differences(other)
        if max(found.reads, found.mean_change) > _TOLERANCE or found.worst_change > _MOST_NOISE:
            return False
        return (
            found.worst_change <= _TOLERANCE
            or found.worst_change <= _NOISE_MARGIN * other.noise
            or found.worst_change <= _NOISE_MARGIN * self.differences(nudged()).worst_change
        )
