"""Element-wise functions that are composed of several primitives."""

from collections.abc import Callable

import numpy as np

from .._core import Node
from .nodes import (
    apply,
    bitcast,
    constant,
    convert,
    dtype_of,
    equal,
    full_like,
    is_bool,
    is_float,
    less,
    select,
)

# These two stay in the operands' dtype until the end, so that their steps fuse.


def _less_equal(a: Node, b: Node) -> Node:
    if is_float(a):
        return convert(apply("maximum", apply("less", a, b), apply("equal", a, b)), bool)
    return equal(apply("less", b, a), 0)


def _not_equal(a: Node, b: Node) -> Node:
    return equal(apply("equal", a, b), 0)


COMPARISONS: dict[str, Callable[[Node, Node], Node]] = {
    "eq": equal,
    "ne": _not_equal,
    "lt": less,
    "le": _less_equal,
    "gt": lambda a, b: less(b, a),
    "ge": lambda a, b: _less_equal(b, a),
}


def sign(x: Node) -> Node:
    """A zero keeps its sign, and a NaN stays one."""
    rest = x if dtype_of(x).kind == "u" else apply("where", apply("less", x, 0), -1, x)
    return apply("where", apply("less", 0, x), 1, rest)


def integer_power(x: Node, y: int) -> Node:
    """The product of the squares that the bits of the exponent name, from the lowest up."""
    power = None
    for bit in range(abs(y).bit_length()):
        if abs(y) >> bit & 1:
            power = x if power is None else apply("multiply", power, x)
        x = apply("multiply", x, x)
    if power is None:
        return full_like(x, 1)
    return apply("divide", 1, power) if y < 0 else power


def next_after(x: Node, goal: Node) -> Node:
    dtype, bits = dtype_of(x), bitcast(x, f"i{dtype_of(x).itemsize}")
    rises = less(x, goal)
    outward = equal(rises, less(0, x))
    beside = bitcast(select(outward, apply("add", bits, 1), apply("subtract", bits, 1)), dtype)
    # From its bits, since a process that flushes subnormals could not convert it.
    least = bitcast(constant(1, dtype_of(bits)), dtype)
    beside = select(equal(x, 0), select(rises, least, apply("negate", least)), beside)
    stays = select(equal(x, goal), goal, np.nan)
    return select(apply("bit_or", rises, less(goal, x)), beside, stays)


def add(a: Node, b: Node) -> Node:
    """The sum of two bools holds if either does."""
    return apply("bit_or" if is_bool(a) else "add", a, b)


def absolute(x: Node) -> Node:
    return x if dtype_of(x).kind in "ub" else apply("abs", x)
