"""Where collinear columns leave many optima, scikit-learn's solvers find the one of least norm."""

from typing import Any

import numpy as np

from .. import _operations as ops
from .._arrays import Array, to_floats
from .._model import Model
from .._tables import is_sparse
from ._base import dense

_MOST_WORK = 2**30  # Rows times columns times the rank. It takes a few seconds.


def least_norm(
    model: Model, X: Any, weight: Array | None, l2: float, has_intercept: bool
) -> tuple[Array, Array]:
    """The coefficients and intercepts of a fit without an L1 term, less what no row depends on."""
    coef, intercept = model.layers[0]
    is_collinear = any("collinear" in note for note in model.summary["warnings"])
    is_wide = X.shape[0] <= X.shape[1]
    if not (is_collinear or is_wide) or X.shape[0] * X.shape[1] * min(X.shape) > _MOST_WORK:
        return coef, intercept
    entries = to_floats(X.data if is_sparse(X) else X, "X")
    if l2 > 1e-9 * float(ops.sum(ops.square(entries))):  # The penalty has settled it.
        return coef, intercept
    rows = to_floats(dense(X), "X")[slice(None) if weight is None else weight > 0]
    centre = np.asarray(ops.mean(rows, axis=0)) * has_intercept
    rows = rows - centre
    basis = _basis(rows)
    if len(basis) in (0, rows.shape[1]):
        return coef, intercept
    excess = np.asarray(coef - ops.matmul(ops.matmul(coef, basis.T), basis))
    # A column that is tiny beside the others may have been taken for rounding.
    moved, margins = (float(ops.max(ops.abs(ops.matmul(rows, w.T)))) for w in (excess, coef))
    if moved > 1e-9 * margins or np.abs(excess).max() <= 1e-12 * np.abs(coef).max():
        return coef, intercept
    return coef - excess, intercept + np.asarray(ops.matmul(excess, centre))


def _basis(rows: Array) -> Array:
    """Orthonormal rows with the same span, by Gram and Schmidt's method with pivoting."""
    basis, least = np.empty((0, rows.shape[1])), None
    while len(basis) < min(rows.shape):
        squares = np.asarray(ops.sum(ops.square(rows), axis=1))
        least = 1e-24 * squares.max() if least is None else least
        if squares.max() <= least:
            break
        longest = rows[squares.argmax()]
        if len(basis):  # Once more, for what rounding left.
            longest = longest - np.asarray(ops.matmul(ops.matmul(basis, longest), basis))
        unit = np.asarray(longest / ops.vector_norm(longest))
        rows = rows - np.asarray(ops.matmul(rows, unit))[:, None] * unit
        basis = np.vstack([basis, unit])
    return basis
