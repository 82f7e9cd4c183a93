"""Heat spreading from a hot disc, as a CuPy program: `clearwing run examples/heat_equation.py`.

Each step's four slices, sum and scaling become one kernel, and nothing waits until a print.
"""

import argparse

import cupy as cp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--side", type=int, default=512)
parser.add_argument("--steps", type=int, default=400)
arguments = parser.parse_args()

line = cp.linspace(-1, 1, arguments.side, dtype=cp.float32)
heat = (line[:, None] ** 2 + line**2 < 0.1).astype(cp.float32)
following = heat.copy()

for step in range(arguments.steps + 1):
    if step % (arguments.steps // 4 or 1) == 0:
        warm = cp.count_nonzero(heat > 0.01)
        print(f"step {step:4}: total {float(heat.sum()):.1f}, over {int(warm)} warm cells")
    middle = heat[1:-1, 1:-1]
    around = heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:]
    following[1:-1, 1:-1] = middle + 0.2 * (around - 4 * middle)
    heat, following = following, heat
