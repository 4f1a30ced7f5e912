"""Comparisons, operations on bits, and choices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..._core import Node
from ..._lowering.elementwise import COMPARISONS
from ..._lowering.nodes import (
    apply,
    bitcast,
    dtype_of,
    equal,
    invert,
    is_float,
    less,
    minimum,
    select,
)
from .._symbols import Symbol
from .._table import rule
from .arithmetic import of_numbers
from .promotion import elementwise, promoted

_ON_BITS: dict[str, Callable[..., Node]] = {
    name: partial(apply, f"bit_{name}") for name in ("and", "or", "xor")
} | {"not": invert}


def _logical(function: Callable[..., Node], *operands: Symbol) -> Symbol:
    return elementwise(function, operands, torch.bool)


for _name, _function in COMPARISONS.items():
    rule(_name, takes_numbers=True)(partial(of_numbers, _function))
for _name, _function in _ON_BITS.items():
    rule(f"bitwise_{_name}")(partial(of_numbers, _function))
    rule(f"logical_{_name}")(partial(_logical, _function))
rule("bitwise_left_shift", "__lshift__")(partial(of_numbers, partial(apply, "shift_left")))
rule("bitwise_right_shift", "__rshift__")(partial(of_numbers, partial(apply, "shift_right")))


@rule("isnan")
def _is_nan(x: Symbol) -> Symbol:
    return of_numbers(COMPARISONS["ne"], x, x)


@rule("signbit")
def _sign_bit(x: Symbol) -> Symbol:
    """That of a NaN is clear, since processors differ in it."""

    def is_set(x: Node) -> Node:
        return less(bitcast(x, f"i{dtype_of(x).itemsize}") if is_float(x) else x, 0)

    return of_numbers(is_set, x)


@rule("where")
def _where(condition: Symbol, yes: Any, no: Any) -> Symbol:
    return elementwise(select, (condition, yes, no), [torch.bool, *[promoted(yes, no)] * 2])


@rule("masked_fill", takes_numbers=True)
def _masked_fill(x: Symbol, mask: Symbol, value: Any) -> Symbol:
    return elementwise(select, (mask, value, x), [torch.bool, x.dtype, x.dtype])


def _unless_nan(name: str, a: Node, b: Node) -> Node:
    chosen = apply("maximum", a, b) if name == "fmax" else minimum(a, b)
    return select(equal(a, a), select(equal(b, b), chosen, a), b)


for _name in ("fmax", "fmin"):
    rule(_name)(partial(of_numbers, partial(_unless_nan, _name)))
