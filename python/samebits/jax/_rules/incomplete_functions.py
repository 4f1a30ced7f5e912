"""The regularised incomplete gamma and beta functions, in float64 for either dtype.

Each is a density times a continued fraction for the nearer tail. JAX's own definitions lose digits
as the parameters grow, and in its beta function one element's result depends on the others.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..._core import Node
from ..._lowering.nodes import broadcast, convert, dtype_of
from .._table import Equation, rule
from .scalar_functions import call_function

# At the mean, a fraction needs about 6 times the cube root of a parameter.
_MOST_TERMS = 100_000
# From 15 on, these terms of Stirling's series leave less than 2^-57.
_STIRLING_FROM = 15
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


def _log_poisson(count: Array, mean: Array, log_mean: Array) -> Array:
    """log(mean^count exp(-mean) / count!). For a large count, its terms cancel in the formula."""
    series = jnp.zeros_like(count)
    for coefficient in reversed(_STIRLING):
        series = series / lax.square(count) + coefficient
    excess = mean - count
    log_ratio = lax.select(2 * mean < count, lax.log(mean / count), lax.log1p(excess / count))
    log_spread = (lax.log(count) + math.log(math.tau)) / 2
    large = (count * log_ratio - excess) - (log_spread + series / count)
    small = count * log_mean - mean - lax.lgamma(count + 1)
    return lax.select(count < _STIRLING_FROM, small, large)


def _over_fraction(
    factor: Array, head: Array, terms: Callable[[Array], tuple[Array, Array]]
) -> Array:
    """factor / (head + a(1) / (b(1) + a(2) / ...)), by Steed's method. `terms` gives a and b.

    Each element stops by itself, and is NaN if it does not converge.
    """

    def advance(m: Array, change: Array, reach: Array, inverse: Array) -> tuple[Array, ...]:
        above, below = terms(m)
        following = 1 / (below + above * lax.select(m == 1, jnp.zeros_like(inverse), inverse))
        ratio = inverse * following
        # A numerator of 0 ends the fraction but not its derivative, so `reach` passes over it.
        return -above * ratio * change, lax.max(abs(above), m) * abs(ratio) * reach, following

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        m, is_due, total, *rest = state
        change, reach, inverse = advance(m, *rest)
        total = lax.select(is_due, total + change, total)
        return m + 1, is_due & (reach > 2.0**-56 * abs(total)), total, change, reach, inverse

    one = jnp.ones_like(head)
    _, is_due, total, *_ = lax.while_loop(
        lambda state: (state[0] <= _MOST_TERMS) & state[1].any(),
        step,
        (np.float64(1), factor > 0, head, -one, one, one),
    )
    return jnp.where(is_due, np.nan, lax.select(factor == 0, factor, factor / total))


def _gamma_tail(a: Array, x: Array) -> tuple[Array, Array]:
    """The nearer tail, and whether that is the lower one.

    The upper tail's fraction is Legendre's, and the lower's is the limit of the beta function's.
    """
    is_lower = (x < a + 1) & (a > 0)

    def terms(m: Array) -> tuple[Array, Array]:
        share = x / (a + (2 * m - 1))
        above = lax.select(m == 1, jnp.ones_like(a), a + (m - 1)) * m * lax.square(share)
        below = m + m * share + (a + m) / (a + (2 * m + 1)) * (a - x + (2 * m + 1))
        return (
            lax.select(is_lower, above, m * (a - m)),
            lax.select(is_lower, below, x - a + (2 * m + 1)),
        )

    factor = lax.exp(_log_poisson(a, x, lax.log(x))) * jnp.where(is_lower, 1, a)
    factor = jnp.where((x == 0) | (x == np.inf) | (a == np.inf), 0, factor)
    head = lax.select(is_lower, (a - x + 1) / (a + 1), x - a + 1)
    return _over_fraction(factor, head, terms), is_lower


def _where_gamma_is_defined(a: Array, x: Array, result: Array) -> Array:
    is_defined = (a >= 0) & (x >= 0) & ((a != x) | ((a > 0) & (a < np.inf)))
    return jnp.where(is_defined, result, np.nan)


def _gamma(a: Array, x: Array, lower: bool) -> Array:
    tail, is_lower = _gamma_tail(a, x)
    return _where_gamma_is_defined(a, x, lax.select(is_lower == lower, tail, 1 - tail))


def _gamma_slope(a: Array, x: Array) -> Array:
    """That of the lower function, with respect to a."""
    _, slope, is_lower = jax.jvp(partial(_gamma_tail, x=x), [a], [jnp.ones_like(a)], has_aux=True)
    return _where_gamma_is_defined(a, x, lax.select(is_lower, slope, -slope))


def _lower_beta_tail(a: Array, b: Array, x: Array, y: Array) -> Array:
    """By the fraction of DiDonato and Morris (1992), where y is 1 - x."""
    n, distance = a + b, a * y - b * x + 1

    def terms(m: Array) -> tuple[Array, Array]:
        share = x / (a + (2 * m - 1))
        rising = lax.select(m == 1, jnp.ones_like(a), a + (m - 1))
        falling = m * ((b - m) * share)
        return (
            rising * ((n + (m - 1)) * share) * falling,
            m + falling + (a + m) / (a + (2 * m + 1)) * (distance + m * (1 + y)),
        )

    log_n = lax.log(n)
    log_binomial = (
        _log_poisson(a, n * x, log_n + lax.log(x))
        + _log_poisson(b, n * y, log_n + lax.log(y))
        - _log_poisson(n, n, log_n)
    )
    factor = jnp.where((x == 0) | (b == 0) | (a == np.inf), 0, lax.exp(log_binomial) * (b / n))
    return _over_fraction(factor, distance / (a + 1), terms)


def _beta(a: Array, b: Array, x: Array) -> Array:
    y = 1 - x
    # At these limits of the parameters, all the mass is at one end.
    at_zero, at_one = (a == 0) | (b == np.inf), (b == 0) | (a == np.inf)
    is_lower = (x == 0) | ((y > 0) & ~at_zero & (at_one | (x * (b + 1) < y * (a + 1))))
    mirrored = zip((a, b, x, y), (b, a, y, x), strict=True)
    tail = _lower_beta_tail(*(lax.select(is_lower, own, other) for own, other in mirrored))
    is_defined = (a >= 0) & (b >= 0) & (x >= 0) & (y >= 0) & ~(at_zero & at_one)
    return jnp.where(is_defined, lax.select(is_lower, tail, 1 - tail), np.nan)


def _in_float64(function: Callable[..., Array], eqn: Equation, *operands: Node, **_: Any) -> Node:
    shape = eqn.outvars[0].aval.shape
    with jax.enable_x64(True):
        (result,) = call_function(
            function, *(broadcast(convert(x, np.dtype("f8")), shape) for x in operands)
        )
    return convert(result, dtype_of(operands[0]))


rule("igamma")(partial(_in_float64, partial(_gamma, lower=True)))
rule("igammac")(partial(_in_float64, partial(_gamma, lower=False)))
rule("igamma_grad_a")(partial(_in_float64, _gamma_slope))
rule("regularized_incomplete_beta")(partial(_in_float64, _beta))
