"""A function as blocks of calls, and the facts about its control flow that later steps need."""

import linecache
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# The instructions that are no function of Python's.
argument, copy, pack, unpack, advance, throw, refuse = (object() for _ in range(7))


class UnsupportedError(Exception):
    """A program does what a kernel cannot. Whoever catches this adds the place."""


@dataclass(frozen=True)
class Place:
    """A line of the user's program."""

    file: str
    line: int
    function: str

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.line).strip()
        return f'  File "{self.file}", line {self.line}, in {self.function}\n    {text}'.rstrip()


@dataclass(frozen=True, eq=False)
class Literal:
    """An operand that is a Python object. Any other is a variable's name."""

    value: Any


@dataclass(frozen=True, eq=False)
class Instruction:
    """`target = function(*arguments, *starred, **keywords)`."""

    place: Place
    target: str | None
    function: str | Literal
    arguments: tuple[str | Literal, ...]
    keywords: dict[str, str]
    starred: str | None

    def reads(self) -> set[str]:
        operands = (self.function, *self.arguments, *self.keywords.values(), self.starred)
        return {each for each in operands if isinstance(each, str)}


@dataclass(frozen=True)
class Block:
    """With two successors `operand` is a condition. With none it is the result, if any."""

    place: Place
    instructions: list[Instruction]
    operand: str | None
    successors: tuple[int, ...]


class Graph:
    """The order, dominators and loops of the blocks that can be reached from an entry."""

    def __init__(self, entry: int, successors: Mapping[int, Sequence[int]]) -> None:
        self.order = _reverse_postorder(entry, successors)
        self.rank = {label: rank for rank, label in enumerate(self.order)}
        self.predecessors: dict[int, list[int]] = {label: [] for label in self.order}
        for label in self.order:
            for successor in successors[label]:
                self.predecessors[successor].append(label)
        self.dominator: dict[int, int] = {}
        for label in self.order[1:]:
            self.dominator[label] = self._common_dominator(self.entering(label))
        # By header, outer loops before inner ones.
        self.loops = {label: body for label in self.order if (body := self._loop(label))}

    def entering(self, label: int) -> list[int]:
        """Return the predecessors of a block, but for those that loop back to it."""
        return [each for each in self.predecessors[label] if self.rank[each] < self.rank[label]]

    def _common_dominator(self, labels: Sequence[int]) -> int:
        remaining = set(labels)
        while len(remaining) > 1:
            latest = max(remaining, key=self.rank.__getitem__)
            remaining = remaining - {latest} | {self.dominator[latest]}
        return remaining.pop()

    def _loop(self, header: int) -> set[int]:
        waiting = [each for each in self.predecessors[header] if each not in self.entering(header)]
        body = {header} if waiting else set()
        while waiting:
            label = waiting.pop()
            if self.rank[label] < self.rank[header]:
                raise UnsupportedError("a loop has more than one way in")
            if label not in body:
                body.add(label)
                waiting += self.predecessors[label]
        return body


def _reverse_postorder(entry: int, successors: Mapping[int, Sequence[int]]) -> list[int]:
    order, seen, path = [], {entry}, [(entry, list(successors[entry]))]
    while path:
        label, unvisited = path[-1]
        if not unvisited:
            order.append(label)
            path.pop()
        elif (successor := unvisited.pop()) not in seen:
            seen.add(successor)
            path.append((successor, list(successors[successor])))
    return order[::-1]


class Flow(Graph):
    """A function's blocks, with the variables that are live at the start of each."""

    def __init__(self, entry: int, blocks: dict[int, Block]) -> None:
        super().__init__(entry, {label: block.successors for label, block in blocks.items()})
        self.blocks = blocks
        self.live: dict[int, set[str]] = {label: set() for label in self.order}
        while sum(map(self._update_live, reversed(self.order))):
            pass

    def _update_live(self, label: int) -> bool:
        block = self.blocks[label]
        live = {name for successor in block.successors for name in self.live[successor]}
        live |= {block.operand} if block.operand else set()
        for instruction in reversed(block.instructions):
            live = live - {instruction.target} | instruction.reads()
        changed, self.live[label] = live != self.live[label], live
        return changed

    def assigned_in_loop(self, header: int) -> set[str | None]:
        """Return the variables that a loop assigns."""
        blocks = (self.blocks[label] for label in self.loops[header])
        return {each.target for block in blocks for each in block.instructions}
