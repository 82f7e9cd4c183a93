"""Special functions, from `cupyx.scipy.special`, and orthogonal polynomials."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import torch

from clearwing.torch._backend import aten
from clearwing.torch._compositions._arrays import on_arrays, widened
from clearwing.torch._long_tail import composition

_SCIPY_NAMES = {
    "i0": "i0",
    "igamma": "gammainc",
    "igammac": "gammaincc",
    "special_i0e": "i0e",
    "special_i1": "i1",
    "special_i1e": "i1e",
    "special_bessel_j0": "j0",
    "special_bessel_j1": "j1",
    "special_bessel_y0": "y0",
    "special_bessel_y1": "y1",
    "special_modified_bessel_i0": "i0",
    "special_modified_bessel_i1": "i1",
    "special_modified_bessel_k0": "k0",
    "special_modified_bessel_k1": "k1",
    "special_scaled_modified_bessel_k0": "k0e",
    "special_scaled_modified_bessel_k1": "k1e",
    "special_zeta": "zeta",
}
_HIGHEST_DEGREE = 128


def _as_floats(*operands: Any) -> tuple[torch.dtype, list[torch.Tensor]]:
    """Return the result's dtype, and the operands in the one to compute in."""
    dtype = torch.result_type(operands[0], operands[-1])
    if dtype.is_complex:
        raise TypeError("the function takes real numbers")
    dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
    device = next(each.device for each in operands if torch.is_tensor(each) and not each.is_cpu)
    return dtype, [widened(torch.as_tensor(each, dtype=dtype, device=device)) for each in operands]


def _evaluate(name: str, *operands: Any) -> torch.Tensor:
    special = importlib.import_module("clearwing.array.cupyx.scipy.special")
    dtype, floats = _as_floats(*operands)
    return on_arrays(getattr(special, name), *floats).to(dtype)


@composition(aten.polygamma.default)
def _polygamma(n: int, self: torch.Tensor) -> Any:
    if n <= 0:
        return NotImplemented if n else self.digamma()
    return _evaluate("polygamma", n, self)


@composition(aten.special_spherical_bessel_j0.default)
def _spherical_bessel(x: torch.Tensor) -> torch.Tensor:
    dtype, [x] = _as_floats(x)
    return (x.sin() / x).masked_fill(x == 0, 1).masked_fill(x.isinf(), 0).to(dtype)


@composition(aten.frexp.Tensor)
def _frexp(self: torch.Tensor) -> Any:
    import clearwing.array as cp

    if not self.is_floating_point():
        return NotImplemented
    mantissa, exponent = on_arrays(cp.frexp, widened(self))
    return mantissa.to(self.dtype), exponent


def _polynomial(name: str, first: Callable[..., Any], following: Callable[..., Any]) -> None:
    """The first two are 1 and `first(x)`, and `following(x, k, p[k], p[k - 1])` is p[k + 1]."""

    @composition(getattr(aten, f"special_{name}").default)
    def _(x: Any, n: Any) -> Any:
        dtype, (x, n) = _as_floats(x, n)
        x, n = torch.broadcast_tensors(2 * x - 1 if "shifted" in name else x, n.trunc())
        highest = float(n.max()) if n.numel() else 0
        if not highest <= _HIGHEST_DEGREE:
            return NotImplemented
        before, latest, result = torch.ones_like(x), first(x), (n == 0).to(x.dtype)
        for degree in range(1, int(highest) + 1):
            result = latest.where(n == degree, result)
            before, latest = latest, following(x, degree, latest, before)
        return result.to(dtype)


def _chebyshev(kind: str, slope: int, offset: int) -> None:
    for prefix in ("", "shifted_"):
        name = f"{prefix}chebyshev_polynomial_{kind}"
        _polynomial(name, lambda x: slope * x + offset, lambda x, k, p, q: 2 * x * p - q)


for _name, _scipy_name in _SCIPY_NAMES.items():
    composition(getattr(aten, _name).default)(functools.partial(_evaluate, _scipy_name))
_chebyshev("t", 1, 0)
_chebyshev("u", 2, 0)
_chebyshev("v", 2, -1)
_chebyshev("w", 2, 1)
_polynomial("hermite_polynomial_h", lambda x: 2 * x, lambda x, k, p, q: 2 * (x * p - k * q))
_polynomial("hermite_polynomial_he", lambda x: x, lambda x, k, p, q: x * p - k * q)
_polynomial(
    "laguerre_polynomial_l",
    lambda x: 1 - x,
    lambda x, k, p, q: ((2 * k + 1 - x) * p - k * q) / (k + 1),
)
_polynomial(
    "legendre_polynomial_p", lambda x: x, lambda x, k, p, q: ((2 * k + 1) * x * p - k * q) / (k + 1)
)
