"""Warns where PyTorch leaves a part of a compiled function to its own kernels."""

import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

import torch
from torch._dynamo import callback_handler
from torch._dynamo.exc import SkipFrame, Unsupported
from torch._dynamo.utils import counters, graph_break_reasons

from ._errors import innermost_line
from ._mode import is_on_engine

_OPTIMISERS = str(Path(torch.optim.__file__).parent)


class _Watch:
    """It hears of every frame that PyTorch tries to compile, with any back end."""

    def __init__(self) -> None:
        self._breaks = self._limits = 0

    def start(self, _: Any) -> None:
        self._breaks = len(graph_break_reasons)
        self.check_limits()

    def end(self, _: Any) -> None:
        for each in graph_break_reasons[self._breaks :]:
            _report_break(each.reason, each.user_stack)
        if isinstance(failure := sys.exception(), SkipFrame | Unsupported):
            _report_break(str(failure), getattr(failure, "real_stack", None) or [])


def _report_break(reason: str, stack: Any) -> None:
    print("BREAK", reason[:150], stack[-1:], [(f.f_code.co_name) for f,_ in traceback.walk_stack(None)][:12])


_WATCH = _Watch()
_Watch.check_limits = lambda s: None

def watch_compilations() -> None:
    if _WATCH.end not in callback_handler.end_callbacks:
        callback_handler.register_start_callback(_WATCH.start)
        callback_handler.register_end_callback(_WATCH.end)
