"""Faults of other back ends that show in a whole process: imports, exits and forks."""

import itertools

import pytest

EXITS = {"": 0, "raise SystemExit(3)": 3, "raise ValueError('uncaught')": 1}


@pytest.mark.slow
@pytest.mark.versions
def test_forked_workers_and_exit_with_unread_work(on_device):
    """It also shows that whichever TensorFlow wheel is installed takes the plugin's kernels."""
    result = on_device(
        """
        import multiprocessing

        def product():
            return tf.ones((2, 3)) @ tf.ones((3, 2))

        def on_the_host(count):
            return np.arange(count).sum()

        def on_the_device(_):
            return product().device.endswith("OPENCL:0") and (product().numpy() == 3).all()

        def refused(_):
            for work in (product, made.numpy, lambda: made + made, traced):
                with pytest.raises((RuntimeError, tf.errors.OpError), match="forked.*spawn"):
                    work()
            with tf.device("CPU"):
                return product().numpy().sum()

        def in_workers(function):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                return pool.map_async(function, [3, 4]).get(120)

        tf.config.list_physical_devices("GPU"), tf.keras.backend.clear_session()
        assert in_workers(on_the_device) == [True, True]
        made, traced = product(), tf.function(product)
        assert (traced().numpy() == 3).all()
        assert in_workers(on_the_host) == [3, 6]
        assert in_workers(refused) == [12, 12]
        assert on_the_device(0)

        unread = tf.ones((8, 8)) @ tf.ones((8, 8))
        raise ValueError("uncaught")
        """,
        status=1,
    )
    assert result.stderr.endswith("ValueError: uncaught\n"), result.stderr
    assert "Multiple OpKernel" not in result.stderr


@pytest.mark.long
@pytest.mark.parametrize("run", range(20))
def test_exit_with_work_pending_or_in_flight(on_device, run):
    ending, status = list(EXITS.items())[run % len(EXITS)]
    multiply, side = ("tf.function(tf.matmul)", 1024) if run % 2 else ("tf.matmul", 8)
    work = f"x = tf.constant(np.ones(({side}, {side}), 'f4')); unread = {multiply}(x, x)"
    on_device(work, ending, status=status)


IMPORTS = {
    "tensorflow": "import tensorflow as tf",
    "numba": "import numba; assert numba.njit(lambda x: x + 1)(1) == 2",
    "clearwing": "import clearwing.tensorflow, clearwing",
}


@pytest.mark.long
@pytest.mark.parametrize("order", list(itertools.permutations(IMPORTS)), ids="-".join)
def test_three_copies_of_llvm_in_any_order(program, tmp_path, order):
    caches = dict.fromkeys(("CLEARWING_CACHE_DIR", "POCL_CACHE_DIR"), str(tmp_path / "cache"))
    work = """
        assert tf.reduce_sum(tf.constant([1.0, 2, 3]) ** 2) == 14
        assert clearwing.stats()["compiles"] > 0
        assert numba.njit(lambda x: x * 2)(2) == 4
    """
    program(*(IMPORTS[name] for name in order), work, **caches)
