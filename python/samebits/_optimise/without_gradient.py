"""Minimises a function that has only values.

The first descent takes the usual steps. Its end is then checked along every axis. If the steps did
not suit the function, better ones are chosen, and it descends again until nothing is gained.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import Array
from .._messages import warn
from .differences import Differences
from .intervals import Interval, choose_interval
from .lbfgs import Lbfgs
from .refinement import Refinement
from .results import Ending, History, Result, final_result
from .sampling import OutOfCalls, Point, Sampler, moved
from .stencils import Axis, Stencil
from .valleys import MOST_VARIABLES, Valley, is_free
from .verdict import ROUGH, WITHIN_ERROR, Verdict, judge
from .watch import Watch

_MOST_DESCENTS = 20  # Each gains about four digits, or ends the run.

_NO_CALLS = Ending("max_evaluations", "the limit on evaluations was reached")
_NO_ITERATIONS = Ending("max_iterations", "the limit on iterations was reached")


class Run:
    def __init__(
        self,
        optimiser: Lbfgs,
        value_of: Callable[[Array], Any],
        mapper: Callable[..., Any],
        scheme: str,
        steps: tuple[Any, Any],
        watch: Watch,
    ) -> None:
        self._optimiser, self._watch, self._options = optimiser, watch, optimiser._fields
        self._start = optimiser._own.ask()
        l1 = optimiser._l1 if len(optimiser._l1) else np.zeros(len(self._start))
        self._sampler = Sampler(
            value_of, mapper, watch.sign, _limits(optimiser), l1, self._options["maxfun"]
        )
        self._differences = Differences(self._sampler, scheme, steps, self._start)
        self._history = History(self._options["maxcor"])
        self._here = self._first = self._differences(self._start)
        self._iterations, self._gradients, self._highest = 0, 1, self._first.total
        self.gives_tensors = self._sampler.gives_tensors

    def result(self) -> Result:
        try:
            ending = self._minimise()
        except OutOfCalls:
            ending = _NO_CALLS
        here, sign = self._here, self._sampler.sign
        is_fixed = self._sampler.lower == self._sampler.upper  # Nothing shows its slope.
        result = final_result(
            ending,
            self._optimiser._variables.split,
            (here.x, sign * here.total, np.where(is_fixed, math.nan, sign * here.gradient)),
            (self._iterations, self._sampler.calls, self._gradients),
        )
        result.hess_inv = self._history.inverse_hessian(len(here.x), sign)
        return result

    def _minimise(self) -> Ending:
        ending = self._descend()
        if self._is_final(ending):
            return ending
        stencils = self._stencils()
        if ending.status == "stalled" and self._is_lost_in_error(stencils):
            ending = WITHIN_ERROR
        if ending.status == "converged" and all(self._confirms(s, ending) for s in stencils):
            return ending
        # At a corner no slope vanishes, but central differences that straddle it do.
        is_corner = (
            (ending.status == "converged" or len(stencils) == 1)
            and all(stencil.is_cupped for stencil in stencils)
            and any(stencil.is_pointed for stencil in stencils)
        )
        before = self._here.total
        verdict = self._refine()
        if verdict.ending is WITHIN_ERROR:
            verdict = self._follow_valleys(verdict)
        if verdict.ending is not ROUGH:
            warn(verdict.warnings())
            return verdict.ending
        if is_corner and before - self._here.total <= 1e-4 * max(self._descent(), abs(before)):
            return WITHIN_ERROR
        return ending if "unbounded" in ending.reason else ROUGH

    def _is_final(self, ending: Ending) -> bool:
        """Whether no other steps could change it."""
        if ending.status == "not_finite":
            return not math.isfinite(self._here.value)
        if "unbounded" in ending.reason:  # Wrong slopes can make a search say so too.
            return bool(np.any(np.abs(self._here.x) / 2**64 > self._differences.sizes(self._start)))
        return ending.status not in ("converged", "stalled")

    def _descent(self) -> float:
        return self._highest - self._here.total

    def _is_short(self, start: Point, end: Point) -> bool:
        return bool(np.all(np.abs(end.x - start.x) < self._differences.steps(end.x)))

    def _stand_at(self, point: Point, is_iteration: bool) -> Ending | None:
        last, self._here, sign = self._here, point, self._sampler.sign
        self._iterations += is_iteration
        if not is_iteration or not self._is_short(last, point):  # Else its change is noise.
            self._history.add(point.x, sign * point.gradient)
        state = point.x, sign * point.total, sign * point.gradient
        return self._watch(*state, self._iterations, self._gradients)

    # With the usual steps

    def _descend(self) -> Ending:
        own, sign = self._optimiser._own, self._sampler.sign
        point = lowest = self._first
        creeping = 0
        try:
            own.tell(sign * point.value, sign * point.gradient)
            ending = self._stand_at(point, False)
            while not (ending or own.done):
                point, last = self._differences(own.ask()), self._here
                self._gradients += 1
                own.tell(sign * point.value, sign * point.gradient)
                is_finite = math.isfinite(point.total) and np.isfinite(point.gradient).all()
                lowest = point if is_finite and point.total < lowest.total else lowest
                if own.iterations == self._iterations:
                    continue
                ending = self._stand_at(point, True)
                # Looks at the 1st, 2nd, 4th... move that is shorter than the steps.
                if not ending and self._is_short(last, point):
                    creeping += 1
                    if creeping.bit_count() == 1 and self._has_crept_to_an_end():
                        return WITHIN_ERROR
        finally:
            if not np.array_equal(own.result()[0], self._here.x):
                self._here = lowest
        return ending or Ending(*own.result()[3:5])

    def _has_crept_to_an_end(self) -> bool:
        return self._is_slight() and self._is_lost_in_error(self._stencils())

    def _axes(self) -> list[Axis]:
        """Those on which the bounds leave room to move."""
        sizes = self._differences.sizes(self._start)
        axes = (Axis(self._sampler, self._here, *each) for each in enumerate(sizes.tolist()))
        return [axis for axis in axes if axis.longest_step >= axis.shortest_step]

    def _stencils(self) -> list[Stencil]:
        steps, axes = self._differences.curvature_steps(self._here.x).tolist(), self._axes()
        moves = (move for axis in axes for move in axis.moves(steps[axis.index]))
        self._sampler.explore(self._here, moves)  # All at once, for the workers.
        return [Stencil(axis, steps[axis.index]) for axis in axes]

    def _slope(self) -> float:
        """The largest that matters, over a variable's own size."""
        gradient, sizes = self._here.gradient.tolist(), self._differences.sizes(self._here.x)
        slopes = (
            axis.unbalanced(gradient[axis.index]) * sizes[axis.index] for axis in self._axes()
        )
        return float(max(slopes, default=0))

    def _is_slight(self) -> bool:
        """At a corner the error is as large as the gradient, though it is no solution."""
        first = np.max(np.abs(self._first.gradient) * self._differences.sizes(self._start))
        share = 1e-4 if self._start.itemsize == 8 else 1e-2
        return bool(self._slope() <= share * max(first, abs(self._here.value), 1))

    def _is_lost_in_error(self, stencils: list[Stencil]) -> bool:
        here, errors = self._here, [0.0]
        steps, sizes = self._differences.steps(here.x), self._differences.sizes(here.x)
        for stencil in stencils:
            index = stencil.axis.index
            truncation = 3 * abs(stencil.slope - float(here.gradient[index]))
            errors.append((truncation + stencil.axis.rounding / steps[index]) * sizes[index])
        return self._is_slight() and self._slope() <= 4 * max(errors)

    def _confirms(self, stencil: Stencil, ending: Ending) -> bool:
        """Whether the step suited its variable, so that the first descent's end stands."""
        axis, value = stencil.axis, abs(self._here.value)
        # The last digit of the descent may be lost, but a huge descent vouches for a variable only
        # as far as that has travelled. A start at a value of 0 has none, and needs none.
        steps = max(abs(axis.x - float(self._start[axis.index])) / stencil.step, 100)
        descent = self._descent() or (0 if value else math.inf)
        descent = min(descent, stencil.signal * (steps * steps) * (steps * steps))
        negligible = 4 * max(axis.rounding, axis.precision * descent)
        if stencil.is_cupped and stencil.signal > 8 * axis.rounding:
            return stencil.gain(stencil.error) <= negligible
        if stencil.bend > 0 and value / 1000 < stencil.signal <= axis.precision * descent:
            return True  # The value has vanished, in a bowl that has no curvature at its foot.
        error = abs(float(self._here.gradient[axis.index]) - stencil.slope)
        is_exact = stencil.roughness <= 1e-3 and error <= abs(stencil.slope) / 8
        return is_exact and self._is_callers(ending)

    def _is_callers(self, ending: Ending) -> bool:
        """Whether a tolerance of the caller's ended the run, perhaps well short of a minimum."""
        has_tolerance = self._options["tol"] is not None and ending is not WITHIN_ERROR
        return ending.status == "converged" and (has_tolerance or ending is self._watch.ending)

    # With steps that are chosen for the function

    def _intervals(self) -> list[Interval]:
        steps = self._differences.curvature_steps(self._here.x).tolist()
        return [choose_interval(axis, steps[axis.index]) for axis in self._axes()]

    def _refine(self) -> Verdict:
        last: tuple[Point, Refinement, Ending] | None = None
        for _ in range(_MOST_DESCENTS):
            here, intervals = self._here, self._intervals()
            lower = _lower_neighbour(here, intervals)
            sizes = self._differences.sizes(here.x).tolist()
            is_settled = all(each.is_flat for each in intervals)
            if last and last[1].has_steps_like(intervals):
                rough = [each for each in intervals if not each.is_smooth]
                if self._is_callers(last[2]) and _lower_neighbour(here, rough) is None:
                    return judge(intervals, self._descent(), sizes, last[2])
                is_settled = is_settled or not last[1].has_gained(last[0], here)
            if is_settled and lower is None:
                return judge(intervals, self._descent(), sizes)
            refinement = Refinement(self._sampler, here, intervals)
            ending = self._descend_again(refinement, here.x if lower is None else lower)
            if self._is_final(ending):
                return Verdict(ending)
            last = here, refinement, ending
        return Verdict(ROUGH)

    def _follow_valleys(self, verdict: Verdict) -> Verdict:
        """From a point that is a minimum along every axis, as far as its noise shows."""
        for _ in range(_MOST_DESCENTS):
            intervals = self._intervals()
            free = [*filter(is_free, intervals)]
            noise = max((each.noise for each in free), default=0)
            if len(free) < 2 or noise <= 1e-12 * self._descent():
                return verdict
            if len(free) > MOST_VARIABLES:
                verdict.blurred |= {
                    each.index for each in free if each.noise > 1e-9 * self._descent()
                }
                return verdict
            valley = Valley(self._sampler, free, self._differences.sizes(self._here.x))
            end, along = self._refine_along(valley)
            gain = self._here.total - end.total
            if gain > 0:
                if self._iterations == self._options["maxiter"]:
                    return Verdict(_NO_ITERATIONS)
                point, _ = Refinement(self._sampler, self._here, intervals).measure(
                    valley.place(end.x)
                )
                if ending := self._stand_at(point, True):
                    return Verdict(ending)
            if gain <= min(each.noise for each in free) / 16:
                doubts = along.blurred if along.ending is WITHIN_ERROR else range(len(free))
                verdict.blurred |= {free[k].index for k in doubts}
                return verdict
        return Verdict(ROUGH)

    def _refine_along(self, valley: Valley) -> tuple[Point, Verdict]:
        sampler, size = self._sampler, len(valley.steps)
        sampler.reserve(1 + 2 * size)
        optimiser = Lbfgs(
            np.zeros(size), maxfun=int(min(sampler.most_calls - sampler.calls, 2**62))
        )
        watch = Watch(optimiser, None, None, None, None)
        run = Run(optimiser, valley, sampler.mapper, "3-point", (valley.steps, None), watch)
        run._highest = self._highest
        try:
            verdict = run._refine()
        finally:
            sampler.calls += run._sampler.calls
            self._gradients += run._gradients
        return run._here, verdict

    def _descend_again(self, refinement: Refinement, start: Array) -> Ending:
        limit = self._options["maxiter"]
        is_iteration = not np.array_equal(start, self._here.x)
        if limit is not None and self._iterations >= limit:
            return _NO_ITERATIONS
        left = None if limit is None else limit - self._iterations - is_iteration
        self._history.interrupt()
        self._watch.restart()
        options = {name: self._options[name] for name in ("tol", "maxcor")}
        options |= {"maxiter": left, "update": self._optimiser._update}
        for point, gradients in refinement.descend(start, options):
            self._gradients += gradients
            if ending := self._stand_at(point, is_iteration):
                return ending
            is_iteration = True
        return refinement.ending or WITHIN_ERROR


