"""The bounds of what NVIDIA's profilers are to see. Here they only wait."""

from clearwing.array.cuda.runtime import deviceSynchronize


def start() -> None:
    """Wait for the work so far."""
    deviceSynchronize()


stop = start
