"""Factorisations and solves that are primitives of ours too."""

import math
from typing import Any

import jax.numpy as jnp
from jax import lax

from ..._core import Node, ops
from ..._lowering.nodes import convert, cut, less, reshape, select, turned
from .._internals import DropVar
from .._table import Equation, composed, rule
from .stepwise import pivot_order


def _rows(a: Node, start: int, stop: int) -> Node:
    return cut(a, len(a.shape) - 2, start, stop)


def _columns(a: Node, start: int, stop: int) -> Node:
    return cut(a, len(a.shape) - 1, start, stop)


def _column(a: Node, number: int) -> Node:
    return reshape(_columns(a, number, number + 1), a.shape[:-1])


def _is_unread(eqn: Equation, number: int) -> bool:
    return isinstance(eqn.outvars[number], DropVar)


def _unread(eqn: Equation, number: int, like: Node) -> Node:
    """Stands for a result that nothing reads."""
    result: Node = ops.full(list(eqn.outvars[number].aval.shape), 0.0, like.dtype)
    return result


@rule("cholesky")
def _cholesky(eqn: Equation, a: Node) -> Node:
    """All of it is NaN unless every pivot is positive. Any that is not spoils the last."""
    if 0 in a.shape:
        return a
    factor, size = ops.cholesky(a), a.shape[-1]
    last = _columns(_rows(factor, size - 1, size), size - 1, size)
    return select(less(0, last), factor, math.nan)


@rule("triangular_solve")
def _triangular_solve(
    eqn: Equation,
    a: Node,
    b: Node,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    unit_diagonal: bool,
    **_: Any,
) -> Node:
    options = bool(lower), bool(transpose_a) == bool(left_side), bool(unit_diagonal)
    x: Node = ops.solve_triangular(a, b if left_side else turned(b), *options)
    return x if left_side else turned(x)


@rule("lu")
def _lu(eqn: Equation, a: Node) -> list[Node]:
    packed, (rows, columns) = ops.packed_lu(a), a.shape[-2:]
    swaps = _column(_rows(packed, 0, min(rows, columns)), columns + 1)
    order = _column(packed, columns)
    return [_columns(packed, 0, columns), convert(swaps, "i4"), convert(order, "i4")]


@rule("qr")
def _qr(eqn: Equation, a: Node, *, pivoting: bool, full_matrices: bool, **_: Any) -> list[Node]:
    if pivoting:

        def pivoted(a: Any) -> tuple[Any, Any]:
            order = pivot_order(a)
            return jnp.take_along_axis(a, order[..., None, :], -1), order

        ordered, order = composed(pivoted, eqn, a)
        return [*ops.qr(ordered, bool(full_matrices)), order]
    if _is_unread(eqn, 0) and not full_matrices:
        return [_unread(eqn, 0, a), ops.qr_triangle(a)]
    return list(ops.qr(a, bool(full_matrices)))


@rule("geqrf")
def _geqrf(eqn: Equation, a: Node) -> list[Node]:
    packed, (rows, columns) = turned(ops.packed_qr(a)), a.shape[-2:]
    return [_columns(packed, 0, columns), _column(_rows(packed, 0, min(rows, columns)), columns)]


@rule("householder_product")
def _householder_product(eqn: Equation, a: Node, taus: Node) -> list[Node]:
    def product(a: Any, taus: Any) -> Any:
        """The reflectors together are I - V T V', and T is one triangular solve away."""
        identity = jnp.broadcast_to(jnp.eye(a.shape[-2], a.shape[-1], dtype=a.dtype), a.shape)
        v = (jnp.tril(a, -1) + identity)[..., : taus.shape[-1]]
        scaled = taus[..., None] * v.mT
        weights = lax.linalg.triangular_solve(
            scaled @ v, scaled[..., : a.shape[-1]], left_side=True, unit_diagonal=True
        )
        return identity - v @ weights

    return composed(product, eqn, a, taus)


@rule("eigh")
def _eigh(eqn: Equation, a: Node, *, lower: bool, subset_by_index: Any, **_: Any) -> list[Node]:
    start, stop = subset_by_index or (0, a.shape[-1])
    read = a if lower else turned(a)
    if _is_unread(eqn, 0):
        return [_unread(eqn, 0, a), _columns(ops.eigenvalues(read), start, stop)]
    return [_columns(x, start, stop) for x in reversed(ops.eigh(read))]


@rule("svd")
def _svd(
    eqn: Equation, a: Node, *, full_matrices: bool, compute_uv: bool, subset_by_index: Any, **_: Any
) -> list[Node]:
    everything = 0, min(a.shape[-2:])
    start, stop = subset_by_index or everything
    if not compute_uv:
        return [_columns(ops.singular_values(a), start, stop)]
    u, s, vh = ops.svd(a, bool(full_matrices))
    if (start, stop) == everything:
        return [s, u, vh]
    return [_columns(s, start, stop), _columns(u, start, stop), _rows(vh, start, stop)]
