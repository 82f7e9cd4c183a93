"""Makes every work-item of a group reach every barrier, which OpenCL requires and CUDA does not.

Where a barrier lies under a condition that can differ within a group, the condition moves onto the
statements around the barrier. A loop around such a barrier goes on until the whole group is done.
Kernels whose barriers are provably reached by all are left as they are.
"""

import itertools

from clearwing.jit._compiler.builder import Builder
from clearwing.jit._compiler.tree import (
    Assign,
    Break,
    Effect,
    If,
    Loop,
    Node,
    Stop,
    Together,
    contains,
    negated,
    variables,
    walk,
)

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
_WORK_ITEM_FUNCTIONS = ("get_local_id", "get_global_id", "cw_warp_")


def _without(kind: type, nodes: list[Node], flag: str) -> list[Node]:
    """Replace each `Break` or `Stop` by lowering a flag, on which all that follows depends."""
    result: list[Node] = []
    current, is_guarded = result, True
    for node in nodes:
        if not is_guarded:
            result.append(If(flag, current := []))
        is_guarded = not contains(node, kind)
        if is_guarded:
            current.append(node)
        elif isinstance(node, If):
            arms = (_without(kind, each, flag) for each in (node.then, node.otherwise))
            current.append(If(node.code, *arms))
        elif isinstance(node, Loop):
            current.append(Loop([*_without(kind, node.body, flag), If(negated(flag), [Break()])]))
        else:
            current.append(Assign(flag, "false"))
    return result


class _Uniformity:
    """Finds the variables that can differ within a group."""

    def __init__(self, nodes: list[Node]) -> None:
        self.varying: set[str] = set()
        known = -1
        while known != len(self.varying):
            known = len(self.varying)
            self.mark(nodes, False)

    def varies(self, code: str) -> bool:
        is_source = any(name in code for name in _WORK_ITEM_FUNCTIONS)
        return is_source or not self.varying.isdisjoint(variables(code))

    def splits(self, nodes: list[Node]) -> bool:
        """Say whether some work-items can leave the loop with this body before others."""
        branches = (each for each in walk(nodes, into_loops=False) if isinstance(each, If))
        return any(self.varies(each.code) and contains(each, Break) for each in branches)

    def mark(self, nodes: list[Node], is_divergent: bool) -> None:
        for node in nodes:
            if isinstance(node, If):
                self.mark(node.then + node.otherwise, is_divergent or self.varies(node.code))
            elif isinstance(node, Loop):
                self.mark(node.body, is_divergent or self.splits(node.body))
            elif isinstance(node, Effect | Assign) and node.target:
                is_loaded = isinstance(node, Effect) or node.reads_memory
                if is_divergent or is_loaded or self.varies(node.code):
                    self.varying.add(node.target)


class _Converger(_Uniformity):
    def __init__(self, out: Builder, nodes: list[Node]) -> None:
        super().__init__(nodes)
        self.out = out
        self.votes = self.turn = ""

    def converged(self, nodes: list[Node], active: str | None) -> list[Node]:
        """Rewrite statements that only the `active` work-items run, or all if that is None."""
        result: list[Node] = []
        for waits, group in itertools.groupby(nodes, lambda node: contains(node, Together)):
            run = list(group)
            if not waits:
                result += [If(active, run)] if active else run
                continue
            for node in run:
                if isinstance(node, If):
                    result += self.branch(node, active)
                elif isinstance(node, Loop):
                    result += self.loop(node, active)
                else:
                    result.append(node)
        return result

    def branch(self, node: If, active: str | None) -> list[Node]:
        if active is None and not self.varies(node.code):
            return [If(node.code, *(self.converged(a, None) for a in (node.then, node.otherwise)))]
        flags: list[Node] = []
        arms: list[Node] = []
        for condition, arm in ((node.code, node.then), (negated(node.code), node.otherwise)):
            flag = self.out.variable("bool", "active")
            flags.append(Assign(flag, f"({active} && {condition})" if active else condition))
            arms += self.converged(arm, flag)
        return flags + arms

    def loop(self, node: Loop, active: str | None) -> list[Node]:
        if active is None and not self.splits(node.body):
            return [Loop(self.converged(node.body, None))]
        if not self.votes:
            self.votes = self.out.storage("votes", "local", "uint", 2)
            self.turn = self.out.variable("uint", "turn")
        running = self.out.variable("bool", "running")
        vote: list[Node] = [
            Assign(self.turn, f"({self.turn} + 1)"),
            Effect(f"cw_turn_stay_uint({self.votes}, {self.turn}, {running})"),
            Together(BARRIER),
        ]
        body = self.converged(_without(Break, node.body, running), running)
        count = If(negated(f"cw_turn_anyone_uint({self.votes}, {self.turn})"), [Break()])
        return [Assign(running, active or "true"), *vote, Loop([count, *body, *vote])]


def converged(out: Builder, nodes: list[Node]) -> list[Node]:
    """Return a kernel's statements with the same effects, and with no divergent barrier."""
    if not any(isinstance(node, Together) for node in walk(nodes)):
        return nodes
    alive = out.variable("bool", "alive")
    nodes = [Assign(alive, "true"), *_without(Stop, nodes, alive)]
    converger = _Converger(out, nodes)
    nodes = converger.converged(nodes, None)
    return [Assign(converger.turn, "0"), *nodes] if converger.turn else nodes
