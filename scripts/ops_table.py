"""Prints docs/ops.md from the TensorFlow device's registrations. `make docs` runs it."""

import collections

from clearwing.tensorflow import supported_ops

INTRODUCTION = """\
# Supported TensorFlow ops

`make docs` generates this page from the device's registrations. Other ops, and other dtypes,
[fall back to the CPU](tensorflow.md#fallbacks). Ops that touch no elements, such as `Shape` or
`ReadVariableOp`, use TensorFlow's own kernels. A device without float64 drops that and complex128.

| Dtypes | Ops |
|---|---|"""

GROUPS = {
    "integers": {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "signed integers": {f"int{bits}" for bits in (8, 16, 32, 64)},
    "floats": {"float16", "bfloat16", "float32", "float64"},
    "complex": {"complex64", "complex128"},
}


def describe(dtypes: set[str]) -> str:
    words = []
    for name, members in GROUPS.items():
        if members <= dtypes:
            words.append(name)
            dtypes -= members
    return ", ".join(words + sorted(dtypes))


rows = collections.defaultdict(list)
for op, dtypes in sorted(supported_ops().items()):
    rows[describe(set(dtypes))].append(op)
print(INTRODUCTION)
for dtypes_text, ops in sorted(rows.items(), key=lambda row: -len(row[1])):
    print(f"| {dtypes_text} | {', '.join(ops)} |")
