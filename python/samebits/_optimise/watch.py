"""What `minimize` does between iterations: the caller's callback, and further reasons to stop."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import Array
from .._progress import ProgressBar
from .differences import Differences
from .lbfgs import Lbfgs
from .results import Result, make_result


class Watch:
    """Hears of the start and of each iteration, and says whether to go on."""

    def __init__(
        self,
        optimiser: Lbfgs,
        callback: Callable[..., Any] | None,
        ftol: float | None,
        gtol: float | None,
        bar: ProgressBar | None,
    ) -> None:
        self.optimiser, self._callback, self._bar = optimiser, callback, bar
        self._ftol, self._gtol = ftol, gtol
        self.is_wanted = any(each is not None for each in (callback, ftol, gtol, bar))
        self.sign = -1 if optimiser._fields["maximize"] else 1
        self._takes_result = callback is not None and _takes_result(callback)
        self.differences: Differences | None = None
        self._before = math.nan
        self._verdict: dict[str, Any] = {}

    def __call__(self) -> bool:
        x, value, gradient, _, _, iteration, evaluations = self.optimiser._own.result()
        if self._bar is not None:
            self._bar.update(iteration, evaluations, value)
        gain, size = abs(self._before - value), max(abs(self._before), abs(value), 1)
        self._before = value
        if not math.isfinite(value):
            return True
        if self._gtol is not None and np.max(self._unbalanced(x, gradient)) <= self._gtol:
            self._end(0, "converged: the projected gradient is within gtol")
        elif self._ftol and gain <= self._ftol * size:
            self._end(0, "converged: the last iteration's gain is within ftol")
        elif self.differences and self.differences.has_crept(x):
            self._judge_by(self.differences)
        if self._callback is not None and iteration > 0:
            point = self.optimiser._variables.split(x)
            try:
                if self._takes_result:
                    self._callback(
                        intermediate_result=make_result(x=point, fun=value, nit=iteration)
                    )
                else:
                    self._callback(point)
            except StopIteration:
                self._end(99, "stopped: the callback raised StopIteration")
        return not self._verdict

    def can_afford(self) -> bool:
        """Another evaluation, if that takes differences."""
        return self.differences is None or self.differences.can_afford()

    def _end(self, status: int, message: str) -> None:
        self._verdict = {"message": message, "success": status == 0, "status": status}

    def _judge_by(self, differences: Differences) -> None:
        x, value, gradient = self.optimiser._own.result()[:3]
        if len(l1 := self.optimiser._l1):
            value -= self.sign * math.fsum(l1 * np.abs(x))
        if differences.is_lost_in_error(x, value, gradient, self._unbalanced(x, gradient)):
            self._end(0, "converged: the gradient is within the error of its differences")

    def _unbalanced(self, x: Array, gradient: Array) -> Array:
        """The size of each element of the gradient that no bound and no L1 term holds in check."""
        slope, l1 = self.sign * gradient.astype(float), self.optimiser._l1
        if len(l1):
            slope = np.where(x == 0, slope - np.clip(slope, -l1, l1), slope + l1 * np.sign(x))
        if len(self.optimiser._lower):
            slope = np.clip(slope, x - self.optimiser._upper, x - self.optimiser._lower)
        return np.asarray(np.abs(slope))

    def result(self) -> Result:
        result = self.optimiser.result()
        if self.differences and not self._verdict:
            if not self.optimiser.done:
                self._end(1, "max_evaluations: the limit on evaluations was reached")
            elif result.message.startswith("stalled"):
                self._judge_by(self.differences)
        result.update(self._verdict)
        return result


def _takes_result(callback: Callable[..., Any]) -> bool:
    try:
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return False
