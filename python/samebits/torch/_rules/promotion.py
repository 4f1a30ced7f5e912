"""How the operands of an element-wise operation come to one dtype and one layout."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch

from ..._core import Node
from ..._lowering.nodes import broadcast, constant, convert, placed, reshape
from .._symbols import Number, Symbol, numpy_dtype, order_of, repeats_elements, symbol


def _kind_of(dtype: Any) -> int:
    return 2 if dtype.is_floating_point else int(dtype != torch.bool)


def _dtype_of_number(number: Any) -> Any:
    if isinstance(number, complex):
        return torch.complex64
    if isinstance(number, float | Number):
        return torch.get_default_dtype()
    return torch.bool if isinstance(number, bool) else torch.int64


def promoted(*operands: Any) -> Any:
    """Tensors with axes decide, unless those without, or then numbers, are of a higher kind."""
    tensors = [x for x in operands if isinstance(x, Symbol)]
    tiers = (
        [x.dtype for x in tensors if x.ndim > 0],
        [x.dtype for x in tensors if x.ndim == 0],
        [_dtype_of_number(x) for x in operands if not isinstance(x, Symbol)],
    )
    dtypes = [reduce(torch.promote_types, tier) for tier in tiers if tier]
    for dtype in dtypes:
        numpy_dtype(dtype)
    return max(dtypes, key=_kind_of)


def floating(dtype: Any) -> Any:
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def as_node(x: Any, dtype: Any) -> Node:
    """Of a tensor or a number. An integer that is out of range wraps."""
    ours = numpy_dtype(dtype)
    if isinstance(x, Symbol | Number):
        return convert(x.node, ours)
    numpy_dtype(_dtype_of_number(x))
    if isinstance(x, float):
        return convert(constant(x), ours)
    return constant(np.asarray(x).astype(ours))


def elementwise(function: Callable[..., Node], operands: Sequence[Any], dtypes: Any) -> Symbol:
    """`dtypes` is one for all the operands, or a list. The work follows the largest's memory."""
    tensors = [x for x in operands if isinstance(x, Symbol)]
    shape = _common_shape(tensors)
    whole = [x for x in tensors if x.shape == shape and not repeats_elements(x)]
    order = order_of(whole[0].stride()) if whole else list(range(len(shape)))
    held = tuple(shape[axis] for axis in order)
    places = [order.index(axis) for axis in range(len(shape))]
    # Then the work is in the shape of what made an operand, and fuses with that across a view.
    is_flat = bool(whole) and all(
        x.numel() == 1
        or (x.shape == shape and x.stride() == whole[0].stride() and x.fills_memory())
        for x in tensors
    )
    if is_flat and whole[0].fills_memory():
        held = whole[0].memory.node.shape

    def aligned(x: Any, dtype: Any) -> Node:
        if not isinstance(x, Symbol):
            return as_node(x, dtype)
        if is_flat:
            node = reshape(x.in_order(order_of(x.stride())), () if x.numel() == 1 else held)
        else:
            own = places[len(shape) - x.ndim :]
            axes = sorted(range(x.ndim), key=own.__getitem__)
            node = placed(x.in_order(axes), sorted(own), len(shape))
        return convert(node, numpy_dtype(dtype))

    each = dtypes if isinstance(dtypes, list) else [dtypes] * len(operands)
    return symbol(broadcast(function(*map(aligned, operands, each)), held), shape, order)


def _common_shape(tensors: Sequence[Symbol]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(x.shape for x in tensors))
    except ValueError as mismatch:
        raise RuntimeError(str(mismatch)) from None
