"""`torch.compile`. Eager code fuses already, so once a program uses a device, nothing is compiled.

Until then the compiler is PyTorch's own, and so it stays in a program that keeps to the CPU.
"""

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from clearwing._aliases import after_import
from clearwing.torch import _current, _placement
from clearwing.torch._patching import Original, comfort, wrap

_LOSS = "a program that calls `torch.compile` may need TORCHDYNAMO_DISABLE=1"


@comfort(_LOSS)
def _stay_eager() -> None:
    from torch._dynamo import eval_frame

    # `set_stance` refuses inside a compiled function, where the first use may be.
    eval_frame._stance = eval_frame.DynamoStance("force_eager")


def _compile(original: Original, self: Any, graph: Any, *arguments: Any, **named: Any) -> Any:
    """Inductor has no code for our device, which a compiled function may be the first to use."""
    values = tree_leaves([node.meta.get("example_value") for node in graph.graph.nodes])
    if any(torch.is_tensor(value) and _placement.means_us(value.device) for value in values):
        return graph.forward
    return original(self, graph, *arguments, **named)


def install() -> None:
    """Add the hooks, without importing the compiler."""
    _current.on_first_use.append(functools.partial(after_import, "torch._dynamo", _stay_eager))
    with comfort(_LOSS):
        wrap(torch._TorchCompileInductorWrapper, "__call__")(_compile)
