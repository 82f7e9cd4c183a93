"""The array type: views, indexing, assignment, promotion and errors, beside NumPy's."""

import copy
import gc
import io
import itertools
import operator
import pickle
import weakref

import numpy as np
import pytest
from beside_numpy import HOST, assert_same, check, evaluate, lines

import clearwing
import clearwing.array as cp

DTYPES = [np.dtype(letter) for letter in [*"?bhi", "i8", *"BHI", "u8", *"efdFD"]]

CASES = """
a[1, ::-2, None, 1:4], a[..., -1], a[2:1], a.T[1:, 2]
a[k % 3, 1], a[:, k], a[[0, 2], :, [[1], [4]]], a[1, :, [0, 2]], a[:, [], 1]
a[a > 0], a[:, m > 0], a[True], m[m[:, 0] > 0, ::2], a[[True, False, True], [0, 1]]
a[1] = m; a[:, 0] = 7; a[..., ::2] *= 2; a
a[a < 0] = 0; m[m > 0] = -m[m > 0]; a, m
a[[0, 2], :, [1, 4]] = m[:, 0]; m[:, [1, 3]] += 1; a, m
view = a.reshape(12, 5)[3:].T; view += 1; a
v[1:] = v[:-1]; m += m[::-1]; m[:4, :4] = m[:4, :4].T; v, m
xp.add(v[:-2], v[2:], out=v[1:-1]); v
xp.multiply(m, 2, out=m, where=i > 0); m
b = v.copy(); row = m[1].copy(); v += 1; m[1] = 0; b, row
z.real += 1; z.imag[1] = 0; z, z.view(np.float32), z.T.imag
u.view(np.uint16), u[1:3].view(np.int16), i.view(np.float32).view(np.uint8)[1]
u[1:3].view(np.uint16)[0] = 258; u
a.astype(np.int8, "F"), h.astype(bool), u.astype(np.complex64), a.T.ravel("K")
e + 1, e.sum(0), e.T @ e, e[:, 1], e.reshape(3, 0, 2), xp.sort(e, 0), e.cumsum(0)
h * h + 1, h.sum(), z * z / (z + 1j), z**3, abs(z), z < z[::-1], z.max(0)
i // 2, i % -3, i / 2, i**2, -i << 1, divmod(i, 3), u + 200, u > -1, u == 1000
xp.asarray([2**63 + 1], np.uint64) > xp.asarray([2**63 - 1]), i == None
m.flat[::3] = [1, 2]; m, m.T.flat[2:9], i.byteswap()
"""
ERRORS = """
a + m[:, :2]
a[3]
a[0, 0, 0, 0]
a[..., 0, ...]
a[1.5]
a[v]
a[m > 0]
a[[0, 1], [0, 1, 2]]
a[::0]
a.reshape(7, -1)
a.T.reshape(-1, copy=False)
a.sum(3)
a.transpose(0, 0, 1)
e.max(0)
e[[0]]
i += 0.5; i
u + 256
u[0] = -1; u
m[0] = v; m
xp.add(m, m, out=v)
-(m > 0)
m & m
bool(m)
len(v[0])
xp.zeros(-1)
xp.zeros((2, 2), order="Q")
xp.concatenate([m, v])
m @ m
z.T.view(np.float32)
pow(i, 2, 3)
xp.add(m, 1, out=m, where=i)
xp.dot(m, m.T, out=3)
xp.arange(np.inf)
m.copy(chr(0))
"""


@pytest.mark.parametrize("source", lines(CASES))
def test_matches_numpy(source):
    check(source)


@pytest.mark.parametrize("source", lines(ERRORS))
def test_raises_what_numpy_does(source):
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as expected:
        evaluate(np, source)
    with pytest.raises(
        next(kind for kind in expected.type.__mro__ if not kind.__name__.startswith(("_", "UFunc")))
    ):
        evaluate(cp, source)


def outcome(function, *operands):
    try:
        return function(*operands).dtype
    except (TypeError, OverflowError) as error:
        return isinstance(error, TypeError)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "divide",
        "floor_divide",
        "power",
        "less",
        "left_shift",
        "arctan2",
        "maximum",
    ],
)
def test_promotion_is_numpys(name):
    scalars = [True, 3, 300, -1, 2.5, 1j, np.float32(1), np.int16(2)]
    for first, second in itertools.product(DTYPES, DTYPES + scalars):
        host, ours = (
            [xp.ones(2, x) if isinstance(x, np.dtype) else x for x in (first, second)]
            for xp in (np, cp)
        )
        if (
            name != "power" or second is not scalars[3]
        ):  # As in CuPy, integers take negative powers.
            assert outcome(getattr(cp, name), *ours) == outcome(getattr(np, name), *host), host


