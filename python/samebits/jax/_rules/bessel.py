"""The scaled modified Bessel functions of orders 0 and 1, from their two series.

The other special functions are primitives, or JAX writes them in its own operations.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from ..._core import Node
from ..._lowering.nodes import apply, constant, convert, dtype_of, less, select
from .._table import Equation, rule

# At 20, the terms of both series have fallen below 2^-55 of their sums by the last that is taken.
_CROSSOVER = 20
_POWER_TERMS, _ASYMPTOTIC_TERMS = 36, 26
_TWO_PI = 6.283185307179586


def _series(x: Node, count: int, ratio: Callable[[int], Fraction]) -> Node:
    """The sum of c(k) x^k by Horner's rule, where c(0) = 1 and c(k) = c(k - 1) ratio(k)."""
    coefficients = [Fraction(1)]
    for k in range(1, count):
        coefficients.append(coefficients[-1] * ratio(k))
    total = constant(float(coefficients.pop()))
    for coefficient in reversed(coefficients):
        total = apply("fma", total, x, float(coefficient))
    return total


@rule("bessel_i0e", "bessel_i1e")
def _scaled_bessel(eqn: Equation, given: Node, **_: Any) -> Node:
    """Equations 10.25.2 and 10.40.1 of the DLMF, in float64."""
    order = int(eqn.primitive.name == "bessel_i1e")
    x = convert(given, np.dtype("f8"))
    size = apply("abs", x)
    near = _series(
        apply("multiply", x, x), _POWER_TERMS, lambda k: Fraction(1, 4 * k * (k + order))
    )
    near = apply("multiply", near, apply("exp", apply("negate", size)))
    far = _series(
        apply("divide", 1, size),
        _ASYMPTOTIC_TERMS,
        lambda k: Fraction((2 * k - 1) ** 2 - 4 * order, 8 * k),
    )
    root = apply("multiply", apply("sqrt", size), apply("sqrt", constant(_TWO_PI)))
    far = apply("divide", far, root)
    if order == 1:
        near = apply("multiply", near, apply("multiply", x, 0.5))
        far = select(less(x, 0), apply("negate", far), far)
    return convert(select(less(size, _CROSSOVER), near, far), dtype_of(given))
