"""Linear models, fitted to their optimum."""

import math
import sys
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.class_weight import compute_class_weight

from .. import _operations
from .._arrays import Array, to_floats
from .._core import Error
from .._messages import warn
from .._scope import using
from ._base import Estimator, Layers, likeliest, probabilities
from ._least_norm import least_norm

LARGEST = sys.float_info.max


def _start(estimator: Estimator) -> Layers | None:
    return estimator._layers() if estimator.warm_start and hasattr(estimator, "coef_") else None


def _with_column(X: Any, value: float) -> Any:
    column = np.full((X.shape[0], 1), float(value))
    return sparse.hstack([X, column], "csr") if sparse.issparse(X) else np.hstack([X, column])


class LogisticRegression(Estimator, linear_model.LogisticRegression):  # type: ignore[misc]
    """As `sklearn.linear_model.LogisticRegression`, but it converges on unscaled columns.

    It is `samebits.fit` with l2 = (1 - l1_ratio) / C and l1 = l1_ratio / C, and `model_` is that
    `Model`. `n_jobs` sets the threads. No result depends on them or on `random_state`. Of the
    solvers, only "liblinear" changes the optimum: it penalises the intercept.
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float | None = None,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model, and returns it."""
        solvers = "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga", "auto"
        self._check_choice("solver", *solvers)
        self._check_flags("fit_intercept", "warm_start", "dual")
        is_liblinear = self.solver == "liblinear"
        self._check("dual", is_liblinear or not self.dual, "False, except with 'liblinear'")
        self._check_range("intercept_scaling", sys.float_info.min, LARGEST, "above 0")
        penalties = self._penalties()
        X, y, weight = self._training_rows(X, y, sample_weight)
        codes = self._encode_classes(y)
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=weight
            )
            weight = (
                by_class[codes] if weight is None else np.where(weight, by_class[codes], 0) * weight
            )
        target = self._class_objective(codes, weight)
        if is_liblinear and len(self.classes_) > 2:
            raise Error(
                "The 'liblinear' solver does not support multiclass classification. Leave solver "
                "out, or wrap the estimator in a OneVsRestClassifier."
            )
        has_column = is_liblinear and self.fit_intercept  # It stands for the intercept.
        with using(threads=None if self.n_jobs is None else effective_n_jobs(self.n_jobs)):
            model = self._train(
                _with_column(X, self.intercept_scaling) if has_column else X,
                codes,
                weight,
                start=None if is_liblinear else _start(self),
                intercept=bool(self.fit_intercept) and not has_column,
                **target,
                **penalties,
            )
        coef, intercept = model.layers[0]
        if not (has_column or penalties.get("l1")):
            coef, intercept = least_norm(model, X, weight, penalties["l2"], self.fit_intercept)
        if has_column:
            coef, intercept = coef[:, :-1], coef[:, -1] * self.intercept_scaling
        dtype = float if is_liblinear else X.dtype
        self.model_ = None if has_column else model
        self.coef_, self.intercept_ = coef.astype(dtype), intercept.astype(dtype)
        self.n_iter_ = np.array([model.summary["iterations"]], np.int32)
        return self

    def decision_function(self, X: Any) -> Array:
        """The margins: one for each row with two classes, and otherwise one for each class."""
        margins, dtype = self._margins(X)
        return np.asarray(margins[:, 0] if margins.shape[1] == 1 else margins, dtype)

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        chosen = likeliest(self._margins(X)[0])
        return np.asarray(self.classes_[chosen])

    def predict_proba(self, X: Any) -> Array:
        """Rows by `classes_`."""
        margins, dtype = self._margins(X)
        return np.asarray(probabilities(margins), dtype)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.array(_operations.log(self.predict_proba(X)))

    def set_callbacks(self, *callbacks: Any) -> Self:
        """The engine calls none, so this only warns. `verbose` shows the progress."""
        warn(
            ["LogisticRegression: scikit-learn's callbacks are not supported, and will be ignored"]
        )
        return self

    def _penalties(self) -> dict[str, Any]:
        self._check_range("C", sys.float_info.min, math.inf, "above 0")
        if self.l1_ratio is not None or self.penalty == "elasticnet":
            self._check_range("l1_ratio", 0, 1, "from 0 to 1")
        named = {"l2": 0, "l1": 1, None: 0}
        known = self.penalty in (*named, "elasticnet", "deprecated")
        self._check("penalty", known, "'l2', 'l1', 'elasticnet' or None")
        ratio = named.get(self.penalty, self.l1_ratio or 0)
        if self.l1_ratio not in (None, 0, ratio):
            # These have the phrases by which programs filter scikit-learn's warnings.
            warn([
                f"Inconsistent values: penalty={self.penalty} with l1_ratio={self.l1_ratio}. The "
                "l1_ratio parameter is only used when penalty is 'elasticnet'. Got "
                f"(penalty={self.penalty}), which is what counts."
            ])  # fmt: skip
        if self.penalty is None:
            if self.C not in (1, math.inf):
                warn([f"Setting penalty=None will ignore the C of {self.C}"])
            return {"l2": 0.0}
        return {"l2": (1 - ratio) / self.C, "l1": ratio / self.C}


