"""Prints the polynomials of src/math/constants.h, lowest power first."""

import struct
from collections.abc import Callable
from typing import Any

from mpmath import atanh, chebyfit, exp, log, mp, mpf, sqrt

mp.prec = 200
MARGIN = mpf("1.001")  # Rounding can put a reduced argument just outside its range.


def exp_tail(r: Any) -> Any:
    return (exp(r) - 1 - r) / r**2 if abs(r) > 1e-20 else mpf(1) / 2


def log_tail(square: Any) -> Any:
    t = sqrt(square)
    return (2 * atanh(t / 2) - t) / t**3


def fit(function: Callable[[Any], Any], interval: list[Any], terms: int, code: str) -> list[float]:
    """Chebyshev interpolation, rounded to the struct format `code`."""
    exact = chebyfit(function, interval, terms, asc=True)
    return [struct.unpack(code, struct.pack(code, float(c)))[0] for c in exact]


def polynomials() -> dict[str, list[float]]:
    r = log(2) / 2 * MARGIN
    t = (6 - 4 * sqrt(2)) * MARGIN
    return {
        "f64 exp": fit(exp_tail, [-r, r], 11, "d"),
        "f64 log": fit(log_tail, [0, t * t], 7, "d"),
        "f32 exp": fit(exp_tail, [-r, r], 6, "f"),
        "f32 log": fit(log_tail, [0, t * t], 3, "f"),
    }


if __name__ == "__main__":
    for name, coefficients in polynomials().items():
        print(name, *(c.hex() for c in coefficients))
