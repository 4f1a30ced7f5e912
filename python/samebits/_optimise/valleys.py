"""Coordinates in which a narrow valley runs along an axis.

Each variable's step is kept short by the valley's walls, so noise may hide the slope of its floor.
Along conjugate directions, as in Powell's method, the floor gets a long step of its own.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from .._arrays import Array
from .intervals import Interval
from .lbfgs import as_number
from .sampling import Sampler, moved

MOST_VARIABLES = 100  # Their Hessian costs as many calls as 25 gradients.


def is_free(interval: Interval) -> bool:
    """Whether the variable sits in a bowl, clear of its bounds and of an L1 term's corner."""
    axis, step = interval.stencil.axis, interval.stencil.step
    is_bowl = interval.is_smooth and interval.stencil.bend > 0
    return is_bowl and axis.has_room(step) and (axis.l1 == 0 or abs(axis.x) > 3 * step)


class Valley:
    """The function, L1 term included, of moves along such directions. It pickles, for workers.

    A move of 1 changes no variable by more than its size.
    """

    def __init__(self, sampler: Sampler, free: list[Interval], sizes: Array) -> None:
        self._value_of: Callable[[Array], Any] = sampler.value_of
        self._sign, self._l1, self._limits = (
            sampler.sign,
            sampler.l1,
            (sampler.lower, sampler.upper),
        )
        self._origin = free[0].stencil.axis.point.x
        self._indices = [each.index for each in free]
        directions = _conjugate(_hessian(sampler, free)) * [each.stencil.step for each in free]
        self.steps = np.max(np.abs(directions) / sizes[self._indices], axis=1)
        self._directions = directions / self.steps[:, None]

    def place(self, moves: Array) -> Array:
        x = self._origin.astype(float)
        x[self._indices] += np.cumsum(moves[:, None] * self._directions, axis=0)[-1]
        return np.asarray(np.clip(x, *self._limits), self._origin.dtype)

    def __call__(self, moves: Array) -> float:
        x = self.place(moves)
        penalty = math.fsum(self._l1 * np.abs(x))
        return self._sign * as_number(self._value_of(x)) + penalty


def _hessian(sampler: Sampler, free: list[Interval]) -> Array:
    """Half of it, in units of the steps."""
    stencils = [each.stencil for each in free]
    point, pairs = stencils[0].axis.point, [*combinations(range(len(free)), 2)]
    moves = [each.axis.moves(each.step) for each in stencils]
    corners = (
        moved(moved(point.x, *moves[i][way]), *moves[j][way]) for i, j in pairs for way in (0, 1)
    )
    sampler.reserve(2 * len(pairs))
    rises = sampler.values(corners, explores=True).reshape(-1, 2) - point.value
    hessian = np.diag([each.bend for each in stencils])
    for (i, j), (up, down) in zip(pairs, rises.tolist(), strict=True):
        mixed = ((up + down) / 2 - stencils[i].bend - stencils[j].bend) / 2
        hessian[i, j] = hessian[j, i] = mixed if math.isfinite(mixed) else 0
    return hessian


def _conjugate(hessian: Array) -> Array:
    """In row k, variable k moves by 1, and those before it keep to their best. This is LDL'."""
    directions, rest = np.eye(len(hessian)), hessian.copy()
    for k in range(len(hessian)):
        if rest[k, k] > hessian[k, k] / 1000:  # A smaller pivot may be all noise.
            shares = rest[k + 1 :, k, None] / rest[k, k]
            directions[k + 1 :] -= shares * directions[k]
            rest[k + 1 :] -= shares * rest[k]
    return directions