class Ridge(Estimator, linear_model.Ridge):  # type: ignore[misc]
    """As `sklearn.linear_model.Ridge`. `X` is never changed, whatever `copy_X` says.

    It is `samebits.fit` with l2 = alpha for each target. With one, `model_` is that `Model`.
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        solver: str = "lbfgs",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model to one target or a column of each, and returns it."""
        solvers = "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"
        self._check_choice("solver", *solvers)
        self._check_flags("fit_intercept", "copy_X", "positive")
        X, y, weight = self._training_rows(X, y, sample_weight, multi_output=True, y_numeric=True)
        targets = y.reshape(len(y), -1).T
        alphas = to_floats(self.alpha, "alpha").reshape(-1)
        is_finite = np.all((alphas >= 0) & (alphas <= LARGEST))
        self._check("alpha", is_finite, "finite and not negative")
        wanted = (
            "one number, or one for each target. Number of targets and number of penalties do not "
            f"correspond: {len(alphas)} != {len(targets)}"
        )
        self._check("alpha", len(alphas) in (1, len(targets)), wanted)
        models, layers = [], []
        for target, alpha in zip(targets, np.resize(alphas, len(targets)).tolist(), strict=True):
            options: dict[str, Any] = {"l2": alpha, "intercept": bool(self.fit_intercept)}
            options |= {"objective": "reg:squarederror", "positive": self.positive}
            model = self._train(X, target, weight, **options)
            models.append(model)
            if self.positive:
                layers.append(model.layers[0])
            else:
                layers.append(least_norm(model, X, weight, alpha, self.fit_intercept))
        self.model_ = models[0] if len(models) == 1 else None
        coef, intercept = (
            np.concatenate(each, dtype=X.dtype) for each in zip(*layers, strict=True)
        )
        self.coef_ = coef[0] if len(models) == 1 else coef
        self.intercept_ = intercept[0] if y.ndim == 1 else intercept
        self.n_iter_ = np.array([model.summary["iterations"] for model in models], np.int32)
        self.solver_ = "lbfgs" if self.solver == "auto" else self.solver
        return self

    def predict(self, X: Any) -> Array:
        """One number for each row and target."""
        margins, dtype = self._margins(X)
        return np.asarray(margins[:, 0] if np.ndim(self.coef_) == 1 else margins, dtype)


class PoissonRegressor(Estimator, linear_model.PoissonRegressor):  # type: ignore[misc]
    """As `sklearn.linear_model.PoissonRegressor`, but it converges on unscaled columns.

    It is `samebits.fit` with l2 = alpha * sum(sample_weight), and `model_` is that `Model`.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int | None = None,
        tol: float | None = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model, and returns it."""
        self._check_choice("solver", "lbfgs", "newton-cholesky", "auto")
        self._check_flags("fit_intercept", "warm_start")
        self._check_range("alpha", 0, LARGEST, "finite and not negative")
        X, y, weight = self._training_rows(X, y, sample_weight, y_numeric=True)
        self._check_counts(y)
        total = len(y) if weight is None else math.fsum(weight)
        self.model_ = self._train(
            X,
            y,
            weight,
            objective="count:poisson",
            start=_start(self),
            l2=self.alpha * total,
            intercept=bool(self.fit_intercept),
        )
        layer = least_norm(self.model_, X, weight, self.alpha * total, self.fit_intercept)
        self.coef_, self.intercept_ = (each.astype(X.dtype)[0] for each in layer)
        self.n_iter_ = self.model_.summary["iterations"]
        return self

    def predict(self, X: Any) -> Array:
        """Each row's expected count."""
        margins, dtype = self._margins(X)
        return np.array(_operations.exp(margins[:, 0]), dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """D², the share of the Poisson deviance that is explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1))
