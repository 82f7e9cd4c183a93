"""Rewrites a kernel with barriers so that one work-item does a whole group's work, without any.

Each stretch between barriers becomes a loop over the group's threads. PoCL would do the same, but
with barriers in loops or branches its result can be wrong, or never end, or take minutes to make.
"""

import itertools
from collections import Counter

from clearwing.jit._compiler.barriers import BARRIER, varying_variables
from clearwing.jit._compiler.builder import Builder
from clearwing.jit._compiler.tree import (
    Assign,
    Break,
    Effect,
    If,
    Loop,
    Node,
    Together,
    contains,
    variables,
    walk,
)


class _Serializer:
    def __init__(self, out: Builder, nodes: list[Node]) -> None:
        self.out = out
        self.private = {each.name for each in out.declarations.values() if each.space == "private"}
        self.varying = varying_variables(nodes, self.private)
        # For each variable, how many stretches name it.
        self.stretches: Counter[str] = Counter()

    def stretch(self, nodes: list[Node]) -> list[Node]:
        inner = [each for each in walk(nodes) if isinstance(each, Assign | Effect | Together | If)]
        assigned = {getattr(each, "target", None) or "" for each in inner} - {""}
        self.stretches.update(assigned.union(*(variables(each.code) for each in inner)))
        # The threads share a variable that is the same for all, so each starts it afresh.
        saves = [
            Assign(self.out.variable(self.out.variables[name], "saved"), name)
            for name in sorted(assigned - self.varying)
        ]
        restores = [Assign(each.code, each.target) for each in saves]
        return [*saves, Loop([*restores, *nodes], "cw_for_each_thread")]

    def serialized(self, nodes: list[Node]) -> list[Node]:
        result: list[Node] = []
        for is_shared, group in itertools.groupby(nodes, _concerns_group):
            run = list(group)
            if not is_shared:
                result += self.stretch(run)
                continue
            for node in run:
                if isinstance(node, If):
                    result.append(If(node.code, *map(self.serialized, (node.then, node.otherwise))))
                elif isinstance(node, Loop):
                    result.append(Loop(self.serialized(node.body)))
                elif isinstance(node, Break):
                    result.append(node)
                elif node != Together(BARRIER):
                    result += self.stretch([node])
        return result


def _concerns_group(node: Node) -> bool:
    return contains(node, Together) or contains(node, Break)


def serialized(out: Builder, nodes: list[Node]) -> tuple[list[Node], set[str]]:
    """Rewrite statements with no divergent barrier. Also name what each thread needs its own of."""
    serializer = _Serializer(out, nodes)
    nodes = serializer.serialized(nodes)
    lasting = {name for name in serializer.varying if serializer.stretches[name] > 1}
    return nodes, lasting | serializer.private
