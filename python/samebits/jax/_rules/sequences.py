"""Running totals and sorting, along one axis."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from ..._core import Node, ops
from .._table import Equation, composed, rule
from .nodes import convert, cut, in_total_order, take


@rule("cumsum", "cumprod", "cummax", "cummin")
def _cumulative(eqn: Equation, x: Node, *, axis: int, reverse: bool, **_: Any) -> Any:
    return x if 0 in x.shape else getattr(ops, eqn.primitive.name)(x, axis, reverse)


@rule("cumlogsumexp")
def _cumlogsumexp(eqn: Equation, x: Node, *, axis: int, reverse: bool, **_: Any) -> list[Node]:
    return composed(lambda x: lax.associative_scan(jnp.logaddexp, x, reverse, axis), eqn, x)


@rule("sort")
def _sort(eqn: Equation, *operands: Node, dimension: int, num_keys: int, **_: Any) -> list[Node]:
    """Always stable, so sorting by each key in turn, from the last, sorts by them all."""
    order = ops.argsort(operands[num_keys - 1], dimension, False)
    for key in reversed(operands[: num_keys - 1]):
        order = take(order, ops.argsort(take(key, order, dimension), dimension, False), dimension)
    return [take(x, order, dimension) for x in operands]


def _first_in_order(eqn: Equation, x: Node, axis: int, descending: bool) -> list[Node]:
    found = eqn.outvars[1].aval
    order = cut(ops.argsort(in_total_order(x), axis, descending), axis, 0, found.shape[axis])
    return [take(x, order, axis), convert(order, found.dtype)]


@rule("top_k")
def _top_k(eqn: Equation, x: Node, *, axis: int = -1, **_: Any) -> list[Node]:
    return _first_in_order(eqn, x, axis % len(x.shape), descending=True)


@rule("approx_top_k")
def _approximate_top_k(
    eqn: Equation, x: Node, *, reduction_dimension: int, is_max_k: bool, **_: Any
) -> list[Node]:
    """It is exact, as it is on XLA's CPU."""
    return _first_in_order(eqn, x, reduction_dimension % len(x.shape), is_max_k)
