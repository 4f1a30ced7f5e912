"""Loops over blocks of a large operation, so that its intermediates stay in the caches."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..._core import Node, ops
from ..._lowering.nodes import Shape, constant, dtype_of, full, reshape
from .._symbols import reach_of


def windows(x: Node, starts: Node, shape: Shape, strides: Shape) -> Node:
    """A copy of the window at each start, in the row-major elements of `x`.

    A window that would reach past their end is zeros.
    """
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    extents, steps = [shape[axis] for axis in axes], [strides[axis] for axis in axes]
    count = math.prod(x.shape) - reach_of(extents, steps) + 1
    every_window = ops.strided(x, [count, *extents], [1, *steps], 0)
    picked = ops.gather(every_window, reshape(starts, [-1, *[1] * len(axes)]), 0, 0.0)
    return reshape(picked, [*starts.shape, *shape])


def each_block(
    function: Callable[..., list[Node]], tables: Sequence[Any], totals: Sequence[Node] = ()
) -> list[Node]:
    """Calls `function(*totals, *rows)` for each row of the tables, which are arrays or nodes.

    It gives the new totals and then other results, which are stacked. Threads share the blocks if
    there are no totals.
    """
    rows = [table if isinstance(table, Node) else constant(table) for table in tables]
    count = rows[0].shape[0]
    if count > 1:
        return ops.scan(lambda given: function(*given), list(totals), rows, count, False)
    results = function(*totals, *(reshape(row, row.shape[1:]) for row in rows))
    return results[: len(totals)] + [reshape(x, [1, *x.shape]) for x in results[len(totals) :]]


def zeros(shape: Shape, like: Node) -> Node:
    return full(shape, 0, dtype_of(like))


def even_part(extent: int, most: int) -> int:
    """The length of the fewest equal parts, none longer than `most`, that cover the extent."""
    return math.ceil(extent / math.ceil(extent / max(most, 1)))


def largest_divisor(extent: int, most: int) -> int:
    return next(part for part in range(max(1, min(extent, most)), 0, -1) if extent % part == 0)


def per_axis(rank: int, *settings: Shape) -> Any:
    """A window's settings for each axis in turn. One number stands for all the axes."""
    return zip(*(list(each) * (rank // len(each)) for each in settings), strict=True)
