"""Tensors that stand for nodes while a program is traced.

A symbol has PyTorch's own sizes, strides and offset over a `Memory`. So a view needs no rule, and
an update in place is seen through every alias.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch

from .._arrays import DTYPES, DType
from .._core import Node, ops
from .._lowering import nodes
from .._lowering.errors import Unsupported
from .._lowering.nodes import Shape

Order: TypeAlias = Sequence[int]  # Axes, from the outermost in memory to the innermost.

_NUMPY_DTYPES = {getattr(torch, dtype.name): dtype for dtype in DTYPES if dtype.kind != "c"}
_TORCH_DTYPES = {ours: theirs for theirs, ours in _NUMPY_DTYPES.items()}


def is_supported(dtype: Any) -> bool:
    return dtype in _NUMPY_DTYPES


def numpy_dtype(dtype: Any) -> DType:
    if dtype.is_complex:
        raise Unsupported("complex numbers are not supported")
    if dtype not in _NUMPY_DTYPES:
        advice = (
            ". Pass dtype=torch.float32 when you load or make the model, and do not use autocast"
        )
        raise Unsupported(f"{dtype} is not supported{advice if dtype.is_floating_point else ''}")
    return _NUMPY_DTYPES[dtype]


def order_of(strides: Sequence[int]) -> list[int]:
    return sorted(range(len(strides)), key=lambda axis: -strides[axis])


def dense_strides(shape: Shape, order: Order | None = None) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis], step = step, step * max(shape[axis], 1)
    return tuple(strides)


def has_strides(x: Any, strides: tuple[int, ...]) -> bool:
    """Those that lead to no second element do not count."""
    if x.stride() == strides or 0 in x.shape:
        return True
    axes = zip(x.shape, x.stride(), strides, strict=True)
    return all(extent == 1 or own == wanted for extent, own, wanted in axes)


def is_dense(x: Any) -> bool:
    """Whether its elements lie side by side, in some order of its axes."""
    return has_strides(x, dense_strides(x.shape, order_of(x.stride())))


def is_lazy(x: Any) -> bool:
    """Whether its memory does not hold its values. PyTorch resolves that for all but copies."""
    return bool(x.is_neg() or x._is_zerotensor())


def repeats_elements(x: Any) -> bool:
    return any(
        stride == 0 and extent > 1 for extent, stride in zip(x.shape, x.stride(), strict=True)
    )


def reach_of(shape: Shape, strides: Shape) -> int:
    """The elements from the first of a view to its last."""
    steps = ((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    return 0 if 0 in shape else 1 + sum(steps)


def offsets_of(shape: Shape, strides: Shape, start: int = 0) -> Any:
    """Each element's place in memory, as an array."""
    places = np.full((), start, np.int64)
    for extent, stride in zip(shape, strides, strict=True):
        places = np.add.outer(places, np.arange(extent) * stride)
    return places


