"""K-means clustering, as a CuPy program: `clearwing run examples/kmeans.py`.

The differences between all points and all centres are never stored: they fuse into their sum.
"""

import argparse

import cupy as cp
import cupyx

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=200_000)
arguments = parser.parse_args()
CLUSTERS, DIMENSIONS = 8, 16

random = cp.random.default_rng(0)
truth = 10 * random.standard_normal((CLUSTERS, DIMENSIONS), dtype=cp.float32)
noise = random.standard_normal((arguments.points, DIMENSIONS), dtype=cp.float32)
points = truth[cp.arange(arguments.points) % CLUSTERS] + noise

centres = points[:CLUSTERS]
for _ in range(10):
    nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    sums = cp.zeros_like(centres)
    cupyx.scatter_add(sums, nearest, points)
    counts = cp.bincount(nearest, minlength=CLUSTERS).astype(cp.float32)
    centres = sums / counts[:, None]

print(f"the centres are within {float(abs(centres - truth).max()):.3f} of the true ones")
