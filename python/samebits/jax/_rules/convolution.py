"""Convolution: the windows are packed side by side, and a product does the rest."""

import math
from collections.abc import Sequence
from typing import Any

from ..._core import Node
from .._table import Equation, constant, dtype_of, rule
from .nodes import Shape, convert, extents, grouped, moved, reshape, result_of_zeros, transpose
from .products import contract, in_common_dtype
from .windows import Line, pack, padded, table_of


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
    if 0 in (x.shape[dimension_numbers.lhs_spec[1]], *kernel.shape, *result.shape):
        return result_of_zeros(eqn)
    x, kernel = in_common_dtype(eqn, x, kernel)
    (batch, channel, *space), (output, inputs, *taps), places = dimension_numbers
    grid, size = extents(x, space), extents(kernel, taps)
    lines = list(map(Line, grid, size, window_strides, padding, lhs_dilation, rhs_dilation))
    groups = feature_group_count * batch_group_count
    images, channels = x.shape[batch] // batch_group_count, kernel.shape[inputs]

    # The axes (image, group, position, channel), and (tap, channel, group, output).
    x = padded(transpose(x, [batch, *space, channel]), lines, constant(0, dtype_of(x)), 1)
    if batch_group_count > 1:
        x = transpose(reshape(x, [groups, images, -1, channels]), [1, 0, 2, 3])
    else:
        x = transpose(reshape(x, [images, -1, groups, channels]), [0, 2, 1, 3])
    kernel = grouped(kernel, [taps, [inputs], [output]])
    kernel = reshape(kernel, [*kernel.shape[:2], groups, -1])

    is_gradient = channel < batch and math.prod(size) > math.prod(line.windows for line in lines)
    product = (_correlate_by_channel if is_gradient else _correlate)(x, kernel, lines)
    joined = grouped(product, [[1], [0, 3], [2]])
    shape = [result.shape[place] for place in places]
    return convert(moved(reshape(joined, shape), places), result.dtype)


# These two give the axes (group, image, window, output).


def _correlate(x: Node, kernel: Node, lines: Sequence[Line]) -> Node:
    if any(line.size != 1 or line.stride != 1 for line in lines):
        x = grouped(pack(x, 2, table_of(lines)), [[0], [1], [2], [3, 4]])
    return contract(x, grouped(kernel, [[0, 1], [2], [3]]), ([3], [0]), ([1], [1]))


def _correlate_by_channel(x: Node, kernel: Node, lines: Sequence[Line]) -> Node:
    """For the gradient of a kernel, where the "channels" are the images of the batch. It packs
    them as the forward pass does, so they stay in their tiles."""
    packed = pack(transpose(x, [3, 1, 2, 0]), 2, table_of(lines, taps_first=True))
    product = contract(packed, transpose(kernel, [1, 0, 2, 3]), ([0, 2], [0, 1]), ([1], [2]))
    return transpose(product, [0, 2, 1, 3])
