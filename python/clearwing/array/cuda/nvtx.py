"""Marks for NVIDIA's profilers, which cannot see this work. Programs may still make them."""

from clearwing.array import _absent


def Mark(message: str, id_color: int = -1) -> None:
    """Do nothing."""


def RangePush(message: str, id_color: int = -1) -> None:
    """Do nothing."""


def RangePop() -> None:
    """Do nothing."""


__getattr__ = _absent.other_names(__name__)
