"""JAX's values as nodes, and back. Memory is shared where it can be, and XLA computes nothing."""

from typing import Any

import jax
import numpy as np

from .. import _core
from .._arrays import Array
from .._core import Node
from ._internals import over_memory
from ._table import as_stored, is_key


def to_node(value: Any, dtype: Any) -> Node:
    """The dtype is the one that JAX gives the value, which may be narrower than its own."""
    node = _core.over_array(as_stored(value if is_key(dtype) else np.asarray(value, dtype)))
    assert node is not None
    return node


def to_jax(stored: Array, aval: Any) -> Any:
    """Nothing may write to the elements afterwards."""
    if is_key(aval.dtype):
        words = stored[..., None].view(np.uint32)
        return jax.random.wrap_key_data(from_numpy(words), impl="threefry2x32")
    if aval.dtype == jax.dtypes.float0:
        return np.zeros(aval.shape, aval.dtype)
    return over_memory(stored, aval)


def from_numpy(array: Array) -> Any:
    return over_memory(array, jax.core.ShapedArray(array.shape, array.dtype))
