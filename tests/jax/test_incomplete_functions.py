"""The incomplete gamma and beta functions, against SciPy and mpmath."""

import itertools

import jax
import mpmath
import numpy as np
import pytest
import scipy.special
import scipy.stats
from jax import lax
from jax.scipy import stats

import samebits as sb
import samebits.jax
from whole import PLACES, bits_of, check, without_xla

SCALES = np.repeat([0.01, 1, 10, 30, 1e3, 1e4], 150)
CORNERS = [-1, 0, 1e-300, 0.5, 1, 2, 1e100, np.inf, np.nan]


@pytest.fixture(autouse=True)
def in_64_bit_mode():
    with jax.enable_x64(True):
        yield


def ours(function, *args):
    with without_xla():
        return jax.tree.map(np.asarray, samebits.jax.jit(function)(*args))


def gamma_arguments():
    """Around the mean and far into both tails."""
    rng = np.random.default_rng(0)
    a = rng.uniform(0.1, 1, SCALES.size) * SCALES
    return a, abs(a + rng.normal(size=a.size) * 5 * np.sqrt(a + 0.1))


def beta_arguments():
    rng = np.random.default_rng(1)
    a, b = rng.uniform(0.1, 1, (2, SCALES.size)) * [SCALES, rng.permutation(SCALES)]
    return a, b, scipy.special.betaincinv(a, b, rng.random(a.size) ** rng.choice([1, 30], a.size))


FUNCTIONS = pytest.mark.parametrize(
    ("function", "oracle", "arguments"),
    [
        (lax.igamma, scipy.special.gammainc, gamma_arguments),
        (lax.igammac, scipy.special.gammaincc, gamma_arguments),
        (lax.betainc, scipy.special.betainc, beta_arguments),
    ],
    ids=["igamma", "igammac", "betainc"],
)


@FUNCTIONS
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 7e-8), ("f8", 1e-10)])
def test_values_are_scipys(function, oracle, arguments, dtype, tolerance):
    args = [x.astype(dtype) for x in arguments()]
    with jax.enable_x64(dtype == "f8"):
        result = ours(function, *args)
    assert result.dtype == dtype
    expected = oracle(*(x.astype(float) for x in args))
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=np.finfo(dtype).tiny)


@FUNCTIONS
def test_corners_are_scipys(function, oracle, arguments):
    args = np.array(list(itertools.product(CORNERS, repeat=len(arguments())))).T
    args = args[:, (args[0] != 1e100) | (args[1] != 1e100)]  # See the test of huge parameters.
    np.testing.assert_allclose(ours(function, *args), oracle(*args), rtol=1e-12, atol=1e-13)


@FUNCTIONS
def test_an_element_has_the_same_bits_anywhere(function, oracle, arguments):
    args = arguments()
    compiled = samebits.jax.jit(function)
    together = np.asarray(compiled(*args))
    for place in PLACES:
        with sb.using(**place):
            assert bits_of(compiled(*args)) == bits_of(together)
    for i in range(0, together.size, 30):
        assert bits_of(compiled(*(x[i] for x in args))) == bits_of(together[i])


def test_huge_parameters_give_the_right_answer_or_nan():
    """At its mean, the gamma distribution is above a half by 1 / (3 sqrt(2 pi a)), and far less."""
    a = np.array([1e9, 1e12])
    expected = 0.5 + 1 / (3 * np.sqrt(2 * np.pi * a))
    np.testing.assert_allclose(ours(lax.igamma, a, a), expected, rtol=1e-9)
    np.testing.assert_allclose(ours(lax.betainc, a, a, np.full(2, 0.5)), 0.5, rtol=1e-9)
    assert np.isnan(ours(lax.igamma, 1e30, 1e30))


def test_slopes_by_the_shape_are_mpmaths():
    """At a whole a, the upper tail's fraction ends early, and its derivative does not."""
    points = list(itertools.product([1e-3, 0.5, 1, 2, 7, 15, 300.5], [1e-5, 0.9, 3, 8.5, 20, 310]))

    def slope(a, x):
        tail, sign = ((0, x), 1) if x < a else ((x, mpmath.inf), -1)
        return sign * mpmath.diff(lambda t: mpmath.gammainc(t, *tail, regularized=True), a, h=1e-9)

    with mpmath.workdps(30):
        expected = np.array([slope(*point) for point in points], float)
    args = np.transpose(points)
    np.testing.assert_allclose(ours(jax.vmap(jax.grad(lax.igamma)), *args), expected, rtol=1e-11)
    edges = ours(lax.igamma_grad_a, np.array([2.0, 2, -1]), np.array([0, np.inf, 1]))
    np.testing.assert_array_equal(edges, [0, 0, np.nan])


def test_distribution_functions_are_scipys():
    x, counts = np.linspace(0.05, 0.95, 6).reshape(2, 3), np.arange(6.0).reshape(2, 3)

    def tails(of, x, counts):
        return [
            of.gamma.cdf(9 * x, 2.5),
            of.chi2.sf(300 * x, 40),
            of.beta.cdf(x, 2, counts + 0.5),
            of.beta.sf(x[:0], 2, 3),
            of.poisson.cdf(counts, 3.5),
        ]

    results = ours(lambda *args: tails(stats, *args), x, counts)
    for result, expected in zip(results, tails(scipy.stats, x, counts), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-12, strict=True)


def test_gradients_are_jaxs():
    def total(a, x):
        return (stats.gamma.logsf(5 * x, a) + stats.beta.cdf(x, 2, 3)).sum()

    check(jax.grad(total, (0, 1)), np.array([0.3, 1.5, 4.2]), np.array([0.1, 0.7, 0.4]))
