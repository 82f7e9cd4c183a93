"""`cupyx.cusolver`: only the question that programs ask before they rely on `cupy.linalg`."""

from clearwing.array import _absent

# cuSOLVER's routines whose absence would limit `cupy.linalg`, which here does all their jobs.
_COVERED = frozenset(("geev", "potrfBatched", "potrsBatched"))


def check_availability(name: str) -> bool:
    """Return whether the feature behind a routine of cuSOLVER can be used."""
    return name in _COVERED


__getattr__ = _absent.other_names(__name__)
