"""Runs one operation on real tensors, by a program that is kept for its signature."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import torch
from torch.utils import _pytree as pytree

from .._lowering.errors import Unsupported
from . import _passed_on as passed_on
from . import _schemas as schemas
from ._errors import FAILURES, LACKING, explained
from ._program import Program, remember
from ._schemas import Operation, aten
from ._symbols import Symbol, is_dense, is_lazy, is_supported, order_of
from ._table import Tracer, takes_numbers, unobserved

Keywords: TypeAlias = dict[str, Any]

_MOST_PROGRAMS = 4096
# Besides those that PyTorch tags so, they read no element of their target but the one they write.
_POINTWISE = {"copy_", "fill_", "zero_", "masked_fill_", "threshold_", "gelu_", "hardswish_"}

_calls: dict[tuple[Any, ...], "_Call | None"] = {}


def runner_of(op: Operation) -> Callable[..., Any]:
    """A function of the operation's own arguments."""
    return partial(_run, op, takes_numbers(op))


def _run(op: Operation, has_numbers: bool, /, *args: Any, **kwargs: Any) -> Any:
    signature: list[Any] = [id(op), torch.get_default_dtype()]
    operands: list[Any] = []
    generator = None
    _describe(args, has_numbers, signature, operands)
    if kwargs:
        if (generator := kwargs.get("generator")) is not None:
            kwargs["generator"] = None  # A program serves any.
        signature += kwargs
        _describe(kwargs.values(), has_numbers, signature, operands)
    key = tuple(signature)
    call = _calls.get(key)
    if call is None and key not in _calls:
        call = remember(_calls, key, _prepare(op, args, kwargs, operands), _MOST_PROGRAMS)
    return op(*args, **kwargs) if call is None else call(operands, generator)


def _describe(values: Any, has_numbers: bool, signature: list[Any], operands: list[Any]) -> None:
    for x in values:
        kind = type(x)
        if kind is int or x is None:
            signature.append(x)
        elif isinstance(x, torch.Tensor):
            is_plain = x.is_cpu and x.layout is torch.strided and not is_lazy(x)
            signature += x.shape, x.stride() if is_plain else (x.device, x.layout), x.dtype
            operands.append(x)
        elif kind is float:
            signature.append(float if has_numbers else x.hex())
            if has_numbers:
                operands.append(x)
        elif isinstance(x, list | tuple):
            signature.append((len(x),))
            _describe(x, has_numbers, signature, operands)
        else:
            signature.append((kind, x))


def _replaced(op: Operation, args: Any, kwargs: Keywords, stand_ins: Iterator[Any]) -> Any:
    """The arguments, with stand-ins in the order in which `_describe` finds operands."""
    kinds = (torch.Tensor, float) if takes_numbers(op) else torch.Tensor
    return pytree.tree_map_only(kinds, lambda _: next(stand_ins), (args, kwargs))


def _prepare(op: Operation, args: Any, kwargs: Keywords, operands: list[Any]) -> "_Call | None":
    """None if PyTorch may run it."""
    tensors = [x for x in operands if isinstance(x, torch.Tensor)]
    device = torch.device(kwargs.get("device") or "cpu")
    if device.type == "meta" or any(x.is_meta for x in tensors):
        return None
    try:
        if device.type != "cpu" or kwargs.get("layout") not in (None, torch.strided):
            raise Unsupported("it makes dense tensors on the CPU, and no others")
        if op.namespace not in ("aten", "prims"):
            raise Unsupported("a custom operator must be made by torch.library.custom_op")
        if any(x.layout != torch.strided for x in tensors):
            raise Unsupported("sparse tensors are not supported")
        expected = _without_data(op, args, kwargs, operands)
        if schemas.name_of(op) in passed_on.MOVES and _is_plain_move(op, tensors, expected):
            return None
        if op is aten.convolution.default:
            expected = []  # Without a device, PyTorch forgets to keep the channels last.
        return _Call(op, args, kwargs, operands, expected)
    except FAILURES as failure:
        raise explained(failure, op) from None


