"""Convolution: the windows are packed side by side, and a product does the rest."""

import math
from collections.abc import Sequence
from typing import Any

from ..._core import Node
from ..._lowering.moves import reverse
from ..._lowering.nodes import (
    Shape,
    constant,
    convert,
    dtype_of,
    extents,
    full,
    grouped,
    is_bool,
    moved,
    reshape,
    scatter,
    transpose,
)
from .._table import Equation, result_of_zeros, rule
from .products import contract, in_common_dtype
from .windows import Line, pack, padded, spread, table_of

# A scatter holds all its terms at once, so it may have only so many for each result.
_FEW_TERMS = 16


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

    windows = math.prod(line.windows for line in lines)
    if (
        not is_bool(x)
        and any(spacing > 1 for spacing in lhs_dilation)
        and all(stride == 1 for stride in window_strides)
        and 0 < math.prod(grid) * math.prod(size) <= _FEW_TERMS * windows
    ):
        method = _scatter_products
    elif channel < batch and math.prod(size) > windows:
        method = _correlate_by_channel
    else:
        method = _correlate

    # The axes (image, group, position, channel), and (tap, channel, group, output).
    x = transpose(x, [batch, *space, channel])
    if method is not _scatter_products:
        x = padded(x, lines, constant(0, dtype_of(x)), 1)
    if batch_group_count > 1:
        x = transpose(reshape(x, [groups, images, -1, channels]), [1, 0, 2, 3])
    else:
        x = transpose(reshape(x, [images, -1, groups, channels]), [0, 2, 1, 3])
    kernel = grouped(kernel, [taps, [inputs], [output]])
    kernel = reshape(kernel, [*kernel.shape[:2], groups, -1])

    joined = grouped(method(x, kernel, lines), [[1], [0, 3], [2]])
    shape = [result.shape[place] for place in places]
    return convert(moved(reshape(joined, shape), places), result.dtype)


# These three give the axes (group, image, window, output).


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


def _scatter_products(x: Node, kernel: Node, lines: Sequence[Line]) -> Node:
    """For a transposed convolution, whose windows would hold mostly the zeros between its elements.
    Each element is multiplied by every tap, and the products are added up where they belong."""
    reaches = [spread(line.size, line.dilation) - 1 for line in lines]
    targets = [
        Line(
            spread(line.extent, line.spacing) + reach,
            line.size,
            line.spacing,
            dilation=line.dilation,
        )
        for line, reach in zip(lines, reaches, strict=True)
    ]
    products = contract(x, reverse(kernel, 0), ([3], [1]), ([1], [2]))
    groups, images, *_, outputs = products.shape
    terms = reshape(products, [groups, images, -1, outputs])
    grid = [target.extent for target in targets]
    zeros = full([groups, images, math.prod(grid), outputs], 0, dtype_of(x))
    total = scatter("scatter", zeros, reshape(table_of(targets), [1, 1, -1, 1]), terms, 2)
    margins = [
        Line(extent, padding=[width - reach for width in line.padding])
        for extent, line, reach in zip(grid, lines, reaches, strict=True)
    ]
    total = reshape(total, [groups, images, *grid, outputs])
    return reshape(
        padded(total, margins, constant(0, dtype_of(x)), 2), [groups, images, -1, outputs]
    )
