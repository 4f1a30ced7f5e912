"""What a run gives, in SciPy's form."""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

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


class Ending(NamedTuple):
    status: str
    reason: str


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


def final_result(
    ending: Ending,
    split: Callable[[Array], Any],
    best: tuple[Array, float, Array],
    counts: tuple[int, int, int],
) -> Result:
    """The point with its value and gradient, and the iterations, values and gradients it took."""
    return make_result(
        message=f"{ending.status}: {ending.reason}",
        success=ending.status == "converged",
        status=STATUSES[ending.status],
        fun=best[1],
        x=split(best[0]),
        nit=counts[0],
        jac=split(best[2]),
        nfev=counts[1],
        njev=counts[2],
        hess_inv=None,
    )


class InverseHessian:
    """L-BFGS's rough estimate, from the last steps. It multiplies as a matrix does.

    As in SciPy, the rows of `sk` are `n_corrs` steps, those of `yk` are their changes of gradient,
    and `rho` has the reciprocals of their products.
    """

    def __init__(self, points: Sequence[tuple[Array, Array]], size: int, sign: float) -> None:
        self._points, self._sign = list(points), sign
        self.shape = (size, size)

    @cached_property
    def _pairs(self) -> list[tuple[Array, Array, float]]:
        steps = [(b[0] - a[0], self._sign * (b[1] - a[1])) for a, b in pairwise(self._points)]
        return [(s, y, curvature) for s, y in steps if (curvature := np.sum(s * y)) > 0]

    n_corrs = property(lambda self: len(self._pairs))
    sk = property(lambda self: np.reshape([s for s, _, _ in self._pairs], (-1, self.shape[0])))
    yk = property(lambda self: np.reshape([y for _, y, _ in self._pairs], (-1, self.shape[0])))
    rho = property(lambda self: np.array([1 / curvature for _, _, curvature in self._pairs]))

    def dot(self, given: Any) -> Array:
        """Its product with a vector or a matrix."""
        product = to_floats(given, "the operand").T.copy()
        shares = []
        for s, y, curvature in reversed(self._pairs):
            shares.append(np.sum(product * s, axis=-1, keepdims=True) / curvature)
            product -= shares[-1] * y
        for s, y, curvature in self._pairs:
            product += (shares.pop() - np.sum(product * y, axis=-1, keepdims=True) / curvature) * s
        return self._sign * product.T

    matvec = matmat = __matmul__ = __mul__ = __call__ = dot

    def todense(self) -> Array:
        """As a matrix."""
        return self.dot(np.eye(self.shape[0]))

    def __repr__(self) -> str:
        return f"<an estimate of the {self.shape[0]} x {self.shape[1]} inverse Hessian>"


class History:
    """The last iterates and their gradients."""

    def __init__(self, steps: int | None) -> None:
        self._points: deque[tuple[Array, Array]] = deque(maxlen=int(steps or 0) + 1)
        self._earlier: list[tuple[Array, Array]] = []

    def add(self, x: Array, gradient: Array) -> None:
        self._points.append((x.copy(), gradient.copy()))

    def interrupt(self) -> None:
        """Later gradients are measured in another way. The longer unbroken run will serve."""
        self._earlier = self._longest()
        self._points.clear()

    def inverse_hessian(self, size: int, sign: float) -> InverseHessian:
        """A `LinearOperator` too, if the program has imported SciPy's optimisers."""
        if "scipy.optimize" not in sys.modules:
            return InverseHessian(self._longest(), size, sign)
        from .linear_operator import InverseHessianOperator

        operator: InverseHessian = InverseHessianOperator(self._longest(), size, sign)
        return operator

    def _longest(self) -> list[tuple[Array, Array]]:
        return max([*self._points], self._earlier, key=len)
