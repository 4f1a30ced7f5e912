"""Stacks of dense layers, trained on all the rows by preconditioned L-BFGS."""

import numbers
import sys
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_random_state, column_or_1d

from .. import _operations
from .._arrays import Array, to_floats
from .._core import Error
from ._base import Estimator, Layers, dense, likeliest, probabilities

_ACTIVATIONS = {"identity": "identity", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
_OF_STOCHASTIC_SOLVERS = {
    "batch_size": "auto",
    "learning_rate": "constant",
    "learning_rate_init": 0.001,
    "power_t": 0.5,
    "momentum": 0.9,
    "nesterovs_momentum": True,
    "early_stopping": False,
    "validation_fraction": 0.1,
    "beta_1": 0.9,
    "beta_2": 0.999,
    "epsilon": 1e-8,
    "n_iter_no_change": 10,
}


def _distinct_rows(X: Array, y: Array, weight: Array | None) -> tuple[Array, Array, Array]:
    """In the order of their bytes, each once, with its total weight.

    A network's path magnifies any change of rounding. This way it depends neither on the order of
    the rows, nor on whether a row is repeated or has that weight.
    """
    rows = np.column_stack([X, y.astype(float)])
    rows = np.add(rows, 0.0, order="C")  # -0 becomes 0.
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    weight = np.ones(len(rows)) if weight is None else weight
    order = np.argsort(weight, kind="stable")
    order = order[np.argsort(keys[order], kind="stable")]
    keys = keys[order]
    is_first = np.concatenate([[True], keys[1:] != keys[:-1]])
    return X[order[is_first]], y[order[is_first]], np.bincount(is_first.cumsum() - 1, weight[order])


class _Network(Estimator):
    def _check_arguments(self) -> None:
        self._check_solver()
        self._check_flags("warm_start", "shuffle")
        self._check_fixed("it belongs to sgd or adam", **_OF_STOCHASTIC_SOLVERS)
        self._check("activation", self.activation in _ACTIVATIONS, f"one of {[*_ACTIVATIONS]}")
        self._check_range("alpha", 0, sys.float_info.max, "finite and not negative")

    def _fit(self, X: Array, y: Array, weight: Array | None, **target: Any) -> Self:
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        seed = self.random_state or 0
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        model = self._train(
            *_distinct_rows(dense(X), y, weight),
            start=self._layers() if self.warm_start and hasattr(self, "coefs_") else None,
            hidden=hidden,
            activation=_ACTIVATIONS[self.activation] if hidden else None,
            l2=self.alpha,
            seed=seed,
            max_eval=self.max_fun,
            **target,
        )
        self.model_ = model if y.size == len(y) else None
        self.coefs_ = [weights.T.copy() for weights, _ in model.layers]
        self.intercepts_ = [intercepts for _, intercepts in model.layers]
        self.n_layers_, self.n_outputs_ = len(hidden) + 2, len(self.intercepts_[-1])
        self.n_iter_, self.loss_ = model.summary["iterations"], model.summary["loss"]
        return self

    def _layers(self) -> Layers:
        return [(w.T, b) for w, b in zip(self.coefs_, self.intercepts_, strict=True)]

    def _outputs(self, X: Any) -> Array:
        return self._margins(X, _ACTIVATIONS[self.activation])


class MLPClassifier(ClassifierMixin, _Network):  # type: ignore[misc]
    """As `sklearn.neural_network.MLPClassifier` with solver="lbfgs". It needs no scaled columns.

    `random_state=None` is the seed 0, and no result depends on the order of the rows. `max_iter`
    is by default 1,000. Unless the target is multilabel, `model_` is a `samebits.Model`.
    """

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "lbfgs",
        alpha: float = 0.0001,
        batch_size: Any = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float | None = None,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the network to classes or to columns of indicators, and returns it."""
        self._check_arguments()
        X, y, weight = self._training_rows(X, y, sample_weight, multi_output=True)
        before = getattr(self, "classes_", None) if self.warm_start else None
        if y.ndim == 2 and type_of_target(y) == "multilabel-indicator":
            self.classes_, self._multilabel = np.arange(y.shape[1]), True
            labels, target = to_floats(y, "y"), {"objective": "binary:logistic"}
        else:
            labels, self._multilabel = self._encode_classes(column_or_1d(y, warn=True)), False
            target = self._class_objective(labels, weight)
        if before is not None and not np.array_equal(before, self.classes_):
            self.classes_ = before
            raise Error("warm_start needs the same classes as the last fit")
        self.out_activation_ = "logistic" if target["objective"] == "binary:logistic" else "softmax"
        return self._fit(X, labels, weight, **target)

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class, or its indicators."""
        margins = self._outputs(X)
        return np.asarray(
            (margins > 0).astype(int) if self._multilabel else self.classes_[likeliest(margins)]
        )

    def predict_proba(self, X: Any) -> Array:
        """Rows by `classes_`."""
        margins = self._outputs(X)
        if not self._multilabel:
            return probabilities(margins)
        # scikit-learn takes a 0 or a 1 here for an indicator, so they are rounded inwards.
        return np.array(_operations.clip(_operations.sigmoid(margins), 2.0**-1074, 1 - 2.0**-53))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.array(_operations.log(self.predict_proba(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class MLPRegressor(MultiOutputMixin, RegressorMixin, _Network):  # type: ignore[misc]
    """As `sklearn.neural_network.MLPRegressor` with solver="lbfgs". It needs no scaled columns.

    `random_state=None` is the seed 0, and no result depends on the order of the rows. `max_iter`
    is by default 1,000. With one target, `model_` is a `samebits.Model`.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "lbfgs",
        alpha: float = 0.0001,
        batch_size: Any = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float | None = None,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the network to one target or a column of each, and returns it."""
        self._check_arguments()
        self._check(
            "loss", self.loss in ("squared_error", "poisson"), "'squared_error' or 'poisson'"
        )
        X, y, weight = self._training_rows(X, y, sample_weight, multi_output=True, y_numeric=True)
        counts = self.loss == "poisson"
        self.out_activation_ = "exp" if counts else "identity"
        return self._fit(X, y, weight, objective="count:poisson" if counts else "reg:squarederror")

    def predict(self, X: Any) -> Array:
        """One number for each row and target."""
        outputs = self._outputs(X)
        if self.out_activation_ == "exp":
            outputs = np.array(_operations.exp(outputs))
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs
