"""CLBLAS against NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clearwing
from clearwing import opencl as cl
from clearwing.opencl import blas

M, N, K = 5, 7, 9
PLAIN = blas.clblasRowMajor, blas.clblasNoTrans, blas.clblasNoTrans, M, N, K


def embedded(random, shape, by_columns, offset, gap, dtype=np.float32):
    """Return memory of small integers, which multiply exactly; a matrix in it; and its stride."""
    rows, columns = shape[::-1] if by_columns else shape
    memory = random.integers(-9, 9, offset + rows * (columns + gap)).astype(dtype)
    matrix = memory[offset:].reshape(rows, -1)[:, :columns]
    return memory, matrix.T if by_columns else matrix, gap and columns + gap


@pytest.mark.parametrize(
    ("order", "turn_a", "turn_b"), list(itertools.product((0, 1), (0, 1), (0, 2)))
)
def test_every_order_and_transposition(order, turn_a, turn_b, queue, upload, download):
    random = np.random.default_rng(1)
    a_memory, a, a_stride = embedded(random, (M, K), bool(turn_a) != order, 3, 2)
    b_memory, b, b_stride = embedded(random, (K, N), bool(turn_b) != order, 0, 0)
    c_memory, c, c_stride = embedded(random, (M, N), order, 6, 3 * turn_a)
    buffers = [upload(memory) for memory in (a_memory, b_memory, c_memory)]
    before = clearwing.stats()
    places = 3, a_stride, 0, b_stride, 6, c_stride
    blas.CLBLAS().sgemm(
        [queue], order, turn_a, turn_b, M, N, K, 2, *buffers[:2], -3, buffers[2], *places
    )
    after = clearwing.stats()
    c[...] = 2 * a @ b - 3 * c
    assert_array_equal(download(buffers[2]), c_memory)
    assert after["launches"] > before["launches"]
    assert after["bytes_to_host"] == before["bytes_to_host"]
    assert after["bytes_in_use"] == before["bytes_in_use"]


def test_a_zero_factor_hides_its_operand(queue, upload, download):
    nans, ones = (upload(np.full(99, value, np.float32)) for value in (np.nan, 1))
    c, sgemm = upload(np.full(M * N, np.nan, np.float32)), blas.CLBLAS().sgemm
    sgemm([queue], *PLAIN, 1, ones, ones, 0, c)
    sgemm([queue], *PLAIN, 0, nans, nans, 2, c, need_event=True).wait()
    assert_array_equal(download(c), np.full(M * N, 2 * K))


def test_doubles_from_unaligned_and_odd_buffers_on_two_queues(context, queue, upload, download):
    random = np.random.default_rng(2)
    a, b = random.integers(1 << 20, size=(2, 32, 32)).astype(np.float64)
    host = cl.realign_array(np.zeros(a.size + 1), 4096, np)[1:]
    on_host = context.create_buffer(cl.CL_MEM_USE_HOST_PTR, host)
    odd, c = upload(b.tobytes() + b"123"), upload(np.zeros(a.size))
    other = context.create_queue(queue.device)
    queue.write_buffer(on_host, a, blocking=False)
    arguments = [other, queue], 0, 0, 0, 32, 32, 32, np.ones(1), on_host, odd, np.zeros(1), c
    if not queue.device._found.has_float64:
        with pytest.raises(cl.CLRuntimeError, match="no float64"):
            blas.CLBLAS().dgemm(*arguments)
        return
    blas.CLBLAS().dgemm(*arguments)
    assert_array_equal(download(c, np.float64), (a @ b).ravel())


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"offsetA": 100}, "clblasInsufficientMemMatA"),
        ({"strideB": N - 1}, "clblasInvalidLeadDimB"),
        ({"strideC": 50}, "clblasInsufficientMemMatC"),
        ({"offsetC": -1}, "clblasInvalidValue"),
    ],
)
def test_mistakes_get_clblas_statuses(change, status, queue, upload):
    x = upload(np.zeros(100, np.float32))
    with pytest.raises(cl.CLRuntimeError, match=status) as raised:
        blas.CLBLAS().sgemm([queue], *PLAIN, 1, x, x, 0, x, **change)
    assert raised.value.code == getattr(blas, status)
