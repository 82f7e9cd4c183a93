"""Python functions as OpenCL kernels, with the interfaces of numba.cuda, numba.ocl and numba.roc.

>>> @jit
... def double(x):
...     i = grid(1)
...     if i < x.size:
...         x[i] *= 2
>>> double.forall(a.size)(a)
"""

# Everything that is imported here is public.
# ruff: noqa: F401

from contextlib import nullcontext as defer_cleanup

from clearwing import _numba_hooks
from clearwing.jit import cudadrv, devicearray, random, vectorizers
from clearwing.jit._compiler import intrinsics as _intrinsics
from clearwing.jit._compiler.atomics import atomic
from clearwing.jit._compiler.intrinsics import (
    barrier,
    blockDim,
    blockIdx,
    brev,
    cbrt,
    clz,
    const,
    ffs,
    fma,
    fp16,
    get_global_id,
    get_global_size,
    get_group_id,
    get_local_id,
    get_local_size,
    get_num_groups,
    get_work_dim,
    grid,
    gridDim,
    gridsize,
    local,
    mem_fence,
    nanosleep,
    popc,
    selp,
    shared,
    threadIdx,
)
from clearwing.jit._compiler.warps import (
    activemask,
    all_sync,
    any_sync,
    ballot_sync,
    eq_sync,
    laneid,
    lanemask_lt,
    match_all_sync,
    match_any_sync,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    syncwarp,
    warpsize,
)
from clearwing.jit._devices import (
    CudaSupportError,
    Event,
    Stream,
    close,
    cuda_error,
    current_context,
    detect,
    get_current_device,
    gpus,
    is_available,
    list_devices,
    profiling,
    select_device,
    synchronize,
)
from clearwing.jit._dispatcher import jit
from clearwing.jit._memory import (
    as_cuda_array,
    device_array,
    device_array_like,
    is_cuda_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)
from clearwing.jit._reduction import Reduce
from clearwing.jit.args import In, InOut, Out
from clearwing.jit.cudadrv.runtime import runtime
from clearwing.jit.devicearray import NarrowingWarning

CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE = 1, 2
syncthreads = barrier
threadfence = threadfence_block = threadfence_system = mem_fence
reduce = Reduce
profile_start = profile_stop = synchronize
is_supported_version = runtime.is_supported_version
managed_array = mapped_array
stream = default_stream = legacy_default_stream = per_thread_default_stream = Stream
event = Event
event_elapsed_time = Event.elapsed_time
globals().update(_intrinsics.VECTOR_TYPES)

__all__ = [name for name in dir() if not name.startswith("_")]

_numba_hooks.install()
