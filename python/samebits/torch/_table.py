"""The table from ATen's operations to our nodes, and the tracer that applies it.

A rule takes an operation's own arguments, with symbols for tensors, and gives symbols or nodes. It
may call PyTorch's functions, which are traced in turn. An operation without a rule takes PyTorch's
own decomposition.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from .._core import Error, Node, ops
from .._lowering import nodes
from .._lowering.errors import Unsupported
from .._lowering.reductions import max_along
from . import _schemas as schemas
from ._errors import LACKING, Refusal
from ._schemas import Operation, aten
from ._symbols import Symbol, numpy_dtype, symbol

Rule: TypeAlias = Callable[..., Any]
_R = TypeVar("_R", bound=Rule)

# By an operation's name, or by its name and overload.
RULES: dict[str, Rule] = {}
# The operations whose rules take a `Number` wherever they take a float.
TAKE_NUMBERS: set[str] = set()

_local = threading.local()


def rule(*names: str, takes_numbers: bool = False) -> Callable[[_R], _R]:
    def register(function: _R) -> _R:
        for name in names:
            if RULES.setdefault(name, function) is not function:
                raise RuntimeError(f"the operation {name} has two rules")
        if takes_numbers:
            TAKE_NUMBERS.update(name.partition(".")[0] for name in names)
        return function

    return register


def takes_numbers(op: Operation) -> bool:
    return schemas.name_of(op).removesuffix("_") in TAKE_NUMBERS


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.keys: list[Node] = []  # A parameter for each random draw.
        self.faults: list[tuple[Node, type[Exception], str]] = []
        self._open: list[Operation] = []

    def __torch_dispatch__(self, op: Operation, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        with self:
            return self.apply(op, args, kwargs or {})

    def apply(self, op: Operation, args: Any, kwargs: dict[str, Any]) -> Any:
        self._open.append(op)
        try:
            if self._open.count(op) > _DEEPEST_REPEAT:
                raise Unsupported(LACKING)
            args, kwargs = _lifted(args), {name: _lifted(x) for name, x in kwargs.items()}
            return _as_symbols(_method_of(op)(*args, **kwargs))
        except (Unsupported, Error) as reason:
            raise Refusal(str(reason), self._open) from None
        finally:
            self._open.pop()

    def require(self, is_wrong: Node, kind: type[Exception], message: str) -> None:
        if 0 not in is_wrong.shape:
            message = f"{schemas.name_of(self._open[0])}: {message}"
            self.faults.append((max_along(nodes.reshape(is_wrong, [-1]), 0), kind, message))


_DEEPEST_REPEAT = 3  # A decomposition may end in the operation that it began with.


def raise_if(is_wrong: Node, kind: type[Exception], message: str) -> None:
    """The program raises this after a run in which any of these bools holds."""
    _local.tracer.require(is_wrong, kind, message)


def new_key() -> Node:
    """A u64 that each run draws from PyTorch's generator."""
    key: Node = ops.variable((), nodes.real_dtype("u8"))
    _local.tracer.keys.append(key)
    return key


@contextmanager
def unobserved() -> Iterator[None]:
    """Work on stand-ins, which the caller's modes, autocast, autograd and profiler do not see."""
    keys, key = torch._C.DispatchKeySet, torch._C.DispatchKey
    excluded = keys(key.AutocastCPU) | keys(key.AutogradFunctionality) | keys(key.ADInplaceOrView)
    with (
        _disable_current_modes(),
        torch._C.DisableTorchFunction(),
        torch._C._ForceDispatchKeyGuard(keys(key.BackendSelect), excluded),
    ):
        torch.autograd._enable_record_function(False)
        try:
            yield
        finally:
            torch.autograd._enable_record_function(True)


@contextmanager
def tracing() -> Iterator[Tracer]:
    with unobserved(), Tracer() as _local.tracer:
        yield _local.tracer


def _lifted(value: Any) -> Any:
    """A real tensor is a constant that a decomposition has made."""
    if isinstance(value, list | tuple):
        return [_lifted(each) for each in value]
    if not isinstance(value, torch.Tensor) or isinstance(value, Symbol):
        return value
    with torch._C._DisableTorchDispatch():
        return symbol(nodes.constant(value.tolist(), numpy_dtype(value.dtype)), value.shape)


def _as_symbols(result: Any) -> Any:
    if isinstance(result, list):
        return [_as_symbols(each) for each in result]
    if isinstance(result, tuple):
        return tuple(map(_as_symbols, result))
    return symbol(result) if isinstance(result, Node) else result


@cache
def _method_of(op: Operation) -> Rule:
    name = schemas.name_of(op)
    method: Rule | None = RULES.get(f"{name}.{op._overloadname}")
    if method is not None:
        return method
    if op.namespace == "prims" and name not in RULES:
        return getattr(op, "impl_aten", _refuse)
    if schemas.is_composite(op):
        return partial(schemas.run_composite, op)
    if schemas.is_view(op) or schemas.changes_metadata(op):
        return partial(_view, op)
    if schemas.out_names(op):
        return partial(_to_out, op) if schemas.functional_form(op) else _refuse
    if name in RULES:
        return RULES[name]
    if schemas.is_in_place(op) and (form := schemas.functional_form(op)):
        return partial(_in_place, form)
    method = decomposition_table.get(op)
    return method or _refuse


def _refuse(*_: Any, **__: Any) -> None:
    raise Unsupported(LACKING)


def _view(op: Operation, x: Symbol, *args: Any, **kwargs: Any) -> Any:
    """PyTorch works out the strides, on a tensor without data."""

    def over_memory(view: Any) -> Symbol:
        return Symbol(x.memory, view.shape, view.stride(), view.storage_offset())

    with torch._C._DisableTorchDispatch():
        storage = torch.empty(x.memory.size, dtype=x.dtype, device="meta")
        views = op(storage.as_strided(x.shape, x.stride(), x.storage_offset()), *args, **kwargs)
        if schemas.changes_metadata(op):
            return x.as_strided_(views.shape, views.stride(), views.storage_offset())
    if isinstance(views, torch.Tensor):
        numpy_dtype(views.dtype)
        return over_memory(views)
    return [over_memory(view) for view in views]


def _assign(target: Symbol, result: Symbol) -> Symbol:
    schemas.check_cast(result, target)
    target.write(_local.tracer.apply(aten.copy.default, (target, result), {}))
    return target


def _in_place(form: Operation, x: Symbol, *args: Any, **kwargs: Any) -> Symbol:
    return _assign(x, _local.tracer.apply(form, (x, *args), kwargs))


def _to_out(op: Operation, *args: Any, **kwargs: Any) -> Any:
    kwargs, outs = schemas.without_out(op, kwargs)
    results = _local.tracer.apply(schemas.functional_form(op), args, kwargs)
    if len(outs) == 1:
        return _assign(outs[0], results)
    return tuple(map(_assign, outs, results))
