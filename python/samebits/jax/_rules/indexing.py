"""Gathers, scatters and dynamic slices.

Each of them names blocks of its operand by their starts. Blocks that are known when the function is
traced are slices. For the others, the operand's axes from the first to the last that is indexed are
seen as one, so that a single gather or scatter along it does the work and no operand is copied.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from jax import lax

from ..._core import Node, ops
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
    grouped,
    less,
    minimum,
    other_axes,
    placed,
    positions,
    reshape,
    scatter,
    select,
    squeeze,
    take,
)
from .._table import Equation, is_key, known, rule
from .scalar_functions import call_function, over_arrays

# The compiler tiles an axis that is longer than this.
_MANY_ROWS = 512
# A scatter takes about this many times as long for each element as a copy does.
_SMALL_PART = 8


@dataclass
class _Blocks:
    """Blocks of an operand. They lie in one array: a gather's result, or a scatter's updates."""

    shape: Shape  # Of that array.
    sizes: Shape  # Of a block, along each of the operand's axes.
    axes: dict[int, int]  # For an axis of the operand, the axis of that array that runs along it.
    paired: set[int]  # The operand's axes along which each block has an entry of its own.
    starts: dict[int, Node]  # For an axis of the operand, integers that broadcast to `shape`.
    clamps: bool  # Whether a block that sticks out is moved inside, or else left out.

    def free_axes(self) -> list[int]:
        """Those that only count the blocks."""
        return [axis for axis in range(len(self.shape)) if axis not in self.axes.values()]

    def as_slices(self, x: Node) -> list[tuple[int, int]] | None:
        """If there is one block, at a known place inside `x`, its limits along each axis."""
        counting = self.free_axes() + [self.axes[axis] for axis in self.paired]
        if any(self.shape[axis] != 1 for axis in counting):
            return None
        limits = []
        for axis, size in enumerate(self.sizes):
            last = x.shape[axis] - size
            start = 0
            if axis in self.starts and not (self.clamps and last == 0):
                if (value := known(self.starts[axis])) is None:
                    return None
                start = int(value.item())
            if not self.clamps and not 0 <= start <= last:
                return None
            start = min(max(start, 0), last)
            limits.append((start, start + size))
        return limits


class _Span:
    """The run of an operand's axes in which the blocks' places differ, seen as one axis."""

    def __init__(self, x: Node, blocks: _Blocks) -> None:
        partial_axes = [
            axis
            for axis, size in enumerate(blocks.sizes)
            if size != x.shape[axis] and axis not in blocks.paired
        ]
        first, stop = (partial_axes[0], partial_axes[-1] + 1) if partial_axes else (0, 0)
        if not partial_axes and len(x.shape) == MOST_AXES:
            stop = 1
        self._x, self._blocks, self._axes = x, blocks, range(first, stop)
        self.axis = first
        self.operand = reshape(
            x, [*x.shape[:first], math.prod(x.shape[first:stop]), *x.shape[stop:]]
        )

        def along(axes: Sequence[int]) -> list[int]:
            return [blocks.axes[axis] for axis in axes if axis in blocks.axes]

        # For each axis of `operand`, the axes of the blocks' array that it stands for.
        self.groups = [along([axis]) for axis in range(len(x.shape))]
        self.groups[first:stop] = [blocks.free_axes() + along(self._axes)]

    def keep_rows_apart(self) -> None:
        """Gives a long first axis of blocks one of its own, so that it is tiled. For gathers."""
        shape = self._blocks.shape
        joined = [axis for axis in self.groups[self.axis] if shape[axis] != 1]
        if len(joined) < 2 or len(self.groups) == MOST_AXES:
            return
        if _MANY_ROWS < shape[joined[0]] <= MOST_ELEMENTS // math.prod(self._x.shape):
            self.groups[self.axis] = joined[1:]
            self.groups.insert(0, joined[:1])
            self.operand = broadcast(self.operand, [shape[joined[0]], *self.operand.shape])
            self.axis += 1

    def indices(self) -> Node:
        """Along the span. Those of a block that is left out lie beyond its end."""
        blocks, rank = self._blocks, len(self._blocks.shape)
        starts, offsets, checks = [], [], []
        for axis, extent in enumerate(self._x.shape):
            step = math.prod(self._x.shape[axis + 1 : self._axes.stop])
            if axis in self._axes and axis in blocks.axes and blocks.shape[blocks.axes[axis]] > 1:
                along = blocks.axes[axis]
                offsets.append(positions(blocks.shape[along], along, rank, step))
            if axis not in blocks.starts:
                continue
            start, last = _as_index(blocks.starts[axis]), extent - blocks.sizes[axis]
            if blocks.clamps:
                start = minimum(apply("maximum", start, 0), constant(last, np.int64))
            else:
                # As an unsigned number, a negative one is too large as well.
                checks.append(less(convert(start, np.dtype("u8")), last + 1))
            if last > 0:
                starts.append(start if step == 1 else apply("multiply", start, step))
        start = reduce(partial(apply, "add"), starts) if starts else full([], 0, np.int64)
        if checks:
            inside = reduce(partial(apply, "bit_and"), checks)
            start = select(inside, start, self.operand.shape[self.axis])
        total = reduce(partial(apply, "add"), offsets, start)
        shape = list(total.shape or [1] * rank)
        for axis in self.groups[self.axis]:
            shape[axis] = blocks.shape[axis]
        return grouped(broadcast(total, shape), self.groups)

    def ungrouped(self, taken: Node) -> Node:
        """From the axes of `operand` to those of the blocks' array."""
        shape = self._blocks.shape
        order = [axis for group in self.groups for axis in group if shape[axis] != 1]
        return placed(reshape(taken, [shape[axis] for axis in order]), order, len(shape))


