"""Gradients for which PyTorch has only a kernel. The engine differentiates the operation itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ... import _core
from ..._core import Node
from ..._lowering.nodes import Shape
from .._schemas import aten
from .._symbols import Symbol, symbol
from .._table import rule


def _pull_back(function: Callable[..., Any], gradient: Symbol, *operands: Symbol) -> list[Node]:
    _, pull = _core.vjp(
        lambda given: [function(*map(symbol, given)).node], [x.node for x in operands]
    )
    return pull([gradient.node])


def _of_first(forward: Any, gradient: Symbol, x: Symbol, *settings: Any) -> Node:
    return _pull_back(lambda given: forward(given, *settings), gradient, x)[0]


def _of_adaptive_mean(forward: Any, rank: int, gradient: Symbol, x: Symbol) -> Node:
    return _of_first(forward, gradient, x, gradient.shape[-rank:])


def _of_resampling(forward: Any, gradient: Symbol, size: Shape, shape: Shape, *rest: Any) -> Node:
    return _of_first(forward, gradient, gradient.new_zeros(shape), size, *rest)


def _register(name: str, pull_back: Callable[..., Node], *settings: int) -> None:
    rule(f"{name}_backward")(partial(pull_back, getattr(aten, name).default, *settings))


for _rank in (1, 2, 3):
    _register(f"replication_pad{_rank}d", _of_first)
    _register(f"upsample_nearest{_rank}d", _of_resampling)
    _register(f"_upsample_nearest_exact{_rank}d", _of_resampling)
for _rank in (2, 3):
    _register(f"avg_pool{_rank}d", _of_first)
    _register(f"_adaptive_avg_pool{_rank}d", _of_adaptive_mean, _rank)
for _name in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d"):
    _register(f"upsample_{_name}", _of_resampling)
for _name in ("bilinear", "bicubic"):
    _register(f"_upsample_{_name}2d_aa", _of_resampling)


@rule("grid_sampler_2d_backward")
def _of_sampling(gradient: Symbol, x: Symbol, grid: Symbol, *settings: Any) -> tuple[Node, ...]:
    sample = aten.grid_sampler_2d.default
    return tuple(_pull_back(lambda *given: sample(*given, *settings[:3]), gradient, x, grid))


@rule("_cdist_backward")
def _of_distances(gradient: Symbol, a: Symbol, b: Symbol, p: float, distances: Symbol) -> Any:
    """Equal points have the slope 0."""
    differences, distances = a.unsqueeze(-2) - b.unsqueeze(-3), distances.unsqueeze(-1)
    shares = differences.abs() / distances
    slopes = shares == 1 if p == torch.inf else shares.pow(p - 1) * (p > 0)
    slopes = torch.where(differences == 0, 0, slopes * differences.sign())
    return (slopes * gradient.unsqueeze(-1)).sum(-2)


@rule("_pdist_backward")
def _of_distances_within(gradient: Symbol, x: Symbol, p: float, distances: Symbol) -> Any:
    first, second = torch.triu_indices(len(x), len(x), 1)
    pairs = x[first, None], x[second, None]
    slopes = _of_distances(gradient[:, None, None], *pairs, p, distances[:, None, None])[:, 0]
    return torch.zeros_like(x).index_add(0, first, slopes).index_add(0, second, -slopes)


@rule("hardshrink_backward", "softshrink_backward")
def _of_shrinking(gradient: Symbol, x: Symbol, threshold: float) -> Any:
    return torch.where(x.abs() <= threshold, 0, gradient)


@rule("_weight_norm_interface_backward")
def _of_weight_norm(
    gradient: Symbol, direction: Symbol, length: Symbol, norm: Symbol, dim: int
) -> tuple[Any, Any]:
    of_length = (gradient * direction).sum_to_size(norm.shape) / norm
    return length / norm * (gradient - direction * (of_length / norm)), of_length