def _lower_neighbour(point: Point, intervals: list[Interval]) -> Array | None:
    """The lowest of those that are lower by more than noise."""
    noise = max((each.noise for each in intervals if each.is_smooth), default=0.0)
    by_index, lower = {each.index: each for each in intervals}, []
    for (index, place), value in point.neighbours.items():
        if (interval := by_index.get(index)) and math.isfinite(value):
            axis = interval.stencil.axis
            rise = value - point.value + axis.penalty_rise(place)
            if -rise > max(2 * noise, 0 if interval.is_smooth else axis.level):
                lower.append((rise, index, place))
    return moved(point.x, *min(lower)[1:]) if lower else None


def _limits(optimiser: Lbfgs) -> tuple[Array, Array]:
    """For every variable, rounded inwards to numbers of the run's dtype."""
    size, dtype = optimiser._variables.size, optimiser._variables.dtype
    largest = float(np.finfo(dtype).max)
    if not len(optimiser._lower):
        return np.full(size, -math.inf), np.full(size, math.inf)

    def rounded(limit: Array, inwards: int) -> Array:
        near = np.clip(limit, -largest, largest).astype(dtype)
        inside = np.nextafter(near, dtype.type(inwards * math.inf))
        return np.where(inwards * near < inwards * limit, inside, near).astype(float)

    return rounded(optimiser._lower, 1), rounded(optimiser._upper, -1)
