"""cupyx.scipy.special: special functions of real arguments, as ufuncs."""

# ruff: noqa: F403
from clearwing.array import _absent

from ._fused import *
from ._kernels import *

__getattr__ = _absent.other_names(__name__)
