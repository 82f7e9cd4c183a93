"""Times four kernels, and the host's cost of a launch, beside the same source under numba-cuda.

Both run in this one process, on one NVIDIA GPU. Times are by the host's clock: medians of rounds
that alternate between the two. Each result is checked first.
"""

import argparse
import importlib
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import clearwing.jit

ROUNDS = 9
LAUNCHES_A_ROUND = 20
TILE = 16
GROUP = 256
LIMIT = 200

# A launch, what reads its result, and the right result.
Case = tuple[Callable[[], None], Callable[[], Any], Any]


def saxpy(cuda: Any, size: int) -> Case:
    def kernel(a: Any, x: Any, y: Any, out: Any) -> None:
        i = cuda.grid(1)
        if i < out.size:
            out[i] = a * x[i] + y[i]

    x, y = np.random.default_rng(0).random((2, size), np.float32)
    arguments = np.float32(2), cuda.to_device(x), cuda.to_device(y), cuda.device_array_like(x)
    compiled, groups = cuda.jit(kernel), -(-size // GROUP)
    return lambda: compiled[groups, GROUP](*arguments), arguments[-1].copy_to_host, 2 * x + y


def matmul(cuda: Any, side: int) -> Case:
    def kernel(a: Any, b: Any, c: Any) -> None:
        left = cuda.shared.array((TILE, TILE), numba.float32)
        right = cuda.shared.array((TILE, TILE), numba.float32)
        column, row = cuda.grid(2)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        total = numba.float32(0)
        for tile in range(cuda.gridDim.x):
            left[y, x] = a[row, tile * TILE + x]
            right[y, x] = b[tile * TILE + y, column]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[y, k] * right[k, x]
            cuda.syncthreads()
        c[row, column] = total

    a, b = np.random.default_rng(0).random((2, side, side), np.float32)
    arguments = cuda.to_device(a), cuda.to_device(b), cuda.device_array_like(a)
    launch = cuda.jit(kernel)[(side // TILE,) * 2, (TILE, TILE)]
    return lambda: launch(*arguments), arguments[-1].copy_to_host, a @ b


def reduction(cuda: Any, size: int) -> Case:
    def kernel(values: Any, totals: Any) -> None:
        partial = cuda.shared.array(GROUP, numba.float32)
        item = cuda.threadIdx.x
        total = numba.float32(0)
        for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
            total += values[i]
        partial[item] = total
        cuda.syncthreads()
        step = cuda.blockDim.x // 2
        while step > 0:
            if item < step:
                partial[item] += partial[item + step]
            cuda.syncthreads()
            step //= 2
        if item == 0:
            totals[cuda.blockIdx.x] = partial[0]

    groups = size // GROUP // 16
    values = np.random.default_rng(0).random(size, np.float32)
    arguments = cuda.to_device(values), cuda.device_array(groups, np.float32)
    launch = cuda.jit(kernel)[groups, GROUP]
    expected = values.reshape(-1, groups, GROUP).sum((0, 2), np.float64)
    return lambda: launch(*arguments), arguments[-1].copy_to_host, expected


def escape_time(x: float, y: float) -> int:
    c, z = complex(x, y), 0j
    for turn in range(LIMIT):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            return turn
    return LIMIT


def mandelbrot(cuda: Any, side: int) -> Case:
    escape = cuda.jit(device=True)(escape_time)

    def kernel(image: Any, pitch: float) -> None:
        column, row = cuda.grid(2)
        if row < image.shape[0] and column < image.shape[1]:
            image[row, column] = escape(column * pitch - 2, row * pitch - 1.5)

    image, pitch, samples = cuda.device_array((side, side), np.uint8), 3 / side, range(0, side, 199)
    launch = cuda.jit(kernel)[(side // 32, side // 8), (32, 8)]
    expected = [[escape_time(x * pitch - 2, y * pitch - 1.5) for x in samples] for y in samples]
    return lambda: launch(image, pitch), lambda: image.copy_to_host()[::199, ::199], expected


def seconds(cuda: Any, launch: Callable[[], None], waits: bool) -> float:
    cuda.synchronize()
    start = time.perf_counter()
    for _ in range(LAUNCHES_A_ROUND):
        launch()
    if waits:
        cuda.synchronize()
    return (time.perf_counter() - start) / LAUNCHES_A_ROUND


def compare(
    title: str, make: Callable[[Any], Case], modules: list[Any], waits: bool = True
) -> None:
    launches = []
    for cuda in modules:
        launch, result, expected = make(cuda)
        launch()
        np.testing.assert_allclose(result(), expected, rtol=1e-4)
        launches.append((cuda, launch))
    rounds = [[seconds(*each, waits) for each in launches] for _ in range(ROUNDS)]
    times = [statistics.median(each) * 1e6 for each in zip(*rounds, strict=True)]
    ratio = f" {times[1] / times[0]:.2f} |" if times[1:] else ""
    print(f"| {title} | {' | '.join(f'{each:,.1f}' for each in times)} |{ratio}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096, help="of the matrices and the image")
    parser.add_argument("--alone", action="store_true", help="run without the peer")
    options = parser.parse_args()
    side, size = options.side, 4 * options.side**2
    # numba-cuda 0.30 needs this name, which NumPy 2.5 dropped.
    vars(np).setdefault("row_stack", np.vstack)
    modules = [clearwing.jit, *([] if options.alone else [importlib.import_module("numba.cuda")])]
    for cuda in modules:
        print(f"{cuda.__name__}: {os.fsdecode(cuda.get_current_device().name)}")
    print("\n| Kernel, µs | Clearwing | numba-cuda | Speed ratio |\n|---|---|---|---|")
    compare(f"saxpy, {size:,} float32", lambda cuda: saxpy(cuda, size), modules)
    compare(f"Tiled matmul, {side}² float32", lambda cuda: matmul(cuda, side), modules)
    compare(f"Reduction, {size:,} float32", lambda cuda: reduction(cuda, size), modules)
    compare(f"Mandelbrot, {side}² complex128", lambda cuda: mandelbrot(cuda, side), modules)
    compare("Host time of a launch", lambda cuda: saxpy(cuda, GROUP**2), modules, waits=False)


if __name__ == "__main__":
    main()
