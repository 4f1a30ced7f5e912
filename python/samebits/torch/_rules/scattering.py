"""Writing elements at indices. The terms for one place are applied in their order."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from ..._core import Node
from ..._lowering.nodes import is_bool, placed, reshape, scatter
from .._symbols import Symbol, symbol
from .._table import rule
from .indexing import Subscripts, checked, within_index

_PRIMITIVES = {
    "amax": "scatter_max",
    "amin": "scatter_min",
    **dict.fromkeys(("sum", "add", "mean"), "scatter"),
    **dict.fromkeys(("prod", "multiply"), "scatter_multiply"),
}
_FOR_BOOLS = {"scatter": "scatter_max", "scatter_multiply": "scatter_min"}


def _combine(reduction: str | None, x: Node, places: Node, terms: Node, axis: int) -> Node:
    name = _PRIMITIVES[reduction] if reduction else "scatter_set"
    return scatter(_FOR_BOOLS.get(name, name) if is_bool(x) else name, x, places, terms, axis)


@rule("index_put", "_unsafe_index_put", "_index_put_impl")
def _index_put(
    x: Symbol, indices: Sequence[Symbol | None], values: Symbol, accumulate: bool = False, *_: Any
) -> Node:
    subscripts = Subscripts(x.shape, indices)
    source, terms = subscripts.source(x.node), subscripts.terms(values.converted(x.dtype))
    reduction = "sum" if accumulate else None
    return subscripts.from_source(_combine(reduction, source, subscripts.places, terms, 1))


@rule("put")
def _put(x: Symbol, index: Symbol, values: Symbol, accumulate: bool = False) -> Node:
    return reshape(
        _index_put(x.flatten(), [index.flatten()], values.flatten(), accumulate), x.shape
    )


@rule("scatter")
def _scatter(x: Symbol, dim: int, index: Symbol, source: Any, reduce: str | None = None) -> Any:
    if index.numel() == 0:
        return x.clone()
    if not isinstance(source, Symbol):
        source = x.new_full(index.shape, source)
    whole, index, source = torch.atleast_1d(x.laid_out(), index, source)
    dim %= whole.ndim
    part, terms = within_index(whole, index, dim), within_index(source, index, None)
    part.write(
        symbol(_combine(reduce, part.node, checked(index, whole.shape[dim]), terms.node, dim))
    )
    return whole.view(x.shape)


rule("scatter_add")(partial(_scatter, reduce="sum"))


@rule("scatter_reduce")
def _scatter_reduce(
    x: Symbol, dim: int, index: Symbol, source: Symbol, reduce: str, include_self: bool = True
) -> Any:
    if not include_self:  # A largest or least term may be counted twice.
        start = {"sum": 0, "mean": 0, "prod": 1}.get(reduce, source)
        x = _scatter(x, dim, index, start)
    result = _scatter(x, dim, index, source, reduce)
    if reduce != "mean":
        return result
    counts = _scatter(
        torch.full_like(x, int(include_self), dtype=torch.int64), dim, index, 1, "sum"
    )
    return result.div(counts.clamp(min=1), rounding_mode=None if x.is_floating_point() else "floor")


def _at_entries(
    reduction: str | None, x: Symbol, dim: int, index: Symbol, source: Symbol, alpha: Any = 1
) -> Node:
    whole, terms = torch.atleast_1d(x, source if alpha == 1 else (source * alpha).to(x.dtype))
    dim %= whole.ndim
    places = placed(reshape(checked(index, whole.shape[dim]), [index.numel()]), [dim], whole.ndim)
    return reshape(_combine(reduction, whole.node, places, terms.node, dim), x.shape)


rule("index_add")(partial(_at_entries, "sum"))
rule("index_copy")(partial(_at_entries, None))


@rule("index_reduce")
def _index_reduce(
    x: Symbol, dim: int, index: Symbol, source: Symbol, *rest: Any, **options: Any
) -> Any:
    if source.ndim > 0:
        index = index.view(-1, *[1] * (source.ndim - 1 - dim % source.ndim)).expand(source.shape)
    return _scatter_reduce(x, dim, index, source, *rest, **options)


@rule("histc")
def _histogram(x: Symbol, bins: int = 100, low: Any = 0, high: Any = 0) -> Any:
    values = x.flatten()
    if low == high and x.numel() > 0:
        low, high = values.aminmax()
        low, high = low - (low == high).to(x.dtype), high + (low == high).to(x.dtype)
    places = ((values - low) * bins / (high - low)).long().clamp(0, bins - 1)
    is_inside = (values >= low) & (values <= high)
    return places.new_zeros(bins).index_add(0, places, is_inside.long()).to(x.dtype)
