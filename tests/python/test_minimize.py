"""`minimize` and `Lbfgs`, alone and under SciPy."""

import pickle

import numpy as np
import pytest
import scipy.optimize
from scipy.optimize import Bounds, rosen, rosen_der

import samebits as sb

START = [-1.2, 1.0]


def both(x):
    return rosen(x), rosen_der(x)


def traced(x):
    return sb.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def by_scipy(*arguments, **options):
    return scipy.optimize.minimize(*arguments, method=sb.minimize, **options)


def recording(function):
    def record(x):
        record.points.append(x.copy())
        return function(x)

    record.points = []
    return record


def test_the_result_has_scipys_fields():
    function = recording(both)
    result = by_scipy(function, START, jac=True)
    assert isinstance(result, scipy.optimize.OptimizeResult)
    assert set(result) == set(scipy.optimize.minimize(both, START, jac=True, method="L-BFGS-B"))
    assert (result.success, result.status, result.nfev) == (True, 0, len(function.points))
    np.testing.assert_allclose(result.x, 1, rtol=1e-8)
    assert result.fun == rosen(result.x)
    assert np.array_equal(result.jac, rosen_der(result.x))
    for other in (sb.minimize(both, START, jac=True), sb.minimize(rosen, START, jac=rosen_der)):
        assert np.array_equal(other.x, result.x)
    assert pickle.loads(pickle.dumps(result)).nit == result.nit


def test_the_inverse_hessian_is_scipys_for_the_same_steps():
    points = [np.array(START)]
    result = sb.minimize(both, START, jac=True, maxiter=8, callback=points.append)
    s, y = np.diff(points, axis=0), np.diff([*map(rosen_der, points)], axis=0)
    np.testing.assert_allclose(
        result.hess_inv.todense(), scipy.optimize.LbfgsInvHessProduct(s, y).todense()
    )
    np.testing.assert_allclose(result.hess_inv @ y[-1], s[-1])


def test_the_inverse_hessian_is_a_linear_operator():
    inverse = pickle.loads(pickle.dumps(by_scipy(both, START, jac=True).hess_inv))
    matrix, vector = inverse.todense(), np.array([1.0, -2.0])
    assert isinstance(inverse, scipy.optimize.LbfgsInvHessProduct)
    np.testing.assert_allclose(inverse * vector, matrix @ vector)
    np.testing.assert_allclose((2 * inverse.T @ inverse)(vector), 2 * matrix.T @ matrix @ vector)
    rebuilt = scipy.optimize.LbfgsInvHessProduct(inverse.sk, inverse.yk)
    np.testing.assert_allclose(rebuilt.todense(), matrix)


@pytest.mark.parametrize(
    "bounds",
    [
        lambda: zip([-2, -2], [0.5, 2], strict=True),
        lambda: (iter((None, high)) for high in (0.5, None)),
        lambda: {"a": (-2, 0.5), "b": (-2, 2)}.values(),
        lambda: [(np.array([-2]), np.array([0.5])), np.array([-2, 2])],
    ],
)
def test_bounds_may_be_any_iterable_of_pairs(bounds):
    result = by_scipy(both, START, jac=True, bounds=bounds(), options={"maxcor": 5000})
    np.testing.assert_allclose(result.x, [0.5, 0.25], atol=1e-7)


@pytest.mark.parametrize("limit", range(1, 12))
def test_at_a_limit_the_best_point_has_its_own_value_and_gradient(limit):
    function = recording(both)
    result = sb.minimize(function, START, jac=True, maxfun=limit)
    assert (result.status, result.success, len(function.points)) == (1, False, limit)
    assert result.fun == min(map(rosen, function.points)) == rosen(result.x)
    assert np.array_equal(result.jac, rosen_der(result.x))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, 1e-6),
        ({"jac": "2-point"}, 1e-4),
        ({"jac": "cs"}, 1e-8),
        ({"eps": 1e-7}, 1e-3),
        ({"finite_diff_rel_step": 1e-4}, 1e-4),
        ({"workers": map}, 1e-6),
    ],
)
@pytest.mark.parametrize("start", [START, [1.3, 0.7, 0.8, 1.9, 1.2]])
def test_differences_stand_in_for_a_gradient(options, error, start):
    function = recording(rosen)
    result = sb.minimize(function, start, **options)
    assert result.success, result.message
    np.testing.assert_allclose(result.x, 1, atol=error)
    assert result.nfev == len(function.points)
    assert sb.minimize(rosen, start, maxfun=40, **options).nfev <= 40


