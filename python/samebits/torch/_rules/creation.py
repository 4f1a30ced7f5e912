"""Tensors that are made from numbers and sizes."""

import math
from functools import partial
from typing import Any

import torch

from ..._core import Node
from ..._lowering.nodes import Shape, apply, broadcast, convert, cut, positions, reshape
from .._symbols import Symbol, numpy_dtype
from .._table import rule
from .promotion import as_node, promoted

_LONGEST_TABLE = 4096


def numbered(count: int, step: int = 1) -> Node:
    """As `positions`, but a program need not hold them all."""
    if count <= _LONGEST_TABLE:
        return positions(count, step=step)
    starts = positions(-(-count // _LONGEST_TABLE), 0, 2, step * _LONGEST_TABLE)
    return cut(
        reshape(apply("add", starts, positions(_LONGEST_TABLE, step=step)), [-1]), 0, 0, count
    )


@rule("full", takes_numbers=True)
def _full(shape: Shape, value: Any, *, dtype: Any = None, **_: Any) -> Node:
    return broadcast(as_node(value, dtype or promoted(value)), shape)


@rule("full_like", "fill", takes_numbers=True)
def _full_like(x: Symbol, value: Any, *, dtype: Any = None, **_: Any) -> Node:
    return _full(x.shape, value, dtype=dtype or x.dtype)


@rule("new_full", takes_numbers=True)
def _new_full(x: Symbol, shape: Shape, value: Any, *, dtype: Any = None, **_: Any) -> Node:
    return _full(shape, value, dtype=dtype or x.dtype)


@rule("scalar_tensor", takes_numbers=True)
def _scalar(value: Any, *, dtype: Any = None, **_: Any) -> Node:
    return _full((), value, dtype=dtype or torch.get_default_dtype())


def _filled(value: int, shape: Shape, *_: Any, dtype: Any = None, **__: Any) -> Node:
    return _full(shape, value, dtype=dtype or torch.get_default_dtype())


def _filled_like(value: int, x: Symbol, *, dtype: Any = None, **_: Any) -> Node:
    return _full_like(x, value, dtype=dtype)


def _new_filled(value: int, x: Symbol, shape: Shape, *_: Any, dtype: Any = None, **__: Any) -> Node:
    return _new_full(x, shape, value, dtype=dtype)


rule("zeros", "empty", "empty_strided", "empty_permuted", "_efficientzerotensor")(
    partial(_filled, 0)
)
rule("zeros_like", "empty_like", "zero")(partial(_filled_like, 0))
rule("new_zeros", "new_empty", "new_empty_strided")(partial(_new_filled, 0))
rule("ones")(partial(_filled, 1))
rule("ones_like")(partial(_filled_like, 1))
rule("new_ones")(partial(_new_filled, 1))


@rule("arange")
def _arange(*limits: Any, dtype: Any = None, **_: Any) -> Node:
    """Floats are worked out in f64, and rounded once."""
    start, end, step = (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]
    dtype = dtype or promoted(start, end, step)
    if all(isinstance(x, int) for x in (start, end, step)):
        count = len(range(start, end, step))
    else:
        count = math.ceil((end - start) / step)
    if dtype.is_floating_point:
        values = apply("fma", convert(numbered(count), float), step, start)
    else:
        values = apply("add", numbered(count, int(step)), as_node(int(start), torch.int64))
    return convert(values, numpy_dtype(dtype))


@rule("prims::iota")
def _iota(length: int, *, start: int, step: int, dtype: Any, **_: Any) -> Node:
    return _arange(start, start + length * step, step, dtype=dtype)
