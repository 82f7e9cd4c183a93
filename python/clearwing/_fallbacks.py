"""The accounts of ops that run on the CPU because the device lacks them, for any framework."""

import dataclasses
import threading
import warnings


class FallbackWarning(UserWarning):
    """An op ran on the CPU because the OpenCL device has no kernel for it."""


@dataclasses.dataclass(frozen=True)
class Fallback:
    """How often one op has run on the CPU, and what copying its tensors there and back has cost.

    The time includes waiting for the device work that produced its inputs.
    """

    calls: int = 0
    bytes_copied: int = 0
    copy_seconds: float = 0.0


class Accounts:
    """The fallbacks of one front end, whose module gives them with `fallbacks()`."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._totals: dict[str, Fallback] = {}
        self._lock = threading.Lock()

    def totals(self) -> dict[str, Fallback]:
        """Return them by the op's name."""
        with self._lock:
            return dict(self._totals)

    def record(self, name: str, bytes_copied: int, seconds: float) -> None:
        """Add one call, with a warning if it is the op's first."""
        with self._lock:
            old = self._totals.get(name, Fallback())
            self._totals[name] = Fallback(
                old.calls + 1, old.bytes_copied + bytes_copied, old.copy_seconds + seconds
            )
        if old.calls == 0:
            warnings.warn(
                f"{name} has no OpenCL kernel for these inputs and runs on the CPU. Its first call "
                f"copied {bytes_copied:,} bytes in {seconds * 1e3:.1f} ms; "
                f"{self._module}.fallbacks() keeps the totals.",
                FallbackWarning,
                stacklevel=1,
            )
