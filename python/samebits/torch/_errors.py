"""The error that names an operation that cannot run, and the user's line."""

import re
import traceback
from collections.abc import Sequence
from typing import Any

from .._core import Error
from .._lowering.errors import Unsupported, is_users

LACKING = "the engine lacks it"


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


# What tracing or compiling an operation raises if it cannot run.
FAILURES = Refusal, Unsupported, Error


def explained(failure: Exception, op: Any, recorded_stack: str | None = None) -> Error:
    """One of those, as the user sees it. A refusal knows its operations already."""
    refusal = failure if isinstance(failure, Refusal) else Refusal(str(failure), [op])
    return refusal.error(recorded_stack)


def users_line(recorded_stack: str | None = None) -> str:
    recorded = re.findall(r'File "(.*)", line (\d+)', recorded_stack or "")
    present = [(frame.filename, frame.lineno) for frame in traceback.extract_stack()]
    own = [f"{name}, line {line}" for name, line in (*present, *recorded) if is_users(name)]
    return own[-1] if own else "a PyTorch program"
