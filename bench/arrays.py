"""Times array code beside CuPy on an NVIDIA GPU, or else beside NumPy, in one run.

Each timing ends when the result, which is held, has been computed into memory of its own.
"""

import argparse
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import clearwing
import clearwing.array as ours

TINY_OPS = 1000


def normal_distribution(xp: Any, d: Any) -> Any:
    """Abramowitz and Stegun's formula 26.2.17."""
    k = 1 / (1 + 0.2316419 * xp.abs(d))
    series = k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    )
    tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * series
    return xp.where(d > 0, 1 - tail, tail)


def black_scholes(xp: Any, price: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d = (xp.log(price / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    return price * normal_distribution(xp, d) - discounted * normal_distribution(xp, d - spread)


def stencil(grid: Any, target: Any) -> Any:
    middle = grid[1:-1, 1:-1]
    around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
    target[1:-1, 1:-1] = middle + 0.1 * (around - 4 * middle)
    return target


def tiny_ops(small: Any) -> Any:
    for _ in range(TINY_OPS):
        small = small + 1
    return small


def cases(xp: Any, data: list[np.ndarray[Any, Any]]) -> dict[str, Callable[[], Any]]:
    x, y, z = map(xp.asarray, data)
    side = 2 ** (x.size.bit_length() // 2)
    grid, target, small = x.reshape(side, -1), z.reshape(side, -1).copy(), xp.asarray(data[0][:16])
    return {
        "sqrt(x*x + y*y) * z + 1": lambda: xp.sqrt(x * x + y * y) * z + 1,
        "Black-Scholes": lambda: black_scholes(xp, x, y, z),
        "2-D stencil step": lambda: stencil(grid, target),
        "x + y": lambda: x + y,
        "sum along axis 0": lambda: grid.sum(0),
        "sum along axis 1": lambda: grid.sum(1),
        "transposed copy": lambda: grid.T.copy(),
        "cumsum": lambda: x.cumsum(),
        "sort": lambda: xp.sort(x),
        f"{TINY_OPS} tiny ops": lambda: tiny_ops(small),
        "a tiny op and .item()": lambda: np.array((small + 1)[0].item()),
    }


def on_host(x: Any) -> Any:
    return x if isinstance(x, np.ndarray) else x.get()


def milliseconds(case: Callable[[], Any], xp: Any, repeats: int) -> float:
    """The median of an unbroken series, since a GPU is slow to change between two contexts."""
    wait = (lambda: None) if xp is np else xp.cuda.Device().synchronize
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = case()
        wait()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    has_cupy = importlib.util.find_spec("cupy") is not None
    parser.add_argument(
        "--power", type=int, default=26 if has_cupy else 22, help="of two, for the floats"
    )
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("only", nargs="*", help="run the cases whose names have one of these")
    arguments = parser.parse_args()
    peer: Any = importlib.import_module("cupy") if has_cupy else np
    random = np.random.default_rng(0)
    data = [random.random(2**arguments.power, np.float32) + 0.5 for _ in range(3)]
    print(
        ours.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        "beside",
        peer.__name__,
        peer.__version__,
    )
    print(f"{'':26}{'ours, ms':>10}{'peer, ms':>10}{'speed':>8}{'launches':>10}")
    theirs = cases(peer, data)
    for name, case in cases(ours, data).items():
        if arguments.only and not any(part in name for part in arguments.only):
            continue
        # A float32 sum of this many numbers is no closer than this on either side.
        tolerance = 2e-2 if name == "cumsum" else 1e-4
        expected = theirs[name]()
        np.testing.assert_allclose(on_host(case()), on_host(expected), tolerance, 1e-5)
        other = milliseconds(theirs[name], peer, arguments.repeats)
        launches = clearwing.stats()["launches"]
        own = milliseconds(case, ours, arguments.repeats)
        launches = (clearwing.stats()["launches"] - launches) // arguments.repeats
        print(f"{name:26}{own:10.3f}{other:10.3f}{other / own:8.2f}{launches:10}", flush=True)


if __name__ == "__main__":
    main()
