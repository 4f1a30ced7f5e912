"""Sums of products over any axes, by a multiplication, a dot product or a product of matrices."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..._core import Node, ops
from ..._lowering.nodes import (
    MOST_AXES,
    apply,
    convert,
    dtype_of,
    extents,
    full,
    grouped,
    is_bool,
    is_float,
    other_axes,
    placed,
    reshape,
)
from ..._lowering.reductions import sum_along
from .._table import Equation, rule

_Pairs: TypeAlias = Sequence[Sequence[int]]

# The compiler tiles a first axis of a few images, and an axis of rows that is long. Such an axis is
# kept out of any reshape, if the matrices that are left still fill the kernel's panels. A sum over
# images is only made of a product for each if they are many.
_FEW_IMAGES, _MANY_IMAGES, _MANY_ROWS, _PANEL = 16, 64, 256, 32


def contract(a: Node, b: Node, summed: _Pairs, batch: _Pairs = ((), ())) -> Node:
    """As lax.dot_general: the result has the batch's axes, then the others of `a`, then of `b`."""
    if is_bool(a):
        counts = contract(convert(a, np.dtype("i8")), convert(b, np.dtype("i8")), summed, batch)
        return convert(counts, bool)
    product = _Product(a, b, summed, batch)
    if 0 in a.shape or 0 in b.shape:
        return full(product.shape, 0, dtype_of(a))
    # No extent has a say, so that a row gives the same bits alone as in a batch.
    if is_float(a) and product.summed and len(product.shape) > len(batch[0]):
        return product.by_matrices()
    return product.by_elements()


class _Product:
    """Its axes are numbered: first those of the result, then those that are summed over.

    The lists of axes leave out those of extent 1.
    """

    def __init__(self, a: Node, b: Node, summed: _Pairs, batch: _Pairs) -> None:
        own = [other_axes(x, [*summed[i], *batch[i]]) for i, x in enumerate((a, b))]
        self.shape = extents(a, [*batch[0], *own[0]]) + extents(b, own[1])
        self._extents = self.shape + extents(a, summed[0])
        numbers = iter(range(len(self._extents)))
        shared, rows, columns, inner = (
            [next(numbers) for _ in axes] for axes in (batch[0], *own, summed[0])
        )
        self._operands = a, b
        self._axes = [
            dict(zip(shared + free + inner, [*batch[i], *own[i], *summed[i]], strict=True))
            for i, free in enumerate((rows, columns))
        ]
        # In the order in which an operand has them, so that joining them moves nothing.
        self.batch, self.rows, self.summed = (
            sorted(self._wide(axes), key=self._axes[0].__getitem__)
            for axes in (shared, rows, inner)
        )
        self.columns = self._wide(columns)

    def by_elements(self) -> Node:
        kept = [[axis] for axis in self.batch + self.rows + self.columns]
        summed = [[axis] for axis in self.summed]
        if len(kept) + len(summed) > MOST_AXES:
            kept, summed = [self.batch, self.rows, self.columns], [self.summed]
        a, b = (self._operand(i, kept + summed) for i in (0, 1))
        if not summed:
            return self._result(apply("multiply", a, b), kept)
        total = ops.dot_along(a, b, len(a.shape) - 1)
        return self._result(_sum_over(total, range(len(kept), len(a.shape) - 1)), kept)

    def by_matrices(self) -> Node:
        rows = self._inner_part(self.rows, 0, _FEW_IMAGES)
        columns = self._inner_part(self.columns, 1, _FEW_IMAGES)
        summed = self._inner_part(self.summed, 0, _MANY_IMAGES)
        m, n, k = map(self._count, (rows, columns, summed))
        if m * n > k * (m + n):  # The partial products would be larger than the operands.
            summed = self.summed
        kept = [[axis] for axis in self.batch + self.rows + self.columns]
        kept = [group for group in kept if group[0] not in rows + columns]
        added = [[axis] for axis in self.summed if axis not in summed]
        if len(kept) + len(added) + 2 >= MOST_AXES:
            kept, added = [self.batch], []
            rows, columns, summed = self.rows, self.columns, self.summed
        a = self._operand(0, [*kept, *added, rows, summed])
        b = self._operand(1, [*kept, *added, summed, columns])
        total = _sum_over(ops.matmul(a, b), range(len(kept), len(kept) + len(added)))
        return self._result(total, [*kept, rows, columns])

    def _wide(self, axes: Sequence[int]) -> list[int]:
        return [axis for axis in axes if self._extents[axis] != 1]

    def _count(self, axes: Sequence[int]) -> int:
        return math.prod(self._extents[axis] for axis in axes)

    def _inner_part(self, axes: list[int], side: int, images: int) -> list[int]:
        """Those to join into one axis of the matrices. The others become axes of their batch."""
        if len(axes) < 2:
            return axes
        is_first = self._axes[side][axes[0]] == 0
        if is_first and self._extents[axes[0]] >= images and self._count(axes[1:]) >= _PANEL:
            return axes[1:]
        longest = max(axes, key=self._extents.__getitem__)
        return [longest] if self._extents[longest] >= _MANY_ROWS else axes

    def _operand(self, side: int, groups: Sequence[Sequence[int]]) -> Node:
        own = self._axes[side]
        return grouped(
            self._operands[side], [[own[axis] for axis in group if axis in own] for group in groups]
        )

    def _result(self, total: Node, groups: Sequence[Sequence[int]]) -> Node:
        order = [axis for group in groups for axis in group]
        apart = reshape(total, [self._extents[axis] for axis in order])
        return placed(apart, order, len(self.shape))


def _sum_over(x: Node, axes: range) -> Node:
    for axis in reversed(axes):
        x = sum_along(x, axis)
    return x


def in_common_dtype(eqn: Equation, *operands: Node) -> list[Node]:
    """That of the result, unless it would round a float."""
    dtype = eqn.outvars[0].aval.dtype
    floats = [dtype_of(x) for x in operands if is_float(x)]
    if floats:
        dtype = np.result_type(*floats, *([dtype] if dtype.kind == "f" else []))
    return [convert(x, dtype) for x in operands]


@rule("dot_general")
def _dot_general(eqn: Equation, a: Node, b: Node, *, dimension_numbers: Any, **_: Any) -> Node:
    """Every `precision` gets the full one of the dtype."""
    a, b = in_common_dtype(eqn, a, b)
    return convert(contract(a, b, *dimension_numbers), eqn.outvars[0].aval.dtype)
