"""`minimize` with its default options, on the standard collections."""

import numpy as np
import pytest

import mgh
import nist
from solvers import run_ours, run_scipy, sum_of_squares

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered:RuntimeWarning")
THOROUGH = {"ftol": 0, "gtol": 0, "maxfun": 100_000, "maxiter": 100_000}


def test_nist_nonlinear_regressions():
    solved, elsewhere = 0, []
    for name in nist.MODELS:
        residuals, starts, certified = nist.load(name)
        function = sum_of_squares(residuals)
        for start in starts:
            run = run_ours(function, start)
            if run.status == "converged" and run.x == pytest.approx(certified, rel=1e-4, abs=0):
                solved += 1
            elif run.status == "converged":
                elsewhere.append(name)
                value, gradient = function(run.x)
                assert abs(gradient * run.x).max() < 1e-5 * value, name
    print(f"{solved} of {2 * len(nist.MODELS)} solved; stationary elsewhere: {elsewhere}")
    assert solved >= 53
    assert elsewhere in ([], ["Nelson"])


@pytest.mark.parametrize("options", [{}, THOROUGH], ids=["default", "thorough"])
def test_more_garbow_hillstrom_in_no_more_evaluations_than_scipy(options):
    totals = np.zeros(2, int)
    for name, (residuals, start, minima) in mgh.PROBLEMS.items():
        function = sum_of_squares(residuals)
        ours, peer = run_ours(function, start), run_scipy(function, start, **options)
        assert ours.status == "converged", name
        value = function(ours.x)[0]
        assert any(value == pytest.approx(low, rel=1e-5, abs=1e-11) for low in minima), name
        # Evaluations until each is as low as SciPy ever gets, but for rounding.
        target = np.nanmin(peer.values) * (1 + 1e-8) + 1e-11
        totals += ours.evaluations_to(target), peer.evaluations_to(target)
    print(f"{len(mgh.PROBLEMS)} problems; evaluations of samebits and SciPy: {totals}")
    assert totals[0] <= totals[1]


@pytest.mark.parametrize("seed", range(8))
def test_bounded_least_squares_reach_scipys_optimum(seed):
    rng = np.random.default_rng(seed)
    size = 5 + 10 * seed
    a = rng.normal(size=(size + 5, size)) @ (np.eye(size) + 0.2 * rng.normal(size=(size, size)))
    b = 3 * rng.normal(size=size + 5)
    bounds = np.sort(rng.normal(size=(size, 2))) if seed % 2 else [(0, np.inf)] * size

    def function(x):
        assert np.array_equal(np.clip(x, *np.transpose(bounds)), x)
        return np.square(a @ x - b).sum() / 2, (a @ x - b) @ a

    ours = run_ours(function, np.ones(size), bounds)
    peer = run_scipy(function, np.ones(size), bounds, **THOROUGH)
    assert ours.status == "converged"
    assert function(ours.x)[0] == pytest.approx(peer.values.min(), rel=1e-12)
    assert len(ours.values) < 3 * len(peer.values)
