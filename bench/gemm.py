"""Times matrix products beside a peer's, in one run.

The peer is cuBLAS through PyTorch on a GPU, with TF32 off, and TensorFlow's own kernel on a CPU.
Times are by the host's clock: medians of rounds that alternate between the two.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import clearwing
from clearwing import _library
from clearwing._command._tensor import Tensor, flush, relative_error, upload

ROUNDS = 9
PRODUCTS_A_ROUND = 5
TOLERANCES = {"float32": 1e-5, "float16": 1e-3}

# A product of two transposable matrices, and what waits for it.
Contender = tuple[Callable[[bool, bool], Any], Callable[[], Any]]


def ours(a: Any, b: Any) -> Contender:
    x, y = upload(a), upload(b)

    def multiply(transpose_a: bool, transpose_b: bool) -> Tensor:
        launches = _library.library.cw_counter(b"launches")
        result = Tensor("cw_matmul", x, y, transpose_a, transpose_b)
        flush()
        assert _library.library.cw_counter(b"launches") > launches
        return result

    return multiply, clearwing.synchronize


def cublas(a: Any, b: Any) -> Contender:
    torch = importlib.import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    x, y = torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda()
    return lambda tx, ty: (x.T if tx else x) @ (y.T if ty else y), torch.cuda.synchronize


def tensorflow(a: Any, b: Any) -> Contender:
    tf = importlib.import_module("tensorflow")
    x, y = tf.constant(a), tf.constant(b)
    return lambda tx, ty: tf.matmul(x, y, tx, ty), lambda: None


def seconds(contender: Contender, transposes: tuple[bool, bool]) -> float:
    multiply, wait = contender
    start = time.perf_counter()
    for _ in range(PRODUCTS_A_ROUND):
        multiply(*transposes)
    wait()
    return (time.perf_counter() - start) / PRODUCTS_A_ROUND


def compare(size: int, dtype: str, peer: Callable[[Any, Any], Contender]) -> None:
    a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32).astype(dtype)
    contenders = ours(a, b), peer(a, b)
    for name, transposes in (
        ("A B", (False, False)),
        ("A B'", (False, True)),
        ("A' B", (True, False)),
    ):
        left, right = (m.T if flip else m for m, flip in zip((a, b), transposes, strict=True))
        rows = slice(None, None, size // 16 + 1)
        expected = left[rows].astype(np.float64) @ right
        error = relative_error(contenders[0][0](*transposes).numpy()[rows], expected)
        assert error < TOLERANCES[dtype]
        rounds = [[seconds(each, transposes) for each in contenders] for _ in range(ROUNDS)]
        rates = [2 * size**3 / statistics.median(each) / 1e9 for each in zip(*rounds, strict=True)]
        figures = f"{rates[0]:,.0f} | {rates[1]:,.0f} | {rates[0] / rates[1]:.2f}"
        print(f"| {size} | {dtype} | {name} | {figures} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", help="default: 4096, or 1024 on a CPU")
    sizes = parser.parse_args().sizes
    device = _library.in_use()[0]
    is_cpu = device.kind == "CPU"
    print(f"{device.name} ({device.platform}), GFLOP/s\n")
    print(f"| n | dtype | Product | Clearwing | {'TensorFlow' if is_cpu else 'cuBLAS'} | Ratio |")
    print("|---" * 6 + "|")
    for size in sizes or [1024 if is_cpu else 4096]:
        for dtype in ["float32"] if is_cpu else TOLERANCES:
            compare(size, dtype, tensorflow if is_cpu else cublas)


if __name__ == "__main__":
    main()