def _without_data(op: Operation, args: Any, kwargs: Keywords, operands: list[Any]) -> list[Any]:
    """PyTorch checks the arguments, and gives the layouts of the results where it can."""
    with unobserved():
        stand_ins = (
            torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
            if isinstance(x, torch.Tensor)
            else x
            for x in operands
        )
        args, kwargs = _replaced(op, args, kwargs, stand_ins)
        if any(each.name == "device" for each in op._schema.arguments):
            kwargs["device"] = "meta"
            kwargs.pop("pin_memory", None)
        try:
            return list(pytree.tree_leaves(op(*args, **kwargs)))
        except NotImplementedError:
            return []


def _is_plain_move(op: Operation, tensors: list[Any], expected: list[Any]) -> bool:
    if not expected:
        return False
    result = expected[0]
    if any(map(is_lazy, tensors)):
        return True
    if not all(is_supported(x.dtype) for x in [*tensors, result]):
        return True  # A conversion to or from half precision is rounded correctly everywhere.
    sources = tensors if schemas.name_of(op) in ("copy_", "_to_copy", "cat", "stack") else []
    if any(x.dtype != result.dtype and x.numel() > 0 for x in sources):
        return False
    return result.numel() < passed_on.LARGE_MOVE or not is_dense(result)


class _Call:
    """The program gives the new results, and then the new values of the operands that change."""

    def __init__(
        self, op: Operation, args: Any, kwargs: Keywords, operands: list[Any], expected: list[Any]
    ) -> None:
        self._changed: list[int] = []
        self._is_in_place = schemas.is_in_place(op)
        self._are_given: list[bool] = []  # By result. A gradient that is not wanted is None.
        self._structure: Any
        self._program = Program(partial(self._trace, op, args, kwargs, expected), operands)
        self._is_plain = (
            self._structure.is_leaf() and self._are_given == [True] and not self._changed
        )
        is_pointwise = schemas.name_of(op) in _POINTWISE or any(
            tag in op.tags for tag in (torch.Tag.pointwise, torch.Tag.nondeterministic_seeded)
        )
        self._is_direct = is_pointwise and self._is_in_place and self._changed == [0]

    def _trace(
        self,
        op: Operation,
        args: Any,
        kwargs: Keywords,
        expected: list[Any],
        tracer: Tracer,
        stand_ins: list[Any],
    ) -> list[Symbol]:
        if self._is_in_place:
            stand_ins[0] = stand_ins[0].laid_out()
        before = {i: x.memory.node for i, x in enumerate(stand_ins) if isinstance(x, Symbol)}
        returned = tracer.apply(op, *_replaced(op, args, kwargs, iter(stand_ins)))
        results, self._structure = pytree.tree_flatten(() if self._is_in_place else returned)
        self._are_given = [result is not None for result in results]
        self._changed = [i for i, node in before.items() if stand_ins[i].memory.node is not node]
        outputs: list[Symbol] = []
        for result, like in zip(results, expected + [None] * len(results), strict=False):
            if result is None:
                continue
            if not isinstance(result, Symbol):
                raise Unsupported(LACKING)
            fits = like is not None and like.shape == result.shape
            outputs.append(result.laid_out(order_of(like.stride()) if fits else None))
        return outputs + [stand_ins[i].laid_out() for i in self._changed]

    def __call__(self, operands: list[Any], generator: Any) -> Any:
        places = [x if type(x) is float else x.data_ptr() for x in operands]
        if self._is_plain:
            return self._program(places, generator)[0]
        outputs = self._program(
            places, generator, {0: (0, operands[0])} if self._is_direct else None
        )
        if self._is_direct and outputs[0] is operands[0]:
            return operands[0]
        for number in reversed(self._changed):
            _copy(operands[number], outputs.pop())
        if self._is_in_place:
            return operands[0]
        return self._structure.unflatten(
            [outputs.pop(0) if each else None for each in self._are_given]
        )


_copy = runner_of(aten.copy_.default)
