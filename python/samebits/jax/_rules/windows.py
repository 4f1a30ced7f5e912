"""Convolution and pooling. A table of indices packs the windows side by side, and a product or a
reduction does the rest."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import Array
from ..._core import Node
from .._table import Equation, constant, rule
from .nodes import (
    MOST_AXES,
    Shape,
    apply,
    broadcast,
    convert,
    extents,
    full_like,
    grouped,
    less,
    lowest,
    mirrored,
    moved,
    reshape,
    result_of_zeros,
    scatter,
    select,
    take,
    transpose,
)
from .products import contract, in_common_dtype
from .reductions import argmax_along, max_along, reduce_by, sum_along
from .scalar_functions import over_vectors


class _Line(NamedTuple):
    """How windows lie along one axis."""

    extent: int
    size: int = 1
    stride: int = 1
    padding: Sequence[int] = (0, 0)
    spacing: int = 1  # Of the operand's elements.
    dilation: int = 1  # Of the window's taps.

    @property
    def count(self) -> int:  # type: ignore[override]
        padded = _spread(self.extent, self.spacing) + sum(self.padding)
        return max(0, (padded - _spread(self.size, self.dilation)) // self.stride + 1)

    @property
    def is_trivial(self) -> bool:
        """Whether each element is its own window."""
        return self.size == self.stride == self.spacing == 1 and not any(self.padding)

    def table(self, step: int, outside: int) -> Array:
        """For each window and tap, `step` times the element's position, or else `outside`."""
        starts = np.arange(self.count, dtype=np.int64) * self.stride - self.padding[0]
        places = starts[:, None] + np.arange(self.size) * self.dilation
        position, between = np.divmod(places, self.spacing)
        inside = (between == 0) & (position >= 0) & (position < self.extent)
        return np.where(inside, position * step, outside)


def _spread(count: int, spacing: int) -> int:
    return (count - 1) * spacing + 1 if count > 0 else 0


def _table(lines: Sequence[_Line]) -> Node:
    """For each window and tap, a row-major position on the grid. Padding lies beyond its end."""
    grid = [line.extent for line in lines]
    table = constant(np.zeros((1, 1), np.int64))
    for axis, line in enumerate(lines):
        own = line.table(math.prod(grid[axis + 1 :]), math.prod(grid))
        windows, taps = table.shape
        both = apply("add", reshape(table, [windows, 1, taps, 1]), constant(own[:, None]))
        table = reshape(both, [windows * line.count, taps * line.size])
    return table


def _pack(x: Node, axis: int, table: Node, fill: Any) -> Node:
    """The grid along `axis` becomes two axes: the windows and their taps."""
    taken = take(x, reshape(table, [math.prod(table.shape)]), axis, fill)
    return reshape(taken, [*x.shape[:axis], *table.shape, *x.shape[axis + 1 :]])


class _Pool:
    """The windows of a pooling, whose grid is the axes from the first to the last that has any."""

    def __init__(self, lines: Sequence[_Line]) -> None:
        active = [axis for axis, line in enumerate(lines) if not line.is_trivial]
        first, stop = (active[0], active[-1] + 1) if active else (0, 0)
        self.table = _table(lines[first:stop])
        self.counts = [line.count for line in lines]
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

    def pack(self, x: Node, fill: Any) -> Node:
        return _pack(self.flat(x), self.axis, self.table, fill)

    def spread(self, table: Node, packed: Node) -> Node:
        """Something with the table's shape, for each packed element."""
        trailing = len(packed.shape) - self.tap_axis - 1
        return broadcast(reshape(table, [*table.shape, *[1] * trailing]), packed.shape)

    def chosen(self, x: Node, comparison: Any) -> Node:
        """The position on the grid of each window's first largest or first least element."""
        packed = self.pack(x if comparison.name == "ge" else mirrored(x), lowest(x))
        taps = argmax_along(packed, self.tap_axis)
        places = take(self.spread(self.table, packed), taps, self.tap_axis)
        return reshape(places, [*places.shape[: self.tap_axis], *places.shape[self.tap_axis + 1 :]])


def _lines(
    x: Node,
    *,
    window_dimensions: Shape,
    window_strides: Shape,
    padding: Sequence[Sequence[int]],
    base_dilation: Shape = (),
    window_dilation: Shape = (),
    **_: Any,
) -> list[_Line]:
    ones = [1] * len(x.shape)
    dilations = base_dilation or ones, window_dilation or ones
    return list(map(_Line, x.shape, window_dimensions, window_strides, padding, *dilations))


def _pool_by_axes(
    x: Node, lines: Sequence[_Line], reduce: Callable[[Node, int], Node], identity: Any
) -> Node:
    """Axis by axis from the last, so the work grows with a window's sides and not its area."""
    for axis, line in reversed(list(enumerate(lines))):
        if not line.is_trivial:
            pool = _Pool([line if i == axis else _Line(extent) for i, extent in enumerate(x.shape)])
            x = reshape(reduce(pool.pack(x, identity), pool.tap_axis), pool.counts)
    return x


