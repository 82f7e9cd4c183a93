"""Makes the device known to PyTorch, and holds the registrations of its kernels."""

import functools
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

import torch

from clearwing.torch import _core

if torch.__version__ < "2.10":
    raise ImportError(f"Clearwing needs PyTorch 2.10 or later, and this is {torch.__version__}")

NAME = "opencl"
KEY = "PrivateUse1"
SPARSE_KEY = "SparsePrivateUse1"
_DISPATCH_KEY = torch._C.DispatchKey.PrivateUse1
_SPARSE_DISPATCH_KEY = torch._C.DispatchKey.SparsePrivateUse1
# In the order of cw_dtype.
DTYPES = (
    *(torch.bool, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
)

Function = TypeVar("Function", bound=Callable[..., Any])

aten = torch.ops.aten
library = torch.library.Library("aten", "IMPL")


class DeviceFault(IndexError, RuntimeError):
    """Earlier work met a bad index or divisor. PyTorch's kernels raise either class for those."""


def is_ours(value: object) -> bool:
    """Say whether a value is a tensor on one of our devices, be it dense or sparse."""
    if not isinstance(value, torch.Tensor):
        return False
    keys = torch._C._dispatch_keys(value)
    return bool(keys.has(_DISPATCH_KEY) or keys.has(_SPARSE_DISPATCH_KEY))


def has_kernel(op: Any, key: str) -> bool:
    """Say whether an overload has a kernel of its own for a dispatch key."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key))


def kernel(*ops: Any, key: str = KEY) -> Callable[[Function], Function]:
    """Return a decorator that makes a function the kernel of these overloads."""

    def register(function: Function) -> Function:
        for op in ops:
            library.impl(op, function, key)
        return function

    return register


def override(op: Any, function: Callable[..., Any], key: str, within: Any = library) -> None:
    """Put a kernel in the place of any that PyTorch has, without its warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        within.impl(op, function, key, allow_override=True)


def ops_with_kernel(key: str, namespace: str = "aten") -> list[Any]:
    """Return the overloads that have a kernel of their own for a dispatch key."""
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    prefix, ops = f"{namespace}::", getattr(torch.ops, namespace)
    own = (name.removeprefix(prefix).partition(".") for name in names if name.startswith(prefix))
    return [getattr(getattr(ops, packet), overload or "default") for packet, _, overload in own]


def resize_output(tensor: torch.Tensor, shape: tuple[int, ...]) -> None:
    """Give an `out` tensor the shape of its result."""
    if tensor.numel():
        warnings.warn(
            f"An output with one or more elements was resized since it had shape "
            f"{list(tensor.shape)}, and not {list(shape)}. Resize it to zero elements first.",
            stacklevel=2,
        )
    tensor.resize_(shape)


def _draw_key(generator: torch.Generator) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


@functools.cache
def _factors_transposes(is_solving: bool) -> bool:
    """Releases differ in which LU factors `solve` and `det` save for their gradients."""
    matrix = torch.tensor([[1, 1], [0, 1]], dtype=torch.float32, device="cpu")
    saved = aten._linalg_solve_ex(matrix, matrix) if is_solving else aten._linalg_det(matrix)
    return bool(saved[1][1, 0])


def install(device_module: ModuleType) -> None:
    """Add the device, with no ops yet, and its module `torch.opencl`."""
    from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

    devices: dict[torch.device, int | None] = {}
    _core.start(
        torch.Tensor.__dlpack_c_exchange_api__,
        torch.Tensor,
        DTYPES,
        (
            torch.contiguous_format,
            torch.preserve_format,
            torch.channels_last,
            torch.channels_last_3d,
        ),
        devices,
        torch.strided,
        torch.OutOfMemoryError,
        DeviceFault,
        torch.get_default_dtype,
        torch.is_grad_enabled,
        resize_output,
        _draw_key,
        _factors_transposes,
    )

    class Guard(torch._C._acc.DeviceGuard):
        type_ = property(_core.guard_getter(torch._C._autograd.DeviceType.PrivateUse1))

    _setup_privateuseone_for_python_backend(NAME, device_module, device_guard=Guard())
    devices.update({torch.device(NAME, index): index for index in range(_core.MOST_DEVICES)})
    devices[torch.device(NAME)] = None
