"""`cupy.lib`."""

from clearwing.array.lib import stride_tricks

__all__ = ["stride_tricks"]
