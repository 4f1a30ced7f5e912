"""The back end of `torch.compile`, which PyTorch finds through the package's entry point."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch.fx.node import map_arg

from .._core import Error
from ._dispatch import handler_of
from ._errors import users_line
from ._fallbacks import watch_compilations
from ._lists import for_each, functional_foreach_operations
from ._partition import partition
from ._segments import Segment
from ._updates import GraphNode, is_update

_DECOMPOSITIONS = {op: partial(for_each, op) for op in functional_foreach_operations()}


class _Graph:
    """Runs the steps of a graph, and drops each value after its last use."""

    def __init__(self, module: Any, _: Any = None) -> None:
        self._boxed_call = True  # It empties the list of arguments, so they can be dropped too.
        graph = module.graph
        slots = {node: slot for slot, node in enumerate(graph.nodes)}
        self._arguments = [slots[node] for node in graph.find_nodes(op="placeholder")]
        self._blank: list[Any] = [None] * len(slots)
        for node in graph.find_nodes(op="get_attr"):
            held = operator.attrgetter(node.target)(module)
            is_graph = isinstance(held, torch.fx.GraphModule)
            self._blank[slots[node]] = _Graph(held).call if is_graph else held
        shared: dict[str, Segment] = {}
        steps = [
            (shared.setdefault(step.structure(), step), step.inputs, step.outputs)
            if isinstance(step, Segment)
            else (_runner_of(step), step.all_input_nodes, [step])
            for step in partition(graph)
        ]
        output = graph.output_node()
        self._results, self._slots = output.args[0], slots
        alive = set(output.all_input_nodes)
        self._steps: list[tuple[Any, ...]] = []
        for run, reads, writes in reversed(steps):
            dead = [node for node in (*reads, *writes) if node not in alive]
            alive.update(reads)
            self._steps.append((run, *([slots[x] for x in each] for each in (reads, writes, dead))))
        self._steps.reverse()

    def __call__(self, arguments: list[Any]) -> Any:
        values = self._blank.copy()
        for slot in reversed(self._arguments):
            values[slot] = arguments.pop()
        for run, reads, writes, dead in self._steps:
            results = run(*[values[slot] for slot in reads])
            for slot in reversed(writes):
                values[slot] = results.pop()
            for slot in dead:
                values[slot] = None
        return map_arg(self._results, lambda node: values[self._slots[node]])

    def call(self, *arguments: Any) -> Any:
        return self(list(arguments))


def _runner_of(node: GraphNode) -> Callable[..., list[Any]]:
    is_operation = isinstance(node.target, torch._ops.OperatorBase)
    function = handler_of(node.target) if is_operation else node.target
    inputs = node.all_input_nodes
    if is_update(node) and len(inputs) == 2:
        return lambda old, new: [old if new is old else function(old, new)]
    if list(node.args) == inputs and not node.kwargs and not is_operation:
        return lambda *values: [function(*values)]

    def run(*values: Any) -> list[Any]:
        known = dict(zip(inputs, values, strict=True))
        args, kwargs = map_arg((node.args, node.kwargs), known.__getitem__)
        try:
            return [function(*args, **kwargs)]
        except Error as error:
            raise Error(str(error).replace(users_line(), users_line(node.stack_trace))) from None

    return run


def backend(module: Any, example_inputs: list[Any], **_: Any) -> Any:
    """The `mode` and `options` of `torch.compile` are Inductor's, and change nothing here."""
    watch_compilations()
    compiler = aot_autograd(
        fw_compiler=_Graph, decompositions=_DECOMPOSITIONS, keep_inference_input_mutations=True
    )
    return compiler(module, example_inputs)


watch_compilations()
vars(backend)["_dynamo_backend_init"] = watch_compilations  # Older releases do not call it.
