"""Factorisations and solves. `info` is LAPACK's: 0, or the number of the first pivot to fail."""

from functools import cache
from typing import Any

import torch

from ..._core import ops
from ..._lowering.errors import Unsupported
from .._schemas import aten
from .._symbols import Symbol, symbol
from .._table import rule


def _info(fails: Any) -> Any:
    passed = (fails.cumsum(-1) == 0).sum(-1)
    return torch.where(passed < fails.shape[-1], passed + 1, 0).int()


def _diagonal(a: Any) -> Any:
    return a.diagonal(0, -2, -1)


@rule("linalg_cholesky_ex")
def _cholesky(a: Symbol, upper: bool = False, **_: Any) -> tuple[Any, Any]:
    lower = symbol(ops.cholesky((a.mT if upper else a).node))
    return lower.mT if upper else lower, _info(~(_diagonal(lower) > 0))


@rule("linalg_solve_triangular")
def _solve_triangular(
    a: Symbol, b: Symbol, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    side = b if left else b.mT
    x = symbol(ops.solve_triangular(a.node, side.node, not upper, not left, unitriangular))
    return x if left else x.mT


@rule("cholesky_solve")
def _cholesky_solve(b: Symbol, factor: Symbol, upper: bool = False) -> Any:
    lower = factor.mT if upper else factor
    return _solve_triangular(lower.mT, _solve_triangular(lower, b, False), True)


@rule("linalg_lu_factor_ex")
def _lu(a: Symbol, pivot: bool = True, **_: Any) -> tuple[Any, Any, Any]:
    if not pivot:
        raise Unsupported("it always pivots, as PyTorch does on the CPU")
    packed, (rows, columns) = symbol(ops.packed_lu(a.node)), a.shape[-2:]
    factors, swaps = packed[..., :columns], packed[..., : min(rows, columns), columns + 1]
    return factors, swaps.int() + 1, _info(_diagonal(factors) == 0)


def _lu_for_gradient(op: Any, a: Symbol) -> tuple[Any, Any, Any]:
    return _lu(a.mT if a.is_contiguous() and _factors_transpose(op) else a)


@cache
def _factors_transpose(op: Any) -> bool:
    """Whether PyTorch's gradient expects that of a contiguous matrix. Its releases differ."""
    with torch._C._DisableTorchDispatch():
        upper = torch.ones(2, 2).triu()
        factors = op(upper, upper)[1] if op is aten._linalg_solve_ex else op(upper)[-2]
        return bool(factors[1, 0] != 0)


@rule("_linalg_solve_ex")
def _solve(a: Symbol, b: Symbol, left: bool = True, **_: Any) -> tuple[Any, ...]:
    is_vector = b.ndim == 1 or b.shape == a.shape[:-1]
    side = b.unsqueeze(-1) if is_vector else b if left else b.mT
    x = symbol(ops.solve((a if left else a.mT).node, side.node))
    return x.squeeze(-1) if is_vector else x if left else x.mT, *_lu_for_gradient(
        aten._linalg_solve_ex, a
    )


@rule("linalg_lu_solve")
def _lu_solve(
    factors: Symbol, swaps: Symbol, b: Symbol, left: bool = True, adjoint: bool = False
) -> Any:
    if not left:
        return _lu_solve(factors, swaps, b.mT, True, not adjoint).mT
    permutation = _permutation(swaps, factors.shape[-1]).to(b.dtype)
    if adjoint:
        halfway = _solve_triangular(factors.mT, b, False)
        return permutation.mT @ _solve_triangular(factors.mT, halfway, True, unitriangular=True)
    halfway = _solve_triangular(factors, permutation @ b, False, unitriangular=True)
    return _solve_triangular(factors, halfway, True)


def _permutation(swaps: Symbol, size: int) -> Any:
    """The matrix that makes these swaps of rows, which count from 1."""
    rows = torch.arange(size)

    def swap(given: list[Any]) -> list[Any]:
        places, step, other = map(symbol, given)
        other = other.unsqueeze(-1)
        return [torch.where(places == step, other, torch.where(places == other, step, places)).node]

    starts, others = rows.expand(*swaps.shape[:-1], size), (swaps.long() - 1).movedim(-1, 0)
    steps = rows[: len(others)]
    (places,) = ops.scan(swap, [starts.node], [steps.node, others.node], len(steps), False)
    return rows[:, None] == symbol(places).unsqueeze(-2)


@rule("lu_unpack")
def _unpack(
    factors: Symbol, swaps: Symbol, has_factors: bool = True, has_swaps: bool = True
) -> tuple[Any, ...]:
    rows, size, nothing = factors.shape[-2], min(factors.shape[-2:]), factors.new_zeros(0)
    permutation = _permutation(swaps, rows).mT.to(factors.dtype) if has_swaps else nothing
    if not has_factors:
        return permutation, nothing, nothing
    lower = factors[..., :size].tril(-1) + torch.eye(rows, size, dtype=factors.dtype)
    return permutation, lower, factors[..., :size, :].triu()


@rule("linalg_lu")
def _unpacked_lu(a: Symbol, pivot: bool = True) -> tuple[Any, ...]:
    return _unpack(*_lu(a, pivot)[:2])


@rule("cholesky_inverse")
def _cholesky_inverse(factor: Symbol, upper: bool = False) -> Any:
    return _cholesky_solve(torch.eye(factor.shape[-1], dtype=factor.dtype), factor, upper)


@rule("linalg_inv_ex")
def _inverse(a: Symbol, **_: Any) -> tuple[Any, Any]:
    return ops.inv(a.node), _lu(a)[2]


def _sign_of_swaps(swaps: Any) -> Any:
    return 1 - 2 * ((swaps != torch.arange(1, swaps.shape[-1] + 1)).sum(-1) % 2)


@rule("_linalg_det")
def _determinant(a: Symbol) -> tuple[Any, ...]:
    factors, swaps, _ = _lu_for_gradient(aten._linalg_det, a)
    return _diagonal(factors).prod(-1) * _sign_of_swaps(swaps), factors, swaps


@rule("_linalg_slogdet")
def _log_determinant(a: Symbol) -> tuple[Any, ...]:
    factors, swaps, _ = _lu_for_gradient(aten._linalg_slogdet, a)
    pivots = _diagonal(factors)
    return (
        pivots.sign().prod(-1) * _sign_of_swaps(swaps),
        pivots.abs().log().sum(-1),
        factors,
        swaps,
    )


@rule("linalg_qr")
def _qr(a: Symbol, mode: str = "reduced") -> tuple[Any, ...]:
    if mode == "r":
        return a.new_zeros(0), ops.qr_triangle(a.node)
    return tuple(ops.qr(a.node, mode == "complete"))


@rule("_linalg_eigh")
def _eigh(a: Symbol, triangle: str = "L", has_vectors: bool = True) -> tuple[Any, ...]:
    read = (a if triangle.upper() == "L" else a.mT).node
    return tuple(ops.eigh(read)) if has_vectors else (ops.eigenvalues(read), a.new_zeros(0))


@rule("_linalg_svd")
def _svd(a: Symbol, is_full: bool = False, has_vectors: bool = True, **_: Any) -> tuple[Any, ...]:
    if has_vectors:
        return tuple(ops.svd(a.node, is_full))
    return a.new_zeros(0), ops.singular_values(a.node), a.new_zeros(0)
