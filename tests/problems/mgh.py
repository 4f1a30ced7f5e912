"""The 35 problems of Moré, Garbow and Hillstrom (1981), as residuals.

Each takes a column of variables for each point, and gives a column of residuals for each.
"""

import numpy as np
from numpy import cos, exp, sin, sqrt, vstack

PROBLEMS = {}


def problem(start, *minima):
    """`minima` are the paper's, to its six digits."""

    def register(residuals):
        PROBLEMS[residuals.__name__] = (residuals, np.ravel(start).astype(float), minima)

    return register


def count(n, first=1):
    return np.arange(first, first + n, dtype=float)[:, None]


def column(text):
    return np.array(text.split(), float)[:, None]


def padded(x):
    return vstack([0 * x[:1], x, 0 * x[:1]])


def rosenbrock_pairs(x):
    return vstack([10 * (x[1::2] - x[::2] ** 2), 1 - x[::2]])


def powell_quartets(x):
    a, b, c, d = (x[k::4] for k in range(4))
    return vstack([a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ** 2, sqrt(10) * (a - d) ** 2])


@problem([-1.2, 1], 0)
def rosenbrock(x):
    return rosenbrock_pairs(x)


@problem([0.5, -2], 0, 48.9842)
def freudenstein_roth(x):
    a, b = x
    return [a - 13 + ((5 - b) * b - 2) * b, a - 29 + ((b + 1) * b - 14) * b]


@problem([0, 1], 0)
def powell_badly_scaled(x):
    return [1e4 * x[0] * x[1] - 1, exp(-x[0]) + exp(-x[1]) - 1.0001]


@problem([1, 1], 0)
def brown_badly_scaled(x):
    return [x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2]


@problem([1, 1], 0)
def beale(x):
    return [y - x[0] * (1 - x[1] ** k) for k, y in enumerate([1.5, 2.25, 2.625], 1)]


@problem([0.3, 0.4], 124.362)
def jennrich_sampson(x):
    i = count(10)
    return 2 + 2 * i - exp(i * x[0]) - exp(i * x[1])


@problem([-1, 0, 0], 0)
def helical_valley(x):
    turn = np.arctan(x[1] / x[0]) / (2 * np.pi) + 0.5 * (x[0].real < 0)
    return [10 * (x[2] - 10 * turn), 10 * (sqrt(x[0] ** 2 + x[1] ** 2) - 1), x[2]]


@problem([1, 1, 1], 8.21487e-3, 17.4286)
def bard(x):
    y = column(".14 .18 .22 .25 .29 .32 .35 .39 .37 .58 .73 .96 1.34 2.10 4.39")
    u = count(15)
    return y - x[0] - u / ((16 - u) * x[1] + np.minimum(u, 16 - u) * x[2])


@problem([0.4, 1, 0], 1.12793e-8)
def gaussian(x):
    half = column(".0009 .0044 .0175 .0540 .1295 .2420 .3521 .3989")
    t = (8 - count(15)) / 2
    return x[0] * exp(-x[1] * (t - x[2]) ** 2 / 2) - vstack([half, half[-2::-1]])


@problem([0.02, 4000, 250], 87.9458)
def meyer(x):
    y = column(
        "34780 28610 23650 19630 16370 13720 11540 9744 8261 7030 6005 5147 4427 3820 3307 2872"
    )
    return x[0] * exp(x[1] / (45 + 5 * count(16) + x[2])) - y


@problem([5, 2.5, 0.15], 0)
def gulf(x):
    t = count(99) / 100
    gap = 25 + (-50 * np.log(t)) ** (2 / 3) - x[1]
    return exp(-((gap * np.sign(gap.real)) ** x[2]) / x[0]) - t


@problem([0, 10, 20], 0)
def box(x):
    t = count(10) / 10
    return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))


@problem([3, -1, 0, 1], 0)
def powell_singular(x):
    return powell_quartets(x)


@problem([-3, -1, -3, -1], 0)
def wood(x):
    a, b, c, d = x
    valleys = [10 * (b - a**2), 1 - a, sqrt(90) * (d - c**2), 1 - c]
    return [*valleys, sqrt(10) * (b + d - 2), (b - d) / sqrt(10)]


@problem([0.25, 0.39, 0.415, 0.39], 3.07505e-4, 1.02734e-3)
def kowalik_osborne(x):
    y = column(".1957 .1947 .1735 .1600 .0844 .0627 .0456 .0342 .0323 .0235 .0246")
    u = column("4 2 1 .5 .25 .167 .125 .1 .0833 .0714 .0625")
    return y - x[0] * (u**2 + u * x[1]) / (u**2 + u * x[2] + x[3])


@problem([25, 5, -5, -1], 85822.2)
def brown_dennis(x):
    t = count(20) / 5
    return (x[0] + t * x[1] - exp(t)) ** 2 + (x[2] + x[3] * sin(t) - cos(t)) ** 2


