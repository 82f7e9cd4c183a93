"""Plans the engine's kernels, for CLEARWING_DUMP_DIR. Each argument is a function or a recording.

It is meant for the test driver's dry run, where nothing is computed.
"""

import ctypes
import itertools
import sys
from pathlib import Path

import numpy as np

from clearwing import _library
from clearwing._command._layers import Layer, random
from clearwing._command._tensor import Tensor, flush, int64s, upload
from clearwing._instruments import Replay
from clearwing._library import binding, enumerator

SUM, PRODUCT, MAX, MIN, MEAN, VARIANCE, ANY, ALL, ARGMAX, ARGMIN = range(10)
HAS_FLOAT64 = _library.in_use()[0].has_float64
FLOATS = ["float32", "float16", "bfloat16", *["float64"] * HAS_FLOAT64]


def plan(*held):
    """Work that nothing holds would vanish."""
    flush()


def cast(x, dtype):
    return Tensor("cw_cast", x, enumerator(dtype))


def stored(dtype, *shape):
    x = cast(random(*shape), dtype)
    flush()
    return x


def swish(x):
    return x.apply("sigmoid").apply("multiply", x)


def gelu(x):
    return x.apply("erfc").apply("multiply", x).apply("multiply", x.apply("tanh"))


def large_products():
    """The products whose main loops are measured, with a batch norm and ReLU in the loads."""
    x, y = random(2048, 2048), random(2048, 2048)
    for transposes in ((False, False), (False, True), (True, False)):
        plan(Tensor("cw_matmul", x, y, *transposes))
    for work in Layer(128, 128, 56, 3, 2).passes(64).values():
        plan(work())


def products():
    """For a profile of one tile."""
    x, y, scale = random(512, 512), random(512, 512), random(512)
    ragged = random(131, 257)
    plan((x.apply("multiply", scale).apply("add", y) @ y).apply("add", x))
    plan(x.apply("multiply", y) @ y.apply("subtract", x))
    plan(gelu(Tensor("cw_matmul", x, y, True, True).apply("add", scale)))
    plan(swish(Tensor("cw_matmul", ragged, ragged, False, True)))
    for layer in (Layer(64, 128, 28, 3, 2), Layer(3, 64, 32, 7, 2), Layer(15, 18, 9, 3, 2, 3)):
        for work in layer.passes(2).values():
            plan(work())


def totals():
    """Batch norm's statistics after a product and a convolution, and the sums of its gradient."""
    x, y, bias, other = random(4096, 64), random(64, 256), random(256), random(4096, 256)
    results = (lambda: (x @ y).apply("add", bias), Layer(64, 128, 56, 3, 2).passes(16)["forward"])
    for work, axes in zip(results, (1, 7), strict=True):
        z = work()
        plan(z, [Tensor("cw_reduce", kind, z, axes, False) for kind in (MEAN, VARIANCE)])
    z = x @ y
    gated = z.apply("multiply", other.apply("multiply", bias).apply("sign"))
    terms = [gated, gated.apply("multiply", other.apply("subtract", bias))]
    sums = [Tensor("cw_reduce", SUM, each, 1, False) for each in terms]
    del gated, terms
    plan(z, sums)


def other_products():
    for dtype in [*FLOATS[1:], "int32", "int64"]:
        x = stored(dtype, 1024, 1024)
        plan(x @ x)
    x, y, scale = random(16, 256), random(256, 256), random(256)
    plan(gelu(Tensor("cw_matmul", x.apply("multiply", scale), y, False, True).apply("add", x)))
    plan(Tensor("cw_matmul", random(256, 16), swish(y), True, False))
    depthwise = [Layer(96, 96, 28, *window, 96) for window in itertools.product((3, 5, 7), (1, 2))]
    for layer in (Layer(128, 128, 28, 3), Layer(32, 64, 28, 9, 3, 32), *depthwise):
        for work in layer.passes(16).values():
            plan(work())
            plan(swish(work()))


def thin_products():
    """Few rows, or few columns, over weights of each size, and over packed and scaled nibbles."""
    for dtype, rows in itertools.product([*FLOATS, "int8"], (1, 2, 4, 8)):
        x, weights = stored(dtype, rows, 1024), stored(dtype, 1024, 1024)
        plan(x @ weights)
        plan(Tensor("cw_matmul", weights, x, False, True))
    x, matrices = random(1, 768), [random(768, 768) for _ in range(4)]
    plan([x @ each for each in matrices])
    for rows in (1, 8):
        x, ragged = random(rows, 4097), stored("int8", 4097, 4097)
        plan(gelu(x @ ragged), Tensor("cw_matmul", x, ragged, False, True))
        plan(Tensor("cw_matmul", random(1 << 16, rows), random(1 << 16, 64), True, False))
        packed, groups = stored("int8", 1024, 512, 1), stored("int32", 1024)
        x, zeros, scales, bits = (
            random(rows, 1024),
            random(8, 1024),
            random(8, 1024),
            stored("int8", 1),
        )
        nibbles = [packed.apply(op, bits) for op in ("bitwise_and", "shift_right")]
        parts = (ctypes.c_void_p * 2)(*(each._as_parameter_ for each in nibbles))
        whole = Tensor("cw_reshape", Tensor("cw_concatenate", 2, parts, 2), 2, int64s([1024, 1024]))
        result = x @ whole.apply("subtract", zeros.take(groups)).apply(
            "multiply", scales.take(groups)
        )
        del nibbles, whole
        plan(result)


