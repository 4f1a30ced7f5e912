"""Reductions. Several axes are reduced one by one from the last, so that rows can be tiled."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..._core import Node, ops
from .._table import Equation, dtype_of, rule
from .nodes import (
    apply,
    broadcast,
    concatenate,
    convert,
    cut,
    full,
    grouped,
    is_bool,
    lowest,
    mirrored,
    other_axes,
    reshape,
    squeeze,
    with_extent,
)
from .scalar_functions import call_function, over_arrays

# Takes the left operands and then the right ones.
_Combine: TypeAlias = Callable[..., Sequence[Node]]

# These keep the axis, with the extent 1.


def sum_along(x: Node, axis: int) -> Any:
    return ops.sum(x, [axis], True)


def max_along(x: Node, axis: int) -> Any:
    if x.shape[axis] == 0:
        return full(with_extent(x.shape, axis, 1), lowest(x), dtype_of(x))
    return ops.max(x, [axis], True)


def min_along(x: Node, axis: int) -> Node:
    return mirrored(max_along(mirrored(x), axis))


def argmax_along(x: Node, axis: int) -> Any:
    """The first largest element's position, as i64. A NaN is the largest."""
    return ops.argmax(x, [axis], True)


def _pairwise(combine: _Combine, operands: Sequence[Node], axis: int) -> Sequence[Node]:
    """Joins neighbours, level by level. An odd last element waits for the next level."""
    while (count := operands[0].shape[axis]) > 1:
        even = count - count % 2
        joined = combine(*(cut(x, axis, side, even, 2) for side in (0, 1) for x in operands))
        operands = [
            concatenate([pairs, cut(x, axis, even, count)], axis)
            for pairs, x in zip(joined, operands, strict=True)
        ]
    return operands


def reduce_by(
    function: Callable[..., Any], operands: Sequence[Node], starts: Sequence[Node], axis: int
) -> Sequence[Node]:
    """By an element-wise JAX function. The starts are joined last, from the left."""
    combine = partial(call_function, function)
    starts = [broadcast(start, with_extent(operands[0].shape, axis, 1)) for start in starts]
    if operands[0].shape[axis] == 0:
        return starts
    return combine(*starts, *_pairwise(combine, operands, axis))


def _tree_along(name: str, identity: int, x: Node, axis: int) -> Node:
    if x.shape[axis] == 0:
        return full(with_extent(x.shape, axis, 1), np.int64(identity), dtype_of(x))
    return _pairwise(lambda a, b: [apply(name, a, b)], [x], axis)[0]


def _all_along(x: Node, axis: int) -> Node:
    return min_along(x, axis) if is_bool(x) else _tree_along("bit_and", -1, x, axis)


def _any_along(x: Node, axis: int) -> Any:
    return max_along(x, axis) if is_bool(x) else _tree_along("bit_or", 0, x, axis)


_REDUCTIONS: dict[str, Callable[[Node, int], Node]] = {
    "reduce_sum": sum_along,
    "reduce_max": max_along,
    "reduce_min": min_along,
    "reduce_prod": partial(_tree_along, "multiply", 1),
    "reduce_and": _all_along,
    "reduce_or": _any_along,
    "reduce_xor": partial(_tree_along, "bit_xor", 0),
}


@rule(*_REDUCTIONS)
def _reduce_axes(eqn: Equation, x: Node, *, axes: Sequence[int], **_: Any) -> Node:
    for axis in sorted(axes, reverse=True):
        if x.shape[axis] != 1:
            x = _REDUCTIONS[eqn.primitive.name](x, axis)
    return squeeze(x, axes)


@rule("argmax", "argmin")
def _argmax(eqn: Equation, x: Node, *, axes: Sequence[int], index_dtype: Any, **_: Any) -> Node:
    (axis,) = axes
    found = argmax_along(x if eqn.primitive.name == "argmax" else mirrored(x), axis)
    return convert(squeeze(found, axes), index_dtype)


@rule("reduce")
def _reduce(
    eqn: Equation, *nodes: Node, jaxpr: Any, dimensions: Sequence[int], **_: Any
) -> list[Node]:
    count = len(nodes) // 2
    groups = [other_axes(nodes[0], dimensions), sorted(dimensions)]
    operands = [grouped(x, groups) for x in nodes[:count]]
    results = reduce_by(over_arrays(jaxpr), operands, nodes[count:], 1)
    return [reshape(result, eqn.outvars[0].aval.shape) for result in results]
