"""Launches products.cl and tiles.cl: compressed rows times a dense matrix, and sums of segments."""

import functools
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _each
from clearwing.array._each import Array

_FILES = ("cupyx/scipy/sparse/sizes.cl", "cupyx/scipy/sparse/products.cl")
_TILE_FILES = (_FILES[0], "cupyx/scipy/sparse/tiles.cl")
_BLOCK = 256
_TILE = 1024
# With fewer entries, a product is mostly its launches, of which tiles take one more.
_TILED_FROM = 1 << 19


def _shape_of_work(device: int, mean_length: int, columns: int) -> tuple[int, int]:
    """Return the columns that one task takes, and log2 of the work-items that share it."""
    if _each.is_cpu(device):
        return (16 if columns > 8 else 4 if columns > 1 else 1), 0
    if columns >= 32:
        return 4, 0
    return 1, min(mean_length // (2 * columns), _each.GROUP // 2).bit_length()


def _sum_in_tiles(result: Array, arrays: list[Any], macros: dict[str, Any]) -> None:
    starts, _, data, _, sizes = arrays
    tiles = -(-(len(result) + len(data)) // _TILE)
    cuts, carries = cp.empty(tiles + 1, numpy.int64), cp.empty(tiles, result.dtype)
    launch: Any = functools.partial(_each.launch, _TILE_FILES, TILE=_TILE, **macros)
    launch("cut_tiles", tiles + 1, (cuts, starts, sizes), 256)
    launch("sum_tiles", tiles * _each.GROUP, (result, carries, cuts, *arrays), 128, "ww")
    launch("add_carries", tiles, (result, carries, cuts, starts, sizes), 32, "u")


def _sum_rows(starts: Array, indices: Array, data: Array, dense: Array, dtype: Any) -> Array:
    rows, entries = len(starts) - 1, len(data)
    depth, columns = (1, 1) if dense is None else dense.shape
    if 0 in (rows, entries, depth, columns):
        return cp.zeros((rows, columns), dtype)
    # Unsigned sums wrap as narrower and signed ones would.
    work = numpy.promote_types(dtype, "f") if dtype.kind in "fc" else numpy.dtype(numpy.uint64)
    narrow = all(x is None or x.dtype == numpy.int32 for x in (starts, indices))
    index = numpy.dtype(numpy.int32 if narrow else numpy.int64)
    typed = (starts, index), (indices, index), (data, work), (dense, work)
    arrays: list[Any] = [x if x is None else cp.ascontiguousarray(x, kind) for x, kind in typed]

    result = cp.empty((rows, columns), work)
    span, shift = _shape_of_work(result._device, entries // rows, columns)
    panels, longest = -(-columns // span), 2 * _BLOCK << shift
    arrays.append(_each.longs(rows, entries, depth, columns, panels, longest, shift))
    macros: dict[str, Any] = {
        "T": result.dtype,
        "INDEX": index,
        "COMPLEX": int(work.kind == "c"),
        "WEIGHTED": int(dense is not None),
    }
    if columns == 1 and entries >= _TILED_FROM and not _each.is_cpu(result._device):
        _sum_in_tiles(result, arrays, macros)
        return result.astype(dtype, copy=False)
    macros |= {"SHARED": int(shift > 0), "SPAN": span, "BLOCK": _BLOCK}
    blocks = None
    if entries > longest:
        blocks = cp.empty((entries // _BLOCK, columns), work)
        tasks, cost = len(blocks) * panels, 8 * _BLOCK * span
        _each.launch(_FILES, "sum_blocks", tasks, (blocks, *arrays), cost, **macros)
    tasks, cost = rows * panels << shift, 8 * span * (entries // rows >> shift)
    _each.launch(_FILES, "sum_rows", tasks, (result, *arrays, blocks), cost, **macros)
    return result.astype(dtype, copy=False)


def multiply(starts: Array, indices: Array, data: Array, dense: Array) -> Array:
    """Return the product of a CSR matrix's three arrays and a dense matrix."""
    if indices.shape != data.shape:
        raise ValueError("a sparse matrix's indices and data must have the same length")
    return _sum_rows(starts, indices, data, dense, numpy.promote_types(data.dtype, dense.dtype))


def segment_sums(starts: Array, data: Array) -> Array:
    """Return the sum of data[starts[i]:starts[i + 1]] for each i, in the dtype of `data`."""
    return _sum_rows(starts, None, data, None, data.dtype)[:, 0]
