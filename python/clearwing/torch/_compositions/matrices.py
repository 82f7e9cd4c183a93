"""The linear algebra that stands on the table's factorisations."""

from typing import Any

import torch

from clearwing.torch._backend import aten
from clearwing.torch._compositions._arrays import on_arrays, widened
from clearwing.torch._long_tail import composition


def _is_inexact(x: torch.Tensor) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


@composition(aten.linalg_matrix_exp.default)
def _exponential(self: torch.Tensor) -> Any:
    from clearwing.array.cupyx.scipy.linalg import expm

    return on_arrays(expm, widened(self)).to(self.dtype) if _is_inexact(self) else NotImplemented


def _reflected(reflectors: torch.Tensor, taus: torch.Tensor, x: torch.Tensor, adjoint: bool) -> Any:
    """Return Q x, or the same for Q's adjoint."""
    rows, columns = reflectors.shape[-2:]
    count = taus.shape[-1]
    if not (
        _is_inexact(x)
        and reflectors.dtype == taus.dtype == x.dtype
        and reflectors.shape[:-2] == taus.shape[:-1] == x.shape[:-2]
        and count <= min(rows, columns)
    ):
        raise ValueError("the reflectors, their taus and the matrices do not suit one another")
    vectors = reflectors[..., :count].tril(-1)
    vectors = vectors + torch.eye(rows, count, dtype=x.dtype, device=x.device)
    # Q is 1 - V T V', where the inverse of T is 1 / tau on the diagonal and V' V above it.
    scaled = taus.unsqueeze(-1) * (vectors.mH @ vectors)
    t = torch.linalg.solve_triangular(scaled, taus.diag_embed(), upper=True, unitriangular=True)
    return x - vectors @ ((t.mH if adjoint else t) @ (vectors.mH @ x))


@composition(aten.linalg_householder_product.default)
def _householder_product(reflectors: torch.Tensor, taus: torch.Tensor) -> Any:
    rows, columns = reflectors.shape[-2:]
    identity = torch.eye(rows, columns, dtype=taus.dtype, device=taus.device)
    if rows < columns:
        return NotImplemented
    return _reflected(reflectors, taus, identity.expand_as(reflectors), False)


@composition(aten.ormqr.default)
def _multiply_by_reflectors(
    self: torch.Tensor,
    taus: torch.Tensor,
    other: torch.Tensor,
    left: bool = True,
    transpose: bool = False,
) -> Any:
    if taus.shape[-1] != min(self.shape[-2:]):
        return NotImplemented
    if left:
        return _reflected(self, taus, other, transpose)
    return _reflected(self, taus, other.mH, not transpose).mH.resolve_conj()


@composition(aten.linalg_lstsq.default)
def _least_squares(
    self: torch.Tensor, b: torch.Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Any:
    """Every driver is an SVD. They differ in which results they give, as on the CPU."""
    driver = (driver or "gelsy").lower()
    is_vector = b.ndim == 1 or b.shape == self.shape[:-1]
    columns = b.unsqueeze(-1) if is_vector else b
    if driver not in ("gels", "gelsy", "gelsd", "gelss") or not 0 <= self.ndim - b.ndim <= 1:
        return NotImplemented
    u, values, vh = torch.linalg.svd(self, full_matrices=False)
    epsilon = torch.finfo(values.dtype).eps
    cutoff = epsilon * max(self.shape[-2:]) if rcond is None else epsilon if rcond < 0 else rcond
    is_kept = values > (0 if driver == "gels" else cutoff) * values[..., :1]
    x = vh.mH @ (values.reciprocal().where(is_kept, 0).unsqueeze(-1) * (u.mH @ columns))
    residuals, rank = values.new_empty(0), is_kept.sum(-1).expand(x.shape[:-2]).contiguous()
    if driver != "gelsy" and self.shape[-2] > self.shape[-1] and is_kept.all():
        residuals = (self @ x - columns).abs().square().sum(-2)
    return (
        x.squeeze(-1) if is_vector else x,
        residuals,
        rank.new_empty(0) if driver == "gels" else rank,
        values.expand(*rank.shape, -1).contiguous()
        if driver in ("gelsd", "gelss")
        else values.new_empty(0),
    )
