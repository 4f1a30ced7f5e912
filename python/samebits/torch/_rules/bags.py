"""Sums, means and maxima over bags of embeddings."""

from typing import Any

import torch

from .._symbols import Symbol
from .._table import rule

_SUM, _MEAN, _MAX = range(3)


@rule("_embedding_bag", "_embedding_bag_forward_only")
def _embedding_bag(
    weight: Symbol,
    indices: Symbol,
    offsets: Symbol,
    scales_gradient: bool = False,
    mode: int = _SUM,
    is_sparse: bool = False,
    factors: Symbol | None = None,
    has_last_offset: bool = False,
    padding: int = -1,
) -> tuple[Any, ...]:
    """Also each index's bag, each bag's size, and the row that gave each maximum."""
    count, width, size = len(offsets) - has_last_offset, weight.shape[1], len(indices)
    marks = indices.new_zeros(size + 1).index_add(0, offsets, torch.ones_like(offsets).to(indices))
    bags = marks[:size].cumsum(0) - 1
    targets = torch.where(indices == padding, count, bags)  # A last bag takes what is left out.
    sizes = bags.new_zeros(count + 1).index_add(0, targets, torch.ones_like(bags))
    rows, totals = weight.index_select(0, indices), weight.new_zeros(count + 1, width)
    winners = sizes
    if mode == _MAX:
        totals = totals.index_reduce(0, targets, rows, "amax", include_self=False)
        places = torch.where(rows == totals[targets], torch.arange(size)[:, None], size)
        firsts = bags.new_full(totals.shape, size).index_reduce(0, targets, places, "amin")
        winners = torch.cat([indices, indices.new_zeros(1)])[firsts]
    else:
        totals = totals.index_add(0, targets, rows if factors is None else rows * factors[:, None])
    if mode == _MEAN:
        totals = totals / sizes.clamp(min=1)[:, None]
    return totals[:count], bags.to(indices), sizes[:count].to(indices), winners[:count].to(indices)


@rule("_embedding_bag_backward")
def _weight_gradient(
    gradient: Symbol,
    indices: Symbol,
    offsets: Symbol,
    bags: Symbol,
    sizes: Symbol,
    winners: Symbol,
    count: int,
    scales_gradient: bool,
    mode: int,
    is_sparse: bool,
    factors: Symbol | None,
    padding: int = -1,
) -> Any:
    if mode == _MAX:
        terms = torch.where(sizes[:, None] > 0, gradient, 0)
        return gradient.new_zeros(count, gradient.shape[1]).scatter_add(0, winners.long(), terms)
    if mode == _MEAN:
        gradient = gradient / sizes.clamp(min=1)[:, None]
    terms = _of_bags(gradient, bags) * (1 if factors is None else factors[:, None])
    return torch.ops.aten.embedding_dense_backward(terms, indices, count, padding, scales_gradient)


@rule("_embedding_bag_per_sample_weights_backward")
def _factor_gradient(
    gradient: Symbol,
    weight: Symbol,
    indices: Symbol,
    offsets: Symbol,
    bags: Symbol,
    mode: int,
    padding: int = -1,
) -> Any:
    return torch.where(indices == padding, 0, (_of_bags(gradient, bags) * weight[indices]).sum(1))


def _of_bags(gradient: Symbol, bags: Symbol) -> Any:
    """Indices past the last offset belong to no bag."""
    return torch.cat([gradient, gradient.new_zeros(1, gradient.shape[1])])[bags]
