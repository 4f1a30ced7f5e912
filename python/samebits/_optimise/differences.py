"""Gradients by SciPy's schemes, with steps that suit a smooth function of well-scaled variables."""

import math
from typing import Any

import numpy as np

from .._arrays import Array
from .._core import Error
from .sampling import Point, Sampler

# By scheme: the evaluations per variable, and the step that balances truncation against rounding,
# in f64 and in f32. Those are near the square root and the cube root of the precision.
SCHEMES = {"2-point": (1, 2**-26, 2**-12), "3-point": (2, 2**-17, 2**-8), "cs": (1, 2**-26, 2**-12)}


class Differences:
    """`steps` are the caller's absolute and relative ones, if any."""

    def __init__(self, sampler: Sampler, scheme: str, steps: tuple[Any, Any], start: Array) -> None:
        if scheme not in SCHEMES:
            raise Error(f"jac is {scheme!r}, but must be True, a function or one of {[*SCHEMES]}")
        self._sampler, self._scheme = sampler, scheme
        self._absolute, self._relative = steps
        self._typical: Any = 1.0  # A variable counts as no smaller than this.
        if self._relative is None:
            self._typical = np.where(start == 0, 1, np.clip(np.abs(start), 1e-3, 1))

    def __call__(self, x: Array) -> Point:
        if self._sampler.calls:  # The first gradient is taken whatever the limit.
            self._sampler.reserve(1 + SCHEMES[self._scheme][0] * len(x))
        point = self._sampler.point(x)
        if math.isfinite(point.value):
            step = self.steps(x)
            if self._scheme == "cs":
                gradient = self._sampler.along_axes(x + 0j, [*enumerate(x + 1j * step)]).imag / step
            else:
                gradient = self._estimate(point, step)
            with np.errstate(over="ignore"):
                point.gradient = gradient.astype(x.dtype)
        return point

    def sizes(self, x: Array) -> Array:
        return np.asarray(np.maximum(self._typical, np.abs(x)), float)

    def steps(self, x: Array) -> Array:
        default = self._default_steps(x, self._scheme)
        step = default if self._relative is None else self.sizes(x) * np.abs(self._relative)
        step = np.where((x + step).astype(x.dtype) != x, step, default)
        if self._absolute is None:
            return step
        return np.where((x + self._absolute).astype(x.dtype) != x, np.abs(self._absolute), step)

    def curvature_steps(self, x: Array) -> Array:
        """Those of a one-sided scheme are too short to show how the function bends."""
        if self._scheme == "3-point":
            return self.steps(x)
        return np.asarray(np.maximum(self.steps(x), self._default_steps(x, "3-point")))

    def _default_steps(self, x: Array, scheme: str) -> Array:
        return self.sizes(x) * SCHEMES[scheme][1 if x.itemsize == 8 else 2]

    def _estimate(self, point: Point, step: Array) -> Array:
        x, lower, upper = point.x, self._sampler.lower, self._sampler.upper
        above, below = upper - x, x - lower
        count = SCHEMES[self._scheme][0]
        # Where there is no room for the usual points, all go to the side that has more.
        usual = (above >= step) & ((below >= step) | (count == 1))
        lone = np.minimum(step, np.maximum(above, below) / count) * np.where(above >= below, 1, -1)
        moves = [np.where(usual, step, lone), np.where(usual, -step, 2 * lone)][:count]
        ends = [np.clip(x + move, lower, upper).astype(x.dtype) for move in moves]
        values = [self._values_at(point, end) for end in ends]
        with np.errstate(all="ignore"):
            runs = [end.astype(float) - x for end in ends]
            slopes = [(value - point.value) / run for value, run in zip(values, runs, strict=True)]
            # The parabola through the three points, or where that fails a line through two.
            best = (slopes[0] * runs[-1] - slopes[-1] * runs[0]) / (runs[-1] - runs[0])
        for slope in slopes:
            best = np.where(np.isfinite(best), best, slope)
        return np.where(runs[0] == 0, 0, best)

    def _values_at(self, point: Point, ends: Array) -> Array:
        indices = np.flatnonzero(ends != point.x)  # The bounds may fix a variable.
        moves = [*zip(indices.tolist(), ends[indices].tolist(), strict=True)]
        values = np.full(len(ends), point.value)
        values[indices] = self._sampler.along_axes(point.x, moves)
        point.neighbours.update(zip(moves, values[indices].tolist(), strict=True))
        return values