def attention():
    """Causal; with a mask, a bias and dropout, at odd sizes; and with deep heads of 16 bits."""
    key, counter = upload(np.ones(1, np.uint64)), upload(np.ones(2, np.uint64))
    cases = ("float32", 256, 64, 0), ("float32", 197, 38, 1), ("float16", 256, 128, 1)
    for dtype, length, depth, has_extras in cases:
        gradient, *held = (stored(dtype, 2, 4, length, depth) for _ in range(4))
        if has_extras:
            grid = int64s([2, 4, length, length])
            held += stored(dtype, 4, length, length), stored("bool", 2, 1, 1, length)
            held.append(Tensor("cw_random", 1, enumerator("float32"), 4, grid, key, counter))
        operands = [each._as_parameter_ for each in held]
        given = binding.cw_attention(*operands, scale=0.125, is_causal=True)
        gradients = (ctypes.c_void_p * 3)()
        output = Tensor("cw_attend_with_gradients", given, gradient, gradients)
        del held
        plan(output)


def elementwise():
    """Every op, in kernels of eight."""
    name_of = _library.library.cw_op_name
    ops = range(binding.CW_OP_COUNT)
    wide = ["float64", "complex128"] * HAS_FLOAT64
    for dtype in ("float32", "float16", "int8", "int32", "int64", "complex64", *wide):
        x, y = stored(dtype, 4096), stored(dtype, 4096)
        operands = (ctypes.c_void_p * 4)(*(each._as_parameter_ for each in (x, y, x, y)))
        results = []
        for op in ops:
            try:
                results.append(Tensor("cw_elementwise", op, operands))
            except NotImplementedError:
                assert dtype != "float32" or b"_" in name_of(op) or name_of(op) in b"POPCOUNT GCD"
            if len(results) == 8 or op == ops[-1]:
                plan(results)
                results.clear()
    key, counter = upload(np.ones(1, np.uint64)), upload(np.ones(2, np.uint64))
    for distribution, dtype in itertools.product((1, 2), FLOATS):
        dtype_number = enumerator(dtype)
        plan(Tensor("cw_random", distribution, dtype_number, 1, int64s([4096]), key, counter))


def lone_bytes():
    """Mesa 25.0's LLVM can crash or hang on a `?:` of scalar chars."""
    x, y = stored("int8", 37, 15), stored("int8", 37, 15)
    for op in ("abs", "sign"):
        plan(x.apply(op))
    for op in ("floor_divide", "remainder", "power", "gcd", "shift_left", "shift_right"):
        plan(x.apply(op, y))
    rows = stored("int32", 37)
    for each in (x, *(stored(dtype, 37, 15) for dtype in ("uint8", "bool", "int16"))):
        plan(Tensor("cw_pad", each, int64s([1, 1]), int64s([1, 1]), None))
        plan(each.take(rows))
    plan([Tensor("cw_reduce", kind, x, 1, False) for kind in (SUM, MAX, ARGMIN)])
    plan(Tensor("cw_scan", MAX, x, 1), Tensor("cw_sort", x, True))
    plan(Tensor("cw_scatter", 1, x, rows, y), Tensor("cw_matmul", x, y, True, False))


def shared_launches():
    """A light formula, which has the most pieces, and one as long as an optimiser's."""
    xs = [[random(4096 * size) for _ in range(4)] for size in range(1, 5)]
    plan([x.apply("negative") for x, *_ in xs])
    means = [(m.apply("add", g), v.apply("add", g.apply("square")), w) for g, m, v, w in xs]
    plan(means, [w.apply("subtract", m.apply("divide", v.apply("sqrt"))) for m, v, w in means])


def unaligned_vectors():
    """A read and a write that start at odd places."""
    for dtype in (*FLOATS, "uint8"):
        x = stored(dtype, 4100)
        part = Tensor("cw_slice", x, int64s([1]), int64s([4096]), None).apply("square")
        layout = binding.cw_layout(1, 3, (4096,), (1,))
        plan(Tensor("cw_update", stored(dtype, 4100), layout, part))


def float64_quotient():
    x = stored(FLOATS[-1], 4096)
    plan(x.apply("divide", stored(FLOATS[-1], 4096)))


def reductions():
    for dtype in ("float32", "int64", *["float64"] * HAS_FLOAT64):
        x = stored(dtype, 4096, 256)
        moments = [MEAN, VARIANCE] * (dtype != "int64")
        for axes, kinds in itertools.product((1, 2, 3), ([SUM, *moments], [MAX, ARGMIN], [ANY])):
            plan([Tensor("cw_reduce", kind, x, axes, False) for kind in kinds])


def rows():
    """Softmax, and a norm with two reductions in its first stage."""
    for dtype, length in itertools.product(FLOATS, (768, 1001)):
        x, scale = stored(dtype, 512, length), stored(dtype, length)
        plan(Tensor("cw_softmax", x, 2, 0))
        mean, variance = (Tensor("cw_reduce", kind, x, 2, True) for kind in (MEAN, VARIANCE))
        y = x.apply("subtract", mean).apply("multiply", variance.apply("rsqrt"))
        y = y.apply("multiply", scale).apply("add", scale)
        plan(y)


def orderings():
    for dtype in ("float32", "int64"):
        for shape in ((4, 20), (4, 5000), (1, 1 << 21)):
            x = stored(dtype, *shape)
            plan(Tensor("cw_argsort", x, False), Tensor("cw_sort", x, True))
            plan(Tensor("cw_scan", SUM, x, 1), Tensor("cw_scan", MAX, x, 0))
        for count, mode in itertools.product((100, 100_000), range(2)):
            table, rows = stored(dtype, 1000, 8), stored("int64", count)
            plan(Tensor("cw_scatter", mode, table, rows, table.take(rows)))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        if argument.endswith(".rec"):
            Replay(Path(argument), resident=True).checked_step()
        else:
            globals()[argument]()
