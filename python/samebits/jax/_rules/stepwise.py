"""The rarer linear algebra, as loops in JAX that take a row or a column at each step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ..._core import Node
from .._table import Equation, composed, rule


def _batched(function: Callable[..., Any], batch_rank: int) -> Callable[..., Any]:
    for _ in range(batch_rank):
        function = jax.vmap(function)
    return function


def _length(x: Any) -> Any:
    """Along the first axis. Its squares neither overflow nor vanish."""
    largest = jnp.max(jnp.abs(x), 0)
    return largest * jnp.sqrt(jnp.sum(jnp.square(x / jnp.where(largest == 0, 1, largest)), 0))


def _reflector(x: Any, first: Any) -> tuple[Any, Any, Any]:
    """LAPACK's v and tau, which clear x after its element `first`, and what that then becomes."""
    places = jnp.arange(len(x), dtype=first.dtype)
    head, tail = x[first], jnp.where(places > first, x, 0)
    rest = _length(tail)
    image = jnp.where(rest == 0, head, -jnp.copysign(jnp.hypot(head, rest), head))
    v = jnp.where(places == first, 1, tail / jnp.where(rest == 0, 1, head - image))
    return v, jnp.where(rest == 0, 0, (image - head) / image), image


def _steps(count: int) -> Any:
    return jnp.arange(count, dtype=jnp.int32)


def pivot_order(a: Any) -> Any:
    """Of the columns in a pivoted QR: each in turn is the farthest from those before it."""

    def of_one(a: Any) -> Any:
        rows, columns = a.shape

        def step(state: tuple[Any, Any], k: Any) -> tuple[tuple[Any, Any], None]:
            a, order = state
            lengths = _length(jnp.where(_steps(rows)[:, None] >= k, a, 0))[order]
            best = lax.argmax(jnp.where(_steps(columns) >= k, lengths, -1), 0, jnp.int32)
            order = order.at[k].set(order[best]).at[best].set(order[k])
            v, tau, _ = _reflector(a[:, order[k]], k)
            return (a - jnp.outer(tau * v, v @ a), order), None

        if a.size == 0:
            return _steps(columns)
        return lax.scan(step, (a, _steps(columns)), _steps(min(rows, columns)))[0][1]

    return _batched(of_one, a.ndim - 2)(a)


def _to_hessenberg(a: Any) -> Any:
    """With the reflectors below it, as in LAPACK."""
    places = _steps(len(a))

    def step(a: Any, k: Any) -> tuple[Any, Any]:
        v, tau, image = _reflector(a[:, k], k + 1)
        a = a - jnp.outer(a @ v, tau * v)
        column = jnp.where(places > k + 1, v, jnp.where(places > k, image, a[:, k]))
        a = jnp.where(places > k, a - jnp.outer(tau * v, v @ a), a)
        return a.at[:, k].set(column), tau

    return lax.scan(step, a, places[:-1])


@rule("hessenberg")
def _hessenberg(eqn: Equation, a: Node) -> list[Node]:
    return composed(_batched(_to_hessenberg, len(a.shape) - 2), eqn, a)


@rule("tridiagonal")
def _tridiagonal(eqn: Equation, a: Node, *, lower: bool) -> list[Node]:
    def from_lower(a: Any) -> tuple[Any, ...]:
        below = jnp.tri(len(a), dtype=bool)
        reduced, taus = _to_hessenberg(jnp.where(below, a, a.T))
        return jnp.where(below, reduced, a), jnp.diag(reduced), jnp.diag(reduced, -1), taus

    def from_upper(a: Any) -> tuple[Any, ...]:
        return tuple(map(jnp.flip, from_lower(jnp.flip(a))))

    return composed(_batched(from_lower if lower else from_upper, len(a.shape) - 2), eqn, a)


def _solve_tridiagonal(below: Any, main: Any, above: Any, b: Any, perturbs: bool) -> Any:
    """Elimination with partial pivoting. A row is three coefficients and then its right sides."""
    rows = jnp.column_stack([below, main, above.at[-1].set(0), b])

    def advanced(row: Any) -> Any:
        return jnp.concatenate([row[1:3], jnp.zeros(1, row.dtype), row[3:]])

    def eliminate(held: Any, row: Any) -> tuple[Any, Any]:
        swaps = jnp.abs(held[0]) < jnp.abs(row[0])
        pivot, other = jnp.where(swaps, row, held), jnp.where(swaps, held, row)
        return advanced(other - jnp.where(other[0] == 0, 0, other[0] / pivot[0]) * pivot), pivot

    def substitute(later: tuple[Any, Any], row: Any) -> tuple[tuple[Any, Any], Any]:
        x = (row[3:] - row[1] * later[0] - row[2] * later[1]) / row[0]
        return (x, later[0]), x

    last, upper = lax.scan(eliminate, advanced(rows[0]), rows[1:])
    upper = jnp.vstack([upper, last])
    pivots = upper[:, 0]
    if perturbs:
        limits = jnp.finfo(b.dtype)
        least = jnp.maximum(limits.eps * jnp.max(jnp.abs(upper[:, :3])), limits.tiny)
        pivots = jnp.copysign(jnp.maximum(jnp.abs(pivots), least), pivots)
    start = jnp.zeros_like(b[0])
    x = lax.scan(substitute, (start, start), upper.at[:, 0].set(pivots), reverse=True)[1]
    return jnp.where(jnp.any(pivots == 0), jnp.nan, x)


@rule("tridiagonal_solve")
def _tridiagonal_solve(
    eqn: Equation, *operands: Node, perturb_singular: bool = False
) -> Node | list[Node]:
    b = operands[-1]
    if 0 in b.shape:
        return b
    solve = partial(_solve_tridiagonal, perturbs=perturb_singular)
    return composed(_batched(solve, len(b.shape) - 2), eqn, *operands)


@rule("cholesky_update")
def _cholesky_update(eqn: Equation, r: Node, w: Node) -> Node | list[Node]:
    """JAX's own definition is unrolled."""

    def rotate(w: Any, each: tuple[Any, Any]) -> tuple[Any, Any]:
        row, k = each
        length = jnp.hypot(row[k], w[k])
        cosine = jnp.where(w[k] == 0, 1, row[k] / length)
        sine = jnp.where(w[k] == 0, 0, w[k] / length)
        return (cosine * w - sine * row).at[k].set(0), cosine * row + sine * w

    if 0 in r.shape:
        return r
    return composed(lambda r, w: lax.scan(rotate, w, (r, _steps(len(w))))[1], eqn, r, w)