def _as_index(start: Node) -> Node:
    if dtype_of(start) == np.uint64:
        start = minimum(start, constant(2**62, np.uint64))
    return convert(start, np.dtype("i8"))


def _sliced(x: Node, limits: Sequence[tuple[int, int]]) -> Node:
    for axis, (start, stop) in enumerate(limits):
        x = cut(x, axis, start, stop)
    return x


def _gather_blocks(x: Node, blocks: _Blocks, fill: Any = 0) -> Node:
    if 0 in blocks.shape or 0 in x.shape:
        return full(blocks.shape, fill, dtype_of(x))
    if (limits := blocks.as_slices(x)) is not None:
        block = _sliced(x, limits)
        kept = sorted(blocks.axes)
        block = squeeze(block, other_axes(block, kept))
        return placed(block, [blocks.axes[axis] for axis in kept], len(blocks.shape))
    span = _Span(x, blocks)
    span.keep_rows_apart()
    return span.ungrouped(take(span.operand, span.indices(), span.axis, fill))


def _join(name: str, old: Node, new: Node) -> Node:
    """What a scatter of this name makes of one element and one term."""
    if name == "scatter_set":
        return new
    if name == "scatter_min":
        return minimum(old, new)
    if name == "scatter_max":
        return apply("maximum", old, new)
    return apply("add" if name == "scatter" else "multiply", old, new)


def _scatter_blocks(name: str, x: Node, blocks: _Blocks, updates: Node) -> Any:
    if 0 in blocks.shape or 0 in x.shape:
        return x
    # Joining slices copies all of `x`, where a scatter in a loop touches only the block.
    is_small_part = math.prod(x.shape) > _SMALL_PART * max(math.prod(blocks.shape), _SMALL_PART)
    if not is_small_part and (limits := blocks.as_slices(x)) is not None:
        groups = [[blocks.axes[axis]] if axis in blocks.axes else [] for axis in range(len(limits))]
        block = _join(name, _sliced(x, limits), grouped(updates, groups))
        return ops.set(x, [ops.Slice(start, stop, 1) for start, stop in limits], block)
    span = _Span(x, blocks)
    terms = grouped(updates, span.groups)
    return reshape(scatter(name, span.operand, span.indices(), terms, span.axis), x.shape)


