"""Prints the arrays of src/math/constants.h. Polynomials have their lowest power first."""

import struct
from collections.abc import Callable
from typing import Any

from mpmath import atan, atanh, chebyfit, cos, exp, floor, log, mp, mpf, pi, sin, sqrt, tan

mp.prec = 300
MARGIN = mpf("1.001")  # Rounding can put a reduced argument just outside its range.


def exp_tail(r: Any) -> Any:
    return (exp(r) - 1 - r) / r**2 if abs(r) > 1e-20 else mpf(1) / 2


def expm1_tail(r: Any) -> Any:
    return (exp_tail(r) - mpf(1) / 2) / r if abs(r) > 1e-20 else mpf(1) / 6


def log_tail(square: Any) -> Any:
    t = sqrt(square)
    return (2 * atanh(t / 2) - t) / t**3


def pow_tail(square: Any) -> Any:
    return (log_tail(square) - mpf(1) / 12 - square / 80) / square**2


def sin_tail(square: Any) -> Any:
    r = sqrt(square)
    return (sin(r) - r + r**3 / 6) / r**5


def cos_tail(square: Any) -> Any:
    return (cos(sqrt(square)) - 1 + square / 2) / square**2


def atan_tail(square: Any) -> Any:
    t = sqrt(square)
    return (atan(t) - t + t**3 / 3) / t**5


def rounded(number: Any, code: str) -> float:
    """To the struct format `code`."""
    return float(struct.unpack(code, struct.pack(code, float(number)))[0])


def fit(function: Callable[[Any], Any], interval: list[Any], terms: int, code: str) -> list[float]:
    """Chebyshev interpolation."""
    return [rounded(c, code) for c in reversed(chebyfit(function, interval, terms))]


def split(number: Any, parts: int, code: str) -> list[float]:
    """Each part is the nearest to what those before it left."""
    result: list[float] = []
    for _ in range(parts):
        result.append(rounded(number - sum(map(mpf, result)), code))
    return result


def short_split(number: Any, bits: int, code: str) -> list[float]:
    """In three parts, of which the second has only that many bits."""
    first = rounded(number, code)
    rest = number - first
    with mp.workprec(bits):
        second = +rest
    return [first, float(second), rounded(rest - second, code)]


def digits_of_two_over_pi(bits: int, count: int) -> list[float]:
    """In the base 2^bits, each divided by the base."""
    with mp.workprec(bits * (count + 2)):
        whole = [int(floor(2 / pi * mpf(2) ** (bits * (i + 1)))) for i in range(count)]
    return [number % 2**bits / 2**bits for number in whole]


def arrays_for(code: str) -> dict[str, list[float]]:
    def by_dtype(f64: int, f32: int) -> int:
        return f64 if code == "d" else f32

    r = log(2) / 2 * MARGIN
    t = (6 - 4 * sqrt(2)) * MARGIN
    angle = pi / 4 * MARGIN**2
    slope = tan(pi / 8) * MARGIN
    return {
        "kExp": fit(exp_tail, [-r, r], by_dtype(11, 6), code),
        "kLog": fit(log_tail, [0, t * t], by_dtype(7, 3), code),
        "kExpm1": fit(expm1_tail, [-r, r], by_dtype(11, 5), code),
        "kPow": fit(pow_tail, [0, t * t], by_dtype(8, 3), code),
        "kSin": fit(sin_tail, [0, angle**2], by_dtype(6, 3), code),
        "kCos": fit(cos_tail, [0, angle**2], by_dtype(6, 3), code),
        "kWideSin": fit(sin_tail, [0, 4 * angle**2], by_dtype(8, 4), code),
        "kAtan": fit(atan_tail, [0, slope**2], by_dtype(11, 5), code),
        "kThird": split(mpf(1) / 3, 2, code),
        "kEightieth": split(mpf(1) / 80, 2, code),
        "kInverseLn2": split(1 / log(2), 2, code),
        "kInverseLn10": split(1 / log(10), 2, code),
        "kHalfPi": split(pi / 2, 3, code),
        "kPi": short_split(pi, by_dtype(33, 16), code),
        "kTwoOverPi": digits_of_two_over_pi(by_dtype(53, 24), by_dtype(22, 8)),
    }


def arrays() -> list[tuple[str, list[float]]]:
    """Those of f64, and then those of f32."""
    return [*arrays_for("d").items(), *arrays_for("f").items()]


if __name__ == "__main__":
    for name, numbers in arrays():
        print(name, *(number.hex() for number in numbers))
