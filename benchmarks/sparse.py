"""Logistic regression on text-like sparse rows: the time to come near the optimum."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from common import Setting, print_table

NEAR = 1e-6  # Of the optimal loss, relatively.
SIZE, WORDS = 1_000_000, 62  # Repeated words leave about 50 entries in a row.

Fitted = tuple[Any, float]


def documents(size: int) -> tuple[Any, Any]:
    """Counts of words with Zipf's frequencies, scaled to rows of unit length, and noisy labels."""
    from scipy import sparse
    from sklearn.preprocessing import normalize

    random = np.random.default_rng(0)
    shares = np.cumsum(1 / np.arange(1, size + 1))
    ranks = np.searchsorted(shares, shares[-1] * random.random(size * WORDS))
    words = random.permutation(size).astype(np.int32)[ranks]
    starts = np.arange(0, len(words) + 1, WORDS, dtype=np.int32)
    x = sparse.csr_matrix((np.ones(len(words)), words, starts), (size, size))
    x.sum_duplicates()
    x = normalize(x)
    margins = x @ random.normal(0, 4, size)
    return x, (margins - np.median(margins) + random.logistic(size=size) > 0).astype(float)


def ours(x: Any, y: Any, intercept: bool, tol: float) -> Fitted:
    import samebits as sb

    model = sb.fit(x, y, intercept=intercept, tol=tol)
    return model.coef[0], model.intercept[0]


def scikit_learn(solver: str, x: Any, y: Any, intercept: bool, tol: float) -> Fitted:
    from sklearn.linear_model import LogisticRegression

    options = {"solver": solver, "fit_intercept": intercept, "tol": tol, "max_iter": 1000}
    model = LogisticRegression(**options).fit(x, y)
    return model.coef_[0], float(np.ravel(model.intercept_)[0])


def liblinear(solver: int, problem: Any, tol: float) -> Fitted:
    from liblinear.liblinearutil import train

    model = train(problem, f"-s {solver} -c 1 -e {tol:.12f} -q")
    w = np.ctypeslib.as_array(model.w, (model.nr_feature,)).copy()
    return (w if model.get_labels()[0] == 1 else -w), 0.0


def seconds_to_get_near(
    fit: Callable[[float], Fitted], excess: Callable[[Fitted], float], tol: float
) -> list[str]:
    """With the loosest tolerance that gets there, from `tol` down by factors of about 3."""
    for step in range(8):
        own = tol * 10 ** (-step / 2)
        before = time.perf_counter()
        fitted = fit(own)
        seconds = time.perf_counter() - before
        if excess(fitted) <= NEAR:
            break
    return [f"{own:.0e}", f"{excess(fitted):.0e}", f"{seconds:.1f}"]


def compare(x: Any, y: Any, intercept: bool) -> None:
    def loss(fitted: Fitted) -> float:
        w, b = fitted
        return float(np.logaddexp(0, (1 - 2 * y) * (x @ w + b)).sum() + w @ w / 2)

    optimum = loss(ours(x, y, intercept, 1e-8))
    fits: dict[str, tuple[Callable[[float], Fitted], float]] = {
        "samebits": (partial(ours, x, y, intercept), 1e-1)
    }
    for solver, tol in (("newton-cg", 1e-6), ("lbfgs", 1e-7), ("sag", 1e-2)):
        fits[f"scikit-learn, {solver}"] = partial(scikit_learn, solver, x, y, intercept), tol
    if not intercept:  # LIBLINEAR would penalise it.
        from liblinear.liblinearutil import problem

        prepared = problem(y, x)
        fits["LIBLINEAR, primal"] = partial(liblinear, 0, prepared), 1e-3
        fits["LIBLINEAR, dual"] = partial(liblinear, 7, prepared), 1.0
    rows = [["Solver", "tol", "Its loss / optimum - 1", "Seconds", "Its time / samebits'"]]
    for name, (fit, tol) in fits.items():
        rows.append([name, *seconds_to_get_near(fit, lambda f: loss(f) / optimum - 1, tol)])
        rows[-1].append(f"{float(rows[-1][3]) / float(rows[1][3]):.1f}")
    title = f"{x.shape[0]:,} rows and columns, {x.nnz / x.shape[0]:.0f} entries a row"
    print_table(f"{title}, {'with' if intercept else 'without'} an intercept", rows)


def run(setting: Setting) -> None:
    import samebits as sb

    x, y = documents(SIZE)
    with sb.using(threads=setting.threads), warnings.catch_warnings(action="ignore"):
        for intercept in (False, True):
            compare(x, y, intercept)
