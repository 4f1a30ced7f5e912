"""What passes from one step of a loop to the next, or out of a branch.

A body is traced once, so it must give back the dtypes that it takes. Arithmetic turns integers into
floats, and so those are cast back, with a check that no digit is lost.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import BOOL, CORE_DTYPES, DTYPES, F64, DType
from .._core import Error, Node, ops
from .._tensor import Tensor, node_in
from .._transforms import standing_for


class LostDigitsError(Error):
    """A cast back to integers has changed a number."""

    code = 0  # Which leaf, from 1.


def lost_digits(name: str, code: int, what: str = "state") -> LostDigitsError:
    error = LostDigitsError(
        f"{name}: leaf {code} of the {what} is cast back to its integer dtype, but would lose "
        "digits: it is a fraction, or out of range, or its arithmetic in floats has passed 2**53. "
        "Make it a float from the start, or convert it with astype to accept the loss."
    )
    error.code = code
    return error


def form_of(x: Tensor) -> tuple[Any, ...]:
    """All that tracing can see of a tensor."""
    return x.shape, x.dtype, x._weak


def stored_as(x: Tensor, node: Node) -> Node:
    """The node of `x`, in the dtype of another that stands for it. They differ only for bools."""
    return node_in(x, DTYPES[node.dtype])


def are_beyond_exact(node: Node) -> Node:
    """1 if a float has an element so large that not all integers near it are floats, else 0."""
    limit = 2.0 ** (np.finfo(DTYPES[node.dtype]).nmant + 1)
    return _any(ops.greater_equal(ops.abs(node), limit))


def _any(marks: Node) -> Node:
    count = ops.sum(marks, (), False) if marks.shape else marks
    return ops.convert(ops.less(0.0, count) if marks.shape else count, CORE_DTYPES[F64])


class Arithmetic:
    """What the graph of a body's result shows of its numbers."""

    def __init__(self, x: Tensor, arguments: list[Node]) -> None:
        self.numbers, self.growth, self.hidden_steps = _core.whole_numbers_in(x._node, arguments)
        self.is_whole = self.numbers == _core.Numbers.whole and x.dtype.kind == "f"


def cast_back(
    x: Tensor, dtype: DType, code: int, hidden_steps: Sequence[Node] = ()
) -> tuple[Tensor, Node]:
    """`x` as integers or bools, and a fault that is `code` unless that is exact."""
    node = (
        ops.not_equal(x._node, 0.0) if dtype == BOOL else ops.convert(x._node, CORE_DTYPES[dtype])
    )
    before, after = (ops.convert(each, CORE_DTYPES[F64]) for each in (x._node, node))
    lost = _any(ops.not_equal(before, after))
    for step in [x._node, *hidden_steps] if x.dtype.kind == "f" else []:
        lost = ops.maximum(lost, are_beyond_exact(step))
    cast = Tensor(node, dtype, x._traced, x._weak and dtype.kind == "i" and dtype.itemsize == 8)
    return cast, ops.multiply(lost, float(code))


class Body:
    """The arguments and results of a function that is traced once."""

    def __init__(self, bit: int, *outer: Tensor) -> None:
        self._bit = bit
        self._traced = 0
        self.saw(outer)

    def arguments(self, nodes: list[Node], likes: Sequence[Tensor]) -> list[Tensor]:
        return [standing_for(*pair, self._bit) for pair in zip(nodes, likes, strict=True)]

    def saw(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            self._traced |= tensor._traced

    @property
    def traced(self) -> int:
        """That of the loop's results. One over known values has known values, even in `compile`."""
        return self._traced & ~self._bit
