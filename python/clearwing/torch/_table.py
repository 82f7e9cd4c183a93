"""Registers each row of the extension's table for all the overloads that it suits."""

import functools
from collections.abc import Iterator
from typing import Any

import torch

from clearwing.torch import _core, _long_tail
from clearwing.torch._backend import KEY, aten, has_kernel, library

_REWRITTEN = "CompositeImplicitAutograd"


def _overloads(packet_name: str) -> Iterator[Any]:
    """Yield those of an op that PyTorch does not rewrite as others before autograd."""
    packet = getattr(aten, packet_name, None)
    for op in (getattr(packet, name) for name in packet.overloads()) if packet else ():
        is_dispatched = torch._C._dispatch_has_kernel(op.name())
        if is_dispatched and (has_kernel(op, "CPU") or not has_kernel(op, _REWRITTEN)):
            yield op


def _named(name: str) -> Iterator[Any]:
    packet, _, overload = name.partition(".")
    if overload:
        yield getattr(getattr(aten, packet), overload)
        return
    in_place = f"__i{packet[2:]}" if packet.startswith("__") else f"{packet}_"
    yield from _overloads(packet)
    yield from _overloads(in_place)


def _with_new_versions(kernel: Any, tensors: list[Any], *arguments: Any, **named: Any) -> None:
    """Autograd leaves it to the kernel of a list to say that the tensors have changed."""
    torch._C._increment_version(tensors)
    kernel(tensors, *arguments, **named)


def _register(op: Any, row: object, places: list[int], is_for_each: bool) -> None:
    schema = op._schema
    arguments = schema.arguments
    outputs = [place for place, argument in enumerate(arguments) if argument.is_out]
    is_in_place = not outputs and arguments[0].is_write
    kernel = _core.Kernel(
        row,
        tuple(argument.name for argument in arguments),
        tuple(argument.default_value for argument in arguments),
        functools.partial(_long_tail.run_declined, op),
        bytes(place % 256 for place in places),
        bytes([0] if is_in_place else outputs),
        len(schema.returns),
        is_for_each,
        is_in_place,
    )
    counts_writes = is_for_each and is_in_place
    library.impl(
        op, functools.partial(_with_new_versions, kernel) if counts_writes else kernel, KEY
    )


def _places_by_name(op: Any, wanted: list[list[str]]) -> list[int] | None:
    """Return where the schema has each of a row's arguments; None if it has others too."""
    own = {each.name: place for place, each in enumerate(op._schema.arguments) if not each.is_out}
    places = [next((own.pop(name) for name in names if name in own), -1) for names in wanted]
    return None if own else places


def _register_foreach(name: str, row: object, count: int) -> None:
    for op in _named(f"_foreach_{name}"):
        arguments = op._schema.arguments
        has_packed_scalars = any(
            f"{each.type} {each.name}" == "Tensor scalars" for each in arguments
        )
        if len(arguments) <= count and not has_packed_scalars and not arguments[-1].is_out:
            places = [place if place < len(arguments) else -1 for place in range(count)]
            _register(op, row, places, is_for_each=True)


def suited(name: str, arguments: str) -> Iterator[tuple[Any, list[int]]]:
    """Yield the overloads of a name that a row serves, each with the places of its arguments."""
    wanted = [argument.split("|") for argument in arguments.split()]
    for op in _named(name):
        if (places := _places_by_name(op, wanted)) is not None:
            yield op, places


def install() -> None:
    """Give the device the ops that are written in C."""
    for row, names, arguments, has_foreach, is_for_each in _core.ROWS:
        for name in names.split():
            for op, places in suited(name, arguments):
                _register(op, row, places, is_for_each)
            if has_foreach:
                _register_foreach(name, row, len(arguments.split()))
