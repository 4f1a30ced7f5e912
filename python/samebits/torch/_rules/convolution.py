"""Convolutions and their gradients. A result is a product's sum, by channel and then by tap."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch._prims_common import suggest_memory_format

from ..._core import Node, ops
from ..._lowering.moves import pad
from ..._lowering.nodes import (
    Shape,
    apply,
    broadcast,
    constant,
    cut,
    is_float,
    reshape,
    take,
    transpose,
)
from ..._lowering.reductions import sum_along
from .._symbols import Symbol, symbol
from .._table import rule
from .blocks import each_block, largest_divisor, per_axis, zeros
from .patches import Axis, Patches
from .products import product_of

_MOST_CHAINED_TAPS = 64
_MOST_CHAINED_OUTPUTS = 4
_MANY_PLACES = 128  # Of an image that is a matrix by itself, for a kernel of one tap.
_MOST_PARTIAL_ELEMENTS = 2**22  # Of the gradients of a kernel that threads add up apart.


def _convolve(x: Node, kernel: Node, axes: list[Axis], groups: int) -> Node:
    outputs, taps = kernel.shape[0], math.prod(kernel.shape[2:])
    shape = [x.shape[0], outputs, *(axis.places for axis in axes)]
    if 0 in (*x.shape, *shape):
        return zeros(shape, x)
    is_thin = kernel.shape[1] == 1 and outputs <= _MOST_CHAINED_OUTPUTS * groups
    if is_thin and is_float(x) and taps <= _MOST_CHAINED_TAPS:
        return reshape(_chain_taps(x, kernel, axes), shape)
    matrices = [groups, outputs // groups, -1]
    is_plain = taps == 1 and all(axis.stride == 1 and axis.before == 0 for axis in axes)
    if is_plain and list(x.shape[2:]) == shape[2:] and math.prod(shape[2:]) >= _MANY_PLACES:
        images = reshape(x, [x.shape[0], groups, kernel.shape[1], -1])
        return reshape(product_of(reshape(kernel, matrices), images), shape)
    patches = Patches(x, axes)

    def multiply(start: Node) -> list[Node]:
        columns = reshape(patches.columns(start), [groups, patches.terms // groups, -1])
        product = product_of(reshape(kernel, matrices), columns)
        return [patches.by_image(reshape(product, [outputs, -1]))]

    return patches.joined(each_block(multiply, [patches.starts()])[0])


def _chain_taps(x: Node, kernel: Node, axes: list[Axis]) -> Node:
    """Where each output reads one channel, a product's chain is quicker element by element."""
    patches, total = Patches(x, axes, is_blocked=False), zeros([], x)
    factors = reshape(kernel, [x.shape[1], kernel.shape[0] // x.shape[1], -1])
    for number, tap in enumerate(itertools.product(*map(range, kernel.shape[2:]))):
        factor = reshape(
            cut(factors, 2, number, number + 1), [*factors.shape[:2], *[1] * len(axes)]
        )
        total = apply("fma", factor, patches.at_tap(tap), total)
    return total


def _phase_taps(axis: Axis) -> tuple[Any, int]:
    """The elements that share a remainder by the stride meet the same taps. This gives those for
    each remainder, from the last and with -1 for a gap, and the distance between them."""
    if axis.stride == 1:
        return np.arange(axis.taps)[None, ::-1], axis.dilation
    steps, phases = np.divmod(np.arange(axis.taps) * axis.dilation, axis.stride)
    table = np.full((phases.max() + 1, steps.max() + 1), -1)
    table[phases, steps] = np.arange(axis.taps)
    return table[:, ::-1], 1


def _spread(x: Node, kernel: Node, axes: list[Axis], groups: int, extents: Shape) -> Node:
    """The transpose of `_convolve`: a convolution for each remainder, interleaved."""
    rank, channels = len(axes), groups * kernel.shape[1]
    if 0 in (*x.shape, *kernel.shape, *extents):
        return zeros([x.shape[0], channels, *extents], x)
    taps, dense = math.prod(kernel.shape[2:]), []
    sources = np.zeros([1] * 2 * rank, np.int64)
    for number, (axis, extent) in enumerate(zip(axes, extents, strict=True)):
        table, dilation = _phase_taps(axis)
        table = np.expand_dims(table, [i for i in range(2 * rank) if i % rank != number])
        sources = np.where((table < 0) | (sources >= taps), taps, sources * axis.taps + table)
        first, last = axis.before // axis.stride, (axis.before + extent - 1) // axis.stride
        count = sources.shape[rank + number]
        dense.append(Axis(count, 1, dilation, (count - 1) * dilation - first, last - first + 1))
    phases, sizes = sources.shape[:rank], sources.shape[rank:]

    turned = transpose(reshape(kernel, [groups, -1, kernel.shape[1], 1, taps]), [0, 2, 3, 1, 4])
    turned = broadcast(turned, [*turned.shape[:2], math.prod(phases), *turned.shape[3:]])
    turned = take(turned, constant(sources.reshape(1, 1, math.prod(phases), 1, -1)), 4)
    result = _convolve(x, reshape(turned, [-1, turned.shape[3], *sizes]), dense, groups)

    result = reshape(result, [-1, *phases, *result.shape[2:]])
    gaps = [(0, axis.stride - count, 0) for axis, count in zip(axes, phases, strict=True)]
    result = pad(result, zeros([], x), [(0, 0, 0), *gaps])
    order = [0, *(i + side for i in range(1, rank + 1) for side in (rank, 0))]
    wide = [axis.stride * each.places for axis, each in zip(axes, dense, strict=True)]
    result = reshape(transpose(result, order), [x.shape[0], channels, *wide])
    for number, (axis, extent) in enumerate(zip(axes, extents, strict=True)):
        result = cut(
            result, 2 + number, axis.before % axis.stride, axis.before % axis.stride + extent
        )
    return result


def _kernel_gradient(x: Node, slopes: Node, axes: list[Axis], groups: int, shape: Shape) -> Node:
    """Runs of blocks are each added up in order, and then the runs by a sum."""
    if 0 in (*x.shape, *slopes.shape):
        return zeros(shape, x)
    patches = Patches(x, axes)
    starts, blocks = patches.starts(), patches.split(slopes)
    runs = largest_divisor(len(starts), max(2, _MOST_PARTIAL_ELEMENTS // math.prod(shape)))
    matrices = [groups, shape[0] // groups, patches.terms // groups]

    def product(start: Node, block: Node) -> Any:
        columns = reshape(patches.columns(start), [groups, matrices[2], -1])
        return ops.matmul(reshape(block, [*matrices[:2], -1]), transpose(columns, [0, 2, 1]))

    def add_up(*tables: Node) -> list[Node]:
        if runs == len(starts):
            return [product(*(reshape(table, table.shape[1:]) for table in tables))]
        return each_block(
            lambda total, *rows: [apply("add", total, product(*rows))], tables, [zeros(matrices, x)]
        )

    tables = [starts.reshape(runs, -1), reshape(blocks, [runs, -1, *blocks.shape[1:]])]
    return reshape(sum_along(each_block(add_up, tables)[0], 0), shape)


@rule("convolution", "_convolution")
def _convolution(
    x: Symbol,
    kernel: Symbol,
    bias: Symbol | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    is_transposed: bool,
    output_padding: Shape,
    groups: int,
    *_: bool,
) -> Symbol:
    if any(each is not None and each.dtype != x.dtype for each in (kernel, bias)):
        raise RuntimeError(f"the input is {x.dtype}, and the weight and bias must be that too")
    settings = x.shape[2:], kernel.shape[2:], stride, dilation, padding, output_padding or [0]
    axes, extents = [], []
    for extent, taps, step, gap, before, extra in per_axis(x.ndim - 2, *settings):
        places = (
            extent if is_transposed else (extent + 2 * before - (taps - 1) * gap - 1) // step + 1
        )
        axes.append(Axis(taps, step, gap, before, places))
        extents.append(axes[-1].reach(places) - 2 * before + extra)
    if is_transposed:
        result = _spread(x.node, kernel.node, axes, groups, extents)
    else:
        result = _convolve(x.node, kernel.node, axes, groups)
    if bias is not None:
        result = apply("add", result, reshape(bias.node, [-1, *[1] * len(axes)]))
    if all(suggest_memory_format(each) == torch.contiguous_format for each in (x, kernel)):
        return symbol(result)
    return symbol(result).laid_out([0, *range(2, x.ndim), 1])


@rule("convolution_backward")
def _convolution_gradient(
    gradient: Symbol,
    x: Symbol,
    kernel: Symbol,
    bias_shape: Any,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    is_transposed: bool,
    output_padding: Shape,
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Any, ...]:
    wide, narrow = (gradient, x) if is_transposed else (x, gradient)
    settings = kernel.shape[2:], stride, dilation, padding, narrow.shape[2:]
    axes = [Axis(*each) for each in per_axis(x.ndim - 2, *settings)]
    of_input = of_kernel = None
    if wanted[0] and is_transposed:
        of_input = _convolve(gradient.node, kernel.node, axes, groups)
    elif wanted[0]:
        of_input = _spread(gradient.node, kernel.node, axes, groups, x.shape[2:])
    if wanted[1]:
        of_kernel = _kernel_gradient(wide.node, narrow.node, axes, groups, kernel.shape)
    return of_input, of_kernel, gradient.sum([0, *range(2, x.ndim)]) if wanted[2] else None
