"""The discrete distributions and permutations, as methods that RandomState and Generator share.

None of them needs float64: they compute in float32 on a device that lacks it.
"""

import functools
import math
import operator
from typing import Any

import numpy

import clearwing.array as cp
from clearwing.array import _core
from clearwing.array._common import Number
from clearwing.array._each import Array, operand, widest_float
from clearwing.array.random._arguments import parameter, require, shape_of
from clearwing.array.random._continuous import Draw
from clearwing.array.random._stream import Shape, Source

_LARGEST_COUNT = 9.2e18


def _count(values: Array, dtype: Any) -> Array:
    """Cast floats from 1 up to counts; a heavy tail stops at the largest that int64 holds."""
    return cp.clip(values, 1, _LARGEST_COUNT).astype(numpy.int64).astype(dtype, copy=False)


def _bound(value: Any) -> Any:
    if isinstance(value, Number):
        return int(value)
    array = cp.asarray(value)
    return array if array.dtype == numpy.uint64 else array.astype(numpy.int64, copy=False)


@functools.cache
def _limits(dtype: Any) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (numpy.iinfo(dtype).min, numpy.iinfo(dtype).max)


def _unsigned(bound: Any) -> Any:
    return operand(bound % 2**64 if isinstance(bound, int) else bound, numpy.uint64)


