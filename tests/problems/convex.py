"""Small convex fits that are made to be hard, and a careful Newton solver to check them by."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from support import row_losses

OBJECTIVES = [
    "reg:squarederror",
    "binary:logistic",
    "multi:softprob",
    "count:poisson",
    "reg:gamma",
    "reg:tweedie",
    "reg:pseudohubererror",
]


@dataclass
class Problem:
    x: np.ndarray
    y: np.ndarray
    options: dict

    def terms(self, joined):
        """The loss, with the penalties, and the rows' margins and slopes. Wider than f64."""
        w, options = joined[:, :-1].astype(np.longdouble), self.options
        z = self.x @ w.T + joined[:, -1]
        with np.errstate(all="ignore"):
            losses, slopes = row_losses(options["objective"], z, self.y)
        penalty = options["l2"] / 2 * (w**2).sum() + options["l1"] * abs(w).sum()
        return (options["weight"] @ losses + penalty) / options["weight"].sum(), z, slopes

    def loss(self, joined):
        return float(self.terms(joined)[0])


def generate(seed):
    """Column scales from 1e-6 to 1e6, shifts, collinear columns, outliers, skewed weights, rare
    levels, more columns than rows, and any mix of penalties."""
    rng = np.random.default_rng(seed)

    def maybe(chance=0.3):
        return rng.random() < chance

    objective = OBJECTIVES[seed % len(OBJECTIVES)]
    rows, columns = int(rng.choice([8, 20, 60, 150, 400])), int(rng.choice([1, 3, 8, 20, 45]))
    x = rng.normal(size=(rows, columns))
    if maybe():
        x = x * 10.0 ** rng.uniform(-5, -1) + rng.normal(size=(rows, 1))
    if maybe() and columns > 2:
        x[:, 0] = x[:, 1] - maybe(0.5) * 2 * x[:, 2]
    if maybe():
        shares = rng.dirichlet(np.full(8, 0.4))
        x = np.column_stack([np.eye(8)[rng.choice(8, rows, p=shares)], x])
    z = np.clip(x @ rng.normal(size=(x.shape[1], 3)) / np.sqrt(x.shape[1]), -4, 4)
    z *= rng.choice([0.3, 1, 2])
    noise = rng.gumbel(size=z.shape)
    y = {
        "reg:squarederror": z[:, 0] + noise[:, 0] * 10 ** rng.uniform(-4, 0),
        "binary:logistic": z[:, 0] + noise[:, 0] > noise[:, 1],
        "multi:softprob": (z + noise).argmax(axis=1),
        "count:poisson": rng.poisson(np.exp(z[:, 0])),
        "reg:gamma": rng.gamma(2, np.exp(z[:, 0])),
        "reg:tweedie": rng.gamma(rng.poisson(np.exp(z[:, 0])), 2),
        "reg:pseudohubererror": z[:, 0] + rng.standard_cauchy(rows),
    }[objective].astype(float)
    y[:3] = {"binary:logistic": [0, 1, 1], "multi:softprob": [0, 1, 2]}.get(objective, y[:3] + 1)
    if objective.startswith("reg") and maybe():
        y *= 10 ** rng.uniform(-3, 4)
    if maybe():
        x[rng.integers(rows), rng.integers(x.shape[1])] *= 10 ** rng.uniform(1, 4)
    if maybe():
        x += rng.normal(size=x.shape[1]) * 10 ** rng.uniform(0, 4, x.shape[1])
    if maybe(0.6):
        x *= 10 ** rng.uniform(-6, 6, x.shape[1])
    options = {
        "objective": objective,
        "weight": np.exp(rng.normal(0, 3, rows)) if maybe() else np.ones(rows),
        "l2": maybe(0.55) * 10 ** rng.uniform(-4, 2),
        "l1": maybe(0.5) * 10 ** rng.uniform(-3, 1.5),
        "intercept": not maybe(0.1),
    }
    return Problem(x, y, options)


