"""Arrays as other code sees them: the aliases, NumPy's dispatch, DLPack, Dask and `cupy.cuda`."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from beside_numpy import HOST, assert_same

import clearwing
import clearwing.array as cp
from clearwing.array import cupyx

M = HOST["m"]
CUPY_PROGRAM = """
import cupy, cupy.cuda.memory, cupyx.scipy.sparse, clearwing.array
from cupy.linalg import norm
assert cupy is clearwing.array and norm is clearwing.array.linalg.norm
print(cupy.asarray([1, 2]).tolist())
"""


def test_the_alias_is_opt_in(python, command, tmp_path):
    (tmp_path / "program.py").write_text(CUPY_PROGRAM)
    assert (
        command("run", "program.py").stdout
        == python("-m", "clpy", "program.py").stdout
        == "[1, 2]\n"
    )
    assert python("-c", f"import clearwing; clearwing.alias('cupy')\n{CUPY_PROGRAM}").stdout
    python(
        "-c",
        "import sys, clpy.cuda; assert clpy.arange and 'cupy' not in sys.modules",
    )


def test_importing_needs_no_device(python):
    program = "import clearwing.array as cp; print(cp.is_available()); cp.zeros(1)"
    result = python("-c", program, CLEARWING_DEVICE="no such card", status=1)
    assert result.stdout == "False\n" and "no such card" in result.stderr


def test_numpys_functions_stay_on_the_device():
    ours = cp.asarray(M)
    before = clearwing.stats()["bytes_to_host"]
    calls = [
        np.exp,
        np.add.reduce,
        np.zeros_like,
        np.linalg.norm,
        lambda x: np.float32(2) * x,
        lambda x: np.stack([x, x]),
    ]
    results = [call(ours) for call in calls]
    assert clearwing.stats()["bytes_to_host"] == before
    assert_same(results, [call(M) for call in calls])
    assert cp.get_array_module(1, ours) is ours.__array_namespace__() is cp
    with pytest.raises(TypeError, match="no implementation"):
        np.busday_count(ours, ours)


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_dlpack_shares_the_memory(version):
    ours = cp.asarray(M)
    capsule = ours[1:, ::2].__dlpack__(max_version=version)
    shared = cp.from_dlpack(capsule)
    shared[0] = 7
    assert ours[1].tolist() == [7, M[1, 1], 7, M[1, 3], 7]
    with pytest.raises(ValueError, match="consumed"):
        cp.from_dlpack(capsule)


def test_dlpack_takes_another_producers_buffer():
    ours = cp.asarray(M)
    capsule = ours.T[1:].__dlpack__()
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # The same tensor with no deleter, which is how we know our own.
    foreign = ctypes.create_string_buffer(ctypes.string_at(pointer(capsule, b"dltensor"), 48), 64)
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    imported = cp.from_dlpack(new(foreign, b"dltensor", None))
    assert not cp.may_share_memory(imported, ours)
    assert_same(imported, M.T[1:])
    ctypes.c_uint64.from_buffer(foreign, 40).value += 4  # Its offset.
    with pytest.raises(ValueError, match="leaves its"):
        cp.from_dlpack(new(foreign, b"dltensor", None))


def test_dlpack_copies_to_and_from_the_host():
    assert_same(cp.from_dlpack(M), M)
    np.testing.assert_array_equal(np.from_dlpack(cp.asarray(M), device="cpu"), M)
    with pytest.raises(BufferError):
        cp.from_dlpack(M, copy=False)


@pytest.mark.slow
def test_dask_computes_on_chunks_from_several_threads():
    import dask.array as da

    host = np.random.default_rng(2).normal(size=(24, 16)).astype(np.float32)
    before = clearwing.stats()["bytes_to_host"]
    chunks = da.from_array(cp.asarray(host), (8, 8))
    assert clearwing.stats()["bytes_to_host"] - before < 100
    assert (
        chunks.name
        == da.from_array(cp.asarray(host), (8, 8)).name
        != da.from_array(cp.asarray(host[::-1]), (8, 8)).name
    )

    def program(x):
        return (
            (x - x.mean(axis=0)).T @ x,
            np.concatenate([x, x * 2])[::5].max(axis=1),
            x.argmax(axis=0),
        )

    assert_same(da.compute(*program(chunks), scheduler="threads", num_workers=6), program(host))


def test_a_benchmark_runs_results_that_the_function_drops():
    ours = cp.asarray(M)

    def drops_its_result():
        ours * 2 + 1

    before = clearwing.stats()["launches"]
    times = cupyx.profiler.benchmark(drops_its_result, n_repeat=5, n_warmup=2)
    assert clearwing.stats()["launches"] - before == 7
    assert times.gpu_times.shape == (1, 5) and (times.gpu_times >= times.cpu_times).all()
    assert "drops_its_result" in str(times)


def test_events_start_the_work_between_them():
    start, end, ours = cp.cuda.Event(), cp.cuda.Event(), cp.asarray(M)
    with cp.cuda.Stream(non_blocking=True) as stream:
        assert cp.cuda.get_current_stream() is stream
        start.record()
        before = clearwing.stats()["launches"]
        result = ours * 2 + 1
        end.record()
    assert clearwing.stats()["launches"] - before == 1
    assert (
        cp.cuda.get_elapsed_time(start, end) > 0
        and cp.cuda.get_current_stream() == cp.cuda.Stream.null
    )
    assert_same(result, M * 2 + 1)


def test_pinned_mapped_and_raw_memory():
    pinned = cupyx.empty_like_pinned(M)
    cp.asarray(M).get(out=pinned)
    np.testing.assert_array_equal(pinned, M)
    ours = cp.asarray(pinned)
    earlier = ours + 0
    with cp.cuda.mapped(ours[1:]) as host:
        host[0] = host[1]
    assert_same((ours, earlier), (M[[0, 2, 2, 3]], M))
    second_row = cp.ndarray(5, "f", ours.data + 20)
    second_row.data.memset(0, 8)
    assert ours[1, :3].tolist() == [0, 0, M[2, 2]]


def test_the_pool_reports_and_gives_back():
    pool = cp.get_default_memory_pool()
    before = pool.used_bytes()
    large = cp.asarray(np.ones(2**24, "f"))
    assert pool.used_bytes() - before == large.nbytes
    del large
    held = pool.total_bytes()
    pool.free_all_blocks()
    assert pool.used_bytes() == before and pool.total_bytes() < held


def test_the_pool_takes_a_limit(python):
    program = """
