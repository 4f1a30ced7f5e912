"""The nonlinear regressions of NIST's Statistical Reference Datasets."""

import numpy as np
from numpy import arctan, cos, exp, pi, sin

from support import shared


def rational(terms):
    def model(b, x):
        powers = [x**k for k in range(terms)]
        above = sum(c * p for c, p in zip(b[:terms], powers, strict=True))
        return above / (1 + sum(c * p for c, p in zip(b[terms:], powers[1:], strict=True)))

    return model


def enso(b, x):
    cycles = [(12, b[1], b[2]), b[3:6], b[6:9]]
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in cycles)


def gauss(b, x):
    peaks = sum(h * exp(-((x - m) ** 2) / w**2) for h, m, w in (b[2:5], b[5:8]))
    return b[0] * exp(-b[1] * x) + peaks


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    **dict.fromkeys(["BoxBOD", "Misra1a"], lambda b, x: b[0] * (1 - exp(-b[1] * x))),
    **dict.fromkeys(["Chwirut1", "Chwirut2"], lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x)),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    **dict.fromkeys(["Gauss1", "Gauss2", "Gauss3"], gauss),
    **dict.fromkeys(["Hahn1", "Thurber"], rational(4)),
    "Kirby2": rational(3),
    **dict.fromkeys(
        ["Lanczos1", "Lanczos2", "Lanczos3"],
        lambda b, x: sum(b[k] * exp(-b[k + 1] * x) for k in (0, 2, 4)),
    ),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
}


def load(name):
    """The residuals as a function, the two starts, and the certified parameters."""
    lines = shared(f"nist-nonlinear/{name}.dat").read_text().splitlines()
    rows = [line.split()[2:5] for line in lines[40:50] if line.lstrip().startswith("b")]
    *starts, certified = np.array(rows, float).T
    y, *x = np.loadtxt(lines[60:]).T[:, :, None]
    y = np.log(y) if name == "Nelson" else y
    return lambda b: MODELS[name](b, *x) - y, starts, certified
