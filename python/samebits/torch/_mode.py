"""The block in which every operation goes to the engine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ._dispatch import EngineMode


class _FusedLayers:
    """Turns off PyTorch's fast paths for transformers and LSTMs, whose nested tensors and oneDNN
    kernels have no rules.

    The switches serve the whole process, so the last block to end puts them back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks = 0
        self._before = True, True

    def __enter__(self) -> None:
        with self._lock:
            self._blocks += 1
            if self._blocks == 1:
                self._before = self._exchange(False, False)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if self._blocks == 0:
                self._exchange(*self._before)

    @staticmethod
    def _exchange(attention: bool, onednn: bool) -> tuple[bool, bool]:
        before = torch.backends.mha.get_fastpath_enabled(), torch._C._get_mkldnn_enabled()
        torch.backends.mha.set_fastpath_enabled(attention)
        torch._C._set_mkldnn_enabled(onednn)
        return before


class _Depth(threading.local):
    blocks = 0


_without_fused_layers = _FusedLayers()
_depth = _Depth()


def is_on_engine() -> bool:
    """It holds while PyTorch compiles too, when the mode is off its stack."""
    return _depth.blocks > 0


@contextmanager
def on_engine() -> Iterator[None]:
    with _without_fused_layers, EngineMode():
        _depth.blocks += 1
        try:
            yield
        finally:
            _depth.blocks -= 1
