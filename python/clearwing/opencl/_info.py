"""Read-only properties that ask the driver each time, and the decoding of its answers."""

import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class Info(Generic[_Value]):
    """A property whose value is its owner's `_query(code)`, decoded."""

    def __init__(self, code: int, decode: Callable[[bytes], _Value]) -> None:
        self.code = code
        self._decode = decode

    def __get__(self, owner: Any, kind: type | None = None) -> _Value:
        if owner is None:
            return self  # type: ignore[return-value]
        return self._decode(owner._query(self.code))

    def __set__(self, owner: Any, value: _Value) -> None:
        raise AttributeError("what the driver reports is read-only")


def number(answer: bytes) -> int:
    """Decode an unsigned integer of any width."""
    return int.from_bytes(answer, sys.byteorder)


def flag(answer: bytes) -> bool:
    """Decode a cl_bool."""
    return any(answer)


def size_list(answer: bytes) -> list[int]:
    """Decode an array of size_t."""
    return list(memoryview(answer).cast("P"))


def size_tuple(answer: bytes) -> tuple[int, ...]:
    """Decode an array of size_t."""
    return tuple(size_list(answer))


def text(answer: bytes) -> str:
    """Decode a C string."""
    return answer.partition(b"\0")[0].decode(errors="replace")


def words(answer: bytes) -> list[str]:
    """Decode a list of names, which spaces or semicolons separate."""
    return text(answer).replace(";", " ").split()
