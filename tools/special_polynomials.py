"""Prints the arrays of src/math/special_constants.h. Polynomials have their lowest power first."""

from collections.abc import Callable
from typing import Any

from mpmath import mp, mpf

mp.prec = 300
Function = Callable[[Any], Any]

DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
LOG_ROOT_TWO_PI = mp.log(2 * mp.pi) / 2


def rounded(number: Any, bits: int) -> Any:
    with mp.workprec(bits):
        return +number


def split(number: Any, bits: int) -> list[float]:
    high = rounded(number, bits)
    return [float(high), float(rounded(number - high, bits))]


def fit(
    function: Function, interval: list[Any], terms: int, bits: int, weight: Function = lambda _: 1
) -> list[float]:
    """Weighted least squares on Chebyshev's nodes.

    The coefficients are rounded from the lowest, and those above each make up for its rounding.
    """
    low, high = map(mpf, interval)
    count = 4 * terms
    nodes = [low + (high - low) * mp.cospi(mpf(2 * i + 1) / (4 * count)) ** 2 for i in range(count)]
    weights = [weight(x) ** 2 for x in nodes]
    values = [function(x) * w for x, w in zip(nodes, weights, strict=True)]
    powers = [[x**k for x in nodes] for k in range(2 * terms - 1)]
    moments = [mp.fdot(weights, power) for power in powers]
    rows = [[*moments[k : k + terms], mp.fdot(values, powers[k])] for k in range(terms)]
    for k in reversed(range(terms)):
        for i in range(k):
            ratio = rows[i][k] / rows[k][k]
            rows[i] = [a - ratio * b for a, b in zip(rows[i], rows[k], strict=True)]
    result: list[Any] = []
    for k, row in enumerate(rows):
        result.append(rounded((row[-1] - mp.fdot(row[:k], result)) / row[k], bits))
    return [float(c) for c in result]


def erf_near(square: Any) -> Any:
    return mp.erf(mp.sqrt(square)) / mp.sqrt(square) - 1


def erf_far(u: Any) -> Any:
    return mp.log(8 * mp.erfc(1 + u))


def erfc_factor(t: Any) -> Any:
    x = 4 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 0.75) - 0.6875


def erfinv_near(u: Any) -> Any:
    x = mp.sqrt(-mp.expm1(-(u + 1)))
    return mp.erfinv(x) / x - 1


def erfinv_far(u: Any) -> Any:
    root = 1 / (u + 0.28125)
    return mp.erfinv(mp.sqrt(-mp.expm1(-root * root))) - root


def lgamma_near(z: Any) -> Any:
    return (mp.loggamma(2 + z) - z * mp.psi(0, 2) - z * z * mp.psi(1, 2) / 2) / z**3


def lgamma_far(square: Any) -> Any:
    x = 1 / mp.sqrt(square)
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - LOG_ROOT_TWO_PI) * x


def digamma_near(d: Any) -> Any:
    return mp.digamma(DIGAMMA_ROOT + d) / d - 1


def digamma_far(square: Any) -> Any:
    x = 1 / mp.sqrt(square)
    return (mp.digamma(x) - mp.log(x) + 1 / (2 * x)) / square


def trigamma_far(square: Any) -> Any:
    x = 1 / mp.sqrt(square)
    return (mp.psi(1, x) - 1 / x - square / 2) * x**3


def arrays_for(bits: int) -> dict[str, list[float]]:
    def by_dtype(f64: Any, f32: Any) -> Any:
        return f64 if bits == 53 else f32

    def erf_weight(u: Any) -> Any:
        return mp.erfc(1 + u) + mpf(2) ** (6 - bits)  # The floor keeps the far end tame.

    erfc_end = mpf(by_dtype(27.5, 10.25))
    erfinv_end = 1 / mp.sqrt((bits - 1) * mp.log(2))
    euler_maclaurin = [mp.bernoulli(k) / mp.factorial(k) for k in range(2, by_dtype(25, 13), 2)]
    return {
        "kInverseCbrt": fit(lambda f: 1 / mp.cbrt(1 + f), [-0.293, 0.415], 7, bits),
        "kCbrtTwo": [float(rounded(mp.cbrt(x), bits)) for x in (2, 0.5)],
        "kErfNear": fit(erf_near, [0, 0.875**2], by_dtype(12, 6), bits),
        "kErfFar": fit(erf_far, [-0.125, by_dtype(5, 3)], by_dtype(18, 8), bits, erf_weight),
        "kErfc": fit(erfc_factor, [-1, (erfc_end - 4) / (erfc_end + 4)], by_dtype(23, 11), bits),
        "kErfinvNear": fit(erfinv_near, [-1, 5.25], by_dtype(24, 11), bits),
        "kErfinvFar": fit(erfinv_far, [erfinv_end - 0.28125, 0.119], by_dtype(25, 7), bits),
        "kLgammaSlope": split(mp.psi(0, 2), bits),
        "kLgammaCurve": split(mp.psi(1, 2) / 2, bits),
        "kLgammaNear": fit(lgamma_near, [-0.5, 0.5], by_dtype(18, 8), bits),
        "kLgammaFar": fit(lgamma_far, [0, 0.16], by_dtype(13, 4), bits),
        "kStirling": split(LOG_ROOT_TWO_PI - 0.5, bits),
        "kDigammaRoot": split(DIGAMMA_ROOT, bits),
        "kDigammaNear": fit(
            digamma_near, [1 - DIGAMMA_ROOT, 2 - DIGAMMA_ROOT], by_dtype(22, 10), bits
        ),
        "kDigammaFar": fit(digamma_far, [0, 0.25], by_dtype(17, 6), bits),
        "kTrigammaFar": fit(trigamma_far, [0, 0.25], by_dtype(20, 6), bits),
        "kEulerMaclaurin": [float(rounded(c, bits)) for c in euler_maclaurin],
    }


def arrays() -> list[tuple[str, list[float]]]:
    """Those of f64, and then those of f32."""
    return [*arrays_for(53).items(), *arrays_for(24).items()]


if __name__ == "__main__":
    for name, numbers in arrays():
        print(name, *(number.hex() for number in numbers))
