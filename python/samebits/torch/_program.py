"""A traced function, compiled for the sizes and strides of its operands and run on their memory."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from .. import _core
from .._lowering.versions import PYTORCH

PYTORCH.check("samebits.torch")

from . import _rules  # noqa: E402, F401
from ._symbols import Symbol, declare, has_strides, order_of  # noqa: E402
from ._table import Tracer, tracing  # noqa: E402

_V = TypeVar("_V")

_allocate = torch._C._dynamo.guards._empty_strided_cpu


class Program:
    def __init__(
        self, function: Callable[[Tracer, list[Any]], Sequence[Symbol]], operands: Sequence[Any]
    ) -> None:
        """The operands are tensors and floats. The function gives dense symbols."""
        with tracing() as tracer:
            declared = [declare(operand) for operand in operands]
            results = function(tracer, [stand_in for stand_in, _ in declared])
            outputs = [result.in_order(order_of(result.stride())) for result in results]
        self._layouts = [(tuple(x.shape), x.stride(), x.dtype) for x in results]
        self._bytes = [
            x.memory.size * x.itemsize if isinstance(x, Symbol) else 0 for x, _ in declared
        ]
        self._key_count = len(tracer.keys)
        self._faults = [(kind, message) for _, kind, message in tracer.faults]
        parameters = [parameter for _, parameter in declared] + tracer.keys
        self._routine = _core.Routine(parameters, outputs, [fault[0] for fault in tracer.faults])

    def __call__(
        self,
        places: list[Any],
        generator: Any = None,
        homes: dict[int, tuple[int, Any]] | None = None,
    ) -> list[Any]:
        """`places` has each tensor's address and each float itself. It is used up.

        For some results, `homes` has the number and the tensor of an operand to overwrite.
        """
        if self._key_count:
            keys = _allocate((self._key_count,), (1,), torch.int64)
            with torch._C._DisableTorchDispatch(), torch._C._DisableFuncTorch():
                keys.random_(generator=generator)
            places += range(keys.data_ptr(), keys.data_ptr() + keys.nbytes, keys.itemsize)
        if homes is None or self._faults:  # A run that raises must change nothing.
            results = [_allocate(*layout) for layout in self._layouts]
        else:
            results = [
                homes[i][1]
                if i in homes and self._may_overwrite(*homes[i], layout, places)
                else _allocate(*layout)
                for i, layout in enumerate(self._layouts)
            ]
        for result in results:
            places.append(result.data_ptr())
        fault = self._routine.run(places, torch.get_num_threads())
        if fault >= 0:
            kind, message = self._faults[fault]
            raise kind(message)
        return results

    def _may_overwrite(
        self, number: int, x: Any, layout: tuple[Any, ...], places: list[Any]
    ) -> bool:
        shape, strides, dtype = layout
        if x.shape != shape or x.dtype != dtype or not has_strides(x, strides):
            return False
        start, end = places[number], places[number] + self._bytes[number]
        for other, size in enumerate(self._bytes):
            if size and other != number and places[other] < end and start < places[other] + size:
                return False
        return True


def remember(cache: dict[Any, _V], key: Any, value: _V, capacity: int) -> _V:
    """Makes room by dropping the older half, since a program is compiled again in milliseconds."""
    if len(cache) >= capacity:
        for old in list(cache)[: capacity // 2]:
            cache.pop(old, None)
    cache[key] = value
    return value
