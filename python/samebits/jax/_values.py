"""JAX's values as nodes, and back. Memory is shared where it can be, and XLA computes nothing."""

import weakref
from typing import Any

import jax
import numpy as np

from .. import _core, _dlpack
from .._arrays import DTYPES, Array
from .._core import Node
from ._internals import as_keys, over_memory
from ._table import as_stored, is_key

# The results that were computed on a GPU, by their ids. Neither side ever changes.
_on_gpu: dict[int, Node] = {}


def to_node(value: Any, dtype: Any) -> Node:
    """The dtype is the one that JAX gives the value, which may be narrower than its own."""
    if _core.gpu_in_use() is not None and isinstance(value, jax.Array) and value.dtype == dtype:
        known = _on_gpu.get(id(value))
        if known is not None and not value.is_deleted():
            return known
        if not is_key(dtype) and len(value.devices()) == 1:
            shared = _dlpack.over_gpu_array(value)
            if shared is not None:
                return shared
    array = value if is_key(dtype) else np.asarray(value, dtype)
    node = _core.over_array(array) if type(array) is np.ndarray else None
    node = node or _core.over_array(as_stored(array))
    assert node is not None
    return node


def from_node(node: Node, aval: Any) -> Any:
    """It stays on its GPU if JAX has that. Otherwise JAX gets a copy, which need not go back."""
    kind, number = _dlpack.device_of(node)
    if (kind, number) == _dlpack.HOST:
        return to_jax(node.numpy(), aval)
    is_plain = aval.dtype == DTYPES[node.dtype] and not aval.weak_type and aval.size > 0
    if is_plain and kind == _dlpack.CUDA and _has_gpu(number):
        result = jax.dlpack.from_dlpack(_dlpack.Shared(node))
    else:
        result = to_jax(node.numpy(), aval)
    if isinstance(result, jax.Array):
        _on_gpu[id(result)] = node
        weakref.finalize(result, _on_gpu.pop, id(result))
    return result


def _has_gpu(number: int) -> bool:
    devices = jax.local_devices()
    return any(each.platform == "gpu" and each.local_hardware_id == number for each in devices)


def to_jax(stored: Array, aval: Any) -> Any:
    """Nothing may write to the elements afterwards."""
    if aval.dtype == stored.dtype:
        return over_memory(stored, aval)
    if is_key(aval.dtype):
        return as_keys(from_numpy(stored[..., None].view(np.uint32)), aval)
    return np.zeros(aval.shape, jax.dtypes.float0)


def from_numpy(array: Array) -> Any:
    return over_memory(array, jax.core.ShapedArray(array.shape, array.dtype))
