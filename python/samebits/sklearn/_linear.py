"""Linear models, fitted to their optimum."""

import math
import sys
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.class_weight import compute_class_weight

from .. import _operations
from .._arrays import Array, to_floats
from .._scope import using
from ._base import Estimator, Layers, likeliest, probabilities

LARGEST = sys.float_info.max


def _start(estimator: Estimator) -> Layers | None:
    return estimator._layers() if estimator.warm_start and hasattr(estimator, "coef_") else None


class LogisticRegression(ClassifierMixin, Estimator):  # type: ignore[misc]
    """As `sklearn.linear_model.LogisticRegression`, but it converges on unscaled columns.

    It is `samebits.fit` with l2 = (1 - l1_ratio) / C and l1 = l1_ratio / C, and `model_` is that
    `Model`. `n_jobs` sets the threads. No result depends on them or on `random_state`.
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
        self._check_solver()
        self._check_flags("fit_intercept", "warm_start")
        self._check_fixed("it belongs to liblinear", dual=False, intercept_scaling=1)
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
        with using(threads=None if self.n_jobs is None else effective_n_jobs(self.n_jobs)):
            self.model_ = self._train(
                X,
                codes,
                weight,
                start=_start(self),
                intercept=bool(self.fit_intercept),
                **target,
                **penalties,
            )
        self.coef_, self.intercept_ = self.model_.layers[0]
        self.n_iter_ = np.array([self.model_.summary["iterations"]], np.int32)
        return self

    def decision_function(self, X: Any) -> Array:
        """The margins: one for each row with two classes, and otherwise one for each class."""
        margins = self._margins(X)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        chosen = likeliest(self._margins(X))
        return np.asarray(self.classes_[chosen])

    def predict_proba(self, X: Any) -> Array:
        """Rows by `classes_`."""
        return probabilities(self._margins(X))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.array(_operations.log(self.predict_proba(X)))

    def _penalties(self) -> dict[str, Any]:
        self._check_range("C", sys.float_info.min, math.inf, "above 0")
        if self.l1_ratio is not None or self.penalty == "elasticnet":
            self._check_range("l1_ratio", 0, 1, "from 0 to 1")
        named = {"l2": 0, "l1": 1, None: 0}
        known = self.penalty in (*named, "elasticnet", "deprecated")
        self._check("penalty", known, "'l2', 'l1', 'elasticnet' or None")
        ratio = named.get(self.penalty, self.l1_ratio or 0)
        self._check("l1_ratio", self.l1_ratio in (None, 0, ratio), f"{ratio} with that penalty")
        if self.penalty is None:
            self._check("C", self.C in (1, math.inf), "left out where there is no penalty")
            return {"l2": 0.0}
        return {"l2": (1 - ratio) / self.C, "l1": ratio / self.C}


class Ridge(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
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
        self._check_solver()
        self._check_flags("fit_intercept", "copy_X")
        self._check_fixed("only `samebits.minimize` takes bounds", positive=False)
        X, y, weight = self._training_rows(X, y, sample_weight, multi_output=True, y_numeric=True)
        targets = y.reshape(len(y), -1).T
        alphas = to_floats(self.alpha, "alpha").reshape(-1)
        suits = len(alphas) in (1, len(targets)) and np.all((alphas >= 0) & (alphas <= LARGEST))
        self._check("alpha", suits, "finite and not negative, for all the targets or for each")
        models = [
            self._train(
                X,
                target,
                weight,
                objective="reg:squarederror",
                l2=float(alpha),
                intercept=bool(self.fit_intercept),
            )
            for target, alpha in zip(targets, np.broadcast_to(alphas, len(targets)), strict=True)
        ]
        self.model_ = models[0] if len(models) == 1 else None
        coef = np.concatenate([model.coef for model in models])
        intercept = np.concatenate([model.intercept for model in models])
        self.coef_ = coef[0] if len(models) == 1 else coef
        self.intercept_ = intercept[0] if y.ndim == 1 else intercept
        self.n_iter_ = np.array([model.summary["iterations"] for model in models], np.int32)
        return self

    def predict(self, X: Any) -> Array:
        """One number for each row and target."""
        margins = self._margins(X)
        return margins[:, 0] if np.ndim(self.coef_) == 1 else margins


class PoissonRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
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
        self._check_solver()
        self._check_flags("fit_intercept", "warm_start")
        self._check_range("alpha", 0, LARGEST, "finite and not negative")
        X, y, weight = self._training_rows(X, y, sample_weight, y_numeric=True)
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
        self.coef_, self.intercept_ = self.model_.coef[0], self.model_.intercept[0]
        self.n_iter_ = self.model_.summary["iterations"]
        return self

    def predict(self, X: Any) -> Array:
        """Each row's expected count."""
        return np.array(_operations.exp(self._margins(X)[:, 0]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """D², the share of the Poisson deviance that is explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
