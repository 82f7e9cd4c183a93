"""Gives one type and one set of C variables to a value that comes from several places.

A *form* is a value in which the parts that need a variable have no code yet.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from clearwing.jit._compiler.builder import Builder, narrowed
from clearwing.jit._compiler.casting import cast, unified
from clearwing.jit._compiler.flow import UnsupportedError
from clearwing.jit._compiler.tree import Assign, variables
from clearwing.jit._compiler.values import (
    BOOL,
    NONE,
    Array,
    Maybe,
    Scalar,
    Sign,
    Span,
    Tuple,
    Value,
    c_type,
    described,
    literal,
)

Part = Scalar | Array


def _mapped(value: Value, change: Callable[[Part], Part]) -> Value:
    """Apply a function to each number and array in a value."""

    def scalar(each: Scalar) -> Scalar:
        changed = change(each)
        assert isinstance(changed, Scalar)
        return changed

    match value:
        case Scalar():
            return scalar(value)
        case Array():
            shape, strides = (tuple(map(scalar, each)) for each in (value.shape, value.strides))
            return change(replace(value, shape=shape, strides=strides))
        case Tuple() | Span():
            return replace(value, items=tuple(_mapped(each, change) for each in value.items))
        case Maybe():
            return Maybe(scalar(value.is_present), _mapped(value.value, change))
    return value


def form_in_loop(value: Value) -> Value:
    """Return the form of a value that a loop may replace. Only constant parts of a whole stay."""

    def blank(part: Part) -> Part:
        if isinstance(part, Array):
            return replace(part, pointer="")
        is_kept = part.constant is not None and part is not value
        return part if is_kept else replace(part, code="", constant=None)

    return _mapped(value, blank)


def _common_scalar(out: Builder, a: Scalar, b: Scalar) -> Scalar:
    if a.dtype == b.dtype and a.code == b.code != "":
        return a
    dtype = unified(a.dtype, b.dtype)
    dtype = dtype if out.options.has_float64 else narrowed(dtype)
    enumeration = a.enumeration if a.enumeration is b.enumeration else None
    return Scalar(dtype, "", None, min(a.sign, b.sign), enumeration)


def _common_array(out: Builder, a: Array, b: Array) -> Array:
    shape, strides = (
        tuple(_common_scalar(out, *pair) for pair in zip(first, second, strict=True))
        for first, second in ((a.shape, b.shape), (a.strides, b.strides))
    )
    pointer = a.pointer if a.pointer == b.pointer else ""
    layout = a.layout if a.layout == b.layout else "A"
    is_punned = a.is_punned or b.is_punned
    return Array(a.dtype, a.space, pointer, shape, strides, layout, a.roots | b.roots, is_punned)


def _common_pair(out: Builder, a: Value, b: Value) -> Value:
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return _common_scalar(out, a, b)
    if a == b:
        return a
    if isinstance(a, Array) and isinstance(b, Array):
        if (a.dtype, a.space, len(a.shape)) == (b.dtype, b.space, len(b.shape)):
            return _common_array(out, a, b)
    elif isinstance(a, Tuple | Span) and isinstance(b, Tuple | Span):
        if replace(a, items=()) == replace(b, items=()) and len(a.items) == len(b.items):
            pairs = zip(a.items, b.items, strict=True)
            return replace(a, items=tuple(_common_pair(out, *pair) for pair in pairs))
    elif any(each == NONE or isinstance(each, Maybe) for each in (a, b)):
        present = [each.value if isinstance(each, Maybe) else each for each in (a, b)]
        inner = common(out, [each for each in present if each != NONE])
        # On the paths where it is None, nothing has been computed.
        return Maybe(Scalar(BOOL, "", sign=Sign.NATURAL), form_in_loop(inner))
    raise UnsupportedError(f"{described(a)} in one place and {described(b)} in another")


def common(out: Builder, values: Sequence[Value]) -> Value:
    """Return the form that can hold any of these."""
    return reduce(lambda a, b: _common_pair(out, a, b), values)


def declared(out: Builder, form: Value, hint: str) -> Value:
    """Return a form with new variables for its missing code."""

    def fill(part: Part) -> Part:
        if isinstance(part, Array):
            pointer = part.pointer or out.variable(f"{part.target_type} *", hint)
            return replace(part, pointer=pointer)
        return replace(part, code=part.code or out.variable(c_type(part.dtype), hint))

    return _mapped(form, fill)


def _copies(out: Builder, form: Value, target: Value, source: Value | None) -> list[Assign]:
    """List the assignments that make `target` hold `source`, or zeros if it is not defined."""
    pairs: list[tuple[Value, Value, Value | None]] = []
    copies = []
    if isinstance(form, Scalar) and isinstance(target, Scalar) and not form.code:
        number = source if isinstance(source, Scalar) else literal(0, form.dtype)
        copies = [Assign(target.code, cast(out, number, form.dtype).code)]
    elif isinstance(form, Maybe) and isinstance(target, Maybe):
        if not isinstance(source, Maybe):
            source = Maybe(literal(source not in (None, NONE), BOOL), source or NONE)
        pairs = [
            (form.is_present, target.is_present, source.is_present),
            (form.value, target.value, source.value),
        ]
    elif isinstance(form, Array) and isinstance(target, Array) and isinstance(source, Array):
        if not form.pointer:
            copies = [Assign(target.pointer, f"(({target.target_type} *){source.pointer})")]
        pairs = list(zip(*(each.shape + each.strides for each in (form, target, source))))  # noqa: B905
    elif isinstance(form, Tuple | Span) and isinstance(target, Tuple | Span):
        sources = source.items if isinstance(source, Tuple | Span) else [None] * len(form.items)
        pairs = list(zip(form.items, target.items, sources, strict=True))
    return copies + [copy for each in pairs for copy in _copies(out, *each)]


def assign(out: Builder, moves: Sequence[tuple[Value, Value, Value | None]]) -> None:
    """Emit (form, target, source) assignments as if they all happened at once, as in a swap."""
    copies = [copy for move in moves for copy in _copies(out, *move) if copy.target != copy.code]
    overwritten: set[str] = set()
    for copy in copies:
        if overwritten.intersection(variables(copy.code)):
            copy.code = out.assign(out.variables[copy.target], copy.code)
        overwritten.add(copy.target)
    out.nodes += copies


def selected(out: Builder, choices: Sequence[tuple[str, Value]]) -> Value:
    """Return the value of the last choice whose condition holds, or else of the first."""
    try:
        form = common(out, [value for _, value in choices])
    except UnsupportedError as error:
        raise UnsupportedError(f"cannot choose at run time between {error}") from None
    target = declared(out, form, "chosen")
    assign(out, [(form, target, choices[0][1])])
    for condition, value in choices[1:]:
        with out.when(condition):
            assign(out, [(form, target, value)])
    return target
