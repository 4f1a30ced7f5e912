"""Moves of elements to places that the shapes alone decide."""

import math
from collections.abc import Sequence

import numpy as np

from .._core import Node
from .nodes import (
    MOST_AXES,
    broadcast,
    concatenate,
    constant,
    cut,
    reshape,
    squeeze,
    take,
    with_extent,
)

_LONG_RUN = 16


def reverse(x: Node, axis: int) -> Node:
    extent = x.shape[axis]
    return take(x, constant(np.arange(extent, dtype=np.int64)[::-1]), axis) if extent > 1 else x


def _has_long_runs(x: Node, axis: int) -> bool:
    """Whether this axis can be split in two, and vectors still be filled by the later ones."""
    return len(x.shape) < MOST_AXES and math.prod(x.shape[axis + 1 :]) >= _LONG_RUN


def every(x: Node, axis: int, start: int, stop: int, step: int) -> Node:
    """Where the axis has whole groups of `step`, one element of each is a view."""
    count = len(range(start, stop, step))
    first = min(start, x.shape[axis] - count * step)
    if step == 1 or count < 2 or first < 0 or not _has_long_runs(x, axis):
        return cut(x, axis, start, stop, step)
    groups = [*x.shape[:axis], count, step, *x.shape[axis + 1 :]]
    x = reshape(cut(x, axis, first, first + count * step), groups)
    return squeeze(cut(x, axis + 1, start - first, start - first + 1), [axis + 1])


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
