"""Operations on lists of tensors, as one operation for each. Optimisers use them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from .._core import Error
from . import _schemas as schemas
from ._schemas import Operation, aten

_PREFIX = "_foreach_"


def _scaled(name: str) -> Callable[..., Any]:
    return lambda x, a, b, value=1: getattr(x, name)(a, b, value=value)


# Those whose arguments or names are not those of a method of tensors.
_SPECIAL: dict[str, Callable[..., Any]] = {
    "maximum": aten.clamp_min,
    "maximum_": aten.clamp_min_,
    "minimum": aten.clamp_max,
    "minimum_": aten.clamp_max_,
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
    "powsum": lambda x, order=2, dtype=None: x.to(dtype or x.dtype).abs().pow(order).sum(),
    "pow": torch.pow,
    "copy": aten.copy,
    "zero": torch.zeros_like,
} | {name: _scaled(name) for name in ("addcmul", "addcmul_", "addcdiv", "addcdiv_")}


def is_foreach(op: Operation) -> bool:
    return schemas.name_of(op).startswith(_PREFIX) and not schemas.out_names(op)


def functional_foreach_operations() -> list[Operation]:
    names = (name for name in dir(torch) if name.startswith(_PREFIX) and not name.endswith("_"))
    packets = [getattr(aten, name) for name in [*names, "_foreach_copy", "_foreach_zero"]]
    overloads = (getattr(packet, name) for packet in packets for name in packet.overloads())
    return [op for op in overloads if is_foreach(op)]


def for_each(op: Operation, /, *args: Any, **kwargs: Any) -> list[Any] | None:
    name = schemas.name_of(op).removeprefix(_PREFIX)
    function = _SPECIAL.get(name) or getattr(torch.Tensor, name)
    if name.startswith("addc") and op._overloadname == "Tensor":
        args = (*args[:3], args[3].tolist())
    count = next(len(each) for each in args if isinstance(each, list | tuple))
    columns = [each if isinstance(each, list | tuple) else [each] * count for each in args]
    results = [function(*row, **kwargs) for row in zip(*columns, strict=True)]
    if not schemas.is_in_place(op):
        return results
    torch.autograd.graph.increment_version(args[0])
    return None


def _without_scaler(kwargs: dict[str, Any]) -> dict[str, Any]:
    if any(kwargs.pop(name, None) is not None for name in ("grad_scale", "found_inf")):
        raise Error("a fused optimiser cannot take a GradScaler here, so pass fused=False")
    return kwargs | {"foreach": False, "fused": False}


def _fused_adam(is_decoupled: bool, /, *lists: Any, **kwargs: Any) -> None:
    *states, steps = lists
    # The caller has counted the step, and the plain optimiser counts it again.
    before = [step - 1 for step in steps]
    adam(*states, before, decoupled_weight_decay=is_decoupled, **_without_scaler(kwargs))


def _fused_sgd(parameters: Any, gradients: Any, buffers: Any, **kwargs: Any) -> None:
    is_first = kwargs.pop("is_first_step")
    made = [None] * len(parameters) if is_first or not buffers else list(buffers)
    sgd(parameters, gradients, made, **_without_scaler(kwargs))
    for buffer, first in zip(buffers if is_first else [], made, strict=False):
        buffer.copy_(first)


FUSED_OPTIMISERS: dict[str, Callable[..., Any]] = {
    "_fused_adam_": partial(_fused_adam, False),
    "_fused_adamw_": partial(_fused_adam, True),
    "_fused_sgd_": _fused_sgd,
}
