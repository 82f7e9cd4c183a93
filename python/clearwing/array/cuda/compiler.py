"""`cupy.cuda.compiler`: the error of a kernel that does not build."""

from clearwing.array._core import CompileException

__all__ = ["CompileException"]
