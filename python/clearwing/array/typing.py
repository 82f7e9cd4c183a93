"""`cupy.typing`: names for annotations."""

from typing import Annotated

from numpy.typing import ArrayLike, DTypeLike, NBitBase

from clearwing.array._core import ndarray

__all__ = ["ArrayLike", "DTypeLike", "NBitBase", "NDArray"]


class NDArray:
    """`NDArray[float32]` is `ndarray`, annotated with that dtype."""

    def __class_getitem__(cls, dtype: object) -> object:
        return Annotated[ndarray, dtype]
