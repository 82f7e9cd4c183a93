"""Times large fused kernels, reductions and products of few rows beside a plain copy.

On a GPU the copy is the vendor's own, through PyTorch; on a CPU it is NumPy's. Rates count each
byte that must be read or written once. Kernel times are by the device's clock.
"""

import functools
import importlib
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import clearwing
from clearwing import _library
from clearwing._command._tensor import Tensor, relative_error, upload
from clearwing._instruments import time_launches

SIDE = 8192
REPEATS = 9
REDUCE_VARIANCE = _library.binding.CW_REDUCE_VARIANCE

# For each case: the tensors' worth of bytes that it moves, and what it computes.
CASES: dict[str, tuple[int, Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]]] = {
    "x + y": (3, lambda x, y, z, row: x.apply("add", y)),
    "sqrt(x*x + y*y) * z + row": (
        4,
        lambda x, y, z, row: (
            x.apply("square")
            .apply("add", y.apply("square"))
            .apply("sqrt")
            .apply("multiply", z)
            .apply("add", row)
        ),
    ),
    "x * sigmoid(x)": (2, lambda x, y, z, row: x.apply("multiply", x.apply("sigmoid"))),
    "sum(x)": (1, lambda x, y, z, row: x.sum(0, 1)),
    "sum(x, axis=0)": (1, lambda x, y, z, row: x.sum(0)),
    "sum(x, axis=1)": (1, lambda x, y, z, row: x.sum(1)),
    "sum(x * y, axis=0)": (2, lambda x, y, z, row: x.apply("multiply", y).sum(0)),
    "var(x, axis=0)": (1, lambda x, y, z, row: Tensor("cw_reduce", REDUCE_VARIANCE, x, 1, False)),
}

# The rows of x, and the depth and columns of W.
PRODUCTS = (1, 8192, 32768), (1, 4096, 50257), (4, 8192, 32768), (8, 8192, 32768)


def copy_seconds(array: Any, is_cpu: bool) -> float:
    wait: Callable[[], None]
    if is_cpu:
        target = array.copy()
        copy, wait = functools.partial(np.copyto, target, array), lambda: None
    else:
        torch = importlib.import_module("torch")
        source = torch.from_numpy(array).cuda()
        copy, wait = functools.partial(source.clone().copy_, source), torch.cuda.synchronize
    rounds = []
    for _ in range(3):
        wait()
        started = time.perf_counter()
        for _ in range(5 * REPEATS):
            copy()
        wait()
        rounds.append((time.perf_counter() - started) / (5 * REPEATS))
    return min(rounds)


def kernel_seconds(compute: Callable[[], Tensor]) -> float:
    held = compute()
    launches = time_launches(_library.devices()[0], clearwing.synchronize)
    del held
    assert 1 <= len(launches) <= 2
    return launches[-1].start + launches[-1].seconds


@functools.cache
def random_bytes(count: int) -> Any:
    return np.frombuffer(np.random.default_rng(0).bytes(count), np.int8)


def product_rate(sizes: tuple[int, int, int], dtype: str, transposes: bool) -> float:
    """Return the bytes of W a second in `x @ W`, or in `x @ W.T`. For int8, x is float32."""
    rows, depth, columns = sizes
    generator = np.random.default_rng(0)
    x = generator.standard_normal((rows, depth)).astype("float32" if dtype == "int8" else dtype)
    shape = (columns, depth) if transposes else (depth, columns)
    weights = random_bytes(depth * columns).reshape(shape)
    stored = Tensor("cw_cast", upload(weights), _library.enumerator(dtype))
    clearwing.synchronize()
    compute = functools.partial(Tensor, "cw_matmul", upload(x), stored, False, transposes)
    expected = x.astype(np.float64) @ (weights.T if transposes else weights)[:, ::997]
    tolerance = 1e-3 if dtype == "float16" else 1e-5
    assert relative_error(compute().numpy()[:, ::997], expected) < tolerance
    seconds = statistics.median(kernel_seconds(compute) for _ in range(REPEATS))
    return depth * columns * np.dtype(dtype).itemsize / seconds


def compare_products(ceiling: float) -> None:
    forms = list(itertools.product(("float32", "float16", "int8"), (False, True)))
    titles = (f"{dtype}, W{'.T' * transposes}" for dtype, transposes in forms)
    print(f"\n| Rows, depth, columns | {' | '.join(titles)} |\n{'|---' * (len(forms) + 1)}|")
    for sizes in PRODUCTS:
        shares = (f"{product_rate(sizes, *form) / ceiling:.2f}" for form in forms)
        print(f"| {', '.join(map(str, sizes))} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    device = _library.in_use()[0]
    array = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    operands = upload(array), upload(array), upload(array), upload(array[0])
    ceiling = 2 * array.nbytes / copy_seconds(array, device.kind == "CPU")
    print(f"{device.name}, {SIDE}x{SIDE} float32: a copy moves {ceiling / 1e9:,.0f} GB/s\n")
    print("| Expression | GB/s | Of the copy |\n|---|---|---|")
    for name, (tensors, case) in CASES.items():
        times = [kernel_seconds(functools.partial(case, *operands)) for _ in range(REPEATS)]
        rate = tensors * array.nbytes / statistics.median(times)
        print(f"| `{name}` | {rate / 1e9:,.0f} | {rate / ceiling:.2f} |")
    compare_products(ceiling)


if __name__ == "__main__":
    main()
