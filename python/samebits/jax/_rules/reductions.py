"""Reductions. Several axes are reduced one by one from the last, so that rows can be tiled."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..._core import Node
from ..._lowering.nodes import (
    broadcast,
    convert,
    grouped,
    is_bool,
    mirrored,
    other_axes,
    reshape,
    squeeze,
    with_extent,
)
from ..._lowering.reductions import (
    argmax_along,
    max_along,
    min_along,
    pairwise,
    sum_along,
    tree_along,
)
from .._table import Equation, rule
from .scalar_functions import call_function, over_arrays


def reduce_by(
    function: Callable[..., Any], operands: Sequence[Node], starts: Sequence[Node], axis: int
) -> Sequence[Node]:
    """By an element-wise JAX function. The starts are joined last, from the left."""
    combine = partial(call_function, function)
    starts = [broadcast(start, with_extent(operands[0].shape, axis, 1)) for start in starts]
    if operands[0].shape[axis] == 0:
        return starts
    return combine(*starts, *pairwise(combine, operands, axis))


def _all_along(x: Node, axis: int) -> Node:
    return min_along(x, axis) if is_bool(x) else tree_along("bit_and", -1, x, axis)


def _any_along(x: Node, axis: int) -> Any:
    return max_along(x, axis) if is_bool(x) else tree_along("bit_or", 0, x, axis)


_REDUCTIONS: dict[str, Callable[[Node, int], Node]] = {
    "reduce_sum": sum_along,
    "reduce_max": max_along,
    "reduce_min": min_along,
    "reduce_prod": partial(tree_along, "multiply", 1),
    "reduce_and": _all_along,
    "reduce_or": _any_along,
    "reduce_xor": partial(tree_along, "bit_xor", 0),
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
