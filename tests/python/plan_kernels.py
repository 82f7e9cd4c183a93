"""Plans typical kernels, so that CLEARWING_DUMP_DIR receives their sources, and runs none.

With the argument `products` it plans the tiled products, and with `others` everything else.
"""

import sys

import pytest

from clearwing._command._layers import Layer, random
from clearwing._command._tensor import Tensor, flush

MEAN, VARIANCE, MAX = 4, 5, 2


def plan(*works):
    """A plan reserves memory before it compiles, and this one asks for too much."""
    column, row = random(1 << 15, 4), random(4, 1 << 15)
    for work in works:
        held = [work(), column @ row]
        with pytest.raises(MemoryError):
            flush()
        held.clear()


def products():
    x, y, scale = random(512, 512), random(512, 512), random(512)
    stem = Layer(3, 64, 32, 7, 2).passes(2)
    plan(
        lambda: (x.apply("multiply", scale).apply("add", y) @ y).apply("add", x),
        lambda: Tensor("cw_matmul", x, y, True, True).apply("maximum", x),
        *Layer(64, 128, 28, 3, 2).passes(2).values(),
        *stem.values(),
    )


def others():
    for layer in (
        Layer(128, 128, 28, 3),
        *(Layer(96, 96, 28, size, stride, 96) for size, stride in ((3, 1), (3, 2), (5, 2), (7, 1))),
        Layer(32, 64, 28, 9, 3, 32),
    ):
        plan(*layer.passes(4).values())
    x, y, scale = random(8, 28, 28, 96), random(8, 28, 28, 96), random(96)
    plan(
        lambda: x.apply("multiply", scale).apply("sigmoid").apply("multiply", y),
        lambda: x.apply("divide", y.apply("sqrt").apply("add", scale)).apply("tanh"),
        lambda: x.apply("multiply", y).sum(0, 1, 2),
        lambda: [Tensor("cw_reduce", kind, x, 0b0111, False) for kind in (MEAN, VARIANCE)],
        lambda: x.apply("subtract", Tensor("cw_reduce", MAX, x, 0b1000, True)).apply("exp").sum(3),
    )


if __name__ == "__main__":
    {"products": products, "others": others}[sys.argv[1]]()
