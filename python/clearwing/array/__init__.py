"""CuPy's API on OpenCL. Importing it starts no device."""

from clearwing.array import _indexing, _methods, _ufuncs, cublas, cuda, exceptions, fft, linalg
from clearwing.array._core import ndarray, ufunc
from clearwing.array._creation import *
from clearwing.array._custom import *
from clearwing.array._einsum import *
from clearwing.array._elementwise import *
from clearwing.array._index_tricks import *
from clearwing.array._joining import *
from clearwing.array._nan_reductions import *
from clearwing.array._products import *
from clearwing.array._ranges import *
from clearwing.array._reductions import *
from clearwing.array._searching import *
from clearwing.array._selecting import *
from clearwing.array._sets import *
from clearwing.array._shapes import *
from clearwing.array._sorting import *

globals().update(_ufuncs.by_name)
