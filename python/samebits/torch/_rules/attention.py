"""Scaled dot-product attention and its gradient, a block of queries at a time.

Each sum over the keys is one chain, in which a masked key adds zero. So a query has the same bits
wherever the padding is, and whichever queries are beside it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..._core import Node, ops
from ..._lowering.errors import Unsupported
from ..._lowering.nodes import (
    apply,
    concatenate,
    constant,
    cut,
    dtype_of,
    full,
    reshape,
    transpose,
    turned,
)
from ..._lowering.reductions import max_along
from .._symbols import Symbol, offsets_of, symbol
from .._table import rule
from .blocks import each_block, even_part, largest_divisor, windows, zeros

_BLOCK_SCORES = 32768  # They then stay in the second-level cache.
_LEAST_BLOCK_ROWS = 128  # Enough to pay for copying the keys and the values.
_FEW_ROWS = 8  # As in decoding. Their scores take less room than the keys, which are read in place.
_MOST_BANDS = 8  # A band of causal queries leaves out the keys after its last.


class _Attention:
    """A group is a head of keys in one entry of the batch. Its rows are all its heads' queries."""

    def __init__(
        self, q: Symbol, k: Symbol, v: Symbol, is_causal: bool, mask: Any, scale: float | None
    ) -> None:
        self.q, self.k, self.v, self.is_causal = q, k, v, is_causal
        self.scale = 1 / math.sqrt(q.shape[3]) if scale is None else scale
        self.groups = k.shape[0] * k.shape[1]
        if mask is not None and mask.dtype == torch.bool:
            mask = torch.where(mask, q.new_zeros(()), -math.inf)
        self.masks = [] if mask is None else [mask.to(q.dtype).expand(*q.shape[:3], k.shape[2])]

    def scores(self, q: Node, k: Node, places: Node, masks: Sequence[Node]) -> Node:
        products = ops.matmul(q, turned(k))
        if masks:
            scores = apply("fma", products, self.scale, masks[0])
        else:
            scores = apply("multiply", products, self.scale)
        if not self.is_causal:
            return scores
        is_later = apply("less", places, constant(np.arange(k.shape[-2]), dtype_of(q)))
        return apply("where", is_later, -math.inf, scores)

    def attend(self, q: Node, k: Node, v: Node, places: Node, masks: Sequence[Node]) -> list[Node]:
        """The result, and each row's log-sum-exp. Both are 0 if all its keys are masked."""
        scores = self.scores(q, k, places, masks)
        top = max_along(scores, len(scores.shape) - 1)
        top = apply("where", apply("equal", top, -math.inf), 0, top)
        weights = apply("exp", apply("subtract", scores, top))
        ones = full([v.shape[-2], 1], 1, dtype_of(v))
        total = reshape(
            ops.product_in_one_leaf(reshape(weights, [-1, v.shape[-2]]), ones), top.shape
        )
        total = apply("where", apply("equal", total, 0), 1, total)
        result = apply("divide", ops.product_in_one_leaf(weights, v), total)
        return [result, apply("add", top, apply("log", total))]

    def at_once(self) -> list[Node]:
        batch, heads, length = self.q.shape[:3]
        shape = [batch, self.k.shape[1], heads // self.k.shape[1] * length, -1]
        q, *masks = (reshape(x.node, shape) for x in (self.q, *self.masks))
        places = constant(np.arange(shape[2])[:, None] % length, dtype_of(q))
        results = self.attend(q, self.k.node, self.v.node, places, masks)
        return [reshape(x, [batch, heads, length, -1]) for x in results]


class _Blocks:
    """The queries from `first` to `end`. Tables have the axes (groups, rows, group, row)."""

    def __init__(self, attention: _Attention, first: int, end: int) -> None:
        self._attention, self._queries = attention, slice(first, end)
        q, k = attention.q, attention.k
        self.keys = min(end, k.shape[2]) if attention.is_causal else k.shape[2]
        self._shape = [*q.shape[:2], end - first]
        self._rows = math.prod(self._shape) // attention.groups
        self._height = even_part(self._rows, max(_LEAST_BLOCK_ROWS, _BLOCK_SCORES // self.keys))
        self._width = largest_divisor(attention.groups, _BLOCK_SCORES // (self._height * self.keys))
        self.count = math.ceil(self._rows / self._height)  # Of blocks of rows.

    def row_table(self, x: Symbol) -> Any:
        """Where each row starts. Those that fill up a last block start nowhere, and are zeros."""
        starts = offsets_of(x.shape[:3], x.stride()[:3], x.storage_offset())
        return self._in_blocks(starts, x.memory.size)

    def place_table(self) -> Any:
        q = self._attention.q
        places = self._in_blocks(offsets_of(q.shape[:3], [0, 0, 1]), 0)[:, :, :1, :, None]
        return places.astype(dtype_of(q.memory.node))

    def group_table(self, x: Symbol) -> Any:
        return offsets_of(x.shape[:2], x.stride()[:2], x.storage_offset()).reshape(-1, self._width)

    def _in_blocks(self, by_query: Any, filler: int) -> Any:
        rows = by_query[:, :, self._queries].reshape(-1, self._rows)
        missing = self.count * self._height - self._rows
        rows = np.pad(rows, [(0, 0), (0, missing)], constant_values=filler)
        return rows.reshape(-1, self._width, self.count, self._height).swapaxes(1, 2)

    def rows_of(self, x: Symbol, starts: Node) -> Node:
        is_mask = any(x is mask for mask in self._attention.masks)
        return windows(
            x.memory.node, starts, [self.keys if is_mask else x.shape[3]], x.stride()[3:]
        )

    def keys_of(self, x: Symbol, starts: Node) -> Node:
        return windows(x.memory.node, starts, [self.keys, x.shape[3]], x.stride()[2:])

    def by_query(self, stacked: Node) -> Node:
        width = stacked.shape[-1]
        blocks = reshape(stacked, [-1, self.count, self._width, self._height, width])
        rows = reshape(transpose(blocks, [0, 2, 1, 3, 4]), [self._attention.groups, -1, width])
        return reshape(cut(rows, 1, 0, self._rows), [*self._shape, width])


def _in_blocks(attention: _Attention, first: int, end: int) -> list[Node]:
    blocks, by_row = _Blocks(attention, first, end), [attention.q, *attention.masks]

    def attend(k_starts: Node, v_starts: Node, places: Node, *row_starts: Node) -> list[Node]:
        q, *masks = map(blocks.rows_of, by_row, row_starts)
        k, v = blocks.keys_of(attention.k, k_starts), blocks.keys_of(attention.v, v_starts)
        return attention.attend(q, k, v, places, masks)

    tables = [blocks.group_table(x).repeat(blocks.count, 0) for x in (attention.k, attention.v)]
    for table in (blocks.place_table(), *map(blocks.row_table, by_row)):
        tables.append(table.reshape(-1, *table.shape[2:]))
    return [blocks.by_query(x) for x in each_block(attend, tables)]


@rule("_scaled_dot_product_flash_attention_for_cpu")
def _attention(
    q: Symbol,
    k: Symbol,
    v: Symbol,
    dropout: float = 0,
    is_causal: bool = False,
    *,
    attn_mask: Symbol | None = None,
    scale: float | None = None,
) -> tuple[Any, Any]:
    if dropout > 0:
        raise Unsupported("it has no dropout, as in PyTorch")
    if 0 in (q.numel(), k.numel()):
        return torch.zeros_like(q), q.new_zeros(q.shape[:3])
    attention, length = _Attention(q, k, v, is_causal, attn_mask, scale), q.shape[2]
    if length <= _FEW_ROWS:
        result, logarithms = attention.at_once()
    else:
        band = max(_LEAST_BLOCK_ROWS, math.ceil(length / _MOST_BANDS)) if is_causal else length
        edges = range(0, length, even_part(length, band))
        bands = [_in_blocks(attention, first, min(length, first + edges.step)) for first in edges]
        result, logarithms = (concatenate(parts, 2) for parts in zip(*bands, strict=True))
    return result, reshape(logarithms, q.shape[:3])


@rule("_scaled_dot_product_flash_attention_for_cpu_backward")
def _attention_gradient(
    gradient: Symbol,
    q: Symbol,
    k: Symbol,
    v: Symbol,
    result: Symbol,
    logarithms: Symbol,
    dropout: float,
    is_causal: bool,
    *,
    attn_mask: Symbol | None = None,
    scale: float | None = None,
) -> tuple[Any, ...]:
    """It makes the weights again from their logarithms' sums (Dao and others, 2022)."""
    if 0 in (q.numel(), k.numel()):
        return tuple(map(torch.zeros_like, (q, k, v)))
    attention = _Attention(q, k, v, is_causal, attn_mask, scale)
    blocks = _Blocks(attention, 0, q.shape[2])
    shifts = (gradient * result).sum(-1, keepdim=True)
    by_row = [q, gradient, logarithms.unsqueeze(-1), shifts, *attention.masks]

    def pull_back(k_starts: Node, v_starts: Node, *tables: Node) -> list[Node]:
        keys, values = blocks.keys_of(k, k_starts), blocks.keys_of(v, v_starts)

        def add_rows(of_keys: Node, of_values: Node, places: Node, *starts: Node) -> list[Node]:
            queries, slopes, logarithm, shift, *masks = map(blocks.rows_of, by_row, starts)
            scores = attention.scores(queries, keys, places, masks)
            weights = apply("exp", apply("subtract", scores, logarithm))
            of_weights = apply("subtract", ops.matmul(slopes, turned(values)), shift)
            of_products = apply("multiply", apply("multiply", of_weights, weights), attention.scale)
            return [
                apply("add", of_keys, ops.matmul(turned(of_products), queries)),
                apply("add", of_values, ops.matmul(turned(weights), slopes)),
                ops.matmul(of_products, keys),
            ]

        return each_block(add_rows, tables, [zeros(x.shape, x) for x in (keys, values)])

    tables = [
        *map(blocks.group_table, (k, v)),
        blocks.place_table(),
        *map(blocks.row_table, by_row),
    ]
    *by_key, of_queries = each_block(pull_back, tables)
    unseen = [0, 0, 0, k.shape[2] - blocks.keys]
    return blocks.by_query(of_queries), *(
        torch.constant_pad_nd(symbol(x, [*k.shape[:2], *x.shape[-2:]]), unseen) for x in by_key
    )
