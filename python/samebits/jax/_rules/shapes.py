"""Operations that move elements to places that are known when the function is traced."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..._core import Node
from .._table import Equation, constant, rule
from .nodes import (
    MOST_AXES,
    Shape,
    broadcast,
    concatenate,
    convert,
    cut,
    placed,
    positions,
    reshape,
    result_of_zeros,
    squeeze,
    take,
    transpose,
    with_extent,
)

_LONG_RUN = 16


@rule("iota")
def _iota(eqn: Equation, *, dtype: Any, shape: Shape, dimension: int, **_: Any) -> Node:
    return broadcast(convert(positions(shape[dimension], dimension, len(shape)), dtype), shape)


@rule("zeros_like")
def _zeros_like(eqn: Equation, x: Node, **_: Any) -> Node:
    return result_of_zeros(eqn)


@rule("broadcast_in_dim")
def _broadcast_in_dim(
    eqn: Equation, x: Node, *, shape: Shape, broadcast_dimensions: Sequence[int], **_: Any
) -> Node:
    return broadcast(placed(x, broadcast_dimensions, len(shape)), shape)


@rule("reshape")
def _reshape(
    eqn: Equation, x: Node, *, new_sizes: Shape, dimensions: Sequence[int] | None, **_: Any
) -> Node:
    return reshape(x if dimensions is None else transpose(x, dimensions), new_sizes)


@rule("squeeze")
def _squeeze(eqn: Equation, x: Node, *, dimensions: Sequence[int], **_: Any) -> Node:
    return squeeze(x, dimensions)


@rule("transpose")
def _transpose(eqn: Equation, x: Node, *, permutation: Sequence[int], **_: Any) -> Node:
    return transpose(x, permutation)


@rule("rev")
def _reverse(eqn: Equation, x: Node, *, dimensions: Sequence[int], **_: Any) -> Node:
    return reduce(reverse, dimensions, x)


def reverse(x: Node, axis: int) -> Node:
    extent = x.shape[axis]
    return take(x, constant(np.arange(extent, dtype=np.int64)[::-1]), axis) if extent > 1 else x


@rule("tile")
def _tile(eqn: Equation, x: Node, *, reps: Sequence[int], **_: Any) -> Node:
    for axis, count in enumerate(reps):
        if count != 1:
            before, extent = math.prod(x.shape[:axis]), x.shape[axis]
            rest = math.prod(x.shape[axis:])
            copies = broadcast(reshape(x, [before, 1, rest]), [before, count, rest])
            x = reshape(copies, with_extent(x.shape, axis, count * extent))
    return x


@rule("concatenate")
def _concatenate(eqn: Equation, *parts: Node, dimension: int, **_: Any) -> Node:
    return concatenate(parts, dimension)


@rule("stack")
def _stack(eqn: Equation, *parts: Node, axis: int, **_: Any) -> Node:
    shape = with_extent(eqn.outvars[0].aval.shape, axis, 1)
    return concatenate([reshape(part, shape) for part in parts], axis)


@rule("split")
def _split(eqn: Equation, x: Node, *, sizes: Sequence[int], axis: int, **_: Any) -> list[Node]:
    edges = itertools.accumulate(sizes, initial=0)
    return [cut(x, axis, start, stop) for start, stop in itertools.pairwise(edges)]


@rule("unstack")
def _unstack(eqn: Equation, x: Node, *, axis: int, **_: Any) -> list[Node]:
    return [squeeze(cut(x, axis, i, i + 1), [axis]) for i in range(x.shape[axis])]


@rule("slice")
def _slice(
    eqn: Equation,
    x: Node,
    *,
    start_indices: Sequence[int],
    limit_indices: Sequence[int],
    strides: Sequence[int] | None,
    **_: Any,
) -> Node:
    runs = zip(start_indices, limit_indices, strides or [1] * len(x.shape), strict=True)
    # The views come first, and leave less for the others to copy.
    for axis, (start, stop, step) in sorted(enumerate(runs), key=lambda run: run[1][2]):
        x = _every(x, axis, start, stop, step)
    return x


def _has_long_runs(x: Node, axis: int) -> bool:
    """Whether this axis can be split in two, and vectors still be filled by the later ones."""
    return len(x.shape) < MOST_AXES and math.prod(x.shape[axis + 1 :]) >= _LONG_RUN


def _every(x: Node, axis: int, start: int, stop: int, step: int) -> Node:
    """Where the axis has whole groups of `step`, one element of each is a view."""
    count = len(range(start, stop, step))
    first = min(start, x.shape[axis] - count * step)
    if step == 1 or count < 2 or first < 0 or not _has_long_runs(x, axis):
        return cut(x, axis, start, stop, step)
    groups = [*x.shape[:axis], count, step, *x.shape[axis + 1 :]]
    x = reshape(cut(x, axis, first, first + count * step), groups)
    return squeeze(cut(x, axis + 1, start - first, start - first + 1), [axis + 1])


@rule("pad")
def _pad(
    eqn: Equation, x: Node, value: Node, *, padding_config: Sequence[Sequence[int]], **_: Any
) -> Node:
    """The gradient of a stencil pads one array in several ways. Each is then a part of the same
    wider one, which is made once.
    """
    margins = [before + after for before, after, _ in padding_config]
    is_narrow = all(8 * margin <= extent for margin, extent in zip(margins, x.shape, strict=True))
    if not is_narrow or any(min(widths) < 0 or widths[2] > 0 for widths in padding_config):
        return pad(x, value, padding_config)
    wide = pad(x, value, [(margin, margin, 0) for margin in margins])
    for axis, after in enumerate(widths[1] for widths in padding_config):
        wide = cut(wide, axis, after, after + x.shape[axis] + margins[axis])
    return wide


def pad(x: Node, value: Node, widths: Sequence[Sequence[int]]) -> Node:
    """By widths before, after and between the elements of its first axes. Negative ones cut."""

    def margin(axis: int, extent: int) -> Node:
        return broadcast(value, with_extent(x.shape, axis, max(extent, 0)))

    for axis, (before, after, between) in reversed(list(enumerate(widths))):
        extent = x.shape[axis]
        if between > 0 and extent > 1 and _has_long_runs(x, axis):
            head, tail = x.shape[: axis + 1], x.shape[axis + 1 :]
            parts = [reshape(x, [*head, 1, *tail]), broadcast(value, [*head, between, *tail])]
            spread = with_extent(x.shape, axis, extent * (between + 1))
            x = reshape(concatenate(parts, axis + 1), spread)
            after -= between
        elif between > 0 and extent > 1:
            sources = np.full((extent - 1) * (between + 1) + 1, extent, np.int64)
            sources[:: between + 1] = np.arange(extent)
            x = take(concatenate([x, margin(axis, 1)], axis), constant(sources), axis)
        x = concatenate([margin(axis, before), x, margin(axis, after)], axis)
        x = cut(x, axis, max(-before, 0), max(x.shape[axis] + min(after, 0), 0))
    return x
