"""Operations on the bits of integers, bools and floats."""

from functools import partial, reduce
from typing import Any

import numpy as np

from ..._core import Node
from ..._lowering.elementwise import next_after
from ..._lowering.nodes import (
    apply,
    bitcast,
    constant,
    convert,
    cut,
    dtype_of,
    equal,
    invert,
    less,
    reshape,
    select,
    width_of,
)
from .._table import Equation, core_dtype, rule

_NAMES = {
    "and": "bit_and",
    "or": "bit_or",
    "xor": "bit_xor",
    "shift_left": "shift_left",
    "population_count": "count_ones",
    "clz": "leading_zeros",
}


def _as_integer(x: Node, kind: str = "u") -> Node:
    return bitcast(x, f"{kind}{dtype_of(x).itemsize}")


@rule(*_NAMES)
def _primitive(eqn: Equation, *operands: Node, **_: Any) -> Node:
    return apply(_NAMES[eqn.primitive.name], *operands)


@rule("not")
def _not(eqn: Equation, x: Node, **_: Any) -> Node:
    return invert(x)


@rule("shift_right_logical", "shift_right_arithmetic")
def _shift_right(eqn: Equation, x: Node, count: Node, **_: Any) -> Node:
    kind = "u" if eqn.primitive.name == "shift_right_logical" else "i"
    shifted = apply("shift_right", _as_integer(x, kind), _as_integer(count, kind))
    return convert(shifted, dtype_of(x))


@rule("mulhi")
def _multiply_high(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    """The upper half of the full product, by long multiplication in two digits."""
    half = width_of(a) // 2

    def digits(x: Node) -> tuple[Node, Node]:
        return apply("shift_right", x, half), apply("bit_and", x, (1 << half) - 1)

    (a_high, a_low), (b_high, b_low) = digits(a), digits(b)
    lowest = _as_integer(apply("multiply", a_low, b_low))
    carry = convert(apply("shift_right", lowest, half), dtype_of(a))
    first, rest = digits(apply("add", apply("multiply", a_high, b_low), carry))
    second = digits(apply("add", apply("multiply", a_low, b_high), rest))[0]
    return apply("add", apply("multiply", a_high, b_high), apply("add", first, second))


@rule("bitcast_convert_type")
def _bitcast(eqn: Equation, x: Node, *, new_dtype: Any, **_: Any) -> Node:
    """The parts of a wider number lie along a last axis, with the lowest first."""
    core_dtype(new_dtype)
    old, new = dtype_of(x).itemsize, np.dtype(new_dtype).itemsize
    if old == new:
        return bitcast(x, new_dtype)
    bits = _as_integer(x)
    if old > new:
        shifts = constant(range(0, 8 * old, 8 * new), dtype_of(bits))
        parts = apply("shift_right", reshape(bits, [*x.shape, 1]), shifts)
        return bitcast(convert(parts, f"u{new}"), new_dtype)
    wide, last = convert(bits, np.dtype(f"u{new}")), len(x.shape) - 1
    shifted = (
        apply("shift_left", cut(wide, last, i, i + 1), 8 * old * i) for i in range(new // old)
    )
    return bitcast(reshape(reduce(partial(apply, "bit_or"), shifted), x.shape[:-1]), new_dtype)


@rule("nextafter")
def _nextafter(eqn: Equation, x: Node, goal: Node, **_: Any) -> Node:
    return next_after(x, goal)


@rule("reduce_precision")
def _reduce_precision(
    eqn: Equation, x: Node, *, exponent_bits: int, mantissa_bits: int, **_: Any
) -> Node:
    """Rounds to nearest even. The narrow format has infinities, but no subnormals."""
    own = np.finfo(dtype_of(x))
    bits = _as_integer(x)

    def word(value: int) -> Node:
        return constant(value, dtype_of(bits))

    if (dropped := own.nmant - mantissa_bits) > 0:
        is_odd = apply("bit_and", apply("shift_right", bits, dropped), 1)
        bits = apply("add", bits, apply("add", is_odd, word((1 << (dropped - 1)) - 1)))
        bits = apply("bit_and", bits, invert(word((1 << dropped) - 1)))
    if exponent_bits < own.nexp:
        bias, reach = (1 << (own.nexp - 1)) - 1, (1 << (exponent_bits - 1)) - 1
        all_set = word(((1 << own.nexp) - 1) << own.nmant)
        exponent = apply("shift_right", apply("bit_and", bits, all_set), own.nmant)
        zero = apply("bit_and", bits, word(1 << (width_of(x) - 1)))
        bits = select(less(bias + reach, exponent), apply("bit_or", zero, all_set), bits)
        bits = select(less(bias - reach, exponent), bits, zero)
    return select(equal(x, x), bitcast(bits, dtype_of(x)), x)
