"""Gives barriers in loops and branches a shape that PoCL compiles correctly.

PoCL turns the code between barriers into loops over work-items. If a loop's own branches share
such a stretch with others, it can make a kernel that never ends, and on many nested barriers it
spends minutes. So a few plain loops get barriers around their branches. Anything more becomes one
loop over numbered phases, which runs about three times slower.
"""

from clearwing.jit._compiler.barriers import BARRIER
from clearwing.jit._compiler.builder import Builder
from clearwing.jit._compiler.tree import Assign, Break, If, Loop, Node, Together, contains, walk

_END = -1
_MOST_PLAIN_LOOPS = 3


class _Splitter:
    """Every condition around a barrier is the same for the whole group, and so is the phase."""

    def __init__(self, following: str) -> None:
        self.following = following
        self.phases: list[list[Node]] = []

    def new(self) -> int:
        self.phases.append([])
        return len(self.phases) - 1

    def go(self, phase: int) -> Assign:
        return Assign(self.following, str(phase))

    def split(self, nodes: list[Node], current: list[Node], then: int, on_break: int) -> None:
        """Add statements to a phase, with as many more as they need, and then go on to `then`."""
        for index, node in enumerate(nodes):
            if isinstance(node, Break):
                current.append(self.go(on_break))
                return
            if node == Together(BARRIER):
                after = then if index == len(nodes) - 1 else self.new()
                current.append(self.go(after))
            elif isinstance(node, If) and _is_exit(node):
                current.append(branch := If(node.code, [self.go(on_break)]))
                current = branch.otherwise
                continue
            elif isinstance(node, If) and (contains(node, Together) or contains(node, Break)):
                after = then if index == len(nodes) - 1 else self.new()
                current.append(branch := If(node.code, []))
                self.split(node.then, branch.then, after, on_break)
                self.split(node.otherwise, branch.otherwise, after, on_break)
            elif isinstance(node, Loop) and contains(node, Together):
                header, after = self.new(), then if index == len(nodes) - 1 else self.new()
                current.append(self.go(header))
                self.split(node.body, self.phases[header], header, after)
            else:
                current.append(node)
                continue
            if index == len(nodes) - 1:
                return
            current = self.phases[after]
        current.append(self.go(then))


def _is_exit(node: Node) -> bool:
    return isinstance(node, If) and node.then == [Break()] and not node.otherwise


def _is_plain(node: Node) -> bool:
    """Say whether this is a loop with one way out."""
    exits = [each for each in node.body if contains(each, Break)] if isinstance(node, Loop) else []
    return len(exits) == 1 and _is_exit(exits[0])


def _fenced(nodes: list[Node], is_loop_body: bool = False) -> list[Node]:
    barrier = Together(BARRIER)
    result: list[Node] = []
    for node in nodes:
        if isinstance(node, Loop) and contains(node, Together):
            added = [barrier, Loop(_fenced([*node.body, barrier], True)), barrier]
        else:
            added = [barrier, node, barrier] if is_loop_body and _is_exit(node) else [node]
        result += added[result[-1:] == added[:1] == [barrier] :]
    return result


def for_pocl(out: Builder, nodes: list[Node]) -> list[Node]:
    """Rewrite statements that have no divergent barrier."""
    around = [e for e in walk(nodes) if isinstance(e, If | Loop) and contains(e, Together)]
    if len(around) <= _MOST_PLAIN_LOOPS and all(map(_is_plain, around)):
        return _fenced(nodes)
    phase, following = out.variable("int", "phase"), out.variable("int", "following")
    splitter = _Splitter(following)
    splitter.split(nodes, splitter.phases[splitter.new()], _END, _END)
    cases = [If(f"({phase} == {number})", each) for number, each in enumerate(splitter.phases)]
    finish = [Together(BARRIER), If(f"({following} == {_END})", [Break()])]
    return [splitter.go(0), Loop([Together(BARRIER), Assign(phase, following), *cases, *finish])]
