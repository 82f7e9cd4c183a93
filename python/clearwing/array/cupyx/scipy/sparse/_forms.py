"""The two forms of each format: `*` and `**` are matrix ops in one, elementwise in the other."""

from typing import Any

import clearwing.array as cp
from clearwing.array._each import Array
from clearwing.array.cupyx.scipy.sparse._arguments import is_scalar
from clearwing.array.cupyx.scipy.sparse._base import CLASSES, Sparse, issparse
from clearwing.array.cupyx.scipy.sparse._entries import Entries
from clearwing.array.cupyx.scipy.sparse._indexing import Indexing


class _Form(Indexing):
    def __init_subclass__(cls) -> None:
        # The first is ours; later ones are a program's subclasses.
        if hasattr(cls, "format"):
            CLASSES.setdefault((cls.format, cls._is_array), cls)


class sparray(_Form):
    """The base of the sparse arrays."""

    _is_array = True

    def __mul__(self, other: Any) -> Sparse:
        return self.multiply(other)

    __rmul__ = __mul__

    def __pow__(self, n: Any) -> Sparse:
        return self.power(n)


class spmatrix(_Form):
    """The base of the sparse matrices."""

    _is_array = False

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self.__matmul__(other)

    def __rmul__(self, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self.__rmatmul__(other)

    def __pow__(self, n: Any) -> Sparse:
        return matrix_power(self, n)

    @property
    def A(self) -> Array:
        return self.toarray()

    def getH(self) -> Sparse:
        return self.transpose().conj()

    H = property(getH)

    def asfptype(self) -> Sparse:
        return self if self.dtype.kind in "fc" else self.astype(cp.promote_types(self.dtype, "f"))

    def getrow(self, i: int) -> Sparse:
        return self[i].tocsr()

    def getcol(self, j: int) -> Sparse:
        return self[:, j]

    def getformat(self) -> str:
        return self.format

    def getmaxprint(self) -> int:
        return self.maxprint

    def get_shape(self) -> tuple[int, int]:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self.shape = shape


def matrix_power(A: Sparse, power: Any) -> Sparse:
    """Return a square sparse matrix times itself, `power` times."""
    if not issparse(A) or A.shape[0] != A.shape[1]:
        raise TypeError("only a square sparse matrix has powers")
    if not is_scalar(power) or power != int(power) or power < 0:
        raise ValueError("the exponent must be an integer from 0 up")
    power = int(power)
    if power == 0:
        steps = cp.arange(A.shape[0])
        return A._result(Entries(steps, steps, cp.ones(len(steps), A.dtype), A.shape, tidy=True))
    if power == 1:
        return A.copy()
    half = matrix_power(A, power // 2)
    return half @ half @ A if power % 2 else half @ half
