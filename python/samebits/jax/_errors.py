"""Refusals, and the error that names the operation and the user's line."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from .._lowering.errors import is_users

_WALK = str(Path(__file__).with_name("_table.py"))


class Refusal(Exception):
    """A reason, and the equations that it has passed through, the innermost first."""

    def __init__(self, reason: str, equation: Any) -> None:
        self.reason = reason
        self.equations = [equation]

    def explain(self, caller: Any) -> str:
        """It names the outermost library function on the way too, such as `fft`.

        The caller's place serves if the function has no line of the user's.
        """
        innermost = self.equations[0]
        place, names = None, [_name_of(innermost)]
        for eqn in self.equations:
            own = next(_own_lines(eqn.source_info), None)
            if place not in (None, own):
                break
            place = own
            if eqn.primitive.name == "jit":
                names[1:] = [_name_of(eqn)]
        place = place or next(_own_lines(caller), "a JAX function")
        name = " in ".join(dict.fromkeys(names))
        return f"{place}: samebits cannot run the JAX operation {name}: {self.reason.rstrip('.')}."


def _name_of(eqn: Any) -> str:
    return str(eqn.params["name"] if eqn.primitive.name == "jit" else eqn.primitive.name)


def _own_lines(source: Any) -> Iterator[str]:
    """Those outside the libraries, the innermost first. What a rule has traced has none."""
    traceback = source.traceback
    frames = [] if traceback is None else traceback.frames
    for frame in takewhile(lambda frame: frame.file_name != _WALK, frames):
        if is_users(frame.file_name):
            yield f"{frame.file_name}, line {frame.line_num}"
