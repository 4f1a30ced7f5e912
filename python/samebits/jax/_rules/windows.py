"""Windows on a grid, and pooling.

The operand is padded first, so a tap's place is its window's start plus its own offset. That table
is never stored: where the windows are many, it is made a tile at a time, as the packed windows are.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import Array
from ..._core import Node
from ..._lowering.moves import pad
from ..._lowering.nodes import (
    MOST_AXES,
    MOST_ELEMENTS,
    Shape,
    apply,
    broadcast,
    constant,
    convert,
    cut,
    dtype_of,
    full,
    full_like,
    grouped,
    lowest,
    mirrored,
    placed,
    reshape,
    scatter,
    squeeze,
    take,
    with_extent,
)
from ..._lowering.reductions import argmax_along, max_along, sum_along
from .._table import Equation, result_of_zeros, rule
from .reductions import reduce_by
from .scalar_functions import over_arrays

# Up to so many taps along an axis are joined in a chain, which is one instruction over views.
_FEW_TAPS = 8


class Line(NamedTuple):
    """How windows lie along one axis."""

    extent: int
    size: int = 1
    stride: int = 1
    padding: Sequence[int] = (0, 0)
    spacing: int = 1  # Of the operand's elements.
    dilation: int = 1  # Of the window's taps.

    @property
    def padded(self) -> int:
        return max(0, spread(self.extent, self.spacing) + sum(self.padding))

    @property
    def windows(self) -> int:
        return max(0, (self.padded - spread(self.size, self.dilation)) // self.stride + 1)

    @property
    def is_trivial(self) -> bool:
        """Whether each element is its own window."""
        return self.size == self.stride == self.spacing == 1 and not any(self.padding)

    def taps(self, x: Node, axis: int) -> list[Node]:
        """For each tap, its element of every window of a padded operand."""
        firsts = range(0, self.size * self.dilation, self.dilation)
        length = spread(self.windows, self.stride)
        if self.stride == 1 or self.padded % self.stride != 0 or len(x.shape) == MOST_AXES:
            return [cut(x, axis, first, first + length, self.stride) for first in firsts]
        # A slice with a step is a gather, but a column of this matrix is a view.
        matrix = reshape(
            x, [*x.shape[:axis], self.padded // self.stride, self.stride, *x.shape[axis + 1 :]]
        )
        return [
            squeeze(cut(cut(matrix, axis, row, row + self.windows), axis + 1, i, i + 1), [axis + 1])
            for row, i in (divmod(first, self.stride) for first in firsts)
        ]


def spread(count: int, spacing: int) -> int:
    """The length from the first of so many elements to the last."""
    return (count - 1) * spacing + 1 if count > 0 else 0


def padded(x: Node, lines: Sequence[Line], value: Node, first_axis: int = 0) -> Node:
    widths = [(*line.padding, line.spacing - 1) for line in lines]
    return pad(x, value, [(0, 0, 0)] * first_axis + widths)


def table_of(lines: Sequence[Line], taps_first: bool = False) -> Node:
    """For each window and tap, a row-major position on the padded grid."""

    def places(runs: Sequence[tuple[int, int]]) -> Array:
        total = np.zeros(1, np.int64)
        for line, (count, step) in zip(lines, runs, strict=True):
            total = np.add.outer(total * line.padded, np.arange(count) * step).ravel()
        return total

    starts = places([(line.windows, line.stride) for line in lines])
    offsets = places([(line.size, line.dilation) for line in lines])
    down, across = (offsets, starts) if taps_first else (starts, offsets)
    return apply("add", constant(down[:, None]), constant(across))


def pack(x: Node, axis: int, table: Node) -> Node:
    """The padded grid along `axis` becomes the table's two axes."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    if table.shape[0] * math.prod(x.shape) > MOST_ELEMENTS:
        taken = take(x, reshape(table, [math.prod(table.shape)]), axis)
        return reshape(taken, [*before, *table.shape, *after])
    shape = [*before, 1, x.shape[axis], *after]
    copies = broadcast(reshape(x, shape), with_extent(shape, axis, table.shape[0]))
    return take(copies, placed(table, [axis, axis + 1], len(shape)), axis + 1)


