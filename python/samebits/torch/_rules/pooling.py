"""Maxima and means over windows, one axis at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from ..._core import Node
from ..._lowering.nodes import (
    Shape,
    apply,
    constant,
    convert,
    dtype_of,
    equal,
    lowest,
    reshape,
    scatter,
    select,
    squeeze,
    take,
)
from ..._lowering.reductions import max_along, min_along, sum_along
from .._symbols import Symbol, symbol
from .._table import rule
from .blocks import each_block, largest_divisor, per_axis, zeros
from .creation import numbered

_BLOCK_ELEMENTS = 2**14


@dataclass(frozen=True)
class _Windows:
    """Those along one axis."""

    sources: Any  # By tap and window. A tap outside the image has the axis's extent.
    sizes: Any  # What the mean of each divides by.

    def taps(self, x: Node, axis: int, fill: Any) -> Node:
        """The axis becomes two: the taps and the windows."""
        taken = take(x, constant(self.sources.ravel()), axis, fill)
        return reshape(taken, [*x.shape[:axis], *self.sources.shape, *x.shape[axis + 1 :]])


def _sliding(
    extent: int, size: int, stride: int, padding: int, dilation: int, rounds_up: bool, pads: bool
) -> _Windows:
    room = extent + 2 * padding - (size - 1) * dilation - 1
    count = (room + (stride - 1 if rounds_up else 0)) // stride + 1
    if rounds_up and (count - 1) * stride >= extent + padding:
        count -= 1
    sources = np.add.outer(np.arange(size) * dilation, np.arange(count) * stride) - padding
    is_inside = (sources >= 0) & (sources < extent)
    is_counted = sources < extent + padding if pads else is_inside
    return _Windows(np.where(is_inside, sources, extent), is_counted.sum(0))


def _adaptive(extent: int, count: int) -> _Windows:
    starts, ends = np.arange(count) * extent // count, -(-np.arange(1, count + 1) * extent // count)
    sources = np.add.outer(np.arange((ends - starts).max(initial=1)), starts)
    return _Windows(np.where(sources < ends, sources, extent), ends - starts)


def _all_sliding(x: Symbol, rank: int, settings: Sequence[Any], *flags: bool) -> list[_Windows]:
    return [_sliding(*row, *flags) for row in per_axis(rank, x.shape[-rank:], *settings)]


def _by_planes(pool: Callable[[Node], list[Node]], x: Symbol, rank: int) -> list[Node]:
    """`pool` takes and gives a few planes at a time."""
    batch, plane = x.shape[:-rank], x.shape[-rank:]
    count = math.prod(batch)
    few = largest_divisor(count, _BLOCK_ELEMENTS // math.prod(plane)) if count else 0
    blocks = reshape(x.node, [count // few if few else 1, few, *plane])
    return [reshape(each, [*batch, *each.shape[2:]]) for each in each_block(pool, [blocks])]


def _reduced(along: Callable[[Node, int], Node], taps: Node, axis: int) -> Node:
    return squeeze(along(taps, axis), [axis])


def _maxima(x: Symbol, windows: list[_Windows]) -> tuple[Node, ...]:
    """And the place in its plane of the first element to reach each."""

    def pool(values: Node) -> list[Node]:
        size = math.prod(values.shape[1:])
        places = convert(numbered(size), "f4" if size <= 2**24 else "f8")
        places = reshape(places, [1, *values.shape[1:]])
        for axis, each in enumerate(windows, 1):
            taps = each.taps(values, axis, lowest(values))
            largest = max_along(taps, axis)
            is_behind = apply("bit_and", equal(taps, taps), equal(apply("equal", taps, largest), 0))
            rivals = select(is_behind, math.inf, each.taps(places, axis, math.inf))
            values, places = squeeze(largest, [axis]), _reduced(min_along, rivals, axis)
        return [values, convert(places, "i8")]

    return tuple(_by_planes(pool, x, len(windows)))


def _means(x: Symbol, windows: list[_Windows], divisor: int | None = None) -> Node:
    def pool(totals: Node) -> list[Node]:
        for axis, each in enumerate(windows, 1):
            totals = _reduced(sum_along, each.taps(totals, axis, 0), axis)
        sizes = divisor or reduce(np.multiply.outer, (each.sizes for each in windows))
        return [apply("divide", totals, constant(sizes, dtype_of(totals)))]

    return _by_planes(pool, x, len(windows))[0]


def _max_pool(
    rank: int,
    x: Symbol,
    size: Shape,
    stride: Shape = (),
    padding: Shape = (0,),
    dilation: Shape = (1,),
    rounds_up: bool = False,
) -> tuple[Node, ...]:
    settings = size, stride or size, padding, dilation
    return _maxima(x, _all_sliding(x, rank, settings, rounds_up, False))


def _average_pool(
    rank: int,
    x: Symbol,
    size: Shape,
    stride: Shape = (),
    padding: Shape = (0,),
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Node:
    settings = size, stride or size, padding, (1,)
    return _means(x, _all_sliding(x, rank, settings, rounds_up, counts_padding), divisor)


def _adaptive_pool(pool: Callable[..., Any], x: Symbol, counts: Shape) -> Any:
    return pool(x, list(map(_adaptive, x.shape[-len(counts) :], counts)))


def _max_pool_gradient(rank: int, gradient: Symbol, x: Symbol, *settings: Any) -> Symbol:
    planes = math.prod(x.shape[:-rank])
    shape = [planes, math.prod(gradient.shape[-rank:])]
    places, terms = reshape(settings[-1].node, shape), reshape(gradient.node, shape)
    start = zeros([planes, math.prod(x.shape[-rank:])], terms)
    return symbol(scatter("scatter", start, places, terms, 1), x.shape)


for _rank in (2, 3):
    rule(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank))
    rule(f"avg_pool{_rank}d")(partial(_average_pool, _rank))
    rule(f"adaptive_max_pool{_rank}d")(partial(_adaptive_pool, _maxima))
    rule(f"_adaptive_avg_pool{_rank}d")(partial(_adaptive_pool, _means))
    rule(f"max_pool{_rank}d_with_indices_backward", f"adaptive_max_pool{_rank}d_backward")(
        partial(_max_pool_gradient, _rank)
    )
