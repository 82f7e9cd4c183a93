"""Eigenvalues and eigenvectors of stacks of Hermitian matrices."""

import numpy

import clearwing.array as cp

from ._householder import apply_q
from ._kernels import Array, launch
from ._stacks import by_columns, normalized, real_dtype

# The most rows that Jacobi's method is given, as in jacobi.cl; and the most in a torn leaf.
LARGEST_JACOBI, _LEAF = 64, 32
# The rows of a merge's two tables, as in secular.cl.
_REAL_NOTES, _INTEGER_NOTES = 7, 5


def sort_columns(keys: Array, a: Array, *, descends: bool = False) -> tuple[Array, Array]:
    """Return the keys in order, and the columns of `a` in the same order."""
    sorted_keys, columns = cp.zeros(keys.shape, keys.dtype), cp.zeros(a.shape, a.dtype)
    launch(
        "jacobi.sort_columns",
        (keys, a, sorted_keys, columns, descends),
        "RRUU",
        tasks=keys.size,
        work=a.shape[1] + 2 * a.shape[2],
        dtype=a.dtype,
    )
    return sorted_keys, columns


def _diagonalize(a: Array, has_vectors: bool) -> tuple[Array, Array]:
    count, size, _ = a.shape
    values = cp.zeros((count, size), real_dtype(a.dtype))
    vectors = cp.zeros((count, size if has_vectors else 0, size), a.dtype)
    work, width = 48 * size**3, 4 * size
    launch("jacobi.diagonalize", (a, vectors, values), "UUU", tasks=count, work=work, width=width)
    return values, vectors


def _tridiagonalize(a: Array) -> tuple[Array, Array]:
    """Return the two real bands and the taus, leaving the reflectors in `a`."""
    count, size, _ = a.shape
    taus, vectors = cp.zeros((count, size - 1), a.dtype), cp.zeros((count, 2, size), a.dtype)
    bands = cp.zeros((count, 2, size), real_dtype(a.dtype))
    for k in range(size):
        arguments = (a, taus, vectors, bands, k)
        launch(
            "householder.tridiagonal_reflector",
            arguments,
            "UUUU",
            tasks=count,
            work=8 * size,
            width=size,
        )
        launch(
            "householder.tridiagonal_product",
            (a, vectors, k),
            "UU",
            tasks=count * (size - k - 1),
            work=3 * size,
            width=64,
        )
    return bands, taus


def _merge(values: Array, halves: Array, links: Array) -> Array:
    """Join neighbouring blocks: overwrite their eigenvalues, and return the new vectors."""
    merges, size = values.shape
    notes = (
        cp.zeros((merges, _REAL_NOTES, size), values.dtype),
        cp.zeros((merges, _INTEGER_NOTES, size), numpy.int32),
    )
    mixing = cp.zeros((merges, size, size), values.dtype)
    tasks = merges * size
    launch("secular.order_poles", (*notes, values), "RUR", tasks=tasks, work=size)
    launch(
        "secular.deflate", (*notes, values, halves, links), "UURRR", tasks=merges, work=size * 32
    )
    launch("secular.find_roots", (*notes, values), "URU", tasks=tasks, work=256 * size)
    launch("secular.refit_weights", notes, "UR", tasks=tasks, work=4 * size)
    launch("secular.build_vectors", (*notes, mixing), "RRU", tasks=tasks, work=16 * size)
    return (halves @ mixing.reshape(2 * merges, size // 2, size)).reshape(merges, size, size)


def _divide_and_conquer(bands: Array) -> tuple[Array, Array]:
    count, _, size = bands.shape
    bands, scale = normalized(bands)
    pieces = 1 << (-(-size // _LEAF) - 1).bit_length()
    leaf = 4 * -(-size // (4 * pieces))  # so that the products load whole vectors
    leaves = cp.zeros((count * pieces, leaf, leaf), bands.dtype)
    links = cp.zeros((count, pieces), bands.dtype)
    launch("secular.tear", (bands, leaves, links), "RUU", tasks=links.size * leaf, work=8)
    values, vectors = _diagonalize(leaves, has_vectors=True)
    while len(values) > count:
        span = vectors.shape[1] // leaf
        values = values.reshape(len(values) // 2, -1)
        vectors = _merge(values, vectors, links.reshape(-1, 1)[span - 1 :: 2 * span])
    values, vectors = sort_columns(values, vectors[:, :size])
    return values[:, :size] * scale, vectors[:, :, :size]


def decompose(stack: Array, has_vectors: bool) -> tuple[Array, Array]:
    """Return the ascending eigenvalues of whole, normalized matrices, and perhaps the vectors."""
    a = by_columns(stack)
    if a.shape[1] <= LARGEST_JACOBI:
        return sort_columns(*_diagonalize(a, has_vectors))
    bands, taus = _tridiagonalize(a)
    values, vectors = _divide_and_conquer(bands)
    if not has_vectors:
        return values, None
    vectors = vectors.astype(a.dtype, order="C")
    apply_q(a[:, 1:], taus, vectors[:, 1:])
    return values, vectors
