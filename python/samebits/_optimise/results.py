"""What a run gives, in SciPy's form."""

import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._arrays import Array, to_floats

# L-BFGS-B's numbers, by our names.
STATUSES = {
    "converged": 0,
    "max_iterations": 1,
    "max_evaluations": 1,
    "stalled": 2,
    "not_finite": 2,
    "stopped": 99,
}


class Result(dict[str, Any]):
    """A dict whose items are attributes too, as in SciPy's `OptimizeResult`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __repr__(self) -> str:
        return "\n".join(f"{name:>8}: {value}" for name, value in self.items())


def make_result(**fields: Any) -> Result:
    """SciPy's own class, if the program has imported it."""
    kind = getattr(sys.modules.get("scipy.optimize"), "OptimizeResult", Result)
    return kind(fields)


class InverseHessian:
    """L-BFGS's rough estimate, from the last steps. It multiplies as a matrix does."""

    def __init__(self, points: Sequence[tuple[Array, Array]], size: int, sign: float) -> None:
        self._points, self._sign = list(points), sign
        self.shape = (size, size)

    def dot(self, given: Any) -> Array:
        """Its product with a vector or a matrix."""
        product = to_floats(given, "the operand").T.copy()
        steps = [(b[0] - a[0], self._sign * (b[1] - a[1])) for a, b in pairwise(self._points)]
        pairs = [(s, y, curvature) for s, y in steps if (curvature := np.sum(s * y)) > 0]
        shares = []
        for s, y, curvature in reversed(pairs):
            shares.append(np.sum(product * s, axis=-1, keepdims=True) / curvature)
            product -= shares[-1] * y
        for s, y, curvature in pairs:
            product += (shares.pop() - np.sum(product * y, axis=-1, keepdims=True) / curvature) * s
        return self._sign * product.T

    matvec = matmat = __matmul__ = __call__ = dot

    def todense(self) -> Array:
        """As a matrix."""
        return self.dot(np.eye(self.shape[0]))

    def __repr__(self) -> str:
        return f"<an estimate of the {self.shape[0]} x {self.shape[1]} inverse Hessian>"
