"""`minimize` without a gradient: it finds the minimum, or says that it has not."""

import math

import numpy as np
import pytest
import scipy.optimize
from scipy.optimize import rosen

import samebits as sb

silent = pytest.mark.filterwarnings("error")
may_be_blurred = pytest.mark.filterwarnings("error", "ignore:.*so noisy or so coarsely rounded")

TIMES = np.linspace(0, 9e-9, 20)


def decay(width):
    return 1 / (1 + (TIMES / width) ** 2)


def with_noise(function, size):
    draws = np.random.default_rng(1)
    return lambda x: function(x) + size * draws.normal()


def counted(function, *arguments, **options):
    points = []
    result = sb.minimize(lambda x: points.append(x.copy()) or function(x), *arguments, **options)
    assert result.nfev == len(points)
    return result, np.array(points)


# The function, the start, the minimum and how nearly it must be found.
HARD = {
    "float32": (lambda x: np.sum((x.astype("f4") - 250) ** 2), [0, 9], 250, 1e-3),
    "float32 valley": (lambda x: rosen(x.astype("f4")) + 1, [-1.2, 1], 1, 1e-3),
    "rounded": (lambda x: np.sum((x.round(3) - [3, 2]) ** 2), [0, 0], [3, 2], 2e-3),
    "far": (lambda x: -np.exp(-(((x[0] - 5e6) / 4) ** 2)), [5e6 + 3], 5e6, 1e-6),
    "far valley": (lambda x: rosen(x - 1e5), [1e5 - 1.2, 1e5 + 1], 1e5 + 1, 1e-6),
    "tiny": (lambda x: np.sum((decay(x[0]) - decay(3e-9)) ** 2), [2e-9], 3e-9, 1e-16),
    "tiny from 0": (lambda x: (x[0] / 1e-20 - 3) ** 2, [0], 3e-20, 1e-27),
    "huge from 0": (lambda x: np.sum((x / 1e15 - 3) ** 2), [0, 0], 3e15, 1e8),
    "offset": (lambda x: 1e9 + np.sum(np.cosh(x - [1, 2])), [0, 0], [1, 2], 1e-4),
    "saturated": (lambda x: (math.tanh(x[0]) - 0.5) ** 2, [30], math.atanh(0.5), 1e-7),
    "tail": (lambda x: 1 - math.exp(-np.sum((x - 8) ** 2)), [0, 8], 8, 1e-7),
}


@pytest.mark.parametrize("options", [{}, {"jac": "2-point"}, {"eps": 1e-8}], ids=str)
@pytest.mark.parametrize("name", HARD)
@silent
def test_the_steps_follow_the_functions_noise_and_scale(name, options):
    function, start, best, error = HARD[name]
    result, _ = counted(function, start, **options)
    assert result.success, result.message
    np.testing.assert_allclose(result.x, best, rtol=0, atol=error)
    assert result.fun == function(result.x)


def test_a_summit_is_not_a_minimum():
    assert sb.minimize(np.cos, [0.0]).fun == pytest.approx(-1)


@silent
def test_a_valley_is_followed_through_random_noise():
    result = sb.minimize(with_noise(rosen, 1e-8), [-1.2, 1])
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=1e-3)


@pytest.mark.parametrize("start", [[-1.2, 1], [0, 0], [2, 2]])
@pytest.mark.parametrize("digits", [3, 4])
@may_be_blurred
def test_the_floor_of_a_rounded_valley_is_followed(start, digits):
    result, _ = counted(lambda x: rosen(x.round(digits)), start)
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=30 * 10.0**-digits)


def test_a_tolerance_is_not_met_by_differences_that_round_to_zero():
    function, start, best, _ = HARD["rounded"]
    result = sb.minimize(function, start, gtol=1e-5, ftol=2e-9, eps=1e-8)
    np.testing.assert_allclose(result.x, best, atol=0.01)


def test_noise_that_blurs_the_minimum_is_a_warning():
    def function(x):
        return 1e12 + np.sum((x - [1, 2]) ** 2)

    with pytest.warns(UserWarning, match="variable 0 and 1 more: the function is so noisy"):
        result = scipy.optimize.minimize(function, [0.0, 0.0], jac="cs", method=sb.minimize)
    np.testing.assert_allclose(result.x, [1, 2], atol=0.01)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: 1.0, "flat"),
        (lambda x: -math.exp(-np.sum((x - 100) ** 2)), "flat"),
        (lambda x: rosen(x.round(1)), "coarsely rounded"),
        (with_noise(lambda x: 0, 1), "noisy"),
    ],
)
def test_a_plateau_is_no_success(function, reason):
    result = sb.minimize(function, [-1.2, 1])
    assert (result.success, result.status) == (False, 2)
    assert reason in result.message


@pytest.mark.parametrize("options", [{}, {"eps": 1e-8, "gtol": 1e-5, "ftol": 2e-9}])
def test_a_variable_that_cancels_stays_where_it_is(options):
    def function(x):
        return np.log(np.exp(x[0]) + np.exp(x[0] + x[1])) - x[0] - x[1] / 4

    with pytest.warns(UserWarning, match="variable 0: the differences show nothing"):
        result = sb.minimize(function, [0, 0], **options)
    assert result.success
    np.testing.assert_allclose(result.x, [0, -math.log(3)], atol=1e-4)


def test_a_variable_that_changes_nothing_is_named():
    with pytest.warns(UserWarning, match="variable 1: the differences show nothing"):
        result = sb.minimize(lambda x: (x[0] - 1) ** 2, [0, 5])
    np.testing.assert_allclose(result.x, [1, 5])


