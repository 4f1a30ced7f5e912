"""Copies, conversions, and moves to places that the sizes alone decide."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch

from ..._core import Node, ops
from ..._lowering.errors import Unsupported
from ..._lowering.moves import pad, reverse
from ..._lowering.nodes import Shape, bitcast, concatenate, cut, invert, reshape
from .._errors import LACKING
from .._symbols import Symbol, numpy_dtype, symbol
from .._table import raise_if, rule
from .promotion import as_node, elementwise


@rule("clone", "lift_fresh_copy", "_to_copy")
def _clone(x: Symbol, *, dtype: Any = None, memory_format: Any = None, **_: Any) -> Symbol:
    copy = elementwise(lambda node: node, [x], dtype or x.dtype)
    if memory_format in (None, torch.preserve_format):
        return copy
    axes = list(range(x.ndim))
    return copy.laid_out(axes if memory_format == torch.contiguous_format else [0, *axes[2:], 1])


@rule("copy")
def _copy(x: Symbol, source: Any, non_blocking: bool = False) -> Symbol:
    return elementwise(lambda _, new: new, (x, source), x.dtype)


@rule("view.dtype")
def _reinterpret(x: Symbol, dtype: Any) -> Node:
    if dtype.itemsize != x.itemsize or torch.bool in (dtype, x.dtype):
        raise Unsupported("a compiled view cannot change the size of the elements")
    return bitcast(x.node, numpy_dtype(dtype))


@rule("cat")
def _concatenate(parts: Sequence[Symbol], dim: int = 0) -> Node:
    dtype = reduce(torch.promote_types, (x.dtype for x in parts))
    kept = [x for x in parts if x.shape != (0,)] or parts  # An empty vector joins any shape.
    return concatenate([x.converted(dtype) for x in kept], dim % kept[0].ndim)


@rule("constant_pad_nd")
def _pad(x: Symbol, widths: Shape, value: Any = 0) -> Node:
    pairs = [(*widths[i : i + 2], 0) for i in reversed(range(0, len(widths), 2))]
    return pad(x.node, as_node(value, x.dtype), [(0, 0, 0)] * (x.ndim - len(pairs)) + pairs)


@rule("flip")
def _flip(x: Symbol, dims: Shape) -> Node:
    return reduce(reverse, (dim % x.ndim for dim in dims if x.ndim), x.node)


@rule("repeat")
def _repeat(x: Symbol, counts: Shape) -> Any:
    return ops.tile(reshape(x.node, [*[1] * (len(counts) - x.ndim), *x.shape]), counts)


@rule("resize")
def _resize(x: Symbol, shape: Shape, **_: Any) -> Node:
    count = torch.Size(shape).numel()
    return reshape(_pad(symbol(reshape(x.node, [-1])), [0, count - x.numel()]), shape)


@rule("slice_scatter")
def _replace_slice(
    x: Symbol, source: Symbol, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    dim %= x.ndim
    if step != 1:
        return x.index_copy(dim, torch.arange(x.shape[dim])[start:end:step], source)
    first = slice(start, end).indices(x.shape[dim])[0]
    after = cut(x.node, dim, first + source.shape[dim], x.shape[dim])
    return concatenate([cut(x.node, dim, 0, first), source.converted(x.dtype), after], dim)


@rule("select_scatter")
def _replace_entry(x: Symbol, source: Symbol, dim: int, index: int) -> Any:
    return _replace_slice(x, source.unsqueeze(dim), dim, index % x.shape[dim])


@rule("diagonal_scatter")
def _replace_diagonal(x: Symbol, source: Symbol, *diagonal: int) -> Symbol:
    result = x.laid_out()
    result.diagonal(*diagonal).copy_(source)
    return result


@rule("_assert_async")
def _assert(holds: Symbol, message: str = "an assertion failed") -> None:
    raise_if(invert(holds.converted(torch.bool)), RuntimeError, message)


@rule("_local_scalar_dense")
def _number(x: Symbol) -> Any:
    if ops.is_traced(x.node):
        raise Unsupported(LACKING)
    return x.node.numpy().item()
