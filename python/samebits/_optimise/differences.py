"""Gradients from values alone. No point lies outside the bounds."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._arrays import Array, to_numpy
from .._core import Error
from .lbfgs import as_number

# By scheme: the evaluations per variable, and the step that balances truncation against rounding,
# in f64 and in f32. Those are near the square root and the cube root of the precision.
SCHEMES = {"2-point": (1, 2**-26, 2**-12), "3-point": (2, 2**-17, 2**-8), "cs": (1, 2**-26, 2**-12)}


class Differences:
    """`steps` are the caller's absolute and relative ones, if any."""

    def __init__(
        self,
        value_of: Callable[[Array], Any],
        scheme: str,
        limits: tuple[Array, Array],
        steps: tuple[Any, Any],
        mapper: Callable[..., Any],
        most_calls: float | None,
    ) -> None:
        if scheme not in SCHEMES:
            raise Error(f"jac is {scheme!r}, but must be True, a function or one of {[*SCHEMES]}")
        self._value_of, self._scheme, self._limits, self._map = value_of, scheme, limits, mapper
        self._absolute, self._relative = steps
        self._most_calls = most_calls or math.inf
        self._typical: Any = 1.0  # A variable counts as no smaller than this.
        self._first_slope = 0.0
        self._last: Any = math.inf
        self._size = self._creeping = self.calls = 0

    def __call__(self, x: Array) -> tuple[float, Array]:
        first = self.calls == 0
        if first and self._relative is None:
            self._typical = np.where(x == 0, 1, np.clip(np.abs(x), 1e-3, 1))
        value = as_number(self._value_of(x.copy()))
        self.calls, self._size = self.calls + 1, len(x)
        if not math.isfinite(value):
            return value, np.zeros_like(x)
        step = self._steps(x)
        if self._scheme == "cs":
            gradient = self._along_axes(x + 0j, x + 1j * step).imag / step
        else:
            gradient = self._estimate(x, value, step)
        if first and not gradient.any() and np.any(self._typical < 1):  # Lost in rounding.
            self._typical = 1.0
            gradient = self._estimate(x, value, self._steps(x))
        if first:
            self._first_slope = np.max(np.abs(gradient) * self._sizes(x))
        return value, gradient.astype(x.dtype)

    def can_afford(self) -> bool:
        """Whether another gradient stays within the limit on calls. The first always does."""
        return self.calls + 1 + SCHEMES[self._scheme][0] * self._size <= self._most_calls

    def has_crept(self, x: Array) -> bool:
        """Hears of each iterate. It holds at the 1st, 2nd, 4th... move shorter than the steps."""
        crept = bool(np.all(np.abs(x - self._last) < self._steps(x)))
        self._last = x.copy()
        self._creeping += crept
        return crept and self._creeping.bit_count() == 1

    def is_lost_in_error(self, x: Array, value: float, gradient: Array, slopes: Array) -> bool:
        """Whether `slopes`, the part of the gradient that matters, cannot be told from zero."""
        sizes, step = self._sizes(x), self._steps(x)
        slope = np.max(slopes * sizes)
        # At a corner the error is as large as the gradient, though it is no solution.
        small = 1e-4 if x.itemsize == 8 else 1e-2
        if (
            self._scheme == "cs"
            or not self.can_afford()
            or slope > small * max(self._first_slope, abs(value), 1)
        ):
            return False
        truncation = np.abs(self._estimate(x, value, 2 * step) - gradient)
        rounding = np.finfo(x.dtype).eps * abs(value) / step
        return bool(slope <= 4 * np.max((truncation + rounding) * sizes))

    def _sizes(self, x: Array) -> Array:
        return np.asarray(np.maximum(self._typical, np.abs(x)), float)

    def _steps(self, x: Array) -> Array:
        default = SCHEMES[self._scheme][1 if x.itemsize == 8 else 2]
        step: Array = self._sizes(x) * (
            default if self._relative is None else np.abs(self._relative)
        )
        step = np.where((x + step).astype(x.dtype) != x, step, self._sizes(x) * default)
        if self._absolute is None:
            return step
        return np.where((x + self._absolute).astype(x.dtype) != x, np.abs(self._absolute), step)

    def _estimate(self, x: Array, value: float, step: Array) -> Array:
        lower, upper = self._limits if len(self._limits[0]) else (-math.inf, math.inf)
        above, below = upper - x, x - lower
        count = SCHEMES[self._scheme][0]
        # Where there is no room for the usual points, all go to the side that has more.
        usual = (above >= step) & ((below >= step) | (count == 1))
        lone = np.minimum(step, np.maximum(above, below) / count) * np.where(above >= below, 1, -1)
        moves = [np.where(usual, step, lone), np.where(usual, -step, 2 * lone)][:count]
        ends = [_inside((x + move).astype(x.dtype), lower, upper, x) for move in moves]
        with np.errstate(all="ignore"):
            runs = [end.astype(float) - x for end in ends]
        rises = [self._along_axes(x, end) - value for end in ends]
        with np.errstate(all="ignore"):
            slopes = [rise / run for rise, run in zip(rises, runs, strict=True)]
            # The parabola through the three points, or where that fails a line through two.
            best = (slopes[0] * runs[-1] - slopes[-1] * runs[0]) / (runs[-1] - runs[0])
        for slope in slopes:
            best = np.where(np.isfinite(best), best, slope)
        return np.where(runs[0] == 0, 0, best)

    def _along_axes(self, x: Array, ends: Array) -> Array:
        def points() -> Iterator[Array]:
            for i in range(len(x)):
                point = x.copy()
                point[i] = ends[i]
                yield point

        self.calls += len(x)
        return np.array([to_numpy(value).item() for value in self._map(self._value_of, points())])


def _inside(ends: Array, lower: Any, upper: Any, x: Array) -> Array:
    """Rounding may have put one just outside."""
    return np.where((ends < lower) | (ends > upper), np.nextafter(ends, x), ends)
