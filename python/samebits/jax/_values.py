"""JAX's values as nodes, and back. Memory is shared where it can be, and XLA computes nothing."""

from typing import Any

import jax
import numpy as np

from .. import _core
from .._arrays import Array
from .._core import Node
from ._internals import as_keys, over_memory
from ._table import as_stored, is_key


def to_node(value: Any, dtype: Any) -> Node:
    """The dtype is the one that JAX gives the value, which may be narrower than its own."""
    array = value if is_key(dtype) else np.asarray(value, dtype)
    node = _core.over_array(array) if type(array) is np.ndarray else None
    node = node or _core.over_array(as_stored(array))
    assert node is not None
    return node


def to_jax(stored: Array, aval: Any) -> Any:
    """Nothing may write to the elements afterwards."""
    if aval.dtype == stored.dtype:
        return over_memory(stored, aval)
    if is_key(aval.dtype):
        return as_keys(from_numpy(stored[..., None].view(np.uint32)), aval)
    return np.zeros(aval.shape, jax.dtypes.float0)


def from_numpy(array: Array) -> Any:
    return over_memory(array, jax.core.ShapedArray(array.shape, array.dtype))