class Memory:
    """A storage. Its elements are those of `node`, in row-major order."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.size = math.prod(node.shape)

    def view(self, shape: Shape, strides: Shape, start: int) -> Node:
        if 0 in shape:
            return nodes.full(shape, 0, nodes.dtype_of(self.node))
        axes = [axis for axis in order_of(strides) if shape[axis] > 1 and strides[axis] > 0]
        extents, steps = [shape[axis] for axis in axes], [strides[axis] for axis in axes]
        block = self._slice(extents, steps, start) or ops.strided(self.node, extents, steps, start)
        return nodes.broadcast(nodes.placed(block, axes, len(shape)), shape)

    def _slice(self, extents: list[int], steps: list[int], start: int) -> Node | None:
        """The view as slices of a grid, if it is that. The compiler tiles rows through those."""
        spans = list(zip([self.size, *steps], [*steps, 1], strict=True))
        if len(spans) > nodes.MOST_AXES or any(outer % inner for outer, inner in spans):
            return None
        grid = [outer // inner for outer, inner in spans]
        runs = [
            (start % outer // inner, extent, whole)
            for (outer, inner), extent, whole in zip(spans, [*extents, 1], grid, strict=True)
        ]
        if any(first + extent > whole for first, extent, whole in runs):
            return None
        block = nodes.reshape(self.node, grid)
        for axis, (first, extent, whole) in enumerate(runs):
            if extent < whole:
                block = nodes.cut(block, axis, first, first + extent)
        return nodes.reshape(block, extents)


class Symbol(torch.Tensor):  # type: ignore[misc]
    memory: Memory

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, memory: Memory, shape: Shape, strides: Shape, start: int = 0) -> "Symbol":
        dtype = _TORCH_DTYPES[nodes.dtype_of(memory.node)]
        self: Symbol = torch.Tensor._make_wrapper_subclass(
            cls, shape, strides, start, dtype=dtype, storage_size=memory.size * dtype.itemsize
        )
        self.memory = memory
        return self

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        raise RuntimeError("a symbol is used outside its trace")

    def __repr__(self) -> str:
        return f"Symbol({self.dtype}, {list(self.shape)})"

    @property
    def node(self) -> Node:
        return self.in_order(range(self.ndim))

    def in_order(self, order: Order) -> Node:
        """Its node, with the axes in this order."""
        shape, strides = self.shape, self.stride()
        return self.memory.view(
            [shape[axis] for axis in order],
            [strides[axis] for axis in order],
            self.storage_offset(),
        )

    def converted(self, dtype: Any) -> Node:
        return nodes.convert(self.node, numpy_dtype(dtype))

    def laid_out(self, order: Order | None = None) -> "Symbol":
        """A dense copy. By default it keeps the order of the axes in memory."""
        if order is None:
            order = range(self.ndim) if repeats_elements(self) else order_of(self.stride())
        return symbol(self.in_order(order), self.shape, order)

    def fills_memory(self) -> bool:
        return bool(self.numel() == self.memory.size and is_dense(self))

    def write(self, value: "Symbol") -> None:
        """Replaces its elements by those of a value with the same shape and dtype."""
        if self.fills_memory():
            self.memory.node = value.in_order(order_of(self.stride()))
            return
        places = nodes.constant(
            offsets_of(self.shape, self.stride(), self.storage_offset()).ravel()
        )
        old, new = nodes.reshape(self.memory.node, [-1]), nodes.reshape(value.node, places.shape)
        self.memory.node = nodes.scatter("scatter_set", old, places, new, 0)


def symbol(node: Node, shape: Shape | None = None, order: Order | None = None) -> Symbol:
    """A dense tensor whose memory is the node. By default it has the node's shape."""
    shape = node.shape if shape is None else shape
    return Symbol(Memory(node), shape, dense_strides(shape, order))


class Number:
    """A Python float that is given at each run, so that a new value compiles nothing."""

    def __init__(self, node: Node) -> None:
        self.node = node


def declare(operand: Any) -> tuple[Symbol | Number, Node]:
    """What stands for a real tensor or float in a trace, and the parameter behind that."""
    if not isinstance(operand, torch.Tensor):
        variable = ops.variable((), nodes.real_dtype(float))
        return Number(variable), variable
    if not operand.is_cpu or operand.layout != torch.strided:
        kind = operand.device.type if operand.layout == torch.strided else operand.layout
        raise Unsupported(f"it takes dense tensors on the CPU, and this one is {kind}")
    if is_lazy(operand):
        raise Unsupported("a tensor has a pending sign or no memory, so pass a clone of it")
    shape, strides = operand.shape, operand.stride()
    held = [reach_of(shape, strides)]
    if is_dense(operand):
        held = [shape[axis] for axis in order_of(strides) if shape[axis] != 1]
    variable = ops.variable(held, nodes.real_dtype(numpy_dtype(operand.dtype)))
    return Symbol(Memory(variable), shape, strides), variable
