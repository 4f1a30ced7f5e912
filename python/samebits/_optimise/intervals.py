"""Chooses each variable's step from the function's own noise and scale.

Gill, Murray, Saunders and Wright (1983) try steps in a geometric series until a difference stands
clear of the noise. Here the noise is not given. As for Moré and Wild (2011), it is what a low
polynomial cannot fit, and as for Shi, Xie, Xuan and Nocedal (2022), one ratio tells a step that is
too short or too long from one that suits.
"""

import math
from dataclasses import dataclass

from .stencils import Axis, Stencil

_RATIO = 8  # Of one trial step to the next.
_MOST_TRIALS = 40  # Downwards. Other limits end the series first, unless the variable is 0.
_REACH = 2.0**40  # The farthest that a plateau is followed, in units of max(|x|, 1).

# Of roughness: enough to end the search, and the most at which a slope still means something.
_FINE, _USABLE = 1e-4, 0.2


@dataclass
class Interval:
    stencil: Stencil
    is_smooth: bool
    noise: float  # Of values near the point. Where it is not smooth, their least jump.
    misfit: float = (
        0.0  # The noise over a whole step, which grows with it if arguments are rounded.
    )
    is_flat: bool = False  # No other value was found anywhere along the axis.

    @property
    def has_slope(self) -> bool:
        return self.is_smooth or not (
            self.is_flat or self.stencil.signal <= self.stencil.axis.level
        )

    @property
    def index(self) -> int:
        return self.stencil.axis.index


def choose_interval(axis: Axis, first_step: float) -> Interval:
    """The shortest scale on which the function is smooth, so that no valley is taken for noise."""
    series = _Series(Stencil(axis, first_step))
    series.shorten()
    series.lengthen()
    series.subdivide()
    index = series.smoothest()
    if series.roughness(index) <= _USABLE:
        nearest = next(i for i in range(index + 1) if series.roughness(i) <= _USABLE)
        return Interval(series.stencils[index], True, series.noise(nearest), series.noise(index))
    # At a corner, and in a bowl with no curvature, all steps are alike. The first then stays.
    stencil = min(series.stencils, key=lambda each: each.roughness)
    if series.first.roughness <= 2 * stencil.roughness:
        stencil = series.first
    jumps = [jump for way in (1, -1) if (jump := _first_jump(axis, way * series.first.step))]
    return Interval(stencil, False, min(jumps, default=0.0), is_flat=not jumps)


class _Series:
    """The stencils that have been tried, from the shortest to the longest."""

    def __init__(self, first: Stencil) -> None:
        self.first, self.stencils, self._axis = first, [first], first.axis

    def noise(self, index: int) -> float:
        """A shorter step has the same noise and less truncation, so it is a second sample."""
        misfits = [stencil.misfit for stencil in self.stencils[max(index - 1, 0) : index + 1]]
        return max(self._axis.rounding, *misfits)

    def roughness(self, index: int) -> float:
        stencil = self.stencils[index]
        if stencil.roughness == math.inf or (index == 0 and stencil.roughness > _FINE):
            return math.inf  # Noise alone may look fairly smooth once.
        return self.noise(index) / stencil.signal

    def smoothest(self) -> int:
        indices = range(len(self.stencils))
        return next((i for i in indices if self._is_fine(i)), min(indices, key=self.roughness))

    def shorten(self) -> None:
        for _ in range(_MOST_TRIALS):
            last = self.stencils[0]
            is_swamped = last.signal <= 16 * self._axis.rounding
            if is_swamped or last.step <= self._axis.shortest_step or self._is_done(0):
                return
            self.stencils.insert(0, Stencil(self._axis, last.step / _RATIO))

    def lengthen(self) -> None:
        longest = min(self._axis.longest_step, _REACH * max(abs(self._axis.x), 1))
        while not self._is_done(len(self.stencils) - 1) and self.stencils[-1].step < longest:
            last = self.stencils[-1]
            signals = [each.signal for each in self.stencils if each.step >= self.first.step]
            is_clear = last.signal > 1000 * min(filter(None, signals), default=math.inf)
            if last.misfit == math.inf or (
                is_clear and last.roughness > self.stencils[-2].roughness / 2
            ):
                return
            # One-sided differences magnify noise some thirty times.
            loses_side = self._axis.has_room(last.step) > self._axis.has_room(last.step * _RATIO)
            if loses_side and self.roughness(self.smoothest()) <= _USABLE / 4:
                return
            self.stencils.append(Stencil(self._axis, last.step * _RATIO))

    def subdivide(self) -> None:
        """Under coarse rounding, the steps that suit may lie between two that were tried."""
        best = min(self.stencils, key=lambda each: each.roughness)
        if self.roughness(self.smoothest()) > _USABLE / 4 and best.roughness < 1:
            steps = {self._axis.fitted(best.step * factor) for factor in (1 / 4, 1 / 2, 2, 4)}
            steps -= {each.step for each in self.stencils}
            self.stencils += [Stencil(self._axis, step) for step in sorted(steps)]
            self.stencils.sort(key=lambda each: each.step)

    def _hides_gain(self, stencil: Stencil) -> bool:
        """A step far beyond a parabola's width fits it, but loses its slope in rounding."""
        return stencil.gain(stencil.error) > 16 * self._axis.rounding

    def _is_fine(self, index: int) -> bool:
        return self.roughness(index) <= _FINE and not self._hides_gain(self.stencils[index])

    def _is_done(self, end: int) -> bool:
        """Whether a step suits, or the series has passed its best one at this end."""
        best = self.smoothest()
        least, at_end = self.roughness(best), self.stencils[end].roughness
        return self._is_fine(best) or (least <= _USABLE / 4 and at_end > max(8 * least, _FINE))


def _first_jump(axis: Axis, offset: float) -> float:
    """The least change of the value to one side, or 0 if there is none.

    A valley often begins at a plateau's edge, where longer steps would pass over it.
    """

    def change(offset: float) -> float:
        size = abs(axis.rises([axis.place(offset)])[0])
        return 0.0 if size <= axis.level else size if math.isfinite(size) else math.inf

    level = 0.0
    while not (jump := change(offset)):
        if axis.place(offset) in (axis.lower, axis.upper):
            return 0.0
        if abs(offset) > _REACH * max(abs(axis.x), 1):
            return 0.0
        level, offset = offset, 2 * offset
    if axis.rises([axis.place(offset)])[0] == -math.inf:
        return 0.0  # Something underflowed, and the values just before that are false.
    for _ in range(20):
        middle = (level + offset) / 2
        if size := change(middle):
            offset, jump = middle, min(jump, size)
        else:
            level = middle
    return jump if jump < math.inf else 0.0
