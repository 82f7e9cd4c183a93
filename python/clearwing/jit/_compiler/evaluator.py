"""Translates a Python function's blocks in order, and inlines the functions that it calls.

Inlining specialises each device function by its arguments' types and address spaces. A loop's
header takes the types that the previous pass found on its back edges, so a kernel is translated
again until those stop growing.
"""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from clearwing.jit import _numba
from clearwing.jit._compiler import calls, flow, joining
from clearwing.jit._compiler.builder import Builder
from clearwing.jit._compiler.flow import Instruction, Literal, Place, UnsupportedError
from clearwing.jit._compiler.objects import from_python
from clearwing.jit._compiler.operators import truth
from clearwing.jit._compiler.structure import Jump, Piece, structured
from clearwing.jit._compiler.values import NONE, Scalar, Tuple, Value, as_items, described

Variables = dict[str, Value]
_EXIT = -1
_RESULT = "$result"


class PlacedError(Exception):
    """An `UnsupportedError` with its place, and those of the calls that led there."""


def _placed(out: Builder, error: UnsupportedError, place: Place) -> PlacedError:
    places = [*(each.place for each in out.path), place]
    return PlacedError("\n".join([str(error), *map(str, places)]))


def _title(name: str) -> str:
    if name == _RESULT:
        return "the function's result"
    return "an expression" if name.startswith("$") else f"the variable '{name.partition('.')[0]}'"


