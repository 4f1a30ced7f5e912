"""Runs of a graph's operations, each of which is compiled as one program."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.node import map_aggregate, map_arg

from ._errors import FAILURES, explained
from ._program import Program, remember
from ._symbols import Symbol, is_lazy, order_of
from ._table import Tracer, takes_numbers
from ._updates import overwritten_by

_MOST_PROGRAMS = 256  # For one segment.


def _traced_order(value: Any) -> Any:
    """Of the axes in memory. Later views, and PyTorch's own wrappers, rely on it."""
    if isinstance(value, list | tuple):
        return tuple(map(_traced_order, value))
    if not isinstance(value, torch.Tensor):
        return None
    hints = [x.node.hint if isinstance(x, torch.SymInt) else x for x in value.stride()]
    return tuple(order_of([2**62 if hint is None else int(hint) for hint in hints]))


def _in_order(result: Any, order: Any) -> Any:
    if isinstance(result, Symbol) and order is not None:
        return result.laid_out(order if len(order) == result.ndim else None)
    if isinstance(result, list | tuple):
        return [_in_order(*pair) for pair in zip(result, order, strict=True)]
    return result


class Segment:
    """Its members, inputs and outputs are nodes of an FX graph."""

    def __init__(self, members: Sequence[Any], views: set[Any], outputs: Sequence[Any]) -> None:
        own = set(members)
        read = (each for node in members for each in node.all_input_nodes)
        self.inputs = list(dict.fromkeys(each for each in read if each not in own))
        self.outputs = list(outputs)
        self._members = list(members)
        self._orders = {
            node: _traced_order(node.meta.get("val"))
            for node in members
            if node not in views and node.target is not operator.getitem
        }
        # Which inputs may be given at each run, if they are floats.
        self._are_numbers = [
            all(
                isinstance(user.target, torch._ops.OpOverload) and takes_numbers(user.target)
                for user in node.users
                if user in own
            )
            for node in self.inputs
        ]
        # By output: the input that it replaces.
        self._overwrites = {
            number: self.inputs.index(old)
            for number, node in enumerate(outputs)
            if (old := overwritten_by(node, members)) is not None
        }
        self._programs: dict[tuple[Any, ...], Program] = {}

    def structure(self) -> str:
        """Equal for segments that compute the same, such as those of a model's layers."""
        numbers = {node: i for i, node in enumerate([*self.inputs, *self._members])}

        def spelled(x: Any) -> str:
            return f"%{numbers[x]}" if isinstance(x, torch.fx.Node) else repr(x)

        steps = [
            (node.target, map_aggregate((node.args, node.kwargs), spelled), self._orders.get(node))
            for node in self._members
        ]
        return repr((steps, [numbers[node] for node in self.outputs], self._overwrites))

    def __call__(self, *values: Any) -> list[Any]:
        signature: list[Any] = []
        places = []
        for x, is_number in zip(values, self._are_numbers, strict=True):
            if isinstance(x, torch.Tensor):
                signature += x.shape, x.stride(), x.dtype, is_lazy(x)
                places.append(x.data_ptr())
            elif is_number and type(x) is float:
                signature.append(float)
                places.append(x)
            else:
                signature.append(repr(x))
        key = tuple(signature)
        program = self._programs.get(key) or self._compile(key, values)
        if not self._overwrites:
            return program(places)
        homes = {out: values[old] for out, old in self._overwrites.items()}
        return program(
            places, None, {out: (places.index(x.data_ptr()), x) for out, x in homes.items()}
        )

    def _compile(self, key: tuple[Any, ...], values: Sequence[Any]) -> Program:
        known = dict(zip(self.inputs, values, strict=True))
        operands = {
            node: x
            for (node, x), is_number in zip(known.items(), self._are_numbers, strict=True)
            if isinstance(x, torch.Tensor) or (is_number and type(x) is float)
        }
        current = self._members[0]

        def trace(tracer: Tracer, stand_ins: list[Any]) -> list[Symbol]:
            nonlocal current
            known.update(zip(operands, stand_ins, strict=True))
            for current in self._members:
                args, kwargs = map_arg((current.args, current.kwargs), known.__getitem__)
                if current.target is operator.getitem:
                    known[current] = args[0][args[1]]
                    continue
                result = tracer.apply(current.target, args, kwargs)
                is_new = current in self._orders
                known[current] = _in_order(result, self._orders[current]) if is_new else result
            return [known[node] for node in self.outputs]

        try:
            program = Program(trace, list(operands.values()))
        except FAILURES as failure:
            raise explained(failure, current.target, current.stack_trace) from None
        return remember(self._programs, key, program, _MOST_PROGRAMS)
