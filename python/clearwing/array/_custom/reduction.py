"""ReductionKernel: the user's map, combination and last step, around a reduction in two stages."""

import math
import re
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from clearwing.array import _core
from clearwing.array._common import normal_axes
from clearwing.array._custom.generated import Axes, Call, GeneratedKernel
from clearwing.array._custom.rewriter import fragment

_BLOCK = 256
# With fewer blocks than this, each output's elements are split into parts, to fill a large GPU.
_ENOUGH_BLOCKS = 2048

# A block has `_cw_team` threads for each of its outputs. The threads that are next to each other
# are those whose elements are: a team if `_cw_runs`, and otherwise one thread of each team.
_KERNEL = """\
typedef {reduce_type} _type_reduce;
template <bool _cw_is_second> __global__ void _cw_{name}({declarations}, _type_reduce *_cw_partials,
    int _cw_team, int _cw_runs, unsigned _cw_parts, long _cw_span, long _cw_length) {{
__shared__ _type_reduce _cw_slots[{block}];
{arrays}
const int _cw_teams = {block} / _cw_team, _cw_thread = threadIdx.x;
const int _cw_member = _cw_runs ? _cw_thread % _cw_team : _cw_thread / _cw_teams;
const {offset} _cw_part = blockIdx.x % _cw_parts, _cw_first = _cw_part * _cw_span;
const {offset} _cw_end = min(_cw_first + _cw_span, _cw_length);
const ptrdiff_t _i = ptrdiff_t(blockIdx.x / _cw_parts) * _cw_teams +
    (_cw_runs ? _cw_thread / _cw_team : _cw_thread % _cw_teams);
_type_reduce _cw_total = _type_reduce({identity};
if (_i < _out_ind.size()) {{
_out_ind.set(_i);
{starts}
#pragma unroll 4
for (IndexT _J = _cw_first + _cw_member; _J < _cw_end; _J += _cw_team) {{
_type_reduce _cw_next = _cw_total;
if constexpr (_cw_is_second) {{
_cw_next = _cw_partials[_i * _cw_length + _J];
}} else {{
const ptrdiff_t _j = _J * _out_ind.size() + _i;
_in_ind.set(_j);
_cw_along.set(_J);
{inputs}_cw_next = static_cast<_type_reduce>({map_expr};
}}
_type_reduce a = _cw_total, b = _cw_next;
_cw_total = ({reduce_expr};
}}
}}
for (int _cw_half = _cw_team / 2; _cw_half; _cw_half /= 2) {{
_cw_slots[_cw_thread] = _cw_total;
__syncthreads();
if (_cw_member < _cw_half) {{
_type_reduce a = _cw_total, b = _cw_slots[_cw_thread + _cw_half * (_cw_runs ? 1 : _cw_teams)];
_cw_total = ({reduce_expr};
}}
__syncthreads();
}}
if (_cw_member || _i >= _out_ind.size()) return;
if (_cw_parts > 1) {{
_cw_partials[_i * _cw_parts + _cw_part] = _cw_total;
return;
}}
{outputs}{{
_type_reduce a = _cw_total;
{post_map_expr}}}
}}
"""


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def _stage(outputs: int, length: int, runs: bool, may_split: bool) -> tuple[int, int, list[bytes]]:
    """Return the blocks and the parts of one stage, and the arguments that tell the kernel."""
    widest = _BLOCK if runs else _BLOCK // min(_power_of_two(outputs), 32)
    team = min(widest, _power_of_two(length // 8))
    blocks = -(-outputs * team // _BLOCK)
    parts = max(min(_ENOUGH_BLOCKS // blocks, length // (16 * team)), 1) if may_split else 1
    span = -(-length // (parts * team)) * team
    parts = -(-length // span) if length else 1
    return blocks * parts, parts, list(map(struct.pack, "iiIqq", (team, runs, parts, span, length)))


class ReductionKernel(GeneratedKernel):
    """A kernel that maps each element, combines the results, and stores what it makes of them.

    `reduce_expr` combines `a` and `b`, in any order, starting from `identity`. `post_map_expr`
    assigns the outputs from `a`. The parameters are written as for ElementwiseKernel.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: object,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Iterable[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, preamble, options)
        if not self.out_params:
            raise ValueError("a reduction needs an output")
        self.map_expr = map_expr
        self.reduce_expr = reduce_expr
        self.post_map_expr = post_map_expr
        self.identity = "" if identity is None else str(identity)
        self.reduce_type = self.out_params[0].ctype if reduce_type is None else reduce_type
        self.reduce_dims = reduce_dims
        self.options = options

    def __call__(
        self,
        *args: Any,
        out: Any = None,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        stream: object = None,
    ) -> Any:
        """Reduce along `axis`, and return the first output. All streams are one queue."""
        if out is not None:
            if self.nout != 1:
                raise NotImplementedError("give several outputs as positional arguments")
            if len(args) == self.nargs:
                raise ValueError("cannot specify 'out' as both a positional and keyword argument")
            args = (*args, out)
        axis = tuple(axis) if isinstance(axis, Sequence) else axis
        (call, stages, partial_bytes), args = self._planned(self._plan, args, axis, bool(keepdims))
        bound = call.bind(args)
        partials = _core.ndarray(partial_bytes, np.uint8) if partial_bytes else None
        for function, blocks, numbers, geometry, access in stages:
            function.launch(blocks, (_BLOCK,), [*bound, numbers, partials, *geometry], access)
        return bound[self.nin]

    def _plan(self, arguments: Sequence[Any], axis: Any, keepdims: bool) -> tuple[Any, ...]:
        call = Call(self, arguments, self.nin)
        shape, first = call.shape, next(iter(call.steps.values()))
        reduced = sorted(normal_axes(axis, len(shape)))
        kept = [each for each in range(len(shape)) if each not in reduced]
        shown = range(len(shape)) if keepdims else kept
        out_shape = tuple(shape[each] if each in kept else 1 for each in shown)
        outputs = {
            which: [dict(zip(shown, steps, strict=True)).get(each, 0) for each in range(len(shape))]
            for which, steps in call.set_outputs(out_shape, may_be_raw=False).items()
        }
        if not math.prod(out_shape):
            call.finish()
            return call, (), 0
        if not self.identity and not math.prod(shape):
            raise ValueError(
                f"zero-size array to reduction operation {self.name} which has no identity"
            )
        # Unless the code asks where it is, the elements may be taken in the order of memory.
        if not re.search(r"\b(_j|_J|_in_ind|_raw_\w+)\b", self.map_expr + " " + self.preamble):
            reduced.sort(key=lambda each: -abs(first[each]))
        across = Axes("_out_ind", shape, call.steps | outputs, kept, self.reduce_dims)
        along = Axes("_cw_along", shape, call.steps, reduced, self.reduce_dims)
        moving = [each for each in range(len(shape)) if first[each]]
        runs = min(moving, key=lambda each: abs(first[each]), default=None) not in kept
        call.typedefs += f"typedef {call.offset} IndexT;\n"
        program = self._program(call, self._source(call, across, along, outputs))
        numbers, stages, partial_bytes, length = call.finish(), [], 0, along.size
        for is_second in (False, True):
            function = program.function(f"_cw_{self.name}<{int(is_second)}>", (_BLOCK,))
            blocks, parts, geometry = _stage(across.size, length, runs or is_second, not is_second)
            access = call.access(function) + ("rr" if is_second else "rw") + "r" * len(geometry)
            stages.append((function, (blocks,), numbers, geometry, access))
            if parts == 1:
                break
            length = parts
            partial_bytes = across.size * parts * function.parameters[self.nargs + 1]["bytes"]
        return call, stages, partial_bytes

    def _source(self, call: Call, across: Axes, along: Axes, outputs: Iterable[int]) -> str:
        return _KERNEL.format(
            name=self.name,
            block=_BLOCK,
            offset=call.offset,
            reduce_type=fragment("reduce_type", self.reduce_type),
            identity=fragment("identity", self.identity, ")"),
            map_expr=fragment("map_expr", self.map_expr, ")"),
            reduce_expr=fragment("reduce_expr", self.reduce_expr, ")"),
            post_map_expr=fragment("post_map_expr", self.post_map_expr, ";"),
            arrays=call.indexer("_out_ind", across.shape)
            + call.indexer("_cw_along", along.shape)
            + call.indexer("_in_ind", along.shape + across.shape)
            + call.raw_arrays(self.map_expr, along, across),
            starts="".join(
                f"const {call.offset} _cw_start{which} = {call.offset_along(across, which)};\n"
                for which in call.steps
            ),
            inputs="".join(
                call.element(which, f"_cw_start{which} + {call.offset_along(along, which)}")
                for which in call.steps
            ),
            outputs="".join(
                call.element(which, call.offset_along(across, which)) for which in outputs
            ),
            declarations=call.declarations(),
        )
