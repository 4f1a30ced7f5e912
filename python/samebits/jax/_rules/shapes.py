"""Operations that move elements to places that are known when the function is traced."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from ..._core import Node
from ..._lowering.moves import every, pad, reverse
from ..._lowering.nodes import (
    Shape,
    broadcast,
    concatenate,
    convert,
    cut,
    placed,
    positions,
    reshape,
    squeeze,
    transpose,
    with_extent,
)
from .._table import Equation, result_of_zeros, rule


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
        x = every(x, axis, start, stop, step)
    return x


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