@pytest.mark.parametrize("jac", [None, "2-point", rosen_der])
@pytest.mark.parametrize(
    "bounds", [[(None, 0.5), (0, None)], Bounds([-np.inf, 0], [0.5, np.inf]), [(0.5, 0.5), (0, 9)]]
)
def test_nothing_is_evaluated_outside_the_bounds(jac, bounds):
    function = recording(rosen)
    result = sb.minimize(function, START, jac=jac, bounds=bounds)
    assert result.success
    np.testing.assert_allclose(result.x, [0.5, 0.25], atol=1e-7)
    assert all(a <= 0.5 and b >= 0 for a, b in function.points)


def test_the_hard_cases_without_a_gradient():
    with np.errstate(all="ignore"):
        assert sb.minimize(lambda x: 100 * x - np.log(x), 0.5).x == pytest.approx(0.01, rel=1e-6)
        assert sb.minimize(lambda x: np.exp(x) + np.exp(-x), 20).x == pytest.approx(0, abs=1e-7)
        assert "unbounded" in sb.minimize(lambda x: -x, 0).message
    nowhere = sb.minimize(lambda x: np.nan, [1, 2])
    assert (nowhere.success, nowhere.nfev) == (False, 1)
    assert "check the gradient" in sb.minimize(lambda x: (x**2, -2 * x), 1, jac=True).message


def test_args_and_both_callbacks():
    def shifted(x, shift):
        x -= shift  # It may change its argument.
        return both(x)

    points, values = [], []
    result = by_scipy(shifted, START, args=(2.0,), jac=True, callback=points.append)
    assert len(points) == result.nit
    np.testing.assert_allclose(sb.minimize(shifted, START, 2.0, jac=True).x, 3)

    def stop_at_three(intermediate_result):
        values.append(intermediate_result.fun)
        if len(values) == 3:
            raise StopIteration

    for function, jac in ((both, True), (sb.compile(traced), None)):
        values.clear()
        result = by_scipy(function, START, jac=jac, callback=stop_at_three)
        assert (result.nit, result.status, result.success, result.fun) == (3, 99, False, values[-1])


def test_scipys_options(capsys):
    full = by_scipy(
        both, START, jac=True, options={"maxcor": 5, "maxls": 50, "maxiter": 1e4, "disp": True}
    )
    assert f"iteration {full.nit}," in capsys.readouterr().err
    for early in ({"options": {"gtol": 1e-2}}, {"options": {"ftol": 1e-4}}):
        result = by_scipy(both, START, jac=True, **early)
        assert result.success
        assert result.nit < full.nit
    assert np.abs(by_scipy(both, START, jac=True, options={"gtol": 1e-2}).jac).max() <= 1e-2
    assert (
        by_scipy(lambda x: rosen(x) + 1, START, jac=rosen_der, tol=1e-3).nit
        < by_scipy(lambda x: rosen(x) + 1, START, jac=rosen_der).nit
    )
    with pytest.warns(UserWarning, match="no option maxitr"):
        sb.minimize(rosen, START, maxitr=1)
    with pytest.warns(RuntimeWarning, match="hess"):
        by_scipy(rosen, START, hess=scipy.optimize.rosen_hess)
    hopped = scipy.optimize.basinhopping(
        rosen, START, 2, minimizer_kwargs={"method": sb.minimize}, rng=0
    )
    assert hopped.fun < 1e-12


