"""Reductions along one axis. It stays, with the extent 1."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._core import Node, ops
from .nodes import (
    apply,
    concatenate,
    cut,
    dtype_of,
    full,
    lowest,
    mirrored,
    positions,
    reshape,
    squeeze,
    take,
    with_extent,
)

# Takes the left operands and then the right ones.
_Combine: TypeAlias = Callable[..., Sequence[Node]]

_SHORTEST_RUN = 4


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


def pairwise(combine: _Combine, operands: Sequence[Node], axis: int) -> Sequence[Node]:
    """Joins neighbours, level by level. An odd last element waits for the next level."""
    while (count := operands[0].shape[axis]) > 1:
        even = count - count % 2
        joined = combine(*(cut(x, axis, side, even, 2) for side in (0, 1) for x in operands))
        operands = [
            concatenate([pairs, cut(x, axis, even, count)], axis)
            for pairs, x in zip(joined, operands, strict=True)
        ]
    return operands


def tree_along(name: str, identity: int, x: Node, axis: int) -> Node:
    if x.shape[axis] == 0:
        return full(with_extent(x.shape, axis, 1), np.int64(identity), dtype_of(x))
    return pairwise(lambda a, b: [apply(name, a, b)], [x], axis)[0]


def largest(keys: Node, count: int) -> Node:
    """The positions of the largest integers of each row of a matrix, and of equal ones the first.

    They lie in the `count` runs that have the largest maxima, so a long row is not sorted whole.
    """
    rows, extent = keys.shape
    length = math.isqrt(extent // count)
    if length < _SHORTEST_RUN:
        return cut(ops.argsort(keys, 1, True), 1, 0, count)
    keys = concatenate([keys, full([rows, -extent % length], lowest(keys), dtype_of(keys))], 1)
    maxima = squeeze(max_along(reshape(keys, [rows, -1, length]), 2), [2])
    starts = apply("multiply", ops.sort(largest(maxima, count), 1, False), length)
    places = apply("add", reshape(starts, [rows, count, 1]), positions(length))
    places = reshape(places, [rows, -1])
    return take(places, cut(ops.argsort(take(keys, places, 1), 1, True), 1, 0, count), 1)
