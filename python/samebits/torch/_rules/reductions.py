"""Reductions. Neighbouring axes are joined, and each run of them is reduced from the last."""

import math
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any

import torch

from ..._core import Node
from ..._lowering.nodes import apply, convert, mirrored, reshape, squeeze
from ..._lowering.reductions import argmax_along, max_along, min_along, sum_along, tree_along
from .._symbols import Symbol, symbol
from .._table import rule


def _axes_of(x: Symbol, dims: Any) -> list[int]:
    """None and an empty list both mean all."""
    named = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return sorted(dim % x.ndim for dim in named if x.ndim)


def _reduce(along: Callable[[Node, int], Node], x: Node, axes: list[int], keepdim: bool) -> Node:
    kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    shape: list[int] = []
    reduced = []
    for is_reduced, run in groupby(range(len(x.shape)), axes.__contains__):
        extents = [x.shape[axis] for axis in run]
        if is_reduced:
            reduced.append(len(shape))
        shape += [math.prod(extents)] if is_reduced else extents
    x = reshape(x, shape)
    for axis in reversed(reduced):
        x = along(x, axis)
    x = reshape(x, kept)
    return x if keepdim else squeeze(x, axes)


def total_dtype(x: Symbol, dtype: Any) -> Any:
    return dtype or (x.dtype if x.is_floating_point() else torch.int64)


def _total(
    along: Callable[[Node, int], Node],
    x: Symbol,
    dims: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Node:
    terms = x.converted(total_dtype(x, dtype))
    if dtype == torch.bool:
        return convert(_reduce(along, convert(terms, "i8"), _axes_of(x, dims), keepdim), bool)
    return _reduce(along, terms, _axes_of(x, dims), keepdim)


rule("sum")(partial(_total, sum_along))
rule("prod")(partial(_total, partial(tree_along, "multiply", 1)))


def _count(x: Symbol, dims: Any) -> int:
    return math.prod(x.shape[axis] for axis in _axes_of(x, dims))


@rule("mean")
def _mean(x: Symbol, dims: Any = None, keepdim: bool = False, dtype: Any = None) -> Node:
    return apply("divide", _total(sum_along, x, dims, keepdim, dtype), _count(x, dims))


@rule("var_mean")
def _moments(
    x: Symbol, dims: Any = None, correction: Any = None, keepdim: bool = False
) -> tuple[Node, Node]:
    """In two passes, which lose no digits to a large mean."""
    mean = _mean(x, dims, True)
    squares = (x - symbol(mean)).square()
    degrees = max(0, _count(x, dims) - (1 if correction is None else correction))
    variance = apply("divide", _total(sum_along, squares, dims, keepdim), degrees)
    return variance, reshape(mean, variance.shape)


@rule("var")
def _variance(*args: Any, **kwargs: Any) -> Node:
    return _moments(*args, **kwargs)[0]


def _extreme(
    along: Callable[[Node, int], Node], x: Symbol, dims: Any = None, keepdim: bool = False
) -> Node:
    return _reduce(along, x.node, _axes_of(x, dims), keepdim)


def _place_of_extreme(is_least: bool, x: Symbol, dim: Any = None, keepdim: bool = False) -> Node:
    if x.ndim == 0:
        return reshape(argmax_along(reshape(x.node, [1]), 0), [])
    return _reduce(
        argmax_along, mirrored(x.node) if is_least else x.node, _axes_of(x, dim), keepdim
    )


def _extreme_and_place(is_least: bool, *arguments: Any) -> tuple[Node, Node]:
    along = min_along if is_least else max_along
    return _extreme(along, *arguments), _place_of_extreme(is_least, *arguments)


def _truth(
    along: Callable[[Node, int], Node], x: Symbol, dims: Any = None, keepdim: bool = False
) -> Node:
    axes = [] if dims == [] else _axes_of(x, dims)
    truth = _reduce(along, x.converted(torch.bool), axes, keepdim)
    return convert(truth, "u1") if x.dtype == torch.uint8 else truth


for _name, _along, _quantifier in (("max", max_along, "any"), ("min", min_along, "all")):
    rule(_name, f"a{_name}")(partial(_extreme, _along))
    rule(f"arg{_name}")(partial(_place_of_extreme, _name == "min"))
    rule(f"{_name}.dim")(partial(_extreme_and_place, _name == "min"))
    rule(_quantifier, f"_is_{_quantifier}_true")(partial(_truth, _along))


@rule("_cdist_forward")
def _distances(a: Symbol, b: Symbol, p: float, mode: Any = None) -> Any:
    differences = a.unsqueeze(-2) - b.unsqueeze(-3)
    return torch.linalg.vector_norm(differences, p, -1) if a.shape[-1] else differences.sum(-1)


@rule("_pdist_forward")
def _distances_within(x: Symbol, p: float = 2) -> Any:
    first, second = torch.triu_indices(len(x), len(x), 1)
    return _distances(x[first, None], x[second, None], p).flatten()
