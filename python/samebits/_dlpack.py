"""Memory on a GPU, to and from other libraries. The consumer names its stream to the producer."""

from typing import Any

from . import _core
from ._arrays import resolved
from ._core import Node

HOST, CUDA = (1, 0), 2
_LEGACY_STREAM = 1


def device_of(node: Node) -> tuple[int, int]:
    gpu = _core.gpu_of(node)
    return HOST if gpu is None else (gpu[0], gpu[1])


def over_gpu_array(given: Any) -> Node | None:
    """None unless it lies on the scope's GPU, row-major and with one of our dtypes."""
    gpu = _core.gpu_in_use()
    if gpu is None or not hasattr(given, "__dlpack_device__"):
        return None
    try:
        if tuple(given.__dlpack_device__()) != gpu[:2]:
            return None
        capsule = resolved(given).__dlpack__(stream=gpu[2] or None)
    except BufferError:  # The protocol's way to say that it cannot be shared.
        return None
    return _core.over_device_array(capsule)


def capsule_of(node: Node, stream: Any, max_version: Any, shares: bool) -> Any:
    if device_of(node)[0] != CUDA:
        stream = _LEGACY_STREAM  # Any queue of SYCL's may follow, since ours is waited for.
    elif stream is None:
        stream = _LEGACY_STREAM
    elif type(stream) is not int or stream == 0 or stream < -1:
        raise ValueError(f"stream is {stream!r}, but must be a CUDA stream, 1, 2, -1 or None")
    return _core.lend(node, stream, not shares).__dlpack__(max_version=max_version)


class Shared:
    """A node's own memory, for a consumer that never writes to it."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __dlpack_device__(self) -> tuple[int, int]:
        return device_of(self._node)

    def __dlpack__(self, *, stream: Any = None, max_version: Any = None, **_: Any) -> Any:
        return capsule_of(self._node, stream, max_version, shares=True)