def _one_block(sizes: Shape, starts: Sequence[Node]) -> _Blocks:
    axes = {axis: axis for axis in range(len(sizes))}
    return _Blocks(sizes, sizes, axes, set(), dict(enumerate(starts)), clamps=True)


def _many_blocks(x: Node, indices: Node, shape: Shape, numbers: Any, clamps: bool) -> _Blocks:
    """From the dimension numbers of a gather or a scatter, whose five fields mean the same."""
    block_axes, collapsed, indexed, paired, partners = numbers
    counting = [axis for axis in range(len(shape)) if axis not in block_axes]
    axes = dict(zip(other_axes(x, [*collapsed, *paired]), block_axes, strict=True))
    sizes = [shape[axes[axis]] if axis in axes else 1 for axis in range(len(x.shape))]
    axes |= {axis: counting[partner] for axis, partner in zip(paired, partners, strict=True)}
    last = len(counting)
    starts = {
        axis: placed(squeeze(cut(indices, last, i, i + 1), [last]), counting, len(shape))
        for i, axis in enumerate(indexed)
    }
    return _Blocks(shape, sizes, axes, set(paired), starts, clamps)


@rule("dynamic_slice")
def _dynamic_slice(eqn: Equation, x: Node, *starts: Node, slice_sizes: Shape, **_: Any) -> Node:
    return _gather_blocks(x, _one_block(slice_sizes, starts))


@rule("dynamic_update_slice")
def _dynamic_update_slice(eqn: Equation, x: Node, update: Node, *starts: Node, **_: Any) -> Any:
    return _scatter_blocks("scatter_set", x, _one_block(update.shape, starts), update)


@rule("gather")
def _gather(
    eqn: Equation,
    x: Node,
    indices: Node,
    *,
    dimension_numbers: Any,
    mode: Any,
    fill_value: Any,
    **_: Any,
) -> Node:
    result = eqn.outvars[0].aval
    fills = mode == lax.GatherScatterMode.FILL_OR_DROP
    blocks = _many_blocks(x, indices, result.shape, dimension_numbers, clamps=not fills)
    if not fills:
        return _gather_blocks(x, blocks)
    fill = ~np.uint64(0) if is_key(result.dtype) else np.asarray(fill_value).astype(dtype_of(x))
    return _gather_blocks(x, blocks, fill)


_SCATTERS = {
    "scatter": "scatter_set",
    "scatter-add": "scatter",
    "scatter-sub": "scatter",
    "scatter-mul": "scatter_multiply",
    "scatter-min": "scatter_min",
    "scatter-max": "scatter_max",
}


@rule(*_SCATTERS)
def _scatter(
    eqn: Equation,
    x: Node,
    indices: Node,
    updates: Node,
    *,
    dimension_numbers: Any,
    mode: Any,
    update_jaxpr: Any,
    update_consts: Sequence[Any],
    **_: Any,
) -> Any:
    name = eqn.primitive.name
    clamps = mode == lax.GatherScatterMode.CLIP
    blocks = _many_blocks(x, indices, updates.shape, dimension_numbers, clamps)
    if name == "scatter" and update_jaxpr is not None:
        return _apply_at(over_arrays(update_jaxpr, update_consts), x, blocks)
    if name == "scatter-sub":
        updates = apply("negate", updates)
    return _scatter_blocks(_SCATTERS[name], x, blocks, updates)


def _apply_at(function: Callable[..., Any], x: Node, blocks: _Blocks) -> Node:
    """`x.at[...].apply`: the function is applied to an element once for each block that has it."""

    def repeated(values: Any, counts: Any) -> Any:
        def once_more(turn: Any, values: Any) -> Any:
            return lax.select(turn < counts, function(values, values)[0], values)

        return lax.fori_loop(np.int32(0), counts.max(initial=0), once_more, values)

    zeros, ones = full(x.shape, 0, np.int32), full(blocks.shape, 1, np.int32)
    return call_function(repeated, x, _scatter_blocks("scatter", zeros, blocks, ones))[0]
