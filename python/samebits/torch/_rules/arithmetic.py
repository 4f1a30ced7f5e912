"""Element-wise arithmetic and elementary functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..._core import Node, ops
from ..._lowering.elementwise import absolute, add, integer_power, next_after
from ..._lowering.nodes import (
    apply,
    constant,
    dtype_of,
    equal,
    is_bool,
    is_float,
    less,
    minimum,
    select,
)
from .._symbols import Symbol
from .._table import raise_if, rule
from .promotion import elementwise, floating, promoted

_MOST_MULTIPLIED = 4  # A whole power up to this is a product.


def _multiply(a: Node, b: Node) -> Node:
    return apply("bit_and" if is_bool(a) else "multiply", a, b)


def _multiply_add(a: Node, b: Node, c: Node) -> Node:
    return apply("fma", a, b, c) if is_float(a) else add(_multiply(a, b), c)


def _truncate(x: Node) -> Node:
    return select(less(x, 0), ops.ceil(x), ops.floor(x))


def _unless_integer(function: Callable[[Node], Node]) -> Callable[[Node], Node]:
    return lambda x: function(x) if is_float(x) else x


def _by_nonzero(function: Callable[[Node, Node], Node]) -> Callable[[Node, Node], Node]:
    def divide(a: Node, b: Node) -> Node:
        if not is_float(b):
            raise_if(equal(b, 0), RuntimeError, "ZeroDivisionError")
        return function(a, b)

    return divide


def _power(x: Node, y: Node) -> Node:
    if is_float(x):
        return apply("pow", x, y)
    power = constant(1, dtype_of(x))
    # A negative exponent leaves 0, unless the base is 1 or -1.
    vanishes = apply("bit_and", less(y, 0), equal(equal(apply("abs", x), 1), 0))
    for bit in range(8 * dtype_of(x).itemsize):
        is_set = apply("bit_and", apply("shift_right", y, bit), 1)
        power, x = select(is_set, _multiply(power, x), power), _multiply(x, x)
    return select(vanishes, 0, power)


def _interpolate(start: Node, end: Node, weight: Node) -> Node:
    """From the nearer end, so that both ends are exact."""
    is_near = apply("less", apply("abs", weight), 0.5)
    factor = apply("where", is_near, weight, apply("subtract", weight, 1))
    return apply("fma", factor, apply("subtract", end, start), apply("where", is_near, start, end))


_SAME_NAMES = (
    *("sqrt", "rsqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sigmoid"),
    *("sin", "cos", "tan", "asin", "acos", "atan2", "hypot"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("erf", "erfc", "erfinv", "lgamma", "digamma"),
)

# They take integers as floats.
_OF_FLOATS: dict[str, Callable[..., Node]] = {
    name: partial(apply, name) for name in _SAME_NAMES
} | {
    "atan": lambda x: apply("atan2", x, 1),
    "exp2": lambda x: apply("pow", 2, x),
    "reciprocal": lambda x: apply("divide", 1, x),
    "special_zeta": partial(apply, "zeta"),
    "nextafter": next_after,
    "lerp": _interpolate,
}

_OF_NUMBERS: dict[str, Callable[..., Node]] = {
    "neg": partial(apply, "negate"),
    "abs": absolute,
    "sign": lambda x: x if is_bool(x) else ops.subtract(apply("less", 0, x), apply("less", x, 0)),
    "floor": _unless_integer(ops.floor),
    "ceil": _unless_integer(ops.ceil),
    "trunc": _unless_integer(_truncate),
    "round": _unless_integer(ops.round),
    "relu": lambda x: apply("where", apply("less", x, 0), 0, x),
    "mul": _multiply,
    "maximum": partial(apply, "maximum"),
    "clamp_min": partial(apply, "maximum"),
    "minimum": minimum,
    "clamp_max": minimum,
    "floor_divide": _by_nonzero(ops.floor_divide),
    "remainder": _by_nonzero(ops.remainder),
    "fmod": _by_nonzero(partial(apply, "remainder")),
}

_DIVISIONS: dict[str | None, Callable[[Node, Node], Node]] = {
    "floor": _OF_NUMBERS["floor_divide"],
    "trunc": _by_nonzero(lambda a, b: _OF_NUMBERS["trunc"](apply("divide", a, b))),
}


def of_floats(function: Callable[..., Node], *operands: Any) -> Symbol:
    return elementwise(function, operands, floating(promoted(*operands)))


def of_numbers(function: Callable[..., Node], *operands: Any) -> Symbol:
    return elementwise(function, operands, promoted(*operands))


for _name, _function in _OF_FLOATS.items():
    rule(_name, takes_numbers=True)(partial(of_floats, _function))
for _name, _function in _OF_NUMBERS.items():
    rule(_name, takes_numbers=True)(partial(of_numbers, _function))


def _scaled_sum(is_difference: bool, a: Any, b: Any, alpha: Any = 1) -> Symbol:
    def combine(a: Node, b: Node, alpha: Node) -> Node:
        if ops.uniform_value(alpha) == 1:
            return apply("subtract", a, b) if is_difference else add(a, b)
        return _multiply_add(apply("negate", alpha) if is_difference else alpha, b, a)

    return elementwise(combine, (a, b, alpha), promoted(a, b))


rule("add", takes_numbers=True)(partial(_scaled_sum, False))
rule("sub", takes_numbers=True)(partial(_scaled_sum, True))


@rule("rsub", takes_numbers=True)
def _subtract_from(a: Any, b: Any, alpha: Any = 1) -> Symbol:
    return _scaled_sum(True, b, a, alpha)


@rule("div", takes_numbers=True)
def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Symbol:
    if rounding_mode is None:
        return of_floats(partial(apply, "divide"), a, b)
    return of_numbers(_DIVISIONS[rounding_mode], a, b)


@rule("addcmul", takes_numbers=True)
def _add_product(x: Symbol, a: Symbol, b: Symbol, value: Any = 1) -> Symbol:
    def combine(x: Node, a: Node, b: Node, value: Node) -> Node:
        return _multiply_add(_multiply(value, a), b, x)

    return elementwise(combine, (x, a, b, value), promoted(x, a, b))


@rule("addcdiv", takes_numbers=True)
def _add_quotient(x: Symbol, a: Symbol, b: Symbol, value: Any = 1) -> Symbol:
    def combine(x: Node, a: Node, b: Node, value: Node) -> Node:
        return add(x, apply("divide", _multiply(value, a), b))

    return elementwise(combine, (x, a, b, value), floating(promoted(x, a, b)))


@rule("clamp", takes_numbers=True)
def _clamp(x: Symbol, least: Any = None, most: Any = None) -> Symbol:
    dtype = promoted(*(each for each in (x, least, most) if each is not None))
    if least is not None:
        x = elementwise(_OF_NUMBERS["maximum"], (x, least), dtype)
    return x if most is None else elementwise(minimum, (x, most), dtype)


@rule("pow")
def _raise(x: Any, y: Any) -> Symbol:
    dtype = promoted(x, y)
    if isinstance(y, Symbol):
        return elementwise(_power, (x, y), dtype)
    if y < 0 and not dtype.is_floating_point:
        raise RuntimeError("Integers to negative integer powers are not allowed.")
    if abs(y) == 0.5:
        return elementwise(partial(apply, "sqrt" if y > 0 else "rsqrt"), [x], dtype)
    if not dtype.is_floating_point or y in range(-2, _MOST_MULTIPLIED + 1):
        return elementwise(lambda base: integer_power(base, int(y)), [x], dtype)
    return elementwise(_power, (x, y), dtype)


@rule("round.decimals")
def _round_to(x: Symbol, decimals: int) -> Any:
    scale = float(10 ** abs(decimals))
    return torch.round(x / scale) * scale if decimals < 0 else torch.round(x * scale) / scale


@rule("polygamma")
def _polygamma(order: int, x: Symbol) -> Symbol:
    return of_floats(partial(ops.polygamma, order), x)


@rule("polygamma_")
def _polygamma_in_place(x: Symbol, order: int) -> Any:
    return x.copy_(_polygamma(order, x))
