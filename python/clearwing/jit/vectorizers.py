"""What `numba.vectorize` and `numba.guvectorize` build for the targets "cuda", "ocl" and "roc"."""

import warnings
from typing import Any

from clearwing.jit import _numba
from clearwing.jit._ufuncs import GeneralizedUFunc, UFunc

__all__ = ["CUDAGUFuncVectorize", "CUDAVectorize"]


class _Builder:
    """Numba adds each signature, and then asks for the ufunc."""

    def __init__(self, function: Any, fastmath: Any) -> None:
        self._function = _numba.python_function(function) or function
        self._fastmath = bool(fastmath)
        self._signatures: list[tuple[tuple[Any, ...], Any]] = []

    def add(self, sig: Any) -> None:
        self._signatures.append(_numba.parse_signature(sig))

    def disable_compile(self) -> None:
        """Do nothing: a ufunc that has signatures takes no other types."""


class CUDAVectorize(_Builder):
    def __init__(
        self, func: Any, identity: Any, cache: bool, targetoptions: dict[str, Any]
    ) -> None:
        if "nopython" in targetoptions:
            warnings.warn(
                "nopython kwarg for cuda target is redundant", RuntimeWarning, stacklevel=4
            )
        if unknown := set(targetoptions) - {"nopython", "fastmath"}:
            raise KeyError(f"Unrecognized options: {', '.join(sorted(unknown))}")
        super().__init__(func, targetoptions.get("fastmath"))

    def build_ufunc(self) -> UFunc:
        return UFunc(self._function, self._signatures, self._fastmath)


class CUDAGUFuncVectorize(_Builder):
    def __init__(
        self,
        func: Any,
        sig: str,
        identity: Any,
        cache: bool,
        targetoptions: dict[str, Any],
        writable_args: Any = (),
    ) -> None:
        if not targetoptions.get("nopython", True):
            raise TypeError("nopython flag must be True")
        if unknown := set(targetoptions) - {"nopython", "fastmath"}:
            listed = ", ".join(sorted(unknown))
            raise TypeError(f"The following target options are not supported: {listed}")
        if writable_args:
            raise TypeError("writable_args are not supported on a device")
        super().__init__(func, targetoptions.get("fastmath"))
        self._layout = sig

    def build_ufunc(self) -> GeneralizedUFunc:
        return GeneralizedUFunc(self._function, self._signatures, self._fastmath, self._layout)
