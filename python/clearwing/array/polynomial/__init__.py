"""`cupy.polynomial`: power series as their coefficients, the lowest power's first."""

from clearwing.array.polynomial import polynomial, polyutils

__all__ = ["polynomial", "polyutils"]
