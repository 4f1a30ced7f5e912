"""Running totals and sorting, along one axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..._core import Node, ops
from ..._lowering.nodes import convert, in_total_order, mirrored, reshape
from ..._lowering.reductions import largest
from .._symbols import Symbol, symbol
from .._table import rule
from .reductions import total_dtype


def _along(function: Callable[[Node, int], Node], x: Node, dim: int) -> Node:
    if 0 in x.shape:
        return x
    return reshape(function(reshape(x, x.shape or [1]), dim % max(1, len(x.shape))), x.shape)


def _running_total(name: str, x: Symbol, dim: int, dtype: Any = None) -> Node:
    terms = x.converted(total_dtype(x, dtype))
    return _along(lambda line, axis: getattr(ops, name)(line, axis, False), terms, dim)


def _running_extreme(name: str, x: Symbol, dim: int) -> tuple[Any, Any]:
    """The place is that of the latest element to reach it."""
    extremes = symbol(_running_total(name, x, dim, x.dtype))
    if x.ndim == 0:
        return extremes, torch.zeros((), dtype=torch.int64)
    places = torch.arange(x.shape[dim]).view(-1, *[1] * (x.ndim - 1 - dim % x.ndim))
    reached = torch.where((x == extremes) | x.isnan(), places, 0)
    return extremes, _running_total("cummax", reached, dim)


for _name in ("cumsum", "cumprod"):
    rule(_name)(partial(_running_total, _name))
for _name in ("cummax", "cummin"):
    rule(_name)(partial(_running_extreme, _name))


@rule("sort")
def _sort(x: Symbol, dim: int = -1, descending: bool = False, **_: Any) -> tuple[Any, Any]:
    """Always stable."""
    order = _along(lambda line, axis: ops.argsort(line, axis, bool(descending)), x.node, dim)
    places = symbol(convert(order, "i8"))
    return x.gather(dim, places), places


@rule("topk")
def _top_k(
    x: Symbol, count: int, dim: int = -1, descending: bool = True, is_sorted: bool = True
) -> tuple[Any, Any]:
    """Always sorted. Of equal elements it takes the first."""
    if x.ndim == 0:
        return _sort(x)
    lines = x.movedim(dim, -1)
    places = torch.zeros([*lines.shape[:-1], count], dtype=torch.int64)
    if places.numel() > 0:
        keys = in_total_order(reshape(lines.node, [-1, x.shape[dim]]))
        places = symbol(largest(keys if descending else mirrored(keys), count), places.shape)
    places = places.movedim(-1, dim)
    return x.gather(dim, places), places


@rule("logcumsumexp")
def _running_log_sum(x: Symbol, dim: int) -> Any:
    """Each round doubles the run of terms that an element has taken in."""
    if x.ndim == 0:
        return x.clone()
    lines = x.movedim(dim, 0)
    for bit in range((len(lines) - 1).bit_length()):
        step = 2**bit
        lines = torch.cat([lines[:step], torch.logaddexp(lines[:-step], lines[step:])])
    return lines.movedim(0, dim)
