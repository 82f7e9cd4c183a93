"""Array programs in processes of their own: Ctrl-C, forks, exits, small cards and long runs."""

import textwrap

import pytest

PREAMBLE = """
    import signal, threading
    import numpy as np, pytest
    import clearwing, clearwing.array as cp

    def interrupt_after(seconds):
        threading.Timer(seconds, signal.raise_signal, (signal.SIGINT,)).start()
"""


@pytest.fixture
def run(python):
    def run_source(*pieces, **options):
        return python("-c", "\n".join(map(textwrap.dedent, (PREAMBLE, *pieces))), **options)

    return run_source


@pytest.fixture
def polaris(pose, tmp_path):
    return pose("polaris buffer-mib=32", CLEARWING_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize(
    "is_gpu",
    [False, pytest.param(True, marks=pytest.mark.linux_only("the test driver is for Linux"))],
)
@pytest.mark.unposed
def test_ctrl_c_ends_the_wait_for_a_kernel_of_many_minutes(run, request, interrupted, is_gpu):
    """After an uncaught KeyboardInterrupt, Python leaves without waiting for the device."""
    source = """extern "C" __global__ void spin(volatile int *x) {
        for (long long i = 0; i < 5000000000000 && *x == 0; i++) {}
    }"""
    result = run(
        f"""
        x = cp.zeros(1, "i")
        cp.RawKernel({source!r}, "spin")((1,), (1,), (x,))
        for wait in (x.get, clearwing.synchronize):
            interrupt_after(0.1)
            with pytest.raises(KeyboardInterrupt):
                wait()
        assert clearwing.stats()["bytes_to_host"] == 0, "the read ran to its end"
        interrupt_after(0.1)
        x.get()
        """,
        status=interrupted,
        **(request.getfixturevalue("polaris") if is_gpu else {"CLEARWING_DEVICE": "cpu"}),
    )
    assert result.stderr.endswith("KeyboardInterrupt\n")


@pytest.mark.unposed
def test_ctrl_c_in_the_middle_of_a_plan_loses_nothing(run):
    run(
        """
        shift = cp.asarray(np.roll(np.eye(128, dtype="f"), 1, axis=1))
        (shift @ shift).get()
        launches, x, count = clearwing.stats()["launches"], shift, 8000
        for _ in range(count):
            x = x @ shift

        def interrupt_once_begun():
            while clearwing.stats()["launches"] == launches:
                threading.Event().wait(0.001)
            signal.raise_signal(signal.SIGINT)

        threading.Thread(target=interrupt_once_begun).start()
        downloaded = clearwing.stats()["bytes_to_host"]
        with pytest.raises(KeyboardInterrupt):
            x.get()
        assert clearwing.stats()["bytes_to_host"] == downloaded, "the read ran to its end"
        assert (x.get() == np.roll(np.eye(128), count + 1, axis=1)).all()
        """,
        CLEARWING_DEVICE="cpu",
    )


@pytest.mark.unposed
def test_ctrl_c_ends_a_transforms_wait_for_its_input(run, interrupted):
    run(
        """
        x = step = cp.asarray(np.eye(1024, dtype="f"))
        (x @ x @ x).get()
        for _ in range(2000):
            x = x @ step
        # The second would find nothing to wait for, had the first run to its end.
        for wait in (lambda: cp.fft.fft(x[0]), clearwing.synchronize):
            interrupt_after(0.3)
            with pytest.raises(KeyboardInterrupt):
                wait()
        raise KeyboardInterrupt
        """,
        status=interrupted,
        CLEARWING_DEVICE="cpu",
    )


@pytest.mark.long
def test_ctrl_c_ends_a_loop_that_records_hours_of_work(run, interrupted):
    run(
        """
        x = cp.asarray(np.eye(2048, dtype="f"))
        while not clearwing.stats()["launches"]:
            for _ in range(1000):
                x = x @ x
        interrupt_after(0.5)
        while True:
            x = x @ x
        """,
        status=interrupted,
    )


@pytest.mark.linux_only("it forks")
def test_forked_workers_get_an_error_and_their_parent_goes_on(run):
    run(
        """
        import multiprocessing

        def on_the_host(count):
            return np.arange(count).sum()

        def refused(_):
            for work in (x.get, lambda: (x + x).get(), lambda: cp.arange(3).get()):
                with pytest.raises(RuntimeError, match="forked.*spawn"):
                    work()
            return True

        x = cp.asarray(np.float32([1, 2]))
        assert (x + x).get().tolist() == [2, 4]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(on_the_host, [3, 4]).get(60) == [3, 6]
            assert pool.map_async(refused, [3, 4]).get(60) == [True, True]
        assert (x + x).get().tolist() == [2, 4]
        """
    )


@pytest.mark.parametrize(
    ("ending", "status"), [("", 0), ("raise SystemExit(3)", 3), ("raise ValueError", 1)]
)
def test_exit_with_work_pending_in_flight_and_in_a_daemon_thread(run, ending, status):
    work = """
        x = cp.asarray(np.eye(256, dtype="f"))
        has_begun = threading.Event()

        def multiply():
            while (x @ x).get()[0, 0] == 1:
                has_begun.set()

        threading.Thread(target=multiply, daemon=True).start()
        has_begun.wait()
        unread = x @ x @ x
    """
    run(work, ending, status=status)


def test_a_small_card_without_float64(run, polaris):
    run(
        """
        from clearwing.array.cuda.memory import OutOfMemoryError

        MIB = 2**20
        assert abs(cp.asarray(np.int64([-3, 4]))).get().tolist() == [3, 4]
        with pytest.raises(TypeError, match="float64"):
            cp.asarray(np.ones(4)) + 1e-12

        with pytest.raises(OutOfMemoryError, match=rf"{32 * MIB + 4} bytes.*is 32 MiB"):
            cp.asarray(np.ones(8 * MIB + 1, "f"))
        held = []
        with pytest.raises(OutOfMemoryError, match="20 MiB more.*60 MiB in use.*limit of 64 MiB"):
            while True:
                held.append(cp.asarray(np.full(5 * MIB, len(held), "f")))
        assert cp.cuda.Device().mem_info == (4 * MIB, 2048 * MIB)
        one = cp.asarray(np.float32([1, 1]))
        assert (one + one).get().tolist() == [2, 2]

        for array in held:
            array += 1  # with no room for a copy
        clearwing.synchronize()
        assert [float(array[-1]) for array in held] == [1, 2, 3]
        """,
        CLEARWING_MEMORY_LIMIT="64M",
        **polaris,
    )


def test_unread_work_does_not_hoard_the_results_of_kernels(run):
    run(
        """
        count = cp.ElementwiseKernel("", "float32 y", "y = i", "count")
        total = cp.zeros(2**18, "f")
        for _ in range(24):
            total = total + count(size=2**18)
        assert float(total[5]) == 120
        """,
        CLEARWING_MEMORY_LIMIT="8M",
    )


@pytest.mark.long
def test_memory_levels_off_over_a_million_unread_ops(run):
    run(
        """
        import psutil

        x, peaks = cp.asarray(np.zeros(1000, "i")), []
        for _ in range(4):
            for _ in range(125_000):
                x = -(-1 - x)
            peaks.append(psutil.Process().memory_info().rss)
        assert (x.get() == 500_000).all()
        assert peaks[3] < 1.1 * peaks[1], peaks
        assert clearwing.stats()["peak_bytes"] < 2**20
        """
    )


@pytest.mark.long
@pytest.mark.parametrize("profile", ["cpu", "gcn"])
def test_arrays_past_two_billion_elements(run, profile):
    run(
        """
        rows, columns = 2**15 + 1, 2**16
        size = rows * columns
        x = (cp.arange(size) >> 26).astype("b")  # 0 to 31, and a last row of 32
        x[size - 5] = 100
        clearwing.synchronize()
        assert x[-6:].get().tolist() == [32, 100, 32, 32, 32, 32]
        assert x[cp.asarray([2**31 - 1, 2**31, size - 5])].get().tolist() == [31, 32, 100]
        assert int(x.argmax()) == size - 5
        assert int(x.sum()) == 2**26 * sum(range(32)) + 32 * columns + 68
        matrix = x.reshape(rows, columns)
        assert matrix.max(axis=1)[-2:].get().tolist() == [31, 100]
        assert matrix.max(axis=0)[-6:-3].get().tolist() == [32, 100, 32]
        assert matrix.T[-5, -2:].get().tolist() == [31, 100]
        x[cp.asarray([size - 1, 3])] = 7
        assert x[-1] == x[3] == 7 and x[-2] == 32
        """,
        CLEARWING_PROFILE=profile,
    )