@pytest.mark.parametrize("wild", [5, -6, 2**31, -(2**63), 2**63 - 1])
def test_wild_indices_wrap_round_their_own_array(wild):
    before, target, after = (cp.asarray(np.arange(5) + 10 * n) for n in range(3))
    index = cp.asarray([wild, wild])
    assert target[index].tolist() == [10 + wild % 5] * 2
    target[index] = -1
    assert target.tolist() == [-1 if at == wild % 5 else 10 + at for at in range(5)]
    assert before.tolist() + after.tolist() == [*range(5), *range(20, 25)]


@pytest.mark.parametrize(("shape", "strides"), [((5,), (8,)), ((2,), (-4,)), ((3,), (2**62,))])
def test_strides_cannot_leave_the_memory(shape, strides):
    with pytest.raises(ValueError, match="leaves its 32 bytes"):
        cp.lib.stride_tricks.as_strided(cp.zeros(8, "f"), shape, strides)


def test_limits_are_refused_at_once():
    with pytest.raises(ValueError, match="16 dimensions"):
        cp.zeros((1,) * 17)
    with pytest.raises(ValueError, match="too big"):
        cp.zeros((2**40, 2**40))
    with pytest.raises(cp.cuda.memory.OutOfMemoryError, match="largest buffer"):
        cp.zeros(2**46, "f")
    with pytest.raises(ValueError, match="too large"):
        cp.arange(4).repeat([2**62] * 4)
    with pytest.raises(ValueError, match="Unsupported dtype"):
        cp.asarray(["text"])


def test_views_have_numpys_strides_and_flags():
    for source in (
        "a.T",
        "a[:, ::-2]",
        "a[:, 1:3].reshape(3, 10)",
        "a.copy('F')",
        "a.T.astype('h')",
    ):
        got, expected = evaluate(cp, source), evaluate(np, source)
        assert got.strides == expected.strides, source
        for flag in ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA"):
            assert got.flags[flag] == expected.flags[flag], source


def test_an_expression_is_one_launch_and_a_row_write_moves_one_row():
    x = cp.asarray(np.ones((64, 64), "f"))
    clearwing.synchronize()
    before = clearwing.stats()
    y = cp.sqrt(x * x + x.T) * 2 + 1
    clearwing.synchronize()
    y[3] = x[0]
    clearwing.synchronize()
    after = clearwing.stats()
    assert after["launches"] - before["launches"] == 2
    assert after["bytes_written"] - before["bytes_written"] == 65 * 64 * 4


def test_a_copied_row_does_not_keep_its_matrix():
    clearwing.synchronize()
    before = clearwing.stats()["bytes_in_use"]
    row = cp.asarray(np.ones((1024, 256), "f"))[5].copy()
    clearwing.synchronize()
    assert clearwing.stats()["bytes_in_use"] - before <= 4 * row.nbytes


def test_printing_pickling_and_files():
    host = np.asfortranarray(HOST["z"])
    ours = cp.asarray(host)
    assert (repr(ours), str(ours), f"{ours[0, 0].real:.2f}") == (
        repr(host),
        str(host),
        f"{host[0, 0].real:.2f}",
    )
    single, archive = io.BytesIO(), io.BytesIO()
    cp.save(single, ours)
    cp.savez(archive, named=ours)
    single.seek(0), archive.seek(0)
    for other in (
        pickle.loads(pickle.dumps(ours)),
        copy.deepcopy(ours),
        cp.load(single),
        cp.load(archive)["named"],
    ):
        assert_same(other, host)
        assert other.flags.f_contiguous
    with pytest.raises(TypeError, match=r"\.get\(\)"):
        np.asarray(ours)
    with pytest.raises(TypeError, match="asarray"):
        operator.add(ours, host)


def test_subclasses_follow_views_and_ufuncs():
    class Tagged(cp.ndarray):
        def __array_finalize__(self, origin):
            self.tag = getattr(origin, "tag", None)

    tagged = cp.arange(4).view(Tagged)
    tagged.tag = "metres"
    assert [(type(x), x.tag) for x in (tagged[1:], tagged + 1)] == [(Tagged, "metres")] * 2
    gone = weakref.ref(tagged)
    del tagged
    gc.collect()
    assert gone() is None


def test_float64_can_be_narrowed(python):
    program = "import clearwing.array as cp; print((cp.arange(3) / 2).dtype, cp.array([1j]).dtype)"
    assert python("-c", program, CLEARWING_FLOAT64=" Float32\n").stdout == "float32 complex64\n"
    assert "must be float32" in python("-c", program, CLEARWING_FLOAT64="half", status=1).stderr


def test_a_ufuncs_types_are_in_this_systems_letters():
    names = [np.dtype(loop[0]).name for loop in cp.left_shift.types]
    assert names == [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
