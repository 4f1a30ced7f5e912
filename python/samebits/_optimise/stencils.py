"""Five values along one axis: the slope that they give, and how far it can be trusted.

The arithmetic is on Python's floats, and is only that which IEEE 754 rounds exactly.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .sampling import Point, Sampler

# The places, in steps: first the two of a central difference, or beside a bound of a one-sided one.
# The others are irrational, so that rounded values cannot lie on a parabola by chance.
_CENTRED = (1, -1, math.sqrt(5), -math.sqrt(5))
_ONE_SIDED = (1, 2, 1 + math.sqrt(5), 3 + math.sqrt(2))

_LEAST_SIZE = 2.0**-100  # A step that is a share of it is still a number in f32.


class Axis:
    """The line through a point on which one variable changes."""

    def __init__(self, sampler: Sampler, point: Point, index: int, size: float) -> None:
        """Near 0, the variable is resolved to twice the digits of one of this `size`."""
        self._sampler, self.point, self.index = sampler, point, index
        self.x, self.l1 = float(point.x[index]), float(sampler.l1[index])
        self.lower, self.upper = float(sampler.lower[index]), float(sampler.upper[index])
        self.precision = float(np.finfo(point.x.dtype).eps)
        self.rounding = self.precision * abs(point.value)  # The least error of a value.
        # Terms that cancel may change a value this much. f32 has few digits to spare.
        self.level = (1024 if point.x.itemsize == 8 else 8) * self.rounding
        self.grain = self.precision * max(abs(self.x), self.precision * size, _LEAST_SIZE)
        self.shortest_step = 8 * self.grain
        self.longest_step = max(self.upper - self.x, self.x - self.lower) / _ONE_SIDED[-1]

    def place(self, offset: float) -> float:
        return float(self.point.x.dtype.type(min(max(self.x + offset, self.lower), self.upper)))

    def fitted(self, step: float) -> float:
        return min(max(step, self.shortest_step), self.longest_step)

    def has_room(self, step: float) -> bool:
        """For values on both sides."""
        return min(self.upper - self.x, self.x - self.lower) >= max(_CENTRED) * step

    def moves(self, step: float) -> list[tuple[int, float]]:
        step, above, below = self.fitted(step), self.upper - self.x, self.x - self.lower
        if self.has_room(step):
            return [(self.index, self.place(count * step)) for count in _CENTRED]
        step = step if above >= below else -step
        return [(self.index, self.place(count * step)) for count in _ONE_SIDED]

    def rises(self, places: Sequence[float]) -> list[float]:
        moves = [(self.index, place) for place in places]
        self._sampler.explore(self.point, moves)
        return [self.point.neighbours[move] - self.point.value for move in moves]

    def penalty_rise(self, place: float) -> float:
        return self.l1 * (abs(place) - abs(self.x))

    def unbalanced(self, slope: float) -> float:
        """The part of a slope that no bound and no L1 term holds in check."""
        rightwards = slope + (self.l1 if self.x >= 0 else -self.l1)
        leftwards = slope + (self.l1 if self.x > 0 else -self.l1)
        if rightwards < 0 and self.upper - self.x > self.grain:
            return -rightwards
        return leftwards if leftwards > 0 and self.x - self.lower > self.grain else 0.0


class Stencil:
    """The parabola through the inner three values is tested against the outer two.

    What it misses there is noise if the step is too short, and truncation if it is too long. Every
    figure but `slope` is a change of the value, over one step.
    """

    def __init__(self, axis: Axis, step: float) -> None:
        self.axis, self.step = axis, axis.fitted(step)
        places = [place for _, place in axis.moves(step)]
        rises = axis.rises(places)
        counts = [(place - axis.x) / self.step for place in places]
        totals = [
            rise + axis.penalty_rise(place) for rise, place in zip(rises, places, strict=True)
        ]
        self._sides = [
            side
            for way in (1, -1)
            if (side := [total for n, total in zip(counts, totals, strict=True) if n * way > 0])
        ]
        chords = [
            (n, rise / n) for n, rise in zip(counts, rises, strict=True) if math.isfinite(rise)
        ]
        self.signal = max((abs(n * chord) for n, chord in chords), default=math.inf)
        self.slope = _intercept(chords) / self.step
        self.bend, self.misfit, self.error = 0.0, math.inf, math.inf
        if len(chords) == len(places):
            (a, to_a), (b, to_b) = chords[:2]
            central, self.bend = _intercept(chords[:2]), (to_a - to_b) / (a - b)
            self.misfit = max(abs(n * (to_n - central - self.bend * n)) for n, to_n in chords[2:])
            # That of the three-point slope. The five-point one is as noisy, but far less truncated.
            least = axis.precision * self.signal + axis.rounding
            self.error = abs(self.slope * self.step - central) + least

    @property
    def roughness(self) -> float:
        """Near 0 where the function is resolved and smooth, and about 1 where nothing is known."""
        if not 0 < self.signal < math.inf:
            return math.inf
        return max(self.misfit, self.axis.rounding) / self.signal

    @property
    def is_cupped(self) -> bool:
        """Whether the values climb steadily on both sides, so that a minimum lies within a step."""
        climbs = all(
            side[0] > 0 and side[-1] > 1.5 * side[0] and all(a < b for a, b in pairwise(side))
            for side in self._sides
        )
        return climbs and 0 < self.signal < math.inf

    @property
    def is_pointed(self) -> bool:
        """Whether they climb in a straight line, as from a corner. A parabola's grow fivefold."""
        return self.is_cupped and any(side[1] < 3.5 * side[0] for side in self._sides)

    def gain(self, change: float) -> float:
        """About what there is to gain where the slope makes this change over a step."""
        return change * (change / self.signal) if self.signal else 0.0


def _intercept(chords: list[tuple[float, float]]) -> float:
    """The slope of a chord of no length, by Neville's scheme."""
    counts, table = [n for n, _ in chords], [chord for _, chord in chords]
    for gap in range(1, len(chords)):
        table = [
            (near * b - far * a) / (b - a)
            for (near, far), a, b in zip(pairwise(table), counts, counts[gap:], strict=False)
        ]
    return table[0] if table else math.nan