import clearwing.array as cp, numpy, pytest
pool, host = cp.get_default_memory_pool(), numpy.ones(2**22, "f")
pool.set_limit(2**23)
assert pool.get_limit() == 2**23
with pytest.raises(cp.cuda.memory.OutOfMemoryError, match="limit of 8"):
    cp.asarray(host)
pool.set_limit(0)
print(cp.asarray(host)[-1], pool.get_limit())
"""
    assert python("-c", program).stdout == "1.0 0\n"


@pytest.mark.linux_only("it needs PoCL, and sets its variables")
def test_two_devices(python):
    program = """
import clearwing.array as cp, pytest
first = cp.asarray([1, 2])
with cp.cuda.Device(1):
    second = cp.asarray(first)
    with pytest.raises(ValueError, match="devices 0 and 1"):
        first + second
stride_tricks = cp.lib.stride_tricks
for view in (cp.ravel, cp.flip, cp.real, cp.squeeze, cp.atleast_2d, stride_tricks.as_strided):
    view(second)[...] += 1
second[first - 1] -= 6
assert second.imag.device == second.device and second.sum() == 3
print(first.device.id, second.device.id, cp.cuda.Device().id, second.tolist())
"""
    assert (
        python("-c", program, POCL_DEVICES="pthread pthread", CLEARWING_DEVICE="0,1").stdout
        == "0 1 0 [1, 2]\n"
    )


def test_the_examples_run(command):
    examples = Path(__file__).parents[2] / "examples"
    heat = command("run", examples / "heat_equation.py", "--side", 64, "--steps", 8).stdout
    totals, cells = zip(*re.findall(r"total (\S+), over (\d+)", heat), strict=True)
    assert len(totals) == 5 and len(set(totals)) == 1 and int(cells[0]) < int(cells[-1])
    clusters = command("run", examples / "kmeans.py", "--points", 4000).stdout
    assert float(re.search(r"within (\S+)", clusters)[1]) < 0.25
