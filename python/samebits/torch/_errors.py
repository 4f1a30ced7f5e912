"""The error that names an operation that cannot run, and the user's line."""

import re
import traceback
from collections.abc import Iterable, Sequence
from typing import Any

from .._core import Error
from .._lowering.errors import is_users


class Refusal(Exception):
    """A reason, and the operations that were being traced, the outermost first."""

    def __init__(self, reason: str, operations: Sequence[Any]) -> None:
        self.reason = reason.rstrip(".")
        self.operations = list(operations)

    def error(self, recorded_stack: str | None = None) -> Error:
        """A compiled operation has the stack of its tracing. Any other has the present one."""
        names = [str(op).removesuffix(".default") for op in self.operations]
        inner = [name for name in names if not name.startswith("prims.")][-1:]
        name = " in ".join(dict.fromkeys([*inner, names[0]]))
        return Error(
            f"{users_line(recorded_stack)}: samebits cannot run the PyTorch operation {name}: "
            f"{self.reason}."
        )


def users_line(recorded_stack: str | None = None) -> str:
    recorded = re.findall(r'File "(.*)", line (\d+)', recorded_stack or "")
    present = [(frame.filename, frame.lineno) for frame in traceback.extract_stack()]
    return innermost_line([*present, *recorded])


def innermost_line(frames: Iterable[tuple[str, Any]]) -> str:
    own = [f"{name}, line {line}" for name, line in frames if is_users(name)]
    return own[-1] if own else "a PyTorch program"
