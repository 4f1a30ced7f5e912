"""What can be said of a point from which differences find no way down."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .intervals import Interval
from .results import Ending
from .stencils import Stencil

WITHIN_ERROR = Ending("converged", "the gradient is within the error of its differences")
ROUGH = Ending(
    "stalled",
    "no step of the differences shows a minimum here: the function may have a corner or an edge, "
    "or be too noisy or too coarsely rounded",
)
_PLATEAU = Ending(
    "stalled",
    "the function is flat here, so that its differences are 0 at every step: start nearer to a "
    "minimum",
)
_UNKNOWN = (
    "the differences show nothing at any step, so the function either ignores it or has a "
    "plateau here. If it should matter, start nearer to a minimum."
)
_BLURRED = (
    "the function is so noisy or so coarsely rounded that differences may not have settled three "
    "digits. Compute it more exactly, or give its gradient as jac."
)


@dataclass
class Verdict:
    ending: Ending
    unknown: set[int] = field(default_factory=set)  # Variables that change nothing.
    blurred: set[int] = field(default_factory=set)  # Those that noise leaves in doubt.

    def warnings(self) -> Iterator[str]:
        for indices, finding in ((self.unknown, _UNKNOWN), (self.blurred, _BLURRED)):
            if indices:
                others = f" and {len(indices) - 1} more" if len(indices) > 1 else ""
                yield f"minimize, variable {min(indices)}{others}: {finding}"


def is_stationary(measured: Sequence[tuple[Stencil, float]]) -> bool:
    """Whether the slopes promise no more than their errors could. Each comes with its noise."""
    promised = illusory = 0.0
    for stencil, noise in measured:
        axis = stencil.axis
        error = max(stencil.error, noise, stencil.signal * (axis.grain / stencil.step))
        promised += stencil.gain(axis.unbalanced(stencil.slope) * stencil.step)
        illusory += stencil.gain(4 * error)
    return promised <= illusory < math.inf


def judge(
    intervals: list[Interval],
    descent: float,
    sizes: list[float],
    by_tolerance: Ending | None = None,
) -> Verdict:
    """`descent` is all that the run has gained, and `sizes` are those of the variables.

    A run that has met a tolerance of the caller's need not be stationary.
    """
    varying = [each for each in intervals if not each.is_flat]
    unknown = [each for each in intervals if each.is_flat and each.stencil.axis.l1 == 0]
    if unknown and not varying:
        return Verdict(_PLATEAU)
    unseen = 1e-9 * descent
    for each in varying:
        stencil = each.stencil
        # Stairs and corners may hide a way down that runs between the axes.
        is_jagged = stencil.is_pointed or each.noise > max(unseen, 4 * stencil.axis.level)
        if not each.is_smooth and (stencil.misfit == math.inf or (is_jagged and len(varying) > 1)):
            return Verdict(ROUGH)
    smooth = [(each.stencil, each.misfit) for each in varying if each.is_smooth]
    if not (by_tolerance or is_stationary(smooth)):
        return Verdict(ROUGH)

    def is_blurred(each: Interval) -> bool:
        step = sizes[each.index] / 1000
        may_be = not by_tolerance and each.noise > unseen and each.stencil.step > step
        return may_be and not Stencil(each.stencil.axis, step).is_cupped

    doubts = ({each.index for each in found} for found in (unknown, filter(is_blurred, varying)))
    return Verdict(by_tolerance or WITHIN_ERROR, *doubts)
