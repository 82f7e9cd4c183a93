"""Times custom kernels beside CuPy's, from the same source, in one run on an NVIDIA GPU."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

SIDE = 4096
TILED = """
extern "C" __global__ void tiled(const float *a, const float *b, float *c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}"""


def cases(xp: Any) -> dict[str, Callable[[], object]]:
    """Return each case, for one library."""
    x = xp.asarray(np.random.default_rng(0).random((SIDE, SIDE), np.float32))
    out, tiny, bins = xp.empty_like(x), xp.ones(8, np.float32), xp.zeros(4096, np.float32)
    squared = xp.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)")
    norm = xp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0")
    tally = xp.ElementwiseKernel("T x", "raw T bins", "atomicAdd(&bins[int(x * 4096)], x)")
    tiled = xp.RawKernel(TILED, "tiled")
    return {
        "elementwise": lambda: squared(x, 1, out),
        "elementwise, broadcast": lambda: squared(x, x[0], out),
        "reduction of all": lambda: norm(x),
        "reduction of rows": lambda: norm(x, axis=1),
        "reduction of columns": lambda: norm(x, axis=0),
        "float atomics": lambda: tally(x, bins),
        "tiled product, 1024": lambda: tiled((64, 64), (16, 16), (x, x, out, np.int32(1024))),
        "tiny elementwise": lambda: squared(tiny, 1),
    }


def microseconds(xp: Any, case: Callable[[], object]) -> float:
    """Return the median time of a call, in batches of 20 that each end by waiting."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(20):
            case()
        xp.cuda.Device().synchronize()
        times.append((time.perf_counter() - start) / 20)
    return statistics.median(times[1:]) * 1e6


def main() -> None:
    """Print a row for each case."""
    libraries = [importlib.import_module(name) for name in ("clearwing.array", "cupy")]
    times = [{name: microseconds(xp, case) for name, case in cases(xp).items()} for xp in libraries]
    print(f"{'':24}{'Clearwing':>12}{'CuPy':>12}  speed")
    for name, ours in times[0].items():
        print(f"{name:24}{ours:9.1f} us{times[1][name]:9.1f} us  {times[1][name] / ours:.2f}")


if __name__ == "__main__":
    main()
