"""Barriers in loops, branches and functions, through each way of running a kernel of one's own.

The reference is the same program in Python, where each thread is a generator.
"""

import itertools
import random

import numpy as np
import pytest
from tiers import among

import clearwing.array as cp
from clearwing import opencl as cl
from clearwing.array import _core

GROUP, GROUPS = 16, 3


def through_raw_kernel(source, x, block, _):
    on_device = cp.asarray(x)
    cp.RawKernel(source, "k")((x.size // block,), (block,), (on_device, 3))
    return on_device.get()


def through_cuda(source, x, block, context):
    source = source.replace("local int s[", "__shared__ int s[").replace("kernel ", "__global__ ")
    return through_raw_kernel("#define global\n#define local\n" + source, x, block, context)


def through_the_engine(source, x, block, _):
    head = (
        "(global char *base, ulong offset, int n) { global int *x = (global int *)(base + offset);"
    )
    on_device = cp.asarray(x)
    kernel = _core.Kernel(0, "k", source.replace("(global int *x, int n) {", head))
    kernel.launch((x.size // block,), (block,), (on_device, np.int32(3).tobytes()), "ur")
    return on_device.get()


def through_the_bindings(source, x, block, context):
    buffer, result = context.create_buffer(cl.CL_MEM_COPY_HOST_PTR, x), np.empty_like(x)
    kernel = context.create_program(source).get_kernel("k")
    kernel.set_args(buffer, np.int32(3))
    queue = context.create_queue(context.devices[0])
    queue.execute_kernel(kernel, [x.size], [block])
    queue.read_buffer(buffer, result)
    return result


WAYS = [through_cuda, through_raw_kernel, through_the_engine, through_the_bindings]
STEP = "SYNC; if (t % (2 * d) == 0) s[t] += s[t + d];"
SUM = f"for (int d = 1; d < get_local_size(0); d *= 2) {{ {STEP} }}"


def block_sum(steps, before=""):
    return f"""
    #define SYNC barrier(CLK_LOCAL_MEM_FENCE)
    {before}
    kernel void k(global int *x, int n) {{
      local int s[256];
      int t = get_local_id(0);
      s[t] = x[get_global_id(0)];
      {steps}
      if (t == 0) x[get_global_id(0)] = s[0];
    }}"""


@pytest.mark.parametrize("run", WAYS)
@pytest.mark.known_fault
def test_the_textbook_block_sum(run, context):
    assert run(block_sum(SUM), np.ones(512, np.int32), 256, context)[::256].tolist() == [256, 256]


SHAPES = {
    "a macro": ("ADD(s, 2);", f"#define ADD(s, two) {SUM.replace('2', 'two')}"),
    "a macro's head": (
        "EACH(d) { SYNC; FIRST_OF(2 * d) { s[t] += s[t + d]; } }",
        "#define EACH(d) for (int d = 1; d < 256; d *= 2)\n#define FIRST_OF(n) if (t % (n) == 0)",
    ),
    "a macro's function": (
        "add(s, t);",
        f"#define DEFINE(name) void name(local int *s, int t) {{ {SUM} }}\nDEFINE(add)",
    ),
    "a macro that pastes": (
        "ADD(s, );",
        f"#define ADD(first, rest) {SUM.replace('s[t]', 'first##rest[t]')}",
    ),
    "a macro of many arguments": (
        "EACH(int d = 1; d < 256; d *= 2) { SYNC; if (t % (2 * d) == 0) s[t] += s[t + d]; }",
        "#define EACH(...) for (__VA_ARGS__)",
    ),
    "a macro that depends on the driver": (
        "ADD;",
        "#if defined(cl_khr_byte_addressable_store) && __OPENCL_VERSION__ >= CL_VERSION_1_2\n"
        f"#define ADD {SUM}\n#else\n#define ADD return\n#endif",
    ),
    "a macro that depends on the compiler": (
        "ADD;",
        f"#if LONG_MAX > INT_MAX\n#define ADD {SUM}\n#else\n#define ADD return\n#endif",
    ),
    "brackets in both arms of a directive": (
        "\n#ifdef NONE\nfor (;;) {\n#else\n"
        f"for (int d = 1; d < get_local_size(0); d *= 2) {{\n#endif\n{STEP} }}",
        "",
    ),
    "a directive in a statement": (SUM.replace("d *= 2", "\n#ifndef NONE\nd *= 2\n#endif\n"), ""),
    "directives": (f"\n#if 0\nSYNC; return;\n#else\n#pragma unroll\n{SUM}\n#endif\n", ""),
    "an early return": (
        "if (t >= 200) { s[t] = 0; return; } "
        f"if (t < 56) s[t] += x[get_global_id(0) + 200]; {SUM}",
        "",
    ),
    "a barrier that is never reached": (
        f"int own = s[t]; s[t] = 0; for (int i = 0; i <= t; i++) {{ if (n < 0) SYNC; "
        f"if (i == t) s[t] = own; }} {SUM}",
        "",
    ),
    "an early return before a call": (
        "if (t >= 200) { s[t] = 0; return; } if (t < 56) s[t] += x[get_global_id(0) + 200]; "
        "s[t] = added(s, t);",
        f"int added(local int *s, int t) {{ {SUM} return s[t]; }}",
    ),
    "a call that only some make, and that does not wait": (
        f"if (t % 2 == 0) s[t] += taken(s, t + 1, n < 0); {SUM}",
        "int taken(local int *s, int t, int waits) { if (waits) SYNC; "
        "int v = s[t]; s[t] = 0; return v; }",
    ),
    "a variable with the kernel's name": (
        f"{SUM} int k = 1; if (t == 0) s[0] -= 1; SYNC; if (t == 0) atomic_add(s, k); SYNC;",
        "",
    ),
    "a flag": (
        f"local int found; found = 0; SYNC; if (t == 7) found = 1; SYNC; s[t] *= found; {SUM}",
        "",
    ),
    "a switch": (f"switch (n) {{ case 3: {SUM} break; default: s[t] = 0; }}", ""),
    "a goto": (
        f"int d = 1; again: {STEP} d *= 2; if (d < get_local_size(0)) goto again;",
        "",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_block_sum_in_other_words(shape, context):
    x = np.random.default_rng(0).integers(0, 100, 512, np.int32)
    sums = through_the_bindings(block_sum(*SHAPES[shape]), x, 256, context)[::256]
    np.testing.assert_array_equal(sums, x.reshape(2, 256).sum(1))


@pytest.mark.parametrize("run", [through_cuda, through_raw_kernel])
def test_a_flag_that_all_clear_and_one_sets(run, context):
    source = block_sum("SYNC; s[0] = 0; SYNC; if (t == 7) s[0] = 1; SYNC;")
    source = source.replace("s[t] = x[get_global_id(0)];", "")
    assert run(source, np.full(64, 5, np.int32), 64, context)[0] == 1


@pytest.mark.known_fault
def test_a_branch_that_never_changes_right_after_a_barrier(context):
    source = """kernel void k(global int *x, int n) {
      local int s[256], other[256];
      int t = get_local_id(0), held[2] = {0, 0};
      bool is_late = t >= 2;
      s[t] = 0;
      for (int j = 0; j < n; j++) {
        if (t / 16 == j % 16) for (int r = 0; r < 2; r++) other[r * 16 + t % 16] = held[r];
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((int)get_local_id(0) < 3) {
          s[t] = 1;
          if (is_late ? t < n + 9 : get_group_id(0) == 0 && t >= j && t < n + 3) x[t * (long)n] = 7;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int r = 0; r < 2; r++) held[r] += s[r * 16 + t % 16];
      }
      barrier(CLK_GLOBAL_MEM_FENCE);
      x[t] = s[t];
    }"""
    marks = through_the_bindings(source, np.zeros(256, np.int32), 256, context)
    assert marks.nonzero()[0].tolist() == [0, 1, 2]


def test_barriers_in_a_header(context, upload, download, queue, tmp_path):
    header = f"#pragma once\nvoid add(local int *s, int t) {{ {SUM} }}\n"
    (tmp_path / "add.h").write_text(header)
    source = block_sum("add(s, t);", '#include "add.h"\n#include "add.h"')
    kernel = context.create_program(source, [tmp_path]).get_kernel("k")
    kernel.set_args(x := upload(np.ones(256, np.int32)), np.int32(3))
    queue.execute_kernel(kernel, [256], [256])
    assert download(x, np.int32)[0] == 256


def test_a_kernel_that_macros_name_from_an_option(context, upload, download, queue):
    kernel = " ".join(block_sum(SUM).split("\n")[3:]).replace("void k(", "void sum_##T(")
    source = f"""#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
    #define DEFINE_FOR(T) {kernel}
    #define DEFINE(T) DEFINE_FOR(T)
    DEFINE(TYPE)"""
    kernel = context.create_program(source, options="-D TYPE=int").get_kernel("sum_int")
    kernel.set_args(x := upload(np.ones(256, np.int32)), np.int32(3))
    queue.execute_kernel(kernel, [256], [256])
    assert download(x, np.int32)[0] == 256


def test_a_barrier_that_only_an_option_spells(context, upload, download, queue):
    source = block_sum(SUM.replace("SYNC", "WAIT")).replace("barrier", "unused")
    options = '-D WAIT="barrier( CLK_LOCAL_MEM_FENCE )"'
    kernel = context.create_program(source, options=options).get_kernel("k")
    kernel.set_args(x := upload(np.ones(256, np.int32)), np.int32(3))
    queue.execute_kernel(kernel, [256], [256])
    assert download(x, np.int32)[0] == 256


def test_a_mistake_beside_a_barrier_is_reported_on_its_own_line(context):
    source = block_sum(f"{SUM}\n\nunknown = 1;")
    line = source[: source.index("unknown")].count("\n") + 1
    for run in (through_the_engine, through_the_bindings):
        with pytest.raises(RuntimeError, match=rf":{line}:\d+: .*unknown"):
            run(source, np.ones(256, np.int32), 256, context)


class Writer:
    """Writes random statements as C and as Python. All threads of a group meet each barrier."""

    def __init__(self, seed):
        self.random, self.names, self.functions = random.Random(seed), itertools.count(), []

    def uniform(self, counters):
        return f"({self.random.choice(['g', 'n', *counters * 2])} + g) % {self.random.choice('23')}"

    def varying(self):
        return self.random.choice(("t == 0", "t % 2", "t < 5", "v % 3 == 0", "t > v % 16"))

    def work(self):
        step = f"v = (v * {self.random.randint(2, 9)} + t) % 1009"
        test, count = self.varying(), self.random.choice(("n", "t % 4", "g"))
        loop = f"for (int i = 0; i < {count}; i++) v = (v * 3 + i) % 1009;"
        in_python = f"for i in range({count}): v = (v * 3 + i) % 1009"
        return self.random.choice(
            (
                (f"{step};", [step]),
                (f"if ({test}) {step};", [f"if {test}: {step}"]),
                (loop, [in_python]),
                (f"if ({test}) {loop}", [f"if {test}:", f"  {in_python}"]),
            )
        )

    def exchange(self):
        test, read = self.varying(), f"v += s[(t + {self.random.randint(1, 15)}) % 16] % 50"
        text = f"SYNC; s[t] = v; SYNC; if ({test}) {read};"
        return text, ["yield", "s[t] = v", "yield", f"if {test}: {read}"]

    def block(self, depth, counters, is_last):
        """With `is_last`, no barrier follows in the function, so any thread may return."""
        count = self.random.randint(1, 3)
        parts = [self.statement(depth, counters, is_last and i == count - 1) for i in range(count)]
        if is_last and self.random.random() < 0.5:
            test = self.varying()
            parts += [(f"if ({test}) LEAVE;", [f"if {test}: return v"]), self.work()]
        lines = [f"  {line}" for _, lines in parts for line in lines]
        return "{ " + "\n".join(text for text, _ in parts) + " }", lines

    def statement(self, depth, counters, is_last):
        nested = ["if", "if", "loop", "loop", "call"] * bool(depth)
        kind = self.random.choice(["work", "exchange", "exchange", "jump", *nested])
        test = self.uniform(counters)
        if kind == "jump":
            word = self.random.choice(["LEAVE", *["break", "continue"] * 2 * bool(counters)])
            return f"if ({test}) {word};", [f"if {test}: {word.replace('LEAVE', 'return v')}"]
        if kind == "if":
            text, lines = self.block(depth - 1, counters, is_last)
            if self.random.random() < 0.5:
                other, more = self.block(depth - 1, counters, is_last)
                text, lines = f"{text} else {other}", [*lines, "else:", *more]
            return f"if ({test}) {text}", [f"if {test}:", *lines]
        if kind == "loop":
            return self.loop(depth, counters)
        return self.call(depth) if kind == "call" else getattr(self, kind)()

    def loop(self, depth, counters):
        j, count = f"j{next(self.names)}", self.random.choice(("n", "g", "2", "n + g"))
        text, lines = self.block(depth - 1, [*counters, j], False)
        if self.random.random() < 0.3:
            test, (work, more) = self.varying(), self.work()
            text = f"{{ {text} if ({test}) continue; {work} }}"
            lines += [f"  if {test}: continue", *(f"  {line}" for line in more)]
        text, turns = self.random.choice(
            (
                (f"for (int {j} = 1; {j} <= {count}; {j}++) {text}", count),
                (f"int {j} = 0; while ({j}++ < {count}) {text}", count),
                (f"int {j} = 1; do {text} while ({j}++ < {count});", f"max({count}, 1)"),
            )
        )
        return text, [f"for {j} in range(1, {turns} + 1):", *lines]

    def function(self, depth):
        name, (text, lines) = f"f{next(self.names)}", self.block(depth, [], True)
        python = "\n".join([f"def {name}(s, t, g, n, v):", *lines, "  return v", "  yield\n"])
        return name, text, python

    def call(self, depth):
        name, text, python = self.function(depth - 1)
        text = f"int {name}(local int *s, int t, int g, int n, int v) {{ {text} return v; }}\n"
        self.functions.append((text.replace("LEAVE", "return v"), python))
        call = f"{name}(s, t, g, n, v)"
        return self.random.choice(
            (
                (f"v = {call};", [f"v = yield from {call}"]),
                (f"if ({call} % 2) v++;", [f"v += (yield from {call}) % 2"]),
            )
        )


def random_program(seed, x):
    """Return a kernel's source, and what it makes of `x`."""
    writer = Writer(seed)
    text = ""
    while not 2 <= text.count("s[t] = v") <= 6:
        writer.functions.clear()
        name, text, python = writer.function(3)
    source = f"""#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
    {"".join(text for text, _ in writer.functions)}
    kernel void k(global int *x, int n) {{
      local int s[16];
      int t = get_local_id(0), g = get_group_id(0), v = x[g * 16 + t];
      {text.replace("LEAVE", "{ x[g * 16 + t] = v; return; }")}
      x[g * 16 + t] = v;
    }}"""
    names, expected = {}, x.reshape(GROUPS, GROUP).tolist()
    exec("".join(python for _, python in writer.functions) + python, names)

    def thread(shared, group, t):
        expected[group][t] = yield from names[name](shared, t, group, 3, expected[group][t])

    for group in range(GROUPS):
        shared = [0] * GROUP
        list(itertools.zip_longest(*(thread(shared, group, t) for t in range(GROUP))))
    return source, np.ravel(expected)


@among("seed", range(200), quick=(1, 2, 4, 7, 38))
def test_random_control_flow_around_barriers(seed, context):
    x = np.arange(GROUPS * GROUP, dtype=np.int32)
    source, expected = random_program(seed, x)
    # CUDA C may refuse barriers in both branches of an `if` that it cannot prove uniform.
    ways = WAYS[1:] if " else " in source else WAYS
    result = ways[seed % len(ways)](source, x, GROUP, context)
    np.testing.assert_array_equal(result, expected, source)
