"""`reduce`: combines an array's elements with a function of two."""

from typing import Any

from clearwing.jit import devicearray
from clearwing.jit._compiler.intrinsics import barrier, blockIdx, grid, gridsize, shared, threadIdx
from clearwing.jit._dispatcher import jit

_GROUP_SIZE = 128
_MOST_GROUPS = 1024


@jit
def _reduce_groups(combine: Any, values: Any, results: Any, initial: Any) -> None:
    totals = shared.array(_GROUP_SIZE, results.dtype)
    item = threadIdx.x
    busy = min(_GROUP_SIZE, values.size - blockIdx.x * _GROUP_SIZE)
    if item < busy:
        total = values[grid(1)]
        for index in range(grid(1) + gridsize(1), values.size, gridsize(1)):
            total = combine(total, values[index])
        totals[item] = total
    step = _GROUP_SIZE // 2
    while step:
        barrier()
        if item < step and item + step < busy:
            totals[item] = combine(totals[item], totals[item + step])
        step //= 2
    if item == 0:
        results[blockIdx.x] = totals[0] if initial is None else combine(initial, totals[0])


class Reduce:
    """Makes a reduction of a function that is associative and commutative."""

    def __init__(self, functor: Any) -> None:
        self._combine = functor if hasattr(functor, "py_func") else jit(functor, device=True)

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0
    ) -> Any:
        """Combine `init` and the first `size` elements. Return that, or put it in `res[0]`."""
        if arr.ndim != 1:
            raise TypeError(f"a reduction takes a 1-d array, and this has {arr.ndim} dimensions")
        values = devicearray.auto_device(arr[:size])[0]
        initial = None if init is None else values.dtype.type(init)
        result = devicearray.allocate(1, values.dtype)
        if values.size > _GROUP_SIZE:
            groups = min(-(-values.size // _GROUP_SIZE), _MOST_GROUPS)
            partials = devicearray.allocate(groups, values.dtype)
            _reduce_groups.forall(groups * _GROUP_SIZE, _GROUP_SIZE)(
                self._combine, values, partials, None
            )
            values = partials
        if values.size:
            _reduce_groups.forall(1, _GROUP_SIZE)(self._combine, values, result, initial)
        elif initial is None:
            raise ValueError("cannot reduce an empty array with no initial value")
        else:
            result[0] = initial
        if res is None:
            return result[0]
        res[:1] = result
        return None
