"""Shuffles and votes: the steps of src/driver/library/warps.cl, with barriers between them.

`lanes` is a hidden argument with one ulong for each work-item. A barrier is safe under any
condition, since `barriers.py` brings the whole group to it.
"""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from clearwing.jit._compiler.barriers import BARRIER
from clearwing.jit._compiler.builder import Builder, Intrinsic
from clearwing.jit._compiler.casting import cast
from clearwing.jit._compiler.objects import Register
from clearwing.jit._compiler.operators import negation, truth
from clearwing.jit._compiler.tree import Together
from clearwing.jit._compiler.values import (
    BOOL,
    FLOAT32,
    INT32,
    NONE,
    UINT32,
    Scalar,
    Tuple,
    Value,
    as_scalar,
    c_type,
    literal,
)

warpsize = 32
LANE = "(int)cw_warp_lane_ulong()"
laneid = Register(f"({LANE})")
_OWN = "lanes[cw_warp_rank_ulong()]"
_EVERY_LANE = literal(-1, UINT32)


@contextlib.contextmanager
def _published(out: Builder, code: str) -> Iterator[None]:
    """Let the statements inside read each work-item's number, or zero from one that is not here."""
    out.nodes.append(Together(f"{_OWN} = 0"))
    out.effect(f"{_OWN} = {code}")
    out.nodes.append(Together(BARRIER))
    yield
    out.nodes.append(Together(BARRIER))


def _widened(out: Builder, value: Value) -> tuple[Scalar, str]:
    """Return a number as one of 32 or 64 bits, and the unsigned type of that size."""
    number = as_scalar(value, "biuf", "a real number")
    if number.dtype.itemsize < 4:
        number = cast(out, number, FLOAT32 if number.dtype.kind == "f" else INT32)
    return number, c_type(np.dtype(f"u{number.dtype.itemsize}"))


def shuffle(
    kind: str, width: int, out: Builder, mask: Value, value: Value, operand: Value
) -> Value:
    """Emit a shuffle among each `width` lanes."""
    number, bits = _widened(out, value)
    lane = f"cw_warp_{kind}_ulong({cast(out, operand, INT32).code}, {width})"
    other = f"cw_warp_read_ulong(lanes, {lane})"
    with _published(out, f"as_{bits}({number.code})"):
        result = out.read(number.dtype, f"as_{c_type(number.dtype)}(({bits}){other})")
    return cast(out, result, as_scalar(value).dtype)


def _tally(out: Builder, is_ballot: bool, predicate: Value) -> Scalar:
    holds, totals = truth(out, predicate).code, "(volatile local uint *)lanes"
    with _published(out, "0"):
        out.effect(f"cw_warp_vote_ulong({totals}, {is_ballot:d}, {holds})")
        out.nodes.append(Together(BARRIER))
        return out.read(UINT32, f"({totals})[cw_warp_total_ulong({is_ballot:d})]")


@Intrinsic
def syncwarp(out: Builder, mask: Value = NONE) -> Value:
    """Wait for the warp's other threads."""
    out.nodes.append(Together(BARRIER))
    return NONE


def _ballot(out: Builder, mask: Value, predicate: Value) -> Scalar:
    ballot = _tally(out, True, predicate)
    return out.scalar(UINT32, f"({ballot.code} & {cast(out, mask, UINT32).code})")


def _all(out: Builder, mask: Value, predicate: Value) -> Value:
    return negation(out, _ballot(out, mask, negation(out, predicate)))


def _any(out: Builder, mask: Value, predicate: Value) -> Value:
    return truth(out, _ballot(out, mask, predicate))


def _equal(out: Builder, mask: Value, predicate: Value) -> Value:
    ayes, noes = (_ballot(out, mask, each) for each in (predicate, negation(out, predicate)))
    return out.scalar(BOOL, f"({ayes.code} == 0 || {noes.code} == 0)")


def _match_any(out: Builder, mask: Value, value: Value) -> Scalar:
    number, bits = _widened(out, value)
    present = _ballot(out, mask, literal(True, BOOL))
    with _published(out, f"as_{bits}({number.code})"):
        return out.read(UINT32, f"cw_warp_match_ulong(lanes, {present.code})")


def _match_all(out: Builder, mask: Value, value: Value) -> Value:
    present, same = _ballot(out, mask, literal(True, BOOL)), _match_any(out, mask, value)
    agree = out.scalar(BOOL, f"({present.code} == {same.code})")
    return Tuple((out.scalar(UINT32, f"({agree.code} ? {same.code} : 0U)"), agree))


def _count(out: Builder, predicate: Value) -> Scalar:
    return cast(out, _tally(out, False, predicate), INT32)


def _group_and(out: Builder, predicate: Value) -> Value:
    return cast(out, negation(out, _count(out, negation(out, predicate))), INT32)


def _group_or(out: Builder, predicate: Value) -> Value:
    return cast(out, truth(out, _count(out, predicate)), INT32)


shfl_sync = Intrinsic(functools.partial(shuffle, "from", warpsize), "shfl_sync")
shfl_up_sync = Intrinsic(functools.partial(shuffle, "up", warpsize), "shfl_up_sync")
shfl_down_sync = Intrinsic(functools.partial(shuffle, "down", warpsize), "shfl_down_sync")
shfl_xor_sync = Intrinsic(functools.partial(shuffle, "xor", warpsize), "shfl_xor_sync")
ballot_sync = Intrinsic(_ballot, "ballot_sync")
all_sync = Intrinsic(_all, "all_sync")
any_sync = Intrinsic(_any, "any_sync")
eq_sync = Intrinsic(_equal, "eq_sync")
match_any_sync = Intrinsic(_match_any, "match_any_sync")
match_all_sync = Intrinsic(_match_all, "match_all_sync")
activemask = Intrinsic(lambda out: _ballot(out, _EVERY_LANE, _EVERY_LANE), "activemask")
lanemask_lt = Intrinsic(lambda out: out.scalar(UINT32, f"((1U << {LANE}) - 1)"), "lanemask_lt")
syncthreads_count = Intrinsic(_count, "syncthreads_count")
syncthreads_and = Intrinsic(_group_and, "syncthreads_and")
syncthreads_or = Intrinsic(_group_or, "syncthreads_or")
