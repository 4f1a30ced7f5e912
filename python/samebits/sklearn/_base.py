"""What the estimators share."""

import math
import numbers
import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _core, _operations
from .._arrays import Array, to_floats
from .._core import Error
from .._fit import train
from .._messages import set_fields, warn
from .._model import Model
from .._tables import is_sparse, matrix_table, sparse_table, spelled
from .._tracing import PASSING, tracing

# Each layer's coefficients, outputs by inputs, and its intercepts.
Layers = Sequence[tuple[Any, Any]]

_ACCEPTED = {"accept_sparse": ["csr", "csc", "coo"], "dtype": [np.float64, np.float32]}


class Estimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's `locals()`."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _check(self, name: str, holds: Any, wanted: str) -> None:
        if not holds:
            value = getattr(self, name)
            raise Error(f"{type(self).__name__}: {name} is {value!r}, but must be {wanted}")

    def _check_range(self, name: str, low: float, high: float, wanted: str) -> None:
        value = getattr(self, name)
        self._check(name, isinstance(value, numbers.Real) and low <= float(value) <= high, wanted)

    def _check_flags(self, *names: str) -> None:
        for name in names:
            self._check(name, isinstance(getattr(self, name), (bool, np.bool_)), "True or False")

    def _check_fixed(self, reason: str, **values: Any) -> None:
        """For the arguments of methods that the engine does not have."""
        for name, value in values.items():
            self._check(name, np.array_equal(getattr(self, name), value), f"{value!r}: {reason}")

    def _check_solver(self) -> None:
        wanted = "'lbfgs', the only one here, which takes every penalty. Leave it out."
        self._check("solver", self.solver in ("lbfgs", "auto"), wanted)

    def _training_rows(
        self, X: Any, y: Any, sample_weight: Any, **options: Any
    ) -> tuple[Array, Array, Array | None]:
        X, y = validate_data(self, X, y, **_ACCEPTED, **options)
        y, rows = dense(y), X.shape[0]
        if sample_weight is None:
            return X, y, None
        weight = to_floats(sample_weight, "sample_weight")
        if weight.shape not in ((), (rows,)):
            raise Error(f"sample_weight has the shape {weight.shape}, but X has {rows} rows")
        if not np.all((weight >= 0) & (weight < math.inf)):
            raise Error("sample_weight must be finite, and not negative")
        if not weight.any():
            raise Error("sample_weight must have a weight that is not zero")
        return X, y, np.broadcast_to(weight, rows)

    def _encode_classes(self, y: Array) -> Array:
        if y.dtype.kind not in "biuU" and not isinstance(y[0], str):  # Those are always classes.
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return np.asarray(codes)

    def _class_objective(self, codes: Array, weight: Array | None) -> dict[str, Any]:
        present = codes if weight is None else codes[weight > 0]
        if len(present) == 0 or present.min() == present.max():
            raise Error(
                "the rows that have weight hold only one class, so there is nothing to tell apart"
            )
        objective = "binary:logistic" if len(self.classes_) == 2 else "multi:softprob"
        return {"objective": objective, "classes": [spelled(name) for name in self.classes_]}

    def _train(
        self,
        X: Array,
        y: Array,
        weight: Array | None,
        *,
        objective: str,
        classes: Sequence[str] = (),
        start: Layers | None = None,
        **fields: Any,
    ) -> Model:
        started = time.perf_counter()
        options = _core.FitOptions()
        set_fields(
            options, fields | {"objective": objective, "tol": self.tol, "max_iter": self.max_iter}
        )
        data = sparse_table(X, "X") if is_sparse(X) else matrix_table(X, "X")
        if not is_sparse(X) and hasattr(self, "feature_names_in_") and all(self.feature_names_in_):
            data.names, data.named = list(self.feature_names_in_), True
        if start is not None:
            layers = [(to_floats(w, "coef_"), to_floats(b, "intercept_")) for w, b in start]
            outputs = len(classes) if len(classes) > 2 else y.size // len(y)
            widths = [X.shape[1], *options.hidden, outputs]
            wanted = [((b, a), (b,)) for a, b in pairwise(widths)]
            if [(w.shape, b.shape) for w, b in layers] != wanted:
                raise Error(
                    "warm_start needs the same features, layers and classes as the last fit"
                )
            options.init = _core.Model.from_layers(
                objective, data.names, options.activation, layers
            )
        labels = matrix_table(y.reshape(len(y), -1), "y")
        weights = None if weight is None else matrix_table(weight[:, None], "sample_weight")
        verbose = bool(getattr(self, "verbose", False))
        run = partial(_core.fit, data, labels, weights, list(classes))
        model = train(run, options, started, False, verbose)
        summary = model.summary
        notes = [note for note in summary["warnings"] if not note.startswith("dropped")]
        status = summary["status"]
        if status == "not_finite":
            raise Error(notes[-1])
        if status.startswith("max_"):
            notes.append(f"the fit stopped at its limit, after {summary['iterations']} iterations")
        warn(notes, UserWarning if status == "converged" else ConvergenceWarning)
        return model

    def _margins(self, X: Any, activation: str = "identity") -> Array:
        """Rows by outputs, by the operations with which a `Model` predicts."""
        check_is_fitted(self)
        rows: Any = validate_data(self, X, reset=False, **_ACCEPTED)
        if is_sparse(rows):
            layers = [
                (to_floats(w, "coef_"), to_floats(b, "intercept_")) for w, b in self._layers()
            ]
            model = Model(_core.Model.from_layers("reg:squarederror", [], activation, layers))
            return model.predict(rows).reshape(rows.shape[0], -1)
        with tracing(PASSING):
            for depth, (weights, intercepts) in enumerate(self._layers()):
                if depth > 0 and activation != "identity":
                    rows = getattr(_operations, activation)(rows)
                products = _operations.matmul(
                    to_floats(weights, "coef_"), _operations.transpose(rows)
                )
                rows = (products + np.reshape(intercepts, (-1, 1))).T
        return np.array(rows)

    def _layers(self) -> Layers:
        return [(np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_))]


def dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def probabilities(margins: Array) -> Array:
    """A column for each class."""
    if margins.shape[1] == 1:
        return np.array(_operations.sigmoid(np.column_stack([-margins, margins])))
    return np.array(_operations.softmax(margins))


def likeliest(margins: Array) -> Array:
    """Each row's class number."""
    return np.asarray(margins[:, 0] > 0 if margins.shape[1] == 1 else margins.argmax(axis=1), int)
