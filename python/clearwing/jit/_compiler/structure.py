"""Turns blocks and jumps into nested loops and branches, since some compilers miscompile `goto`.

A block with one way in is printed where that jump is. Any other follows its dominator, or the loop
that it leaves, and runs if a jump has raised its flag. Where no other block can be next, it needs
no flag, and pruning drops it.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from clearwing.jit._compiler.flow import Graph
from clearwing.jit._compiler.tree import Assign, Break, If, Loop, Node


@dataclass
class Jump:
    """An edge, and the statements that run only when it is taken."""

    target: int
    nodes: list[Node] = field(default_factory=list)


@dataclass
class Piece:
    """A translated block. Of two jumps it takes the first if its condition holds."""

    nodes: list[Node] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)
    condition: str = ""


class _Structurer:
    """Its methods append to `nodes`, and return the blocks that can be due when those end."""

    def __init__(self, entry: int, pieces: dict[int, Piece], new_flag: Callable[[], str]) -> None:
        self.pieces = pieces
        self.targets = {label: [j.target for j in piece.jumps] for label, piece in pieces.items()}
        self.graph = graph = Graph(entry, self.targets)
        self.flags: dict[int, str] = {}
        self.after_block: dict[int, list[int]] = defaultdict(list)
        self.after_loop: dict[int, list[int]] = defaultdict(list)
        for label, dominator in graph.dominator.items():
            left = [each for each in self.headers(dominator) if label not in graph.loops[each]]
            if left or len(graph.entering(label)) > 1:
                (self.after_loop[left[0]] if left else self.after_block[dominator]).append(label)
                self.flags[label] = new_flag()

    def headers(self, label: int) -> list[int]:
        """Return the headers of the loops around a block, outermost first."""
        return [header for header, body in self.graph.loops.items() if label in body]

    def region(self, label: int, nodes: list[Node], is_entered: bool = False) -> set[int]:
        """Print a block and those that it dominates."""
        while True:
            if label in self.graph.loops and not is_entered:
                followers, construct = self.after_loop[label], self.loop
            else:
                followers, construct = self.after_block[label], self.block
            nodes += [Assign(self.flags[each], "false") for each in followers]
            due = construct(label, nodes)
            for follower in followers:
                if due != {follower}:
                    nodes.append(guard := If(self.flags[follower], []))
                    due = due - {follower} | self.region(follower, guard.then)
                elif follower != followers[-1]:
                    due = self.region(follower, nodes)
                else:
                    # The rest of a long function is no deeper on Python's stack than its start.
                    label, is_entered = follower, False
                    break
            else:
                return due

    def loop(self, label: int, nodes: list[Node]) -> set[int]:
        nodes.append(loop := Loop([]))
        self.region(label, loop.body, is_entered=True)
        body = self.graph.loops[label]
        due = {target for each in body for target in self.targets[each]} - body
        for outer in self.headers(label)[-2:-1]:
            for target in sorted(due - self.graph.loops[outer]):
                nodes.append(If(self.flags[target], [Break()]))
                due.remove(target)
        return due

    def block(self, label: int, nodes: list[Node]) -> set[int]:
        piece = self.pieces[label]
        nodes += piece.nodes
        arms = [nodes]
        if len(piece.jumps) == 2:
            nodes.append(branch := If(piece.condition, []))
            arms = [branch.then, branch.otherwise]
        due = set()
        for jump, arm in zip(piece.jumps, arms, strict=False):
            due |= self.jump(label, jump, arm)
        return due

    def jump(self, source: int, jump: Jump, nodes: list[Node]) -> set[int]:
        nodes += jump.nodes
        headers = self.headers(source)
        if jump.target not in headers:
            if jump.target not in self.flags:
                return self.region(jump.target, nodes)
            nodes.append(Assign(self.flags[jump.target], "true"))
        if headers and jump.target not in self.graph.loops[headers[-1]]:
            nodes.append(Break())
            return set()
        return {jump.target}


def structured(entry: int, pieces: dict[int, Piece], new_flag: Callable[[], str]) -> list[Node]:
    """Return the statements of a function whose blocks end in at most one place."""
    nodes: list[Node] = []
    _Structurer(entry, pieces, new_flag).region(entry, nodes)
    return nodes
