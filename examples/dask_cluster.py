"""Works on a matrix whose chunks are CuPy arrays on several workers. It is plain Dask and CuPy.

clearwing run examples/dask_cluster.py                    # two workers, on loopback only
clearwing run examples/dask_cluster.py tcp://HOST:8786    # the workers of a real cluster
"""

import sys
from typing import Any

import cupy
import dask.array
import numpy as np
from dask.distributed import Client, LocalCluster

ROWS, COLUMNS, CHUNK_ROWS = 4096, 4, 512


def make_chunk(first_row: int, library: Any = cupy) -> Any:
    """Return some rows of the matrix, made where this runs."""
    rows = library.arange(first_row, first_row + CHUNK_ROWS, dtype=np.float32)[:, None]
    return library.sin(rows / 256 * library.arange(1, COLUMNS + 1, dtype=np.float32) + 1)


def covariance(matrix: Any) -> Any:
    """Return the covariance of a matrix's columns, in any array library."""
    centred = matrix - matrix.mean(axis=0)
    return centred.T @ centred / len(matrix)


def run(client: Client) -> None:
    """Deal the chunks out to the workers, and print the covariance."""
    client.wait_for_workers(1)
    workers = list(client.nthreads())
    example = cupy.empty((0, 0), np.float32)
    chunks = []
    for index, first_row in enumerate(range(0, ROWS, CHUNK_ROWS)):
        future = client.submit(make_chunk, first_row, workers=workers[index % len(workers)])
        chunks.append(dask.array.from_delayed(future, (CHUNK_ROWS, COLUMNS), meta=example))
    result = covariance(dask.array.concatenate(chunks)).compute()
    print("Covariance:", *cupy.asnumpy(result).ravel())


def local_cluster() -> LocalCluster:
    """Start two worker processes. Nothing listens but on loopback."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=2, threads_per_worker=2, **loopback)


if __name__ == "__main__":
    if sys.argv[1:]:
        with Client(sys.argv[1]) as client:
            run(client)
    else:
        with local_cluster() as cluster, Client(cluster) as client:
            run(client)
