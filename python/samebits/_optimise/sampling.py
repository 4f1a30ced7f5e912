"""A function that has only values, sampled along the axes. No point lies outside the bounds."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array, to_numpy
from .._tensor import Tensor
from .lbfgs import as_number


class OutOfCalls(Exception):
    """The next evaluations would pass `maxfun`."""


@dataclass
class Point:
    """Its values and its gradient have the sign that makes lower better."""

    x: Array
    value: float
    penalty: float  # The L1 term.
    gradient: Array
    # What is known nearby, by the variable that was moved and the place that it was moved to.
    neighbours: dict[tuple[int, float], float] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return self.value + self.penalty


class Sampler:
    """It counts the calls, and makes none twice from one point."""

    def __init__(
        self,
        value_of: Callable[[Array], Any],
        mapper: Callable[..., Any],
        sign: int,
        limits: tuple[Array, Array],
        l1: Array,
        most_calls: float | None,
    ) -> None:
        self.value_of, self.mapper, self.sign = value_of, mapper, sign
        self.lower, self.upper = limits
        self.l1 = l1
        self.most_calls = most_calls or math.inf
        self.calls, self.gives_tensors = 0, False

    def reserve(self, calls: int) -> None:
        if self.calls + calls > self.most_calls:
            raise OutOfCalls

    def point(self, x: Array) -> Point:
        self.calls += 1
        given = self.value_of(x.copy())
        self.gives_tensors = isinstance(given, Tensor)
        value = self.sign * as_number(given)
        return Point(x, value, math.fsum(self.l1 * np.abs(x)), np.zeros_like(x))

    def values(self, places: Iterable[Array], explores: bool = False) -> Array:
        """`explores` is for places that no search has asked for, where the function may fail."""
        function = partial(_or_nan, self.value_of) if explores else self.value_of
        values = [to_numpy(value).item() for value in self.mapper(function, places)]
        self.calls += len(values)
        return np.asarray(self.sign * np.array(values))

    def along_axes(self, x: Array, moves: list[tuple[int, Any]], explores: bool = False) -> Array:
        return self.values((moved(x, *move) for move in moves), explores)

    def explore(self, point: Point, moves: Iterable[tuple[int, float]]) -> None:
        """Adds to the point's neighbours."""
        new = [move for move in dict.fromkeys(moves) if move not in point.neighbours]
        if new:
            self.reserve(len(new))
            values = self.along_axes(point.x, new, explores=True)
            point.neighbours.update(zip(new, values.astype(float).tolist(), strict=True))


def moved(x: Array, index: int, place: Any) -> Array:
    result = x.copy()
    result[index] = place
    return result


def _or_nan(value_of: Callable[[Array], Any], x: Array) -> float:
    try:
        with np.errstate(all="ignore"):
            return as_number(value_of(x))
    except (ArithmeticError, ValueError):  # As from math.exp and math.log.
        return math.nan