class Discrete(Source):
    """Parameters are numbers or arrays, and broadcast to `size`."""

    def _integers(self, low: Any, high: Any, size: Any, dtype: Any, endpoint: bool) -> Array:
        dtype = numpy.dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"random integers cannot have dtype {dtype}")
        low, high = (0, _bound(low)) if high is None else (_bound(low), _bound(high))
        shape = shape_of(size, low, high)
        if 0 in shape:
            return cp.empty(shape, dtype)
        limits = _limits(dtype)
        require(
            low <= high if endpoint else low < high, "low > high" if endpoint else "low >= high"
        )
        last = high if endpoint else high - 1
        require(low >= limits[0], "low is out of bounds for {}", dtype)
        require(last <= limits[1], "high is out of bounds for {}", dtype)
        word = numpy.uint64 if dtype.itemsize == 8 else numpy.uint32
        if isinstance(low, int) and isinstance(last, int) and (last - low + 1).bit_count() == 1:
            bits = self._stream.fused("bits", shape, word) & word(last - low)
            values = bits + word(low % (numpy.iinfo(word).max + 1))
        else:
            values = self._stream.sample(
                "integer", shape, dtype, None, *map(_unsigned, (low, last))
            )
        return values.astype(dtype, copy=False)

    def _counts(self, name: str, shape: Shape, dtype: Any, counts: Any, reals: Any = ()) -> Array:
        real = widest_float()
        arrays = [operand(x, numpy.int64) for x in counts] + [operand(x, real) for x in reals]
        return self._stream.sample(name, shape, numpy.int64, real, *arrays).astype(
            dtype, copy=False
        )

    def poisson(self, lam: Any = 1.0, size: Any = None, dtype: Any = int) -> Array:
        """Draw from the Poisson distribution with mean `lam`."""
        lam = parameter(lam, widest_float())
        require((lam >= 0) & (lam <= _LARGEST_COUNT), "lam < 0, lam is too large, or lam is NaN")
        return self._counts("poisson", shape_of(size, lam), dtype, (), [lam])

    def binomial(self, n: Any, p: Any, size: Any = None, dtype: Any = int) -> Array:
        """Draw the number of successes in `n` trials of probability `p`."""
        n, p = parameter(n, numpy.int64), parameter(p, widest_float())
        require((n >= 0) & (p >= 0) & (p <= 1), "n < 0, p < 0, p > 1 or p is NaN")
        return self._counts("binomial", shape_of(size, n, p), dtype, [n], [p])

    def negative_binomial(self, n: Any, p: Any, size: Any = None, dtype: Any = int) -> Array:
        """Draw the number of failures before success number `n`."""
        n, p = parameter(n, widest_float()), parameter(p, widest_float())
        require((n > 0) & (p > 0) & (p <= 1), "n <= 0, p <= 0, p > 1 or p is NaN")
        draw = Draw(self._stream, shape_of(size, n, p), widest_float())
        mean = draw.sample("gamma", n) * ((1 - p) / p)
        return self._counts("poisson", draw.shape, dtype, (), [mean])

    def hypergeometric(
        self, ngood: Any, nbad: Any, nsample: Any, size: Any = None, dtype: Any = int
    ) -> Array:
        """Draw the number of good items among `nsample` that are taken without replacement."""
        counts = good, bad, taken = [parameter(x, numpy.int64) for x in (ngood, nbad, nsample)]
        require((good >= 0) & (bad >= 0) & (taken >= 0), "ngood < 0, nbad < 0 or nsample < 0")
        require((good < 2**62) & (bad < 2**62), "ngood and nbad must be less than 2**62")
        require(taken <= good + bad, "ngood + nbad < nsample")
        return self._counts("hypergeometric", shape_of(size, *counts), dtype, counts)

    def zipf(self, a: Any, size: Any = None, dtype: Any = int) -> Array:
        """Draw k from 1 up, with a probability in proportion to k**-a."""
        a = parameter(a, widest_float())
        require(a > 1, "a <= 1 or a is NaN")
        return self._counts("zipf", shape_of(size, a), dtype, (), [a])

    def geometric(self, p: Any, size: Any = None, dtype: Any = int) -> Array:
        """Draw the number of trials up to and including the first success."""
        p = parameter(p, widest_float())
        require((p > 0) & (p <= 1), "p <= 0, p > 1 or p is NaN")
        draw = Draw(self._stream, shape_of(size, p), widest_float())
        return _count(cp.ceil(-draw.exponential() / cp.log1p(cp.asarray(-p, draw.real))), dtype)

    def logseries(self, p: Any, size: Any = None, dtype: Any = int) -> Array:
        """Draw k from 1 up, with a probability in proportion to p**k / k."""
        p = parameter(p, widest_float())
        require((p > 0) & (p < 1), "p <= 0, p >= 1 or p is NaN")
        draw = Draw(self._stream, shape_of(size, p), widest_float())
        # It is a geometric variate whose own probability is (1 - p) ** uniform.
        success = cp.exp(draw.open_uniform() * cp.log1p(cp.asarray(-p, draw.real)))
        return _count(cp.ceil(-draw.exponential() / cp.log1p(-success)), dtype)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Array:
        """Draw how `n` trials fall among outcomes. The last takes what the others leave of 1."""
        n, (p, tolerance) = parameter(n, numpy.int64), _probabilities(pvals)
        require(p.ndim > 0 and p.shape[-1] > 0, "pvals must have at least one outcome")
        rest = 1 - p[..., :-1].sum(-1, keepdims=True)
        require(n >= 0, "n < 0")
        require((p >= 0) & (rest >= -tolerance), "pvals < 0, or sum(pvals[:-1]) > 1")
        outcomes, batch = p.shape[-1], p.shape[:-1]
        shape = shape_of(size, n, p[..., 0])
        # Halving the outcomes again and again takes one launch for each level of the tree.
        depth = (outcomes - 1).bit_length()
        padding = cp.zeros((*batch, 2**depth - outcomes), p.dtype)
        p = cp.concatenate([p[..., :-1], cp.maximum(rest, 0), padding], -1)
        counts = cp.broadcast_to(cp.asarray(n, numpy.int64), shape)[..., None]
        for level in range(depth):
            halves = p.reshape(*batch, 2**level, 2, 2 ** (depth - level - 1)).sum(-1)
            share = cp.where(halves[..., 0] > 0, halves[..., 0] / halves.sum(-1), 0)
            left = self._counts("binomial", counts.shape, numpy.int64, [counts], [share])
            counts = cp.stack([left, counts - left], -1).reshape(*shape, 2 ** (level + 1))
        return counts[..., :outcomes].copy()

    def _order(self, count: int) -> Array:
        # With keys of 64 bits, a tie that the stable sort would settle unfairly is too rare to see.
        return cp.argsort(self._stream.fused("bits", shape_of(count), numpy.uint64))

    def _permutation(self, a: Any, axis: int) -> Array:
        if isinstance(a, int | numpy.integer):
            return self._order(max(int(a), 0))
        a = cp.asarray(a)
        if a.ndim == 0:
            raise IndexError("a permutation needs an integer, or an array with at least one axis")
        return cp.take(a, self._order(a.shape[axis]), axis)

    def _shuffle(self, a: Array, axis: int) -> None:
        if not isinstance(a, _core.ndarray) or a.ndim == 0:
            raise TypeError("shuffle needs a device array with at least one axis")
        a[...] = self._permutation(a, axis)

    def _choice(self, a: Any, size: Any, replace: bool, p: Any, axis: int) -> Array:
        population = None if isinstance(a, int | numpy.integer) else cp.asarray(a)
        if population is not None and population.ndim == 0:
            require(population.dtype.kind in "iu", "a must be an integer, or have an axis")
            a, population = int(population), None
        count = operator.index(a) if population is None else population.shape[axis]
        shape = shape_of(size)
        wanted = math.prod(shape)
        require(
            count > 0 or count == wanted == 0, "a must not be empty unless no samples are taken"
        )
        require(
            replace or wanted <= count, "cannot take more than the population with replace=False"
        )
        if p is not None:
            chosen = self._weighted(count, wanted, replace, p).reshape(shape)
        elif replace:
            chosen = self._integers(0, count, shape, numpy.int64, False)
        else:
            chosen = self._order(count)[:wanted].copy().reshape(shape)
        return chosen if population is None else cp.take(population, chosen, axis)

    def _weighted(self, count: int, wanted: int, replace: bool, weights: Any) -> Array:
        p, tolerance = _probabilities(weights)
        require(p.shape == (count,), "p must be 1-dimensional, and as long as a")
        require(p >= 0, "probabilities are negative or NaN")
        require(abs(p.sum() - 1) <= tolerance, "probabilities do not sum to 1")
        if replace:
            # A running sum of floats would lose small probabilities; one of integers is exact.
            ends = cp.cumsum((p * 2.0**61).astype(numpy.int64))
            bounds = _unsigned(0), _unsigned(ends[-1] - 1)
            points = self._stream.sample("integer", (wanted,), numpy.uint64, None, *bounds)
            return cp.searchsorted(ends, points.astype(numpy.int64), side="right")
        require(cp.count_nonzero(p) >= wanted, "fewer non-zero entries in p than size")
        # Items that ring after exponential times of rate p come in the order of successive draws.
        times = cp.log(Draw(self._stream, p.shape, p.dtype).exponential()) - cp.log(p)
        return cp.argsort(times)[:wanted].copy()


def _probabilities(values: Any) -> tuple[Array, float]:
    """Return probabilities in the widest float, and how far their sum may be from 1."""
    p = cp.asarray(values, widest_float())
    given = numpy.dtype(getattr(values, "dtype", p.dtype))
    rounding = max(numpy.finfo(dtype).eps for dtype in (given, p.dtype) if dtype.kind == "f")
    return p, math.sqrt(rounding)
