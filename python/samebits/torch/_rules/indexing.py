"""Reading elements at indices. An index out of range raises an IndexError after the run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..._core import Node
from ..._lowering.nodes import (
    Shape,
    apply,
    broadcast,
    constant,
    less,
    moved,
    reshape,
    select,
    take,
    transpose,
)
from .._symbols import Symbol
from .._table import raise_if, rule


def checked(index: Symbol, extent: int, counts_from_end: bool = False) -> Node:
    if index.dtype not in (torch.int64, torch.int32):
        raise IndexError(f"indices must be int64 or int32, but are {index.dtype}")
    places = index.converted(torch.int64)
    if counts_from_end:
        places = select(less(places, 0), apply("add", places, extent), places)
    is_outside = apply("bit_or", less(places, 0), less(extent - 1, places))
    raise_if(is_outside, IndexError, f"an index is out of range for an axis of size {extent}")
    return places


class Subscripts:
    """NumPy's advanced indexing, as one index along the middle one of three axes."""

    def __init__(self, shape: Shape, indices: Sequence[Symbol | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        axes = list(given)
        # Where the indexed axes are apart, theirs come first in the result.
        first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
        others = [axis for axis in range(len(shape)) if axis not in given]
        self._order = others[:first] + axes + others[first:]
        self._ordered = [shape[axis] for axis in self._order]
        before, after = self._ordered[:first], self._ordered[first + len(axes) :]
        common = np.broadcast_shapes(*(index.shape for index in given.values()))
        places = constant(0, np.int64)
        for axis, index in given.items():
            own = checked(index, shape[axis], counts_from_end=True)
            places = apply("add", apply("multiply", places, shape[axis]), own)
        self.places = reshape(places, [1, math.prod(common), 1])
        self.result_shape = [*before, *common, *after]
        self._sides = math.prod(before), math.prod(after)
        self._extent = math.prod(shape[axis] for axis in axes)

    def source(self, x: Node) -> Node:
        return reshape(transpose(x, self._order), [self._sides[0], self._extent, self._sides[1]])

    def from_source(self, x: Node) -> Node:
        return moved(reshape(x, self._ordered), self._order)

    def terms(self, values: Node) -> Node:
        while len(values.shape) > len(self.result_shape) and values.shape[0] == 1:
            values = reshape(values, values.shape[1:])
        shape = [self._sides[0], self.places.shape[1], self._sides[1]]
        return reshape(broadcast(values, self.result_shape), shape)


@rule("index", "_unsafe_index")
def _index(x: Symbol, indices: Sequence[Symbol | None]) -> Node:
    subscripts = Subscripts(x.shape, indices)
    return reshape(take(subscripts.source(x.node), subscripts.places, 1), subscripts.result_shape)


@rule("index_select")
def _select(x: Symbol, dim: int, index: Symbol) -> Node:
    if x.ndim == 0:
        return reshape(_select(x.view(1), 0, index), [])
    return take(x.node, reshape(checked(index, x.shape[dim]), [-1]), dim % x.ndim)


@rule("embedding")
def _embedding(weight: Symbol, index: Symbol, *_: Any) -> Node:
    return reshape(_select(weight, 0, index), [*index.shape, weight.shape[1]])


def within_index(x: Any, index: Symbol, dim: int | None) -> Any:
    """The part that an index reaches, which may be shorter along the axes other than `dim`."""
    return x[tuple(slice(None if axis == dim else n) for axis, n in enumerate(index.shape))]


@rule("gather")
def _gather(x: Symbol, dim: int, index: Symbol, **_: Any) -> Any:
    if index.numel() == 0:
        return x.new_zeros(index.shape)
    x, lines = torch.atleast_1d(x, index)
    dim %= x.ndim
    taken = take(within_index(x, lines, dim).node, checked(lines, x.shape[dim]), dim)
    return reshape(taken, index.shape)


@rule("masked_scatter")
def _fill_from(x: Symbol, mask: Symbol, source: Symbol) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    raise_if((mask.sum() > source.numel()).node, RuntimeError, "the source has too few elements")
    if source.numel() == 0:
        return x.clone()
    places = (mask.flatten().cumsum(0) - 1).clamp(0, source.numel() - 1)
    return torch.where(mask, source.flatten()[places].view(x.shape), x)


@rule("masked_scatter_backward")
def _source_gradient(gradient: Symbol, mask: Symbol, shape: Shape) -> Any:
    gradient, mask = (x.flatten() for x in torch.broadcast_tensors(gradient, mask))
    size = math.prod(shape)
    places = torch.where(mask, mask.cumsum(0) - 1, size)  # A last element takes all the others.
    return gradient.new_zeros(size + 1).index_put([places], gradient)[:size].view(shape)


@rule("take")
def _take(x: Symbol, index: Symbol) -> Node:
    return _index(x.flatten(), [index])