@problem([0.5, 1.5, -1, 0.01, 0.02], 5.46489e-5)
def osborne_1(x):
    y = column("""844 908 932 936 925 908 881 850 818 784 751 718 685 658 628 603 580 558 538 522
        506 490 478 467 457 448 438 431 424 420 414 411 406""")
    t = 10 * count(33, 0)
    return y / 1000 - x[0] - x[1] * exp(-t * x[3]) - x[2] * exp(-t * x[4])


@problem([1, 2, 1, 1, 1, 1], 0, 5.65565e-3)
def biggs(x):
    t = count(13) / 10
    y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - y


@problem([1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5], 4.01377e-2)
def osborne_2(x):
    y = column("""1366 1191 1112 1013 991 885 831 847 786 725 746 679 608 655 616 606 602 626 651
        724 649 649 694 644 624 661 612 558 533 495 500 423 395 375 372 391 396 405 428 429 523 562
        607 653 672 708 633 668 645 632 591 559 597 625 739 710 729 720 636 581 428 292 162 98
        54""")
    t = count(65, 0) / 10
    peaks = sum(x[k] * exp(-((t - x[k + 7]) ** 2) * x[k + 4]) for k in (1, 2, 3))
    return y / 1000 - x[0] * exp(-t * x[4]) - peaks


@problem([0] * 9, 1.39976e-6)
def watson(x):
    t, k = count(29) / 29, np.arange(len(x))
    curve = (k * t ** (k - 1.0)) @ x - (t**k @ x) ** 2 - 1
    return vstack([curve, x[0], x[1] - x[0] ** 2 - 1])


@problem([-1.2, 1] * 5, 0)
def extended_rosenbrock(x):
    return rosenbrock_pairs(x)


@problem([3, -1, 0, 1] * 3, 0)
def extended_powell(x):
    return powell_quartets(x)


@problem(count(10), 7.08765e-5)
def penalty_1(x):
    return vstack([sqrt(1e-5) * (x - 1), (x**2).sum(0) - 0.25])


@problem([0.5] * 10, 2.93660e-4)
def penalty_2(x):
    e, i = exp(x / 10), count(9, 2)
    small = vstack([e[1:] + e[:-1] - exp(i / 10) - exp((i - 1) / 10), e[1:] - exp(-0.1)])
    return vstack([x[0] - 0.2, sqrt(1e-5) * small, (count(10)[::-1] * x**2).sum(0) - 1])


@problem(1 - count(10) / 10, 0)
def variably_dimensioned(x):
    total = (count(10) * (x - 1)).sum(0)
    return vstack([x - 1, total, total**2])


@problem(
    [0.1] * 10, 0, 2.79506e-5
)  # The second is not the paper's, but is the one found from here.
def trigonometric(x):
    return 10 - cos(x).sum(0) + count(10) * (1 - cos(x)) - sin(x)


@problem([0.5] * 10, 0, 1)
def brown_almost_linear(x):
    return vstack([x[:-1] + x.sum(0) - 11, x.prod(0) - 1])


GRID = count(10) / 11


@problem(GRID * (GRID - 1), 0)
def boundary_value(x):
    return 2 * x - padded(x)[:-2] - padded(x)[2:] + (x + GRID + 1) ** 3 / 2 / 11**2


@problem(GRID * (GRID - 1), 0)
def integral_equation(x):
    green = np.minimum(GRID, GRID.T) * (1 - np.maximum(GRID, GRID.T))
    return x + green @ (x + GRID + 1) ** 3 / 2 / 11


@problem([-1] * 10, 0)
def broyden_tridiagonal(x):
    return (3 - 2 * x) * x - padded(x)[:-2] - 2 * padded(x)[2:] + 1


@problem([-1] * 10, 0)
def broyden_banded(x):
    gap = count(10).T - count(10)
    return x * (2 + 5 * x**2) + 1 - ((gap >= -5) & (gap <= 1) & (gap != 0)) @ (x * (1 + x))


@problem([1] * 10, 10)
def linear_full_rank(x):
    return vstack([x, 0 * x]) - x.sum(0) / 10 - 1


@problem([1] * 10, 20 * 19 / 2 / 41)
def linear_rank_1(x):
    return count(20) * (count(10) * x).sum(0) - 1


@problem([1] * 10, (20**2 + 3 * 20 - 6) / 2 / 37)
def linear_rank_1_with_zeros(x):
    return vstack([count(19, 0), 0]) * (count(8, 2) * x[1:-1]).sum(0) - 1


@problem(count(8) / 9, 3.51687e-3)
def chebyquad(x):
    terms = [1 + 0 * x, 2 * x - 1]
    while len(terms) <= len(x):
        terms.append(2 * terms[1] * terms[-1] - terms[-2])
    return [t.mean(0) + (0 if k % 2 else 1 / (k * k - 1)) for k, t in enumerate(terms) if k > 0]
