"""ElementwiseKernel: the user's statements, run by one thread for each element."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from clearwing.array._custom.generated import Axes, Call, GeneratedKernel, packed_steps
from clearwing.array._custom.rewriter import fragment

# The `do` is there for the operation's `continue` and `break`.
_KERNEL = """\
__global__ void _cw_{name}({declarations}) {{
{arrays}{loop_prep}
const size_t _cw_thread = get_global_id(0);
if (_cw_thread < _ind.size()) do {{
ptrdiff_t i = {index}(_cw_thread);
_ind.set(i);
{elements}{{{operation}}}
}} while (false);
{after_loop}}}
"""


class ElementwiseKernel(GeneratedKernel):
    """A kernel that runs `operation` for each element of its broadcast arguments.

    `in_params` and `out_params` are lists such as "T x, raw float32 y". A letter is a type that the
    arrays decide, and a `raw` array is indexed by the operation, in which `i` is the flat index.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        loop_prep: str = "",
        after_loop: str = "",
        options: Iterable[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, preamble, options)
        self.params = self.in_params + self.out_params
        if any(parameter.name == "i" for parameter in self.params):
            raise ValueError("Can not use 'i' as a parameter name")
        self.operation = operation
        self.reduce_dims = reduce_dims
        self.no_return = no_return
        self.return_tuple = return_tuple
        self.kwargs = {"loop_prep": loop_prep, "after_loop": after_loop, "options": options}
        self._fragments = {
            label: fragment(label, code, ";")
            for label, code in (
                ("operation", operation),
                ("loop_prep", loop_prep),
                ("after_loop", after_loop),
            )
        }

    def __call__(
        self, *args: Any, size: int = -1, stream: object = None, block_size: int = 128
    ) -> Any:
        """Run it on the inputs and, if they follow, the outputs. All streams are one queue."""
        plan, args = self._planned(self._plan, args, operator.index(size), block_size)
        call, function, groups, access, numbers = plan
        bound = call.bind(args)
        outputs = bound[self.nin :]
        if function:
            bound.append(numbers)
            function.launch(groups, (block_size,), bound, access)
        if self.no_return:
            return None
        return outputs[0] if self.nout == 1 and not self.return_tuple else tuple(outputs)

    def _plan(self, arguments: Sequence[Any], size: int, block_size: int) -> tuple[Any, ...]:
        if block_size <= 0:
            raise ValueError("block_size must be greater than zero")
        call = Call(self, arguments, len(arguments), size)
        steps = call.steps | call.set_outputs(call.shape, may_be_raw=size != -1)
        axes = Axes("_ind", call.shape, steps, range(len(call.shape)), self.reduce_dims)
        if not axes.size:
            return call, None, None, "", call.finish()
        packed = packed_steps(axes.shape)
        elements = "".join(
            call.element(which, "i" if each == packed else call.offset_along(axes, which))
            for which, each in axes.steps.items()
        )
        kernel = _KERNEL.format(
            name=self.name,
            index=call.index,
            elements=elements,
            arrays=call.indexer("_ind", axes.shape) + call.raw_arrays(self.operation, axes),
            declarations=call.declarations(),
            **self._fragments,
        )
        function = self._program(call, kernel).function(f"_cw_{self.name}", (block_size,))
        return (
            call,
            function,
            (-(-axes.size // block_size),),
            call.access(function) + "r",
            call.finish(),
        )
