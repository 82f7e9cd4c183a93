"""Marks for NVIDIA's profilers, which cannot see this work. Programs may still make them."""


def Mark(message: str, id_color: int = -1) -> None:
    """Do nothing."""


def RangePush(message: str, id_color: int = -1) -> None:
    """Do nothing."""


def RangePop() -> None:
    """Do nothing."""
