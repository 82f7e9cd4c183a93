"""`cupyx.cusparse`: only the question that programs ask before they call one of its routines."""

from clearwing.array import _absent


def check_availability(name: str) -> bool:
    """Return False: use the matrices of `cupyx.scipy.sparse` instead."""
    return False


__getattr__ = _absent.other_names(__name__)