def test_maximize_and_l1():
    centre = np.array([3, -0.2, -2])
    result = sb.minimize(
        lambda x: (-np.sum((x - centre) ** 2) / 2, centre - x),
        [1, 1, 1],
        jac=True,
        maximize=True,
        l1=0.5,
    )
    np.testing.assert_allclose(result.x, [2.5, 0, -1.5], rtol=1e-9)
    assert np.array_equal(result.jac, centre - result.x)


@pytest.mark.parametrize("update", ["lbfgs", "ssbfgs", "ssbroyden"])
def test_a_compiled_function_of_a_tree_runs_without_python(update):
    x = np.random.default_rng(0).normal(size=(50, 3))
    y, calls = x @ [1, 2, 3] + np.sin(np.arange(50)), []

    @sb.compile
    def loss(p, features):
        calls.append(1)
        return sb.mean((features @ p["w"][0] + p["b"] - y) ** 2)

    start = {"w": [np.zeros(3)], "b": 0.0}
    result = sb.minimize(loss, start, (x,), update=update)
    assert (result.success, len(calls)) == (True, 1)
    expected = np.linalg.lstsq(np.c_[x, np.ones(50)], y)[0]
    np.testing.assert_allclose([*result.x["w"][0], result.x["b"]], expected, atol=3e-8)
    in_python = sb.minimize(sb.value_and_grad(loss), start, (x,), jac=True, update=update)
    assert (in_python.fun, in_python.nfev) == (result.fun, result.nfev)


def test_float32_stays_float32():
    for function, jac in ((both, True), (sb.compile(traced), None), (rosen, None)):
        result = sb.minimize(function, np.float32(START), jac=jac)
        assert result.x.dtype == np.float32
        np.testing.assert_allclose(result.x, 1, atol=0.02)


def test_a_pickled_optimiser_goes_on_with_the_same_bits():
    options = {"bounds": [(-2, 0.9)] * 2, "maxcor": 3, "l1": [0, 0.1]}
    optimiser = sb.Lbfgs(START, **options)
    while not optimiser.done:
        optimiser = pickle.loads(pickle.dumps(optimiser))
        optimiser.tell(*both(optimiser.ask()))
    whole = sb.minimize(both, START, jac=True, **options)
    assert optimiser.result().x.tobytes() == whole.x.tobytes()
    assert optimiser.result().nfev == whole.nfev


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (rosen, {"constraints": {"type": "eq"}}, "no constraints"),
        (rosen, {"jac": True}, "a pair"),
        (rosen, {"jac": lambda x: [1, 2, 3]}, "3 elements, but there are 2"),
        (rosen_der, {}, "one real number"),
        (rosen, {"bounds": [(0, 1)] * 3}, "each of 2 variables"),
        (rosen, {"bounds": [0, 1]}, "each of 2 variables"),
        (rosen, {"bounds": [(1, 0)] * 2}, "hold no number"),
        (rosen, {"maxcor": 0}, "^maxcor is 0"),
        (rosen, {"update": "bfgs"}, "ssbfgs"),
        (rosen, {"jac": "5-point"}, "3-point"),
        (sb.compile(sb.value_and_grad(traced)), {}, "pass jac=True"),
    ],
)
def test_misuse_is_named(function, options, message):
    with pytest.raises(sb.Error, match=message):
        sb.minimize(function, START, **options)


def test_an_exception_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        sb.minimize(lambda x: 1 / 0, START)
    with pytest.raises(ZeroDivisionError):
        sb.minimize(sb.compile(traced), START, callback=lambda x: 1 / 0)


@pytest.mark.parametrize(("start", "level"), [(np.float32([1e-3, 1e-3]), 1e2), ([1e-9, 1e-9], 1e7)])
def test_a_step_that_is_lost_in_rounding_is_not_taken_for_a_minimum(start, level):
    result = sb.minimize(lambda x: ((x - 3) ** 2).sum() + level, start)
    np.testing.assert_allclose(result.x, 3, atol=0.1)
