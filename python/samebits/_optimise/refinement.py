"""One descent with five-point differences, at steps that were chosen for the function."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._arrays import Array
from .intervals import Interval
from .lbfgs import Lbfgs
from .results import Ending
from .sampling import Point, Sampler
from .stencils import Axis, Stencil
from .verdict import is_stationary

# In a narrow valley a gradient that is within its error may still lead somewhere, so a descent
# goes on for this many iterations with such gradients.
_PATIENCE = 5


class Refinement:
    def __init__(self, sampler: Sampler, point: Point, intervals: list[Interval]) -> None:
        self._sampler, self._origin, self._intervals = sampler, point, intervals
        self._measured = [each for each in intervals if each.has_slope]
        self._noise = max((each.noise for each in intervals if each.is_smooth), default=0.0)
        self.ending: Ending | None = None  # The optimiser's own.

    def has_steps_like(self, intervals: list[Interval]) -> bool:
        """Whether a descent with those would be no better informed."""
        steps = {each.index: each.stencil.step for each in self._intervals}
        return all(
            1 / 16 < each.stencil.step / steps.get(each.index, math.inf) < 16
            for each in intervals
            if each.is_smooth
        )

    def has_gained(self, before: Point, after: Point) -> bool:
        axes = [each.stencil.axis for each in self._intervals]
        has_moved = any(abs(float(after.x[a.index]) - a.x) > a.shortest_step for a in axes)
        return has_moved and before.total - after.total > max(self._noise, 4 * axes[0].rounding)

    def descend(self, start: Array, options: dict[str, Any]) -> Iterator[tuple[Point, int]]:
        """The start and each iterate, with the gradients that it took.

        The optimiser sees each variable in units of its own curvature, and counted from the start
        unless it has an L1 term.
        """
        sampler, units = self._sampler, self._units()
        shift = np.where(sampler.l1 > 0, 0, start).astype(float)
        with np.errstate(over="ignore"):
            lower, upper = (sampler.lower - shift) / units, (sampler.upper - shift) / units
        bounds, l1 = np.column_stack([lower, upper]), sampler.l1 * units
        own = Lbfgs((start - shift) / units, bounds=bounds, l1=l1, **options)._own
        anchor: tuple[Point, float] | None = None
        iteration, gradients, idle = -1, 0, 0
        while not own.done and idle < _PATIENCE:
            z = own.ask()
            with np.errstate(over="ignore"):
                x = np.where(z <= lower, sampler.lower, shift + z * units)
                x = np.where(z >= upper, sampler.upper, np.clip(x, sampler.lower, sampler.upper))
                x = x.astype(start.dtype)
            point, stencils = self.measure(x)
            value = self._smoothed(point, *anchor) if anchor else point.value
            with np.errstate(over="ignore"):
                own.tell(value, point.gradient * units)
            gradients += 1
            if own.iterations > iteration:
                anchor, iteration = (point, value), own.iterations
                # A slope has about a quarter of the noise of the misfit that measured it.
                noises = (each.misfit / 4 for each in self._measured)
                idle += is_stationary([*zip(stencils, noises, strict=False)])
                yield point, gradients
                gradients = 0
        self.ending = Ending(*own.result()[3:5]) if own.done else None

    def measure(self, x: Array) -> tuple[Point, list[Stencil]]:
        sampler = self._sampler
        if np.array_equal(x, self._origin.x):
            point = self._origin
        else:
            sampler.reserve(1 + 4 * len(self._measured))
            point = sampler.point(x)
        if not math.isfinite(point.value):
            return point, []
        lines = [
            (Axis(sampler, point, each.index, 0), each.stencil.step) for each in self._measured
        ]
        sampler.explore(point, (move for axis, step in lines for move in axis.moves(step)))
        stencils = [Stencil(axis, step) for axis, step in lines]
        point.gradient = np.zeros_like(x)
        with np.errstate(over="ignore"):
            point.gradient[[axis.index for axis, _ in lines]] = [each.slope for each in stencils]
        return point, stencils

    def _smoothed(self, point: Point, anchor: Point, at_anchor: float) -> float:
        """The value that the slopes predict, if it is within the noise of the one that was seen.

        Slopes over long steps are far less noisy than values, and so can lead the line search on.
        """
        with np.errstate(all="ignore"):
            terms = (point.gradient / 2 + anchor.gradient / 2) * (point.x.astype(float) - anchor.x)
            predicted = at_anchor + float(np.cumsum(terms)[-1])  # In order, on every machine.
        return predicted if abs(predicted - point.value) <= 2 * self._noise else point.value

    def _units(self) -> Array:
        """Powers of two, in which a step of length 1 is about Newton's."""
        stencils = [each.stencil for each in self._measured if 0 < each.stencil.signal < math.inf]
        bends = [max(abs(each.bend), each.signal / 1000) for each in stencils]
        pulls = [each.axis.unbalanced(each.slope) * each.step for each in stencils]
        gain = max(
            (pull * (pull / bend) for pull, bend in zip(pulls, bends, strict=True)), default=0
        )
        units = np.ones(len(self._origin.x))
        for each in self._intervals:
            units[each.index] = each.stencil.step
        for stencil, bend in zip(stencils, bends, strict=True):
            steps = math.sqrt(gain / bend) / 2 if gain > 0 else 1
            units[stencil.axis.index] *= min(max(steps, 2.0**-60), 2.0**60)
        return np.asarray(np.ldexp(0.5, np.frexp(units)[1]))
