"""Calls of Python functions.

Each takes a token from the one before it and gives one to the next, and the last token is a result
of the program. So each runs once, in the program's order, and only in the branch that holds it. A
host node has one result, so the token and the elements are packed into a vector of 64-bit words.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from ..._arrays import Array
from ..._core import Error, Node, ops
from ..._lowering.nodes import bitcast, constant, convert, cut, reshape
from .._internals import jaxprs_in
from .._table import RULES, Equation, core_dtype, rule, stored_dtype
from .._values import to_jax

TOKEN = np.dtype(np.uint64)
_WITH_RESULTS = ("pure_callback", "io_callback")
_WITHOUT_RESULTS = ("debug_callback", "debug_print")


@dataclass
class Order:
    token: Node  # That of the latest callback.


_order: ContextVar[Order] = ContextVar("samebits callbacks")


def current_order() -> Order:
    return _order.get()


@contextmanager
def ordered_after(token: Node) -> Iterator[Order]:
    order = Order(token)
    before = _order.set(order)
    try:
        yield order
    finally:
        _order.reset(before)


def may_call_back(eqn: Equation) -> bool:
    """A primitive without a rule of its own may hide a callback in its definition."""
    name = eqn.primitive.name
    if name in _WITH_RESULTS or name in _WITHOUT_RESULTS or name not in RULES:
        return True
    return any(may_call_back(each) for jaxpr in jaxprs_in(eqn.params) for each in jaxpr.eqns)


@rule(*_WITH_RESULTS)
def _with_results(eqn: Equation, *nodes: Node, callback: Any, **_: Any) -> list[Node]:
    return _on_host(eqn, callback, nodes)


@rule(*_WITHOUT_RESULTS)
def _without_results(eqn: Equation, *nodes: Node, **params: Any) -> list[Node]:
    return _on_host(eqn, partial(eqn.primitive.impl, **params), nodes)


def _on_host(eqn: Equation, function: Callable[..., Any], nodes: Sequence[Node]) -> list[Node]:
    name = eqn.primitive.name
    takes, gives = [x.aval for x in eqn.invars], [x.aval for x in eqn.outvars]

    def run(given: list[Node]) -> Node:
        results = function(*map(to_jax, (node.numpy() for node in given[1:]), takes))
        if len(results) != len(gives):
            raise Error(f"{name} gives {len(results)} arrays, but {len(gives)} were declared")
        words = map(partial(_to_words, name), results, gives)
        return constant(np.concatenate([np.zeros(1, TOKEN), *words]))

    order = current_order()
    ends = np.cumsum([1, *(math.prod(aval.shape) for aval in gives)]).tolist()
    packed = ops.pure_callback(run, [order.token, *nodes], [ends[-1]], core_dtype(TOKEN))
    order.token = cut(packed, 0, 0, 1)
    return [_from_words(cut(packed, 0, *ends[i : i + 2]), aval) for i, aval in enumerate(gives)]


def _to_words(name: str, result: Any, aval: Any) -> Array:
    array = np.asarray(result)
    dtype = jax.dtypes.canonicalize_dtype(array.dtype)
    if (dtype, array.shape) != (aval.dtype, aval.shape):
        raise Error(f"{name} gives {dtype}{list(array.shape)}, but {aval.str_short()} was declared")
    if dtype == jax.dtypes.float0:
        return np.zeros(array.size, TOKEN)
    return array.astype(dtype).ravel().view(f"u{dtype.itemsize}").astype(TOKEN)


def _from_words(words: Node, aval: Any) -> Node:
    dtype = stored_dtype(aval.dtype)
    return reshape(bitcast(convert(words, np.dtype(f"u{dtype.itemsize}")), dtype), aval.shape)