@rule("reduce_window_sum")
def _window_sum(eqn: Equation, x: Node, **params: Any) -> Node:
    return _pool_by_axes(x, _lines(x, **params), sum_along, 0)


@rule("reduce_window_max")
def _window_max(eqn: Equation, x: Node, **params: Any) -> Node:
    return _pool_by_axes(x, _lines(x, **params), max_along, lowest(x))


@rule("reduce_window_min")
def _window_min(eqn: Equation, x: Node, **params: Any) -> Node:
    return mirrored(_window_max(eqn, mirrored(x), **params))


@rule("reduce_window")
def _reduce_window(
    eqn: Equation, *nodes: Node, jaxpr: Any, consts: Sequence[Any], **params: Any
) -> list[Node]:
    operands, starts = nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]
    pool = _Pool(_lines(operands[0], **params))
    inside = less(pool.table, pool.flat(operands[0]).shape[pool.axis])
    packed = [pool.pack(x, 0) for x in operands]
    padded = [select(pool.spread(inside, x), x, s) for x, s in zip(packed, starts, strict=True)]
    results = reduce_by(over_vectors(jaxpr, consts), padded, starts, pool.tap_axis)
    return [reshape(result, pool.counts) for result in results]


@rule("select_and_scatter_add")
def _scatter_to_chosen(
    eqn: Equation, terms: Node, x: Node, *, select_prim: Any, **params: Any
) -> Node:
    pool = _Pool(_lines(x, **params))
    zeros, places = pool.flat(full_like(x, 0)), pool.chosen(x, select_prim)
    return reshape(scatter("scatter", zeros, places, pool.flat(terms), pool.axis), x.shape)


@rule("select_and_gather_add")
def _gather_from_chosen(
    eqn: Equation, tangents: Node, x: Node, *, select_prim: Any, **params: Any
) -> Node:
    pool = _Pool(_lines(x, **params))
    return reshape(take(pool.flat(tangents), pool.chosen(x, select_prim), pool.axis), pool.counts)


@rule("conv_general_dilated")
def _convolution(
    eqn: Equation,
    x: Node,
    kernel: Node,
    *,
    window_strides: Shape,
    padding: Sequence[Sequence[int]],
    lhs_dilation: Shape,
    rhs_dilation: Shape,
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    **_: Any,
) -> Node:
    result = eqn.outvars[0].aval
    if 0 in (*x.shape, *kernel.shape, *result.shape):
        return result_of_zeros(eqn)
    x, kernel = in_common_dtype(eqn, x, kernel)
    (batch, channel, *space), (output, inputs, *taps), places = dimension_numbers
    grid, size = extents(x, space), extents(kernel, taps)
    lines = list(map(_Line, grid, size, window_strides, padding, lhs_dilation, rhs_dilation))
    groups = feature_group_count * batch_group_count
    counts = x.shape[batch] // batch_group_count, groups, x.shape[channel] // feature_group_count

    # The axes (image, group, position, channel), and (tap, channel, group, output).
    x = grouped(x, [[batch], space, [channel]])
    if batch_group_count > 1:
        x = transpose(reshape(x, [groups, counts[0], -1, counts[2]]), [1, 0, 2, 3])
    else:
        x = transpose(reshape(x, [counts[0], -1, groups, counts[2]]), [0, 2, 1, 3])
    kernel = grouped(kernel, [taps, [inputs], [output]])
    kernel = reshape(kernel, [*kernel.shape[:2], groups, -1])

    is_gradient = channel < batch and math.prod(size) > math.prod(line.count for line in lines)
    product = (_correlate_by_channel if is_gradient else _correlate)(x, kernel, lines)
    joined = grouped(product, [[1], [0, 3], [2]])
    shape = [result.shape[place] for place in places]
    return convert(moved(reshape(joined, shape), places), result.dtype)


# These two give the axes (group, image, window, output).


def _correlate(x: Node, kernel: Node, lines: Sequence[_Line]) -> Node:
    is_pointwise = all(line.is_trivial for line in lines)
    packed = x if is_pointwise else grouped(_pack(x, 2, _table(lines), 0), [[0], [1], [2], [3, 4]])
    return contract(packed, grouped(kernel, [[0, 1], [2], [3]]), ([3], [0]), ([1], [1]))


def _correlate_by_channel(x: Node, kernel: Node, lines: Sequence[_Line]) -> Node:
    """For the gradient of a kernel, where the "channels" are the images of the batch. It packs
    them as the forward pass does, so they stay in their tiles."""
    packed = _pack(transpose(x, [3, 1, 2, 0]), 2, transpose(_table(lines), [1, 0]), 0)
    product = contract(packed, transpose(kernel, [1, 0, 2, 3]), ([0, 2], [0, 1]), ([1], [2]))
    return transpose(product, [0, 2, 1, 3])
