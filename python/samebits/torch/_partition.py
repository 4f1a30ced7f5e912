"""Cuts a graph of ATen operations into steps: segments, and what has to run between them.

A segment has at most one large operation, and depends on one set of dynamic sizes. So a model's
layers share a few small programs, and a longer KV cache compiles only the attention again.
"""

import operator
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.utils import _pytree as pytree

from . import _passed_on as passed_on
from . import _schemas as schemas
from ._schemas import aten
from ._segments import Segment
from ._symbols import is_supported
from ._updates import GraphNode, hoist_updates, is_update, is_view

_MOST_OPERATIONS = 48  # In a segment. Its operands all stay in memory until it ends.
_LARGE = {
    *("mm", "addmm", "bmm", "baddbmm", "convolution", "convolution_backward"),
    "_scaled_dot_product_flash_attention_for_cpu",
    "_scaled_dot_product_flash_attention_for_cpu_backward",
}
# The first two concern more of a storage than a segment sees, and the last reads its offsets.
_UNTRACEABLE = {"as_strided", "empty_strided", "_grouped_mm"}


def _tensors_of(node: GraphNode) -> list[Any]:
    values = [each.meta.get("val") for each in (node, *node.all_input_nodes)]
    return [x for x in pytree.tree_leaves(values) if isinstance(x, torch.Tensor)]


def _is_traceable(node: GraphNode) -> bool:
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return False
    name, tensors = schemas.name_of(op), _tensors_of(node)
    if op.namespace not in ("aten", "prims") or name in _UNTRACEABLE or op is aten.view.dtype:
        return False
    if name in passed_on.ALWAYS and "empty" not in name:
        return False
    if name in ("index", "index_put"):
        indices = [each.meta["val"] for each in node.args[1] if each is not None]
        if any(map(passed_on.is_mask, indices)):
            return False
    elif torch.Tag.dynamic_output_shape in op.tags or torch.Tag.data_dependent_output in op.tags:
        return False
    return bool(tensors) and all(
        x.is_cpu and x.layout == torch.strided and is_supported(x.dtype) for x in tensors
    )


class _Cutter:
    def __init__(self) -> None:
        self.steps: list[GraphNode | list[GraphNode]] = []
        # A view is traced again in each segment that reads it, and is run only if a step needs it.
        self.views: set[GraphNode] = set()
        self._run: set[GraphNode] = set()
        self._members: set[GraphNode] = set()
        self._open: dict[GraphNode, None] = {}
        self._updates: list[GraphNode] = []  # They follow the open segment.
        self._has_large = False
        self._sizes: set[Any] = set()

    def add(self, node: GraphNode) -> None:
        is_part = node.target is operator.getitem
        if is_part and node.args[0] in self.views:
            self.views.add(node)
        elif is_part and node.args[0] in self._members:
            pass  # It came in with its operation.
        elif is_update(node) and node.args[1] in self._open and node.args[1] not in self.views:
            self._updates.append(node)
        elif not _is_traceable(node):
            self._add_step(node)
        elif is_view(node):
            self.views.add(node)
        else:
            self._add_member(node)

    def need(self, node: GraphNode) -> None:
        """Makes it a real value for the next step."""
        if node in self.views:
            if node not in self._run:
                self._add_step(node)
        elif node in self._open or node in self._updates:
            self.close()

    def close(self) -> None:
        if self._open:
            self.steps.append(list(self._open))
        self.steps += self._updates
        self._open, self._updates, self._has_large = {}, [], False

    def _add_step(self, node: GraphNode) -> None:
        for each in node.all_input_nodes:
            self.need(each)
        if isinstance(node.target, torch._ops.OperatorBase) and not is_view(node):
            self.close()  # It may draw, update or raise, so it keeps its place in the order.
        self.steps.append(node)
        self._run.add(node)

    def _add_member(self, node: GraphNode) -> None:
        is_large = schemas.name_of(node.target) in _LARGE
        sizes = set(free_symbols([x.shape for x in _tensors_of(node)]))
        is_full = len(self._open) >= _MOST_OPERATIONS or (is_large and self._has_large)
        is_next_update = self._updates and not any(x in self._open for x in node.all_input_nodes)
        if is_full or is_next_update or sizes != self._sizes:
            self.close()
        self._include(node)
        self._members.add(node)
        self._open |= dict.fromkeys(user for user in node.users if user.target is operator.getitem)
        self._has_large |= is_large
        self._sizes = sizes

    def _include(self, node: GraphNode) -> None:
        for each in node.all_input_nodes:
            if each in self.views and each not in self._open:
                self._include(each)
        self._open[node] = None


def partition(graph: Any) -> list[GraphNode | Segment]:
    hoist_updates(graph)
    cutter = _Cutter()
    for node in graph.nodes:
        if node.op == "call_function":
            cutter.add(node)
    cutter.close()
    results = graph.output_node().all_input_nodes
    for node in results:
        cutter.need(node)

    needed = set(results)
    for step in cutter.steps:
        members = step if isinstance(step, list) else [step]
        needed |= {each for node in members for each in node.all_input_nodes} - set(members)

    def segment(members: list[GraphNode]) -> Segment:
        outputs = [node for node in members if node in needed and node not in cutter.views]
        return Segment(members, cutter.views, outputs)

    return [segment(step) if isinstance(step, list) else step for step in cutter.steps]