class _Evaluator:
    def __init__(self, out: Builder, function: Any, arguments: Sequence[Value]) -> None:
        if function not in out.findings.flows:
            out.findings.flows[function] = _numba.read(function)
        self.out, self.arguments = out, arguments
        self.flow = out.findings.flows[function]
        self.pieces = {_EXIT: Piece()}
        self.arrivals: dict[int, list[tuple[Jump, Variables]]] = defaultdict(list)
        # For each header that has been entered: its variables' forms, and the variables.
        self.headers: dict[int, tuple[Variables, Variables]] = {}

    def run(self) -> Value:
        entry = self.flow.order[0]
        self.arrivals[entry].append((Jump(entry), {}))
        errors = []
        for label in self.flow.order:
            # A fault may come only of types that are still growing, so the other blocks go on.
            try:
                if self.arrivals[label]:
                    self.block(label)
            except UnsupportedError as error:
                errors.append(_placed(self.out, error, self.flow.blocks[label].place))
            except PlacedError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        result = self.join(_EXIT, [_RESULT]).get(_RESULT, NONE)
        self.out.nodes += structured(entry, self.pieces, lambda: self.out.variable("bool", "go"))
        return result

    def carried(self, header: int) -> Variables:
        return self.out.findings.carried.setdefault((*self.out.path, self.flow, header), {})

    def common(self, name: str, values: list[Value]) -> Value:
        try:
            return joining.common(self.out, values)
        except UnsupportedError as error:
            raise UnsupportedError(f"{_title(name)} is {error}") from None

    def join(self, label: int, names: Sequence[str]) -> Variables:
        """Return the variables at a block's start, and add what sets them to the jumps there."""
        arrivals = self.arrivals[label]
        is_header = label in self.flow.loops
        assigned = self.flow.assigned_in_loop(label) if is_header else set()
        forms = {}
        for name in names:
            values = [variables[name] for _, variables in arrivals if name in variables]
            if name in assigned:
                values += [self.carried(label)[name]] if name in self.carried(label) else []
                values = list(map(joining.form_in_loop, values))
            elif len(values) < len(arrivals):
                values = list(map(joining.form_in_loop, values))
            if values:
                forms[name] = self.common(name, values)
        targets = {name: joining.declared(self.out, form, name) for name, form in forms.items()}
        if is_header:
            self.headers[label] = forms, targets
        for jump, variables in arrivals:
            self.move(jump, forms, targets, variables)
        return targets

    def move(self, jump: Jump, forms: Variables, targets: Variables, sources: Variables) -> None:
        moves = [(form, targets[name], sources.get(name)) for name, form in forms.items()]
        with self.out.into(jump.nodes):
            joining.assign(self.out, moves)

    def loop_back(self, jump: Jump, variables: Variables) -> None:
        forms, targets = self.headers[jump.target]
        carried = self.carried(jump.target)
        is_settled = True
        for name in self.flow.live[jump.target] & self.flow.assigned_in_loop(jump.target):
            if name in variables and variables[name] != targets.get(name):
                known = [each[name] for each in (forms, carried) if name in each]
                form = self.common(name, [*known, joining.form_in_loop(variables[name])])
                if form != forms.get(name):
                    self.out.findings.have_grown |= form != carried.get(name)
                    carried[name], is_settled = form, False
        if is_settled:
            self.move(jump, forms, targets, variables)

    def block(self, label: int) -> None:
        block = self.flow.blocks[label]
        variables = dict(self.join(label, sorted(self.flow.live[label])))
        piece = self.pieces[label] = Piece()
        successors = block.successors or (_EXIT,)
        with self.out.into(piece.nodes):
            for instruction in block.instructions:
                self.instruction(instruction, variables)
            if len(successors) == 2:
                condition = truth(self.out, self.operand(block.operand or "", variables))
                piece.condition = condition.code
                if condition.constant is not None:
                    successors = (successors[not condition.constant],)
            elif block.operand:
                variables = {_RESULT: self.operand(block.operand, variables)}
        piece.jumps = list(map(Jump, successors))
        for jump in piece.jumps:
            if jump.target in self.headers:
                self.loop_back(jump, variables)
            else:
                self.arrivals[jump.target].append((jump, variables))

    def operand(self, operand: str | Literal, variables: Variables) -> Value:
        if isinstance(operand, Literal):
            return from_python(self.out, operand.value)
        if operand not in variables:
            raise UnsupportedError(f"{_title(operand)} is used before it is assigned")
        return variables[operand]

    def instruction(self, instruction: Instruction, variables: Variables) -> None:
        try:
            self.out.path.append(instruction)
            try:
                value = self.evaluate(instruction, variables)
            finally:
                self.out.path.pop()
        except UnsupportedError as error:
            raise _placed(self.out, error, instruction.place) from None
        if name := instruction.target:
            is_users = isinstance(value, Scalar) and not name.startswith(("$", "bool"))
            variables[name] = self.out.named(value, name) if is_users else value  # type: ignore[arg-type]

    def evaluate(self, instruction: Instruction, variables: Variables) -> Value:
        special = getattr(instruction.function, "value", None)
        if special is flow.argument:
            return self.arguments[instruction.arguments[0].value]  # type: ignore[union-attr]
        callee = self.operand(instruction.function, variables)
        arguments = [self.operand(each, variables) for each in instruction.arguments]
        if instruction.starred:
            starred = self.operand(instruction.starred, variables)
            if not isinstance(starred, Tuple):
                raise UnsupportedError(f"only a tuple can follow *, not {described(starred)}")
            arguments += as_items(starred)
        keywords = {
            key: self.operand(each, variables) for key, each in instruction.keywords.items()
        }
        return calls.call(self.out, callee, arguments, keywords, inline)


def inline(out: Builder, function: Any, arguments: Sequence[Value], keywords: Variables) -> Value:
    """Emit a call of a Python function, and return its result."""
    if function in out.functions:
        raise UnsupportedError(f"{function.__name__} calls itself, and OpenCL has no recursion")
    signature = inspect.signature(function, follow_wrapped=False)
    given = calls.bound(function.__name__, signature, arguments, keywords)
    values = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            values.append(Tuple(given.get(name, ())))
        else:
            values.append(given[name] if name in given else from_python(out, parameter.default))  # type: ignore[arg-type]
    out.functions.append(function)
    try:
        return _Evaluator(out, function, values).run()
    finally:
        out.functions.pop()
