"""`cupy.cuda.compiler`: the error of a kernel that does not build."""

from clearwing.array import _absent
from clearwing.array._core import CompileException

__all__ = ["CompileException"]

__getattr__ = _absent.other_names(__name__)
