"""The numbers at which kernels go wrong, and comparisons that miss nothing."""

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = [*map(np.dtype, [*"?bhi", "i8", *"BHI", "u8", "e"]), BFLOAT16, *map(np.dtype, "fdFD")]
KINDS = ("plain", "far", "constant", *["special"] * 4)


def from_parts(real, imaginary):
    return np.stack([real, imaginary], -1).view(np.result_type(real, np.complex64))[..., 0]


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        numbers = [0, 1, 2, 3, 7, -1, -2, -7, 8 * dtype.itemsize, least, least + 1, most]
        return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)
    if dtype.kind == "c":
        parts = np.array([0, -0.0, 1, -0.5, np.inf, -np.inf, np.nan], np.finfo(dtype).dtype)
        return from_parts(*pairs(parts, parts))
    about = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 3, 2.5, 100, about.tiny, about.smallest_subnormal, about.max, np.inf]
    sizes = np.array([*map(float, sizes)]).astype(dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def ordinary(dtype, count, seed):
    random = np.random.default_rng(seed)
    if dtype.kind in "biu":
        return random.integers(-9, 10, count).astype(dtype)
    if dtype.kind == "c":
        return from_parts(*random.normal(size=(2, count))).astype(dtype)
    return (random.normal(size=count) * 3).astype(dtype)


def pick(random, choices):
    return choices[random.integers(len(choices))]


def numbers(random, kind, dtype, shape):
    """`special` has a few NaNs, infinities, zeros or extremes; `far` has a large mean."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        parts = numbers(random, kind, np.finfo(dtype).dtype, (*shape, 2))
        return parts.view(dtype)[..., 0]
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    if dtype.kind in "iu":
        values = random.integers(-3, 4, shape).astype(dtype)
        specials = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    else:
        mean, spread = {"far": (10000.3, 0.01), "constant": (0.1, 0)}.get(kind, (0, 1))
        values = random.normal(mean if dtype.itemsize > 2 else mean / 1000, spread, shape)
        values, specials = values.astype(dtype), [np.nan, np.inf, -np.inf, 0.0, -0.0]
    for _ in range(3 if kind == "special" else 0):
        # Edges are where padding is.
        place = tuple(pick(random, (0, -1, random.integers(size))) for size in shape)
        values[place] = pick(random, specials)
    return values


def pairs(first, second):
    """Return two arrays that hold every pair of a number from each."""
    return [each.ravel() for each in np.meshgrid(first, second)]


def operands(dtype):
    """Return three arrays. The first two hold every pair of edges, among ordinary numbers."""
    first, second = pairs(edges(dtype), edges(dtype))
    count = (len(first) // 16 + 8) * 16
    columns = [ordinary(dtype, count, seed) for seed in range(3)]
    places = np.random.default_rng(0).permutation(count)[: len(first)]
    columns[0][places], columns[1][places] = first, second
    return columns


def for_casts(dtype):
    """Return the edges, and numbers on both sides of the other dtypes' limits and ties."""
    limits = [2**n + step for n in (7, 8, 15, 16, 31, 32, 63) for step in (-1, 0, 1)]
    ties = [2**n + 2 ** (n - digits) for n, digits in ((30, 8), (62, 8), (30, 24), (62, 24))]
    whole = [*limits, *(tie + step for tie in ties for step in (-1, 0, 1)), 2049, 65519, 65520]
    with np.errstate(all="ignore"):
        if dtype.kind in "biu":
            numbers = np.array(whole, np.uint64).astype(dtype)
        else:
            near = np.outer([1 + 2**-11, 1 + 2**-8, 2**-25, 65520], [1 - 1e-12, 1, 1 + 1e-12])
            numbers = np.array([*map(float, whole), *near.flat, 0.9, 3e9, 1e19, 1e30]).astype(dtype)
        signed = numbers if dtype.kind == "b" else -numbers
    return np.resize(np.concatenate([edges(dtype), numbers, signed]), 160)


def sizes_of(values):
    """Return absolute values in float64, with 0 for those that are not finite."""
    return np.nan_to_num(abs(values.astype(complex)), nan=0, posinf=0)


def agree(ours, theirs, allowed):
    """For real arrays. NaN and infinities must match."""
    return (ours == theirs) | (abs(ours - theirs) <= allowed) | (np.isnan(ours) & np.isnan(theirs))


def differences(got, expected, units, zeros_have_signs):
    if got.dtype.kind in "biu":
        return got != expected
    about, wrong = ml_dtypes.finfo(got.dtype), False
    got, expected = got.astype(complex), expected.astype(complex)
    size = np.fmax(sizes_of(expected.real), sizes_of(expected.imag))
    allowed = units * float(about.eps) * np.fmax(size, float(about.tiny))
    for ours, theirs in ((got.real, expected.real), (got.imag, expected.imag)):
        right = agree(ours, theirs, allowed)
        if zeros_have_signs:
            right &= (ours != theirs) | (np.signbit(ours) == np.signbit(theirs))
        wrong |= ~right
    return wrong


def mismatch(got, expected, given, units=0, zeros_have_signs=True, where=True):
    """Describe the elements that are over `units` in the last place out, or return nothing."""
    got, expected = np.asarray(got), np.asarray(expected)
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"{got.dtype} {got.shape}, not {expected.dtype} {expected.shape}"
    with np.errstate(all="ignore"):
        wrong = np.flatnonzero(differences(got, expected, units, zeros_have_signs) & where)
    cases = [
        f"{', '.join(str(each.flat[i]) for each in given)} gave {got.flat[i]!s}, "
        f"not {expected.flat[i]!s}"
        for i in wrong[:4]
    ]
    return f"{len(wrong)} wrong: {'; '.join(cases)}" if cases else ""


def assert_none(mismatches):
    found = [f"{name}: {text}" for name, text in mismatches.items() if text]
    assert mismatches and not found, "\n".join(found)


def assert_within(got, exact, allowed):
    """Beyond `allowed`, a result may be rounded to its dtype."""
    got, exact = np.asarray(got), np.asarray(exact)
    assert got.shape == exact.shape
    if got.dtype.kind in "biu":
        np.testing.assert_array_equal(got, exact)
        return
    for part in (np.real, np.imag):
        with np.errstate(all="ignore"):
            rounded = part(exact.astype(got.dtype))
            step = np.spacing(abs(rounded)).astype(float)
            theirs = np.where(np.isfinite(rounded), part(exact), rounded)
            wrong = ~agree(part(got).astype(float), theirs, np.nan_to_num(allowed) + step)
        assert not wrong.any(), (
            f"{got[wrong][:5]}, not {exact[wrong][:5]}, at {np.argwhere(wrong)[:5]}"
        )
