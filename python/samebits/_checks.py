"""Checks of values that are only known when a graph runs."""

import math
from collections.abc import Callable, Sequence

from ._arrays import CORE_DTYPES, F64, I64
from ._core import Node, ops
from ._tensor import MISSED, Tensor, index_checks
from ._transforms import standing_for


def no_fault() -> Node:
    """A fault is a float64 scalar: 0 for none, NaN for an index that missed, or else a code."""
    node: Node = ops.full((), 0.0, CORE_DTYPES[F64])
    return node


def worst(faults: Sequence[Node]) -> Node:
    fault = ops.convert(faults[0], CORE_DTYPES[F64])
    for other in faults[1:]:
        fault = ops.maximum(fault, ops.convert(other, CORE_DTYPES[F64]))
    return fault


def misses(tensors: Sequence[Tensor]) -> list[Node]:
    """The faults of those that are integers or bools, and were taken by a traced index."""
    traced = [tensor for tensor in tensors if tensor._traced]
    return index_checks([tensor._node for tensor in traced], traced)


def unless(
    fault: Node, nodes: list[Node], otherwise: Callable[[Node, list[Node]], list[Node]]
) -> list[Node]:
    """`nodes`, or after a fault `otherwise` of it and them, which costs nothing until then."""
    index = ops.convert(ops.not_equal(fault, 0.0), CORE_DTYPES[I64])
    branches = [lambda given: given[1:], lambda given: otherwise(given[0], given[1:])]
    return ops.switch(index, branches, [fault, *nodes])


def checked(
    nodes: list[Node], faults: Sequence[Node], report: Callable[[int], None] | None = None
) -> list[Node]:
    """`nodes`. Computing one after a fault raises, or calls `report` with the largest code."""

    def on_host(given: list[Node]) -> Node:
        code = given[0].numpy().item()
        if math.isnan(code) or report is None:
            raise IndexError(MISSED)
        report(int(code))
        return given[0]

    def reporting(fault: Node, given: list[Node]) -> list[Node]:
        done = ops.pure_callback(on_host, [fault], (), CORE_DTYPES[F64])
        return [ops.where(done, node, 0.0) for node in given]

    return unless(worst(faults), nodes, reporting) if faults and nodes else nodes


def found(tensor: Tensor) -> Tensor:
    """`tensor`, for a use through which a miss of a traced index could not be followed."""
    faults = misses([tensor])
    if not faults:
        return tensor
    return standing_for(checked([tensor._node], faults)[0], tensor, tensor._traced)
