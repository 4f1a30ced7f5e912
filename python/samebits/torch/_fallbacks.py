"""Warns where PyTorch leaves a part of a compiled function to its own kernels.

A back end is not told of that, so this listens to Dynamo's callbacks and to its log.
"""

import logging
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

import torch
from torch._dynamo import callback_handler, convert_frame
from torch._dynamo.exc import Unsupported
from torch._dynamo.utils import graph_break_reasons

from ._errors import users_line
from ._mode import is_on_engine

_OPTIMISERS = str(Path(torch.optim.__file__).parent)
# Every training step breaks at these and inside its optimiser, and they leave nothing out.
_HARMLESS = ("Tensor.backward()", "Optimizer.zero_grad")


class _Listener:
    def __init__(self) -> None:
        self._known_breaks = 0

    def before_compiling(self, _: Any) -> None:
        self._known_breaks = len(graph_break_reasons)

    def after_compiling(self, _: Any) -> None:
        for each in graph_break_reasons[self._known_breaks :]:
            stack = each.user_stack or []
            is_in_optimiser = bool(stack) and stack[-1].filename.startswith(_OPTIMISERS)
            if not is_in_optimiser and not any(name in each.reason for name in _HARMLESS):
                _warn_of_break(each.reason, stack)
        # After a break inside a loop, nothing of the function is compiled.
        failure = sys.exception()
        if isinstance(failure, Unsupported) or "graph break" in str(failure):
            _warn_of_break(str(failure), getattr(failure, "real_stack", None) or [])

    def filter(self, record: logging.LogRecord) -> bool:
        if "hit config" in str(record.msg):
            _warn("has reached its limit on recompilations")
        return True


def _warn_of_break(reason: str, stack: Any) -> None:
    cause = reason.partition("\n")[0]
    _warn(f"breaks the graph here ({cause})", "".join(traceback.format_list(stack)))


def _warn(event: str, recorded_stack: str | None = None) -> None:
    """Once for each call of `torch.compile` that chose this back end."""
    compiler = _present_compiler()
    if getattr(compiler, "compiler_name", None) != "samebits" or is_on_engine():
        return
    if not getattr(compiler, "samebits_has_warned", False):
        compiler.samebits_has_warned = True
        warnings.warn(
            f"{users_line(recorded_stack)}: torch.compile {event}. What it leaves out runs on "
            "PyTorch's own kernels, whose bits differ between machines. To cover that too, call "
            "the function inside `with samebits.torch.reproducible():`.",
            stacklevel=1,
        )


def _present_compiler() -> Any:
    frames = (frame for frame, _ in traceback.walk_stack(None))
    own = next((frame for frame in frames if frame.f_code is convert_frame._compile.__code__), None)
    return own and own.f_locals["compiler_fn"]


_LISTENER = _Listener()


def watch_compilations() -> None:
    """`torch.compiler.reset` forgets the callbacks, so this is called for every function."""
    convert_frame.log.addFilter(_LISTENER)
    if _LISTENER.after_compiling not in callback_handler.end_callbacks:
        callback_handler.register_start_callback(_LISTENER.before_compiling)
        callback_handler.register_end_callback(_LISTENER.after_compiling)
