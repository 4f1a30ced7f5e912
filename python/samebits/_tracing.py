"""Inside a transform, operations only build a graph. Outside, they run at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from . import _core

# The arrays that the outermost transform's function has used, or None outside any.
captures: ContextVar[_core.Captures | None] = ContextVar("samebits captures", default=None)

# How many bodies of loops and branches are being traced, one inside another.
bodies: ContextVar[int] = ContextVar("samebits bodies", default=0)

# The largest array to copy, in bytes: for a graph that is kept, and for one that is run once.
KEPT = 2**63 - 1
PASSING = 2**20


@contextmanager
def tracing(largest_copy: int) -> Iterator[None]:
    token = captures.set(captures.get() or _core.Captures(largest_copy))
    try:
        yield
    finally:
        captures.reset(token)


@contextmanager
def tracing_body() -> Iterator[int]:
    """For the body of a loop or a branch. Gives the bit of `Tensor._traced` for its arguments."""
    token = bodies.set(bodies.get() + 1)
    try:
        with tracing(PASSING):
            yield 1 << bodies.get()
    finally:
        bodies.reset(token)
