"""Chooses how an operation on real tensors runs: in PyTorch, as other operations, or by itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _pop_mode, _push_mode

from . import _schemas as schemas
from ._eager import runner_of
from ._errors import LACKING, Refusal
from ._expansions import expansion_of
from ._passed_on import is_always_passed
from ._schemas import Operation

_PLAIN = torch.Tensor.__torch_dispatch__

# By the operation's identity, whose hash takes less time than its own.
_handlers: dict[int, Callable[..., Any]] = {}


class EngineMode(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise nothing inside the mode would be compiled."""
        return True

    def __torch_dispatch__(
        self, op: Operation, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if types and any(kind.__torch_dispatch__ is not _PLAIN for kind in types):
            return NotImplemented  # A subclass first turns it into operations on plain tensors.
        handler = _handlers.get(id(op)) or handler_of(op)
        return handler(*args, **kwargs) if kwargs else handler(*args)


_MODE = EngineMode()


def handler_of(op: Operation) -> Callable[..., Any]:
    """A function of the operation's own arguments."""
    if id(op) not in _handlers:
        _handlers[id(op)] = _choose(op)
    return _handlers[id(op)]


def _choose(op: Operation) -> Callable[..., Any]:
    if (expansion := expansion_of(op)) is not None:
        return partial(_in_mode, expansion)
    if isinstance(op, torch._ops.HigherOrderOperator):
        return partial(_refuse, op)
    if schemas.is_composite(op):
        return partial(_in_mode, partial(schemas.run_composite, op))
    return op._op if is_always_passed(op) else runner_of(op)


def _in_mode(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _push_mode(_MODE)
    try:
        return function(*args, **kwargs)
    finally:
        _pop_mode()


def _refuse(op: Operation, /, *_: Any, **__: Any) -> None:
    raise Refusal(LACKING, [op]).error()
