"""The copies by which a graph stores the new values of its inputs, as an optimiser's does."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from . import _schemas as schemas
from ._schemas import aten

GraphNode: TypeAlias = Any


def is_view(node: GraphNode) -> bool:
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return isinstance(node.target, torch._ops.OpOverload) and schemas.is_view(node.target)


def is_update(node: GraphNode) -> bool:
    return node.target is aten.copy_.default


def _readers_of(node: GraphNode) -> list[GraphNode]:
    """Its users, and those of its views."""
    return [*node.users, *(each for x in node.users if is_view(x) for each in _readers_of(x))]


def hoist_updates(graph: Any) -> None:
    """Each new value is stored as soon as it can be, so that they are not all held to the end."""
    times = {node: time for time, node in enumerate(graph.nodes)}
    for update in [node for node in graph.nodes if is_update(node)]:
        values = update.all_input_nodes
        readers = [each for value in values for each in _readers_of(value) if each is not update]
        last = max([*values, *readers], key=times.__getitem__)
        if last.op == "call_function" and times[last] < times[update]:
            last.append(update)
            times[update] = times[last]


def overwritten_by(result: GraphNode, members: Sequence[GraphNode]) -> GraphNode | None:
    """The input in whose memory a segment may make this result, if there is one.

    The result must be an element-wise function of that input, which nothing reads afterwards.
    """
    readers = _readers_of(result)
    updates = [each for each in readers if is_update(each)]
    if (
        len(updates) != 1
        or updates[0].args[1] is not result
        or any(x.op == "output" for x in readers)
    ):
        return None
    old = updates[0].args[0]
    if old.op != "placeholder" or any(map(is_view, old.users)):
        return None
    own = set(members)
    between, pending = {old}, [old]
    while pending:
        node = pending.pop()
        for user in node.users:
            is_done = user is updates[0] or (node is old and user not in own and user < result)
            if is_done or user in between:
                continue
            if user not in own or not _is_pointwise(user):
                return None
            between.add(user)
            pending += [] if user is result else [user]
    return old if result in between else None


def _is_pointwise(node: GraphNode) -> bool:
    op = node.target
    return op is aten.copy.default or torch.Tag.pointwise in getattr(op, "tags", ())
