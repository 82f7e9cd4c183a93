"""opencl4py's `blas`: clBLAS's two matrix products, computed by Clearwing's own kernels."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from clearwing.opencl import _constants as _cl
from clearwing.opencl._commands import WaitList
from clearwing.opencl._driver import CLRuntimeError
from clearwing.opencl._events import Event
from clearwing.opencl._gemm import Matrix, gemm
from clearwing.opencl._memory import Buffer
from clearwing.opencl._queue import Queue

clblasRowMajor, clblasColumnMajor = 0, 1
clblasNoTrans, clblasTrans, clblasConjTrans = 0, 1, 2

clblasSuccess = _cl.CL_SUCCESS
clblasInvalidValue = _cl.CL_INVALID_VALUE
clblasInvalidCommandQueue = _cl.CL_INVALID_COMMAND_QUEUE
clblasInvalidContext = _cl.CL_INVALID_CONTEXT
clblasInvalidMemObject = _cl.CL_INVALID_MEM_OBJECT
clblasInvalidDevice = _cl.CL_INVALID_DEVICE
clblasInvalidEventWaitList = _cl.CL_INVALID_EVENT_WAIT_LIST
clblasOutOfResources = _cl.CL_OUT_OF_RESOURCES
clblasOutOfHostMemory = _cl.CL_OUT_OF_HOST_MEMORY
clblasInvalidOperation = _cl.CL_INVALID_OPERATION
clblasCompilerNotAvailable = _cl.CL_COMPILER_NOT_AVAILABLE
clblasBuildProgramFailure = _cl.CL_BUILD_PROGRAM_FAILURE
clblasNotImplemented, clblasNotInitialized = -1024, -1023
clblasInvalidMatA, clblasInvalidMatB, clblasInvalidMatC = -1022, -1021, -1020
clblasInvalidVecX, clblasInvalidVecY = -1019, -1018
clblasInvalidDim = -1017
clblasInvalidLeadDimA, clblasInvalidLeadDimB, clblasInvalidLeadDimC = -1016, -1015, -1014
clblasInvalidIncX, clblasInvalidIncY = -1013, -1012
clblasInsufficientMemMatA = -1011
clblasInsufficientMemMatB = -1010
clblasInsufficientMemMatC = -1009
clblasInsufficientMemVecX, clblasInsufficientMemVecY = -1008, -1007


def _require(condition: object, status: str, cause: str) -> None:
    if not condition:
        code = globals()[f"clblas{status}"]
        raise CLRuntimeError(f"GEMM failed with clblas{status} ({code}): {cause}", code)


def _matrix(
    name: str, queue: Queue, dtype: str, shape: Sequence[int], is_turned: bool, *place: Any
) -> Matrix:
    """Return a matrix as memory has it. `place` is its buffer, offset and stride."""
    buffer, (offset, stride) = place[0], map(operator.index, place[1:])
    _require(isinstance(buffer, Buffer), f"InvalidMat{name}", f"{name} is not a Buffer")
    is_ours = buffer.context._live_address == queue._context_address
    _require(is_ours, "InvalidContext", f"{name} is of another context than the queue")
    rows, columns = shape[::-1] if is_turned else shape
    matrix = Matrix(buffer, offset, rows, columns, stride or columns)
    cause = f"the stride of {name} is {stride}, and must be at least {columns}"
    _require(matrix.stride >= columns, f"InvalidLeadDim{name}", cause)
    _require(offset >= 0, "InvalidValue", f"the offset of {name} is {offset}")
    needed = matrix.end * np.dtype(dtype).itemsize
    cause = f"{name} needs {needed} bytes, and its buffer has {buffer.size}"
    _require(needed <= buffer.size, f"InsufficientMemMat{name}", cause)
    return matrix


class CLBLAS:
    """`sgemm` and `dgemm`: C = alpha op(A) op(B) + beta C, in float32 and in float64.

    Offsets and strides count elements, and a stride of 0 means that the matrix is packed.
    """

    def _gemm(
        self,
        dtype: str,
        queues: Sequence[Queue],
        order: int,
        transA: int,
        transB: int,
        rowsCountA: int,
        columnCountB: int,
        commonSideLength: int,
        alpha: float,
        A: Buffer,
        B: Buffer,
        beta: float,
        C: Buffer,
        offsetA: int = 0,
        strideA: int = 0,
        offsetB: int = 0,
        strideB: int = 0,
        offsetC: int = 0,
        strideC: int = 0,
        wait_for: WaitList = None,
        need_event: bool = False,
    ) -> Event | None:
        _require(len(queues), "InvalidValue", "there is no queue")
        contexts = {queue._context_address for queue in queues}
        _require(len(contexts) == 1, "InvalidContext", "the queues are of several contexts")
        is_known = order in (0, 1) and {transA, transB} <= {0, 1, 2}
        _require(is_known, "InvalidValue", "the order or a transposition is unknown")
        m, n, k = map(operator.index, (rowsCountA, columnCountB, commonSideLength))
        _require(min(m, n, k) > 0, "InvalidDim", f"the sizes are {m}, {n} and {k}")
        queue = queues[0]
        has_dtype = dtype == "float32" or queue.device._found.has_float64
        _require(has_dtype, "InvalidDevice", f"{queue.device.name} has no float64")
        by_columns = order == clblasColumnMajor
        turns = [transA != clblasNoTrans, transB != clblasNoTrans]
        a = _matrix("A", queue, dtype, (m, k), turns[0] != by_columns, A, offsetA, strideA)
        b = _matrix("B", queue, dtype, (k, n), turns[1] != by_columns, B, offsetB, strideB)
        c = _matrix("C", queue, dtype, (m, n), by_columns, C, offsetC, strideC)
        if by_columns:  # memory holds the transposes, and (A B)' = B' A'
            a, b, turns = b, a, turns[::-1]
        alpha, beta = (float(np.asarray(factor).item()) for factor in (alpha, beta))
        event = gemm(queues, dtype, (alpha, a, b, beta, c), turns, wait_for)
        return event if need_event else None

    sgemm = functools.partialmethod(_gemm, "float32")
    dgemm = functools.partialmethod(_gemm, "float64")
