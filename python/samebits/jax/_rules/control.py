"""Loops and branches. Where one may call back, the callbacks' token is its first value."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..._core import Node, ops
from ..._lowering.nodes import constant, dtype_of, full, reshape, select
from .._table import Equation, Unsupported, call, rule, without_dead_code
from .callbacks import current_order, may_call_back, ordered_after

_Body: TypeAlias = Callable[[list[Node]], list[Node]]


def _in_order(
    eqn: Equation, make: Callable[..., list[Node]], bodies: Sequence[_Body], values: Sequence[Node]
) -> list[Node]:
    """`make(bodies, values)`, with the token before the values if that is needed."""
    if not may_call_back(eqn):
        return make(bodies, list(values))
    calls_back = []

    def with_token(body: _Body, given: list[Node]) -> list[Node]:
        with ordered_after(given[0]) as inner:
            results = body(given[1:])
        calls_back.append(inner.token is not given[0])
        return [inner.token, *results]

    order = current_order()
    token, *results = make([partial(with_token, body) for body in bodies], [order.token, *values])
    if any(calls_back):
        order.token = token
    return results


def _body(jaxpr: Any, fixed: Sequence[Node] = ()) -> _Body:
    pruned = without_dead_code(jaxpr)
    return lambda values: call(pruned, *fixed, *values)


@rule("scan")
def _scan(
    eqn: Equation,
    *nodes: Node,
    jaxpr: Any,
    length: int,
    reverse: bool,
    num_consts: int,
    num_carry: int,
    **_: Any,
) -> list[Node]:
    fixed, starts = nodes[:num_consts], nodes[num_consts : num_consts + num_carry]
    rows = list(nodes[num_consts + num_carry :])

    def make(bodies: Sequence[_Body], values: list[Node]) -> list[Node]:
        return ops.scan(bodies[0], values, rows, length, reverse)

    return _in_order(eqn, make, [_body(jaxpr, fixed)], starts)


@rule("while")
def _while(
    eqn: Equation,
    *nodes: Node,
    cond_jaxpr: Any,
    body_jaxpr: Any,
    cond_nconsts: int,
    body_nconsts: int,
    **_: Any,
) -> list[Node]:
    """The condition is carried, so that it may call back. Under `vmap` each row has its own."""
    condition = _body(cond_jaxpr, nodes[:cond_nconsts])
    body = _body(body_jaxpr, nodes[cond_nconsts : cond_nconsts + body_nconsts])
    starts = list(nodes[cond_nconsts + body_nconsts :])

    def step(given: list[Node]) -> list[Node]:
        *before, goes_on = given
        after = body(before)
        if goes_on.shape:
            after = list(map(partial(_by_row, goes_on), after, before))
        return [*after, *condition(after)]

    def make(bodies: Sequence[_Body], values: list[Node]) -> list[Node]:
        return ops.while_loop(lambda given: [_any(given[-1])], bodies[0], values)

    return _in_order(eqn, make, [step], [*starts, *condition(starts)])[:-1]


def _by_row(chosen: Node, yes: Node, no: Node) -> Node:
    ones = [1] * (len(yes.shape) - len(chosen.shape))
    return select(reshape(chosen, [*chosen.shape, *ones]), yes, no)


def _any(x: Node) -> Node:
    if 0 in x.shape:
        return full((), False, dtype_of(x))
    return ops.max(x, (), False) if x.shape else x


@rule("cond")
def _cond(
    eqn: Equation,
    index: Node,
    *nodes: Node,
    branches: Any,
    branches_platforms: Any = None,
    **_: Any,
) -> list[Node]:
    if branches_platforms is not None:
        return call(branches[_for_cpu(branches_platforms)], *nodes)
    return _in_order(eqn, partial(ops.switch, index), list(map(_body, branches)), nodes)


@rule("platform_index")
def _platform_index(eqn: Equation, *, platforms: Any, **_: Any) -> Node:
    return constant(_for_cpu(platforms), np.int32)


def _for_cpu(platforms: Sequence[Any]) -> int:
    """On every device, since the bits may not depend on it."""
    for index, names in enumerate(platforms):
        if names is None or "cpu" in names:
            return index
    raise Unsupported("it has no branch for the CPU, and no default")