class _Pool:
    """The windows of a pooling, whose grid is the axes from the first to the last that has any."""

    def __init__(self, lines: Sequence[Line]) -> None:
        active = [axis for axis, line in enumerate(lines) if not line.is_trivial]
        first, stop = (active[0], active[-1] + 1) if active else (0, 0)
        self._lines, self._table = lines, table_of(lines[first:stop])
        self.counts = [line.windows for line in lines]
        before, after = list(range(first)), list(range(stop, len(lines)))
        outer = [[axis] for axis in before], [[axis] for axis in after]
        if len(before) + len(after) + 2 > MOST_AXES:
            outer = [before], [after]
        self._groups = [*outer[0], list(range(first, stop)), *outer[1]]
        self.axis = len(outer[0])
        self.tap_axis = self.axis + 1

    def flat(self, x: Node) -> Node:
        """With the grid as one axis."""
        return grouped(x, self._groups)

    def pack(self, x: Node, padding: Node) -> Node:
        return pack(self.flat(padded(x, self._lines, padding)), self.axis, self._table)

    def chosen(self, x: Node, comparison: Any) -> Node:
        """The place on the padded grid of each window's first largest or first least element."""
        x, padding = x if comparison.name == "ge" else mirrored(x), _scalar(x, lowest(x))
        if self._table.shape[1] > _FEW_TAPS**2:
            taps = argmax_along(self.pack(x, padding), self.tap_axis)
        else:
            views = [padded(x, self._lines, padding)]
            for axis, line in enumerate(self._lines):
                views = [tap for view in views for tap in line.taps(view, axis)]
            found = self.flat(_first_largest(views))
            shape = [*found.shape[: self.tap_axis], 1, *found.shape[self.tap_axis :]]
            taps = convert(reshape(found, shape), np.dtype("i8"))
        table = placed(self._table, [self.axis, self.tap_axis], len(taps.shape))
        table = broadcast(table, with_extent(taps.shape, self.tap_axis, self._table.shape[1]))
        return squeeze(take(table, taps, self.tap_axis), [self.tap_axis])


def _first_largest(candidates: Sequence[Node]) -> Node:
    """Its number, in their dtype. As in XLA, a candidate replaces the one before unless that is at
    least as large."""
    largest, number = candidates[0], full_like(candidates[0], 0)
    for i, candidate in enumerate(candidates[1:], 1):
        stays = apply("add", *(apply(name, candidate, largest) for name in ("less", "equal")))
        largest, number = (
            apply("where", stays, largest, candidate),
            apply("where", stays, number, i),
        )
    return number


def _scalar(x: Node, value: Any) -> Node:
    return constant(value, dtype_of(x))


def _lines(
    x: Node,
    *,
    window_dimensions: Shape,
    window_strides: Shape,
    padding: Sequence[Sequence[int]],
    base_dilation: Shape = (),
    window_dilation: Shape = (),
    **_: Any,
) -> list[Line]:
    ones = [1] * len(x.shape)
    dilations = base_dilation or ones, window_dilation or ones
    return list(map(Line, x.shape, window_dimensions, window_strides, padding, *dilations))


def _pool_by_axes(
    x: Node, lines: Sequence[Line], join: str, along: Callable[[Node, int], Node], identity: Any
) -> Node:
    """Axis by axis from the last, so the work grows with a window's sides and not its area."""
    padding = _scalar(x, identity)
    if 0 in (counts := [line.windows for line in lines]):
        return broadcast(padding, counts)
    for axis, line in reversed(list(enumerate(lines))):
        if line.size <= _FEW_TAPS:
            x = reduce(partial(apply, join), line.taps(padded(x, [line], padding, axis), axis))
        else:
            pool = _Pool([line if i == axis else Line(extent) for i, extent in enumerate(x.shape)])
            x = reshape(along(pool.pack(x, padding), pool.tap_axis), pool.counts)
    return x


@rule("reduce_window_sum")
def _window_sum(eqn: Equation, x: Node, **params: Any) -> Node:
    return _pool_by_axes(x, _lines(x, **params), "add", sum_along, 0)


@rule("reduce_window_max")
def _window_max(eqn: Equation, x: Node, **params: Any) -> Node:
    return _pool_by_axes(x, _lines(x, **params), "maximum", max_along, lowest(x))


@rule("reduce_window_min")
def _window_min(eqn: Equation, x: Node, **params: Any) -> Node:
    return mirrored(_window_max(eqn, mirrored(x), **params))


@rule("reduce_window")
def _reduce_window(
    eqn: Equation, *nodes: Node, jaxpr: Any, consts: Sequence[Any], **params: Any
) -> list[Node]:
    operands, starts = nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]
    pool = _Pool(_lines(operands[0], **params))
    packed = list(map(pool.pack, operands, starts))
    results = reduce_by(over_arrays(jaxpr, consts), packed, starts, pool.tap_axis)
    return [reshape(result, pool.counts) for result in results]


@rule("select_and_scatter_add")
def _scatter_to_chosen(
    eqn: Equation, terms: Node, x: Node, *, select_prim: Any, **params: Any
) -> Node:
    if 0 in terms.shape:
        return result_of_zeros(eqn)
    lines = _lines(x, **params)
    pool, zeros = _Pool(lines), full([line.padded for line in lines], 0, dtype_of(x))
    places = pool.chosen(x, select_prim)
    total = scatter("scatter", pool.flat(zeros), places, pool.flat(terms), pool.axis)
    cuts = [(-line.padding[0], -line.padding[1], 0) for line in lines]
    return pad(reshape(total, zeros.shape), _scalar(x, 0), cuts)


@rule("select_and_gather_add")
def _gather_from_chosen(
    eqn: Equation, tangents: Node, x: Node, *, select_prim: Any, **params: Any
) -> Node:
    if 0 in eqn.outvars[0].aval.shape:
        return result_of_zeros(eqn)
    lines = _lines(x, **params)
    pool = _Pool(lines)
    grid = pool.flat(padded(tangents, lines, _scalar(tangents, 0)))
    return reshape(take(grid, pool.chosen(x, select_prim), pool.axis), pool.counts)
