"""Minibatch training of a network, by SGD with momentum or by Adam.

The random draws are those that scikit-learn makes, so a run follows its original up to rounding.
They are integers and exact fractions, and all other arithmetic is the engine's.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_random_state

from .. import _operations as ops
from .._arrays import Array, to_floats
from .._compile import compile
from .._core import Error
from .._messages import warn
from .._transforms import grad
from ._base import dense, forward

_EPOCHS, _TOLERANCE, _BATCH = 200, 1e-4, 200  # scikit-learn's defaults.

# By the output's activation: each row's losses, from its margins and its labels.
_LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "identity": lambda z, y: ops.square(z - y) / 2,
    "exp": lambda z, y: ops.exp(z) - y + y * (ops.log(ops.where(y > 0, y, 1.0)) - z),
    "logistic": lambda z, y: ops.softplus(z) - y * z,
    "softmax": lambda z, y: y * (ops.logsumexp(z, axis=1, keepdims=True) - z),
}


def _momentum(slope: Any, velocity: Any, unused: Any, rates: Any) -> tuple[Any, Any, Any]:
    velocity = rates[1] * velocity - rates[0] * slope
    return velocity, velocity, unused


def _nesterov(slope: Any, velocity: Any, unused: Any, rates: Any) -> tuple[Any, Any, Any]:
    velocity = _momentum(slope, velocity, unused, rates)[0]
    return _momentum(slope, velocity, unused, rates)[0], velocity, unused


def _adam(slope: Any, mean: Any, square: Any, rates: Any) -> tuple[Any, Any, Any]:
    mean = rates[1] * mean + (1 - rates[1]) * slope
    square = rates[2] * square + (1 - rates[2]) * ops.square(slope)
    return -rates[0] * mean / (ops.sqrt(square) + rates[3]), mean, square


@cache
def _compiled_step(activation: str, output: str, rule: Callable[..., Any]) -> Callable[..., Any]:
    """Parameters are each layer's weights and then its intercepts. Each has two moments."""

    def losses(parameters: Any, X: Any, y: Any, weight: Any, alpha: Any) -> tuple[Any, Any]:
        layers = [(w.T, b) for w, b in zip(parameters[::2], parameters[1::2], strict=True)]
        fit = ops.sum(weight[:, None] * _LOSSES[output](forward(layers, X, activation), y))
        penalty = alpha / 2 * sum(ops.sum(ops.square(w)) for w in parameters[::2])
        # scikit-learn descends the sum of the targets' squared errors, and reports their mean.
        reported = fit / y.shape[1] if output == "identity" else fit
        return (fit + penalty) / ops.sum(weight), (reported + penalty) / ops.sum(weight)

    def step(parameters: Any, moments: Any, rates: Any, *batch: Any) -> Any:
        slopes = grad(lambda at: losses(at, *batch)[0])(parameters)
        updates = [rule(slope, *pair, rates) for slope, pair in zip(slopes, moments, strict=True)]
        moved = [at + update[0] for at, update in zip(parameters, updates, strict=True)]
        return moved, [update[1:] for update in updates], losses(parameters, *batch)[1]

    return compile(step)


