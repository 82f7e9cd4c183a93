"""Arrays as chunks on two dask.distributed workers, against one device and NumPy."""

from pathlib import Path

import pytest

pytest.importorskip("distributed")

EXAMPLES = Path(__file__).parents[2] / "examples"

CHECKED_RUN = """
import contextlib, io
import clearwing, cupy, numpy as np, psutil
import dask_cluster as example

def listeners():
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}

def alone(library):
    rows = range(0, example.ROWS, example.CHUNK_ROWS)
    return example.covariance(library.concatenate([example.make_chunk(i, library) for i in rows]))

if __name__ == "__main__":
    with example.local_cluster() as cluster, example.Client(cluster) as client:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            example.run(client)
        assert listeners() == {"127.0.0.1"}
        workers = client.run(clearwing.stats).values()
    assert len(workers) == 2 and all(counts["launches"] > 0 for counts in workers)
    # Only partial results travel.
    assert all(counts["bytes_to_host"] < example.CHUNK_ROWS * 4 for counts in workers), workers
    result = np.float32(printed.getvalue().split()[1:])
    np.testing.assert_allclose(result, alone(cupy).get().ravel(), rtol=0, atol=1e-5)
    np.testing.assert_allclose(result, alone(np).ravel(), rtol=0, atol=1e-5)
"""


@pytest.mark.slow
@pytest.mark.not_under_wine("Dask's own clock hangs under Wine")
def test_two_workers_give_the_result_of_one_device(command, tmp_path):
    (tmp_path / "checked.py").write_text(CHECKED_RUN)
    # Otherwise Dask may itself move a chunk away from a worker that is busy compiling.
    scheduling = {
        "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False",
        "DASK_DISTRIBUTED__SCHEDULER__BANDWIDTH": "1",
    }
    command("run", "checked.py", PYTHONPATH=str(EXAMPLES), **scheduling)


@pytest.mark.long
@pytest.mark.not_under_wine("Dask's own clock hangs under Wine")
def test_the_example_runs_by_itself(command):
    numbers = command("run", EXAMPLES / "dask_cluster.py").stdout.split()[1:]
    assert [round(float(variance), 1) for variance in numbers[::5]] == [0.5] * 4