def _lasso(a, b, w, l1):
    """The minimum of |a(v - w) - b|^2 / 2 + l1'|v|, by a search over the signs of v."""
    v, signs = w.copy(), np.sign(w)
    for _ in range(6 * len(w)):
        free = (signs != 0) | (l1 == 0)
        q, r = np.linalg.qr(a[:, free])
        pull = solve_triangular(r, (l1 * signs)[free], trans="T")
        step = np.zeros_like(v)
        step[free] = solve_triangular(r, q.T @ (b - a @ (v - w)) - pull)
        crossing = (l1 > 0) & ((v + step) * signs < 0)
        if crossing.any():
            first = np.flatnonzero(crossing)[np.argmin(-v[crossing] / step[crossing])]
            v -= v[first] / step[first] * step
            v[first] = signs[first] = 0
            continue
        v += step
        slopes = a.T @ (a @ (v - w) - b)
        excess = np.where(free, 0, (abs(slopes) - l1 * (1 + 1e-9)) / np.linalg.norm(a, axis=0))
        if excess.max() <= 0:
            break
        signs[excess.argmax()] = -np.sign(slopes[excess.argmax()])
    return v


def _curvature_roots(problem, z, slopes):
    """For each row, F with F'F its Hessian, and the r with F'r its slopes."""
    objective, y = problem.options["objective"], problem.y[:, None]
    if objective.startswith("multi"):
        p = np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True)).clip(1e-200)
        return np.sqrt(p)[:, :, None] * (np.eye(z.shape[1]) - p[:, None, :]), slopes / np.sqrt(p)
    with np.errstate(all="ignore"):
        h = {
            "reg:squarederror": np.ones_like(z),
            "binary:logistic": 0.25 / np.cosh(z / 2) ** 2,
            "count:poisson": np.exp(z),
            "reg:gamma": y * np.exp(-z),
            "reg:tweedie": (np.exp(z / 2) + np.where(y > 0, y * np.exp(-z / 2), 0)) / 2,
            "reg:pseudohubererror": np.hypot(1, z - y) ** -3,
        }[objective]
    roots = np.sqrt(np.maximum(h, 1e-9 * abs(slopes)).clip(1e-200))
    return roots[:, :, None], slopes / roots


def least_loss(problem, joined, least_curvature=1e-18):
    """As low as damped Newton's steps get from these parameters, with least squares by QR.

    A direction with less than the least curvature, beside the diagonal, is hardly followed."""
    options, outputs = problem.options, len(joined)
    centre = np.average(problem.x, 0, options["weight"]) * options["intercept"]
    x = np.column_stack([problem.x - centre, np.full(len(problem.x), options["intercept"])])
    is_weight = np.tile(np.arange(x.shape[1]) < x.shape[1] - 1, outputs)
    root_weight = np.sqrt(options["weight"])[:, None]
    for _ in range(60):
        loss, z, slopes = problem.terms(joined)
        roots, residuals = _curvature_roots(problem, z, slopes)
        a = np.einsum("iak,ij->iakj", roots.astype(float), x * root_weight).reshape(z.size, -1)
        w, l2 = joined.ravel(), options["l2"] * is_weight
        ridge = np.sqrt(l2 + least_curvature * (a**2).sum(axis=0) + 1e-100)
        b = np.append(-(residuals * root_weight).astype(float), -l2 * w / ridge)
        step = _lasso(np.vstack([a, np.diag(ridge)]), b, w, options["l1"] * is_weight) - w
        step = step.reshape(joined.shape)
        if outputs > 1:  # What moves all the classes alike changes only the penalties.
            step -= step.mean(axis=0) * (
                ~is_weight[: x.shape[1]] | (options["l1"] + options["l2"] == 0)
            )
        step[:, -1] -= step[:, :-1] @ centre
        trials = [joined + share * step for share in 0.25 ** np.arange(-1, 9)]
        losses = np.nan_to_num([problem.loss(trial) for trial in trials], nan=np.inf)
        if not losses.min() < loss - 1e-13 * abs(loss):
            break
        joined = trials[losses.argmin()]
    return problem.loss(joined)