class Training:
    """One call of `fit` or `partial_fit`. All that outlasts it is kept in the estimator."""

    def __init__(self, network: Any, solver: str, activation: str) -> None:
        self._network, self._is_adam, self._activation = network, solver == "adam", activation
        self._draws = check_random_state(
            0 if network.random_state is None else network.random_state
        )
        self._tolerance = _TOLERANCE if network.tol is None else network.tol
        rule = _adam if self._is_adam else _nesterov if network.nesterovs_momentum else _momentum
        self._step = _compiled_step(activation, network.out_activation_, rule)

    def draw_layers(self, widths: list[int]) -> None:
        """Glorot's uniform weights."""
        network = self._network
        network.coefs_, network.intercepts_ = [], []
        for inputs, outputs in pairwise(widths):
            limit = math.sqrt((2 if self._activation == "sigmoid" else 6) / (inputs + outputs))
            drawn = 2 * limit * self._draws.random_sample((inputs + 1, outputs)) - limit
            network.coefs_.append(drawn[:-1])
            network.intercepts_.append(drawn[-1])

    def run(self, X: Any, y: Array, weight: Array, is_partial: bool) -> None:
        network = self._network
        self._resume(is_partial)
        rows, held_out = (X, y, weight), None
        if network.early_stopping:
            rows, held_out = self._split(*rows)
        epochs = 1 if is_partial else _EPOCHS if network.max_iter is None else network.max_iter
        order, size = np.arange(len(rows[1])), self._batch_size(len(rows[1]))
        best, network.n_iter_ = self._parameters, 0
        while network.n_iter_ < epochs:
            if network.shuffle:
                order = order[self._draws.permutation(len(order))]
            self._epoch(rows, [order[at : at + size] for at in range(0, len(order), size)])
            if self._has_improved(held_out) or held_out is None:
                best = self._parameters
            if self._is_finished():
                break
        else:
            if not is_partial:
                warn([f"the fit stopped at its limit, after {epochs} epochs"], ConvergenceWarning)
        if not all(np.isfinite(each).all() for each in best):
            raise Error(
                "Solver produced non-finite parameter weights. Scale the columns, or lower "
                "learning_rate_init."
            )
        network.coefs_, network.intercepts_ = ([*map(np.array, best[i::2])] for i in (0, 1))

    def _resume(self, is_partial: bool) -> None:
        network = self._network
        layers = zip(network.coefs_, network.intercepts_, strict=True)
        self._parameters = [to_floats(each, "coefs_") for layer in layers for each in layer]
        if not (is_partial and hasattr(network, "_optimizer")):
            network._optimizer = SimpleNamespace(
                learning_rate=float(network.learning_rate_init),
                moments=[(np.zeros_like(each),) * 2 for each in self._parameters],
                decays=(1.0, 1.0),  # Adam's betas, to the power of its steps.
            )
        self._state = network._optimizer
        if not hasattr(network, "loss_curve_"):
            network.loss_curve_, network.t_, network._no_improvement_count = [], 0, 0
        if not network.early_stopping:
            network.validation_scores_ = network.best_validation_score_ = None
            if getattr(network, "best_loss_", None) is None:
                network.best_loss_ = math.inf
        elif getattr(network, "validation_scores_", None) is None:
            network.validation_scores_, network.best_validation_score_ = [], -math.inf
            network.best_loss_ = None

    def _split(self, X: Any, y: Array, weight: Array) -> tuple[Any, Any]:
        is_binary = is_classifier(self._network) and y.shape[1] == 1
        parts = train_test_split(
            X,
            y,
            weight,
            test_size=self._network.validation_fraction,
            random_state=self._draws,
            stratify=y.astype(bool) if is_binary else None,
        )
        if len(parts[-1]) < 2:
            raise Error("The validation set is too small. Raise validation_fraction, or add rows.")
        return parts[::2], parts[1::2]

    def _batch_size(self, rows: int) -> int:
        size = self._network.batch_size
        if size != "auto" and size > rows:
            warn([f"batch_size is {size}, but there are only {rows} rows to train on"])
        return _BATCH if size == "auto" else int(size)

    def _rates(self) -> Array:
        network, state = self._network, self._state
        if not self._is_adam:
            return np.array([state.learning_rate, network.momentum])
        first, second = state.decays = (
            state.decays[0] * network.beta_1,
            state.decays[1] * network.beta_2,
        )
        rate = state.learning_rate * math.sqrt(1 - second) / (1 - first)
        return np.array([rate, network.beta_1, network.beta_2, network.epsilon])

    def _epoch(self, rows: tuple[Any, Array, Array], batches: list[Array]) -> None:
        network, state, (X, y, weight) = self._network, self._state, rows
        total, alpha = 0.0, np.array(network.alpha, float)
        for batch in (batch for batch in batches if weight[batch].any()):
            arrays = to_floats(dense(X[batch]), "X"), y[batch], weight[batch], alpha
            self._parameters, moments, loss = self._step(
                self._parameters, state.moments, self._rates(), *arrays
            )
            state.moments = [tuple(map(np.asarray, pair)) for pair in moments]
            total += float(loss) * len(batch)
        self._parameters = [*map(np.asarray, self._parameters)]
        network.n_iter_, network.t_ = network.n_iter_ + 1, network.t_ + len(y)
        network.loss_ = total / len(y)
        network.loss_curve_.append(network.loss_)
        if network.verbose:
            print(f"Iteration {network.n_iter_}, loss = {network.loss_:.8f}")
        if not self._is_adam and network.learning_rate == "invscaling":
            decay = float(ops.pow(network.t_ + 1.0, float(network.power_t)))
            state.learning_rate = network.learning_rate_init / decay

    def _has_improved(self, held_out: Any) -> bool:
        """Notes the epoch's score, or else its loss, and counts those that gain too little."""
        network = self._network
        if held_out is None:
            gain = network.best_loss_ - network.loss_
            network.best_loss_ = min(network.best_loss_, network.loss_)
        else:
            network.validation_scores_.append(score := self._score(*held_out))
            gain = score - network.best_validation_score_
            network.best_validation_score_ = max(network.best_validation_score_, score)
        is_idle = gain < self._tolerance
        network._no_improvement_count = network._no_improvement_count + 1 if is_idle else 0
        return bool(gain > 0)

    def _is_finished(self) -> bool:
        network, state = self._network, self._state
        if network._no_improvement_count <= network.n_iter_no_change:
            return False
        if self._is_adam or network.learning_rate != "adaptive" or state.learning_rate <= 1e-6:
            return True
        state.learning_rate, network._no_improvement_count = state.learning_rate / 5, 0
        return False

    def _score(self, X: Any, y: Array, weight: Array) -> float:
        """The accuracy, or the mean of the targets' R²."""
        parameters, output = self._parameters, self._network.out_activation_
        layers = [(w.T, b) for w, b in zip(parameters[::2], parameters[1::2], strict=True)]
        z = np.asarray(forward(layers, to_floats(dense(X), "X"), self._activation))

        def mean(columns: Any) -> Any:
            return ops.sum(weight[:, None] * columns, axis=0) / ops.sum(weight)

        if not np.isfinite(z).all():
            return math.nan
        if is_classifier(self._network):
            is_right = z.argmax(1) == y.argmax(1) if output == "softmax" else ((z > 0) == y).all(1)
            return float(mean(1.0 * is_right[:, None])[0])
        error = mean(ops.square((ops.exp(z) if output == "exp" else ops.asarray(z)) - y))
        spread = mean(ops.square(y - mean(y)))
        return float(
            ops.mean(ops.where(spread > 0, 1 - error / spread, ops.where(error > 0, 0.0, 1.0)))
        )
