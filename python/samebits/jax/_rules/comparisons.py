"""Comparisons, and the choices that they drive."""

from collections.abc import Callable
from typing import Any

from ..._core import Node
from .._table import Equation, rule
from .nodes import apply, convert, equal, in_total_order, is_bool, is_float, less, select

# These two stay in the operands' dtype until the end, so that their steps fuse.


def _less_equal(a: Node, b: Node) -> Node:
    if is_float(a):
        return convert(apply("maximum", apply("less", a, b), apply("equal", a, b)), bool)
    return equal(apply("less", b, a), 0)


def _not_equal(a: Node, b: Node) -> Node:
    return equal(apply("equal", a, b), 0)


_COMPARISONS: dict[str, Callable[[Node, Node], Node]] = {
    "eq": equal,
    "ne": _not_equal,
    "lt": less,
    "le": _less_equal,
    "gt": lambda a, b: less(b, a),
    "ge": lambda a, b: _less_equal(b, a),
}


@rule(*_COMPARISONS)
def _compare(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    return _COMPARISONS[eqn.primitive.name](a, b)


@rule("eq_to", "lt_to", "le_to")
def _compare_in_total_order(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    compare = _COMPARISONS[eqn.primitive.name.removesuffix("_to")]
    return compare(in_total_order(a), in_total_order(b))


@rule("select_n")
def _select(eqn: Equation, which: Node, *cases: Node, **_: Any) -> Node:
    """A number out of range picks the nearest case."""
    if is_bool(which) and len(cases) == 2:
        return select(which, cases[1], cases[0])
    chosen = cases[0]
    for number, case in enumerate(cases[1:]):
        chosen = select(less(number, which), case, chosen)
    return chosen
