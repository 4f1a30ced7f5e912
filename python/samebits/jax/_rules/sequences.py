"""Running totals and sorting, along one axis."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from ..._core import Node, ops
from ..._lowering.nodes import (
    convert,
    dtype_of,
    extents,
    full,
    grouped,
    in_total_order,
    mirrored,
    moved,
    other_axes,
    reshape,
    take,
)
from ..._lowering.reductions import largest
from .._table import Equation, composed, rule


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
    if 0 in found.shape:
        return [full(found.shape, 0, dtype) for dtype in (dtype_of(x), found.dtype)]
    others, count = other_axes(x, [axis]), found.shape[axis]
    keys = in_total_order(grouped(x, [others, [axis]]))
    order = largest(keys if descending else mirrored(keys), count)
    order = moved(reshape(order, [*extents(x, others), count]), [*others, axis])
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