@pytest.mark.parametrize(
    ("function", "start", "least"),
    [
        (rosen, [-1.2, 1], 0),
        (lambda x: x @ x, [1, 2, 3], 0),
        (lambda x: np.sum((x - 1) ** 4), [3, 0], 0),
        (lambda x: np.sum(np.cosh(x)), [2, 0.01], 2),
        (lambda x: 500 + np.arange(1, 21) @ (x - 1) ** 2, np.zeros(20), 500),
        (lambda x: abs(x[0] - 0.3), [2], 0),
    ],
)
@silent
def test_an_ordinary_problem_takes_only_the_usual_steps(function, start, least):
    result = sb.minimize(function, start)
    assert result.success
    assert result.fun == pytest.approx(least, rel=1e-13, abs=1e-14)
    # A few checks of the end, at two calls for each variable.
    assert result.nfev <= (2 * len(start) + 1) * (result.njev + 6)


@silent
def test_the_flat_floor_of_a_hinge_is_a_minimum():
    result = sb.minimize(lambda x: np.sum(np.maximum(0, 1 - x) ** 2), [0, -3])
    assert (result.success, result.fun) == (True, 0)


def test_limits_bounds_and_callbacks_hold_while_the_steps_are_chosen():
    function, start, _, _ = HARD["rounded"]
    bounds, seen = [(-1, 2.5), (0, None)], []
    whole, points = counted(function, start, bounds=bounds, callback=seen.append)
    np.testing.assert_allclose(whole.x, [2.5, 2], atol=2e-3)
    assert np.all((points >= [-1, 0]) & (points <= [2.5, math.inf]))
    assert (whole.success, len(seen)) == (True, whole.nit)
    for limit in (5, 6, 20, 100, whole.nfev - 1):
        result, points = counted(function, start, bounds=bounds, maxfun=limit)
        assert (result.status, result.fun) == (1, function(result.x))
        assert len(points) <= limit
    result = sb.minimize(function, start, bounds=bounds, maxiter=1)
    assert (result.status, result.nit) == (1, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bound_nearby_does_not_spoil_the_differences_of_a_rounded_function(dtype):
    with pytest.warns(UserWarning, match="coarsely rounded"):
        result = sb.minimize(
            lambda x: np.sum((x.round(1) - 30) ** 2), dtype([0, 1]), bounds=[(0, 29.3), (0, None)]
        )
    np.testing.assert_allclose(result.x, [29.3, 30], atol=0.15)


def test_maximize_and_l1_on_a_rounded_function():
    result = sb.minimize(
        lambda x: -np.sum((x.round(5) - [3, -0.2]) ** 2) / 2, [1, 1], maximize=True, l1=0.5
    )
    assert (result.success, result.x[1]) == (True, 0)
    assert result.x[0] == pytest.approx(2.5, abs=1e-3)


def test_neither_workers_nor_the_instruction_set_change_a_bit():
    function, start, _, _ = HARD["float32 valley"]
    expected = sb.minimize(function, start)
    with sb.using(isa="scalar", threads=1):
        result = sb.minimize(function, start, workers=lambda f, xs: [*map(f, [*xs][::-1])][::-1])
    assert (result.x.tobytes(), result.nfev) == (expected.x.tobytes(), expected.nfev)


@silent
def test_uncompiled_operations_are_told_to_compile():
    def function(x):
        return sb.sum(sb.exp(x) - 2 * x)

    with pytest.warns(UserWarning, match=r"samebits\.compile"):
        result = sb.minimize(function, np.zeros(3))
    np.testing.assert_allclose(result.x, math.log(2))
    assert np.array_equal(sb.minimize(function, np.zeros(3), jac="3-point").x, result.x)


BOWLS = [
    lambda u: u @ u,
    lambda u: np.sum(np.expm1(u) - u),
    lambda u: math.log1p(u @ u),
    lambda u: 1 - math.exp(-(u @ u) / 4),
]


def disguised_bowl(seed):
    """A function, a start, the minimum, each variable's unit, and the least gain that shows."""
    draws = np.random.default_rng(seed)
    size, bowl = draws.integers(1, 4), BOWLS[seed % len(BOWLS)]
    mixing = np.eye(size) + draws.uniform(-0.3, 0.3, (size, size))
    units = 10.0 ** draws.choice([0, draws.uniform(-12, 12)], size)
    best = units * draws.normal(size=size) * 10.0 ** draws.choice([0, draws.uniform(0, 8)], size)
    height, offset = 10.0 ** draws.uniform(-20, 20), draws.choice([0, 10 ** draws.uniform(0, 11)])
    kind, grid = (
        draws.choice(["none", "arguments", "value", "float32"]),
        10 ** draws.uniform(-8, -2),
    )
    offset = min(offset, 100) if kind == "float32" else offset

    def function(x):
        u = (x - best) / units
        with np.errstate(over="ignore"):
            value = offset + bowl(
                mixing @ (np.round(u / grid) * grid if kind == "arguments" else u)
            )
            value = np.round(value / grid) * grid if kind == "value" else value
            return height * float(np.float32(value) if kind == "float32" else value)

    rounding = {"none": 0, "arguments": grid**2, "value": grid, "float32": 1e-7 * max(offset, 1)}
    start = best + units * draws.uniform(-2, 2, size)
    return function, start, best, units, max(rounding[kind], 2e-16 * max(offset, 1))


@pytest.mark.parametrize("seed", range(60))
@may_be_blurred
def test_a_bowl_is_found_at_any_scale_shift_offset_and_rounding(seed):
    function, start, best, units, resolution = disguised_bowl(seed)
    result = sb.minimize(function, start)
    assert result.success, result.message
    assert np.max(np.abs(result.x - best) / units) <= max(10 * math.sqrt(resolution), 1e-5)
