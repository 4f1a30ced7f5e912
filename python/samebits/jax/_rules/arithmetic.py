"""Element-wise arithmetic and elementary functions."""

from functools import partial
from typing import Any

import numpy as np
from jax import lax

from ..._core import Node, ops
from ..._lowering.elementwise import absolute, add, integer_power, sign
from ..._lowering.nodes import (
    apply,
    convert,
    dtype_of,
    equal,
    less,
    minimum,
    select,
)
from .._table import Equation, rule, stored_dtype

_SAME_NAMES = (
    *("sqrt", "rsqrt", "cbrt", "exp", "expm1", "log", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("erf", "erfc", "lgamma", "digamma", "polygamma", "zeta"),
)
_OTHER_NAMES = {
    "neg": "negate",
    "sub": "subtract",
    "div": "divide",
    "rem": "remainder",
    "max": "maximum",
    "logistic": "sigmoid",
    "erf_inv": "erfinv",
}


def _primitive(name: str, eqn: Equation, *operands: Node, **_: Any) -> Node:
    return apply(name, *operands)


for _theirs, _ours in ({name: name for name in _SAME_NAMES} | _OTHER_NAMES).items():
    rule(_theirs)(partial(_primitive, _ours))


@rule("add", "add_any")
def _add(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    """The cotangent of an integer is stored as a bool."""
    return add(a, b)


@rule("mul")
def _multiply(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    return apply("multiply", *(convert(x, eqn.outvars[0].aval.dtype) for x in (a, b)))


@rule("square")
def _square(eqn: Equation, x: Node, **_: Any) -> Node:
    return apply("multiply", x, x)


@rule("abs")
def _abs(eqn: Equation, x: Node, **_: Any) -> Node:
    return absolute(x)


@rule("sign")
def _sign(eqn: Equation, x: Node, **_: Any) -> Node:
    return sign(x)


@rule("min")
def _minimum(eqn: Equation, a: Node, b: Node, **_: Any) -> Node:
    return minimum(a, b)


@rule("clamp")
def _clamp(eqn: Equation, least: Node, x: Node, most: Node, **_: Any) -> Node:
    return minimum(apply("maximum", x, least), most)


@rule("floor", "ceil")
def _floor_or_ceil(eqn: Equation, x: Node, **_: Any) -> Any:
    return ops.floor(x) if eqn.primitive.name == "floor" else ops.ceil(x)


@rule("round")
def _round(eqn: Equation, x: Node, *, rounding_method: Any, **_: Any) -> Node:
    nearest = apply("round", x)
    if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return nearest
    is_tie = equal(apply("abs", apply("subtract", x, nearest)), 0.5)
    return select(is_tie, apply("fma", sign(x), 0.5, x), nearest)


@rule("atan")
def _atan(eqn: Equation, x: Node, **_: Any) -> Node:
    return apply("atan2", x, 1)


@rule("exp2")
def _exp2(eqn: Equation, x: Node, **_: Any) -> Node:
    return apply("pow", 2, x)


@rule("integer_pow")
def _integer_pow(eqn: Equation, x: Node, *, y: int, **_: Any) -> Node:
    return integer_power(x, y)


@rule("pow")
def _pow(eqn: Equation, x: Node, y: Node, **_: Any) -> Any:
    """The exponent may be an integer."""
    return ops.pow(x, convert(y, dtype_of(x)))


@rule("convert_element_type")
def _convert(eqn: Equation, x: Node, *, new_dtype: Any, **_: Any) -> Node:
    return convert(x, stored_dtype(new_dtype))


@rule("is_finite")
def _is_finite(eqn: Equation, x: Node, **_: Any) -> Node:
    return less(apply("abs", x), np.inf)
