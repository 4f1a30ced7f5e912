"""Comparisons, and the choices that they drive."""

from typing import Any

from ..._core import Node
from ..._lowering.elementwise import COMPARISONS
from ..._lowering.nodes import in_total_order, is_bool, less, select
from .._table import Equation, rule


@rule(*COMPARISONS)
def _compare(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    return COMPARISONS[eqn.primitive.name](a, b)


@rule("eq_to", "lt_to", "le_to")
def _compare_in_total_order(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    compare = COMPARISONS[eqn.primitive.name.removesuffix("_to")]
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
