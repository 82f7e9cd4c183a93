"""CuPy's API on OpenCL. Importing it starts no device."""

from clearwing.array import (
    _absent,
    _indexing,
    _methods,
    _types,
    _ufunc_methods,
    _ufuncs,
    _util,
    cuda,
    exceptions,
    lib,
)
from clearwing.array._about import *
from clearwing.array._calculus import *
from clearwing.array._core import ndarray as ndarray
from clearwing.array._core import ufunc
from clearwing.array._creation import *
from clearwing.array._custom import *
from clearwing.array._einsum import *
from clearwing.array._elementwise import *
from clearwing.array._files import *
from clearwing.array._functional import *
from clearwing.array._histograms import *
from clearwing.array._index_tricks import *
from clearwing.array._joining import *
from clearwing.array._nan_reductions import *
from clearwing.array._padding import *
from clearwing.array._polynomials import *
from clearwing.array._products import *
from clearwing.array._protocols import *
from clearwing.array._ranges import *
from clearwing.array._reductions import *
from clearwing.array._searching import *
from clearwing.array._selecting import *
from clearwing.array._sets import *
from clearwing.array._shapes import *
from clearwing.array._sorting import *
from clearwing.array._statistics import *
from clearwing.array._types import *
from clearwing.array.exceptions import *

globals().update(_ufuncs.by_name, **_types.borrowed)
# The larger modules are imported when they are first used, or by `from cupy import *`.
__all__ = [name for name in dir() if not name.startswith("_")]
__all__ += ["fft", "linalg", "polynomial", "random", "testing"]  # noqa: F405
__getattr__ = _absent.other_names(__name__)
