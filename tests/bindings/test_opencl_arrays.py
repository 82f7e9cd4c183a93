"""Buffers and arrays over one memory: each side sees the other's writes, in the program's order."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clearwing
import clearwing.array as cp
from clearwing import opencl as cl

# Large enough that the engine would rather keep a cheap expression as a recipe than store it.
COUNTING = np.arange(1 << 15, dtype=np.float32)


@pytest.fixture
def add(kernels, queue):
    def run(buffer, number):
        axpy = kernels.get_kernel("axpy")
        axpy.set_args(buffer, None, np.float32(number))
        queue.execute_kernel(axpy, [buffer.size // 4], None, need_event=False)

    return run


@pytest.mark.parametrize("first", ["array", "buffer"])
def test_both_sides_take_turns_with_no_copy_and_no_waiting(first, add, upload, download):
    if first == "array":
        array = cp.asarray(COUNTING - 1) + 1
        before = clearwing.stats()
        buffer = cl.to_buffer(array)
    else:
        add(buffer := upload(COUNTING - 1), 1)
        before = clearwing.stats()
        array = cl.to_array(buffer, np.float32)
    early = array + 1
    add(buffer, 10)
    between = array + 1
    array *= 2
    add(buffer, 100)
    assert_array_equal(download(buffer), 2 * COUNTING + 120)
    for counter in ("bytes_to_host", "bytes_to_device"):
        assert clearwing.stats()[counter] == before[counter]
    assert_array_equal(array.get(), 2 * COUNTING + 120)
    assert_array_equal(early.get(), COUNTING + 1)
    assert_array_equal(between.get(), COUNTING + 11)


def test_every_conversion_of_one_memory_agrees(add, queue, upload, download):
    step = queue.device.memalign // 32
    buffer = upload(COUNTING)
    part = buffer.create_sub_buffer(4 * step, 8 * step)
    whole, rows = cl.to_array(buffer, "float32"), cl.to_array(part, np.float32, (2, 3), offset=8)
    kept = whole + 1
    rows[1] = -1
    add(cl.to_buffer(whole[2 * step : 3 * step]), 0.5)
    expected = COUNTING.copy()
    expected[step + 5 : step + 8] = -1
    expected[2 * step : 3 * step] += 0.5
    assert_array_equal(download(buffer), expected)
    assert_array_equal(cl.to_array(part, np.int32).get(), expected[step : 3 * step].view(np.int32))
    assert_array_equal(kept.get(), COUNTING + 1)


def test_a_copy_made_earlier_is_not_shared_and_sharing_ends(add):
    array = cp.asarray(COUNTING)
    copy, buffer = array.copy(), cl.to_buffer(array)
    add(buffer, 1)
    assert_array_equal(cl.to_array(buffer.create_sub_buffer(0, 8), np.float32).get(), [1, 2])
    del buffer
    launches = clearwing.stats()["launches"]
    array += 1
    assert clearwing.stats()["launches"] == launches
    assert_array_equal(array.get(), COUNTING + 2)
    assert_array_equal(copy.get(), COUNTING)


def test_each_side_outlives_the_other(context, add, download):
    buffer = cl.to_buffer(cp.asarray(COUNTING) + 1)
    host = cl.realign_array(COUNTING.copy(), 4096)
    watch = weakref.ref(host)
    view = cl.to_array(context.create_buffer(cl.CL_MEM_USE_HOST_PTR, host), np.float32)[1:]
    del host
    gc.collect()
    assert watch() is not None
    later = view + 1
    del view
    assert watch() is None
    assert_array_equal(later.get(), COUNTING[1:] + 1)
    assert_array_equal(download(buffer), COUNTING + 1)


def test_gemm_reads_and_writes_arrays(queue):
    from clearwing.opencl import blas

    host = COUNTING[:64].reshape(8, 8)
    a, c = cp.asarray(host), cp.asarray(host)
    buffers = cl.to_buffer(a), cl.to_buffer(c)
    a += 1
    old = c + 1
    blas.CLBLAS().sgemm([queue], 0, 0, 0, 8, 8, 8, 1, buffers[0], buffers[0], 0, buffers[1])
    assert_array_equal(c.get(), (host + 1) @ (host + 1))
    assert_array_equal(old.get(), host + 1)


def test_what_cannot_be_shared_says_why(context, upload):
    array, buffer = cp.asarray(COUNTING), upload(COUNTING)
    unaligned = context.create_buffer(cl.CL_MEM_USE_HOST_PTR, cl.realign_array(COUNTING, 4096)[1:])
    for cause, mistake in {
        "one run": lambda: cl.to_buffer(array[::2]),
        "multiple of": lambda: cl.to_buffer(array[1:]),
        "not empty": lambda: cl.to_buffer(array[:0]),
        "does not fit": lambda: cl.to_array(buffer, np.float32, (COUNTING.size,), offset=4),
        "no whole number": lambda: cl.to_array(upload(b"12345"), np.int32),
        "host memory": lambda: cl.to_array(unaligned, np.float32),
    }.items():
        with pytest.raises(ValueError, match=cause):
            mistake()
    with pytest.raises(TypeError, match="ndarray"):
        cl.to_buffer(COUNTING)
    with pytest.raises(TypeError, match="dtype"):
        cl.to_array(buffer, "U1")


@pytest.mark.parametrize("writer", ["array", "buffer"])
def test_a_reader_that_a_failed_plan_left_pending_keeps_its_numbers(writer, add):
    array = cp.asarray(COUNTING)
    buffer = cl.to_buffer(array)
    earlier = array.view(np.int32)[::-2] + 1
    too_large = cp.broadcast_to(array, (1 << 24, array.size)).cumsum(axis=1)
    with pytest.raises(MemoryError):
        too_large[-1, -1].get()
    if writer == "array":
        array += 10
    else:
        add(buffer, 10)
    assert_array_equal(array.get(), COUNTING + 10)
    assert_array_equal(earlier.get(), COUNTING.view(np.int32)[::-2] + 1)
