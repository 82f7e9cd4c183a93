"""CuPy's API on OpenCL. Importing it starts no device."""

from clearwing.array import _methods, _ufuncs, cuda, exceptions
from clearwing.array._core import ndarray, ufunc
from clearwing.array._creation import *

globals().update(_ufuncs.by_name)
