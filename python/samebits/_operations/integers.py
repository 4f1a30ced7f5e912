"""Arithmetic takes integers as float64, which holds them all only up to 2**53."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import I64
from .._core import ops
from .._messages import warn
from .._tensor import EXACT, Tensor, as_tensor, holds_large, node_in

# NumPy computes these exactly in integers. In the first, a small result may come of lost digits.
_CANCELLING = frozenset(["sum", "matmul", "trace", "fma", "argmax"])
_WHOLE = _CANCELLING | {"add", "subtract", "multiply", "square", "pow", "negative", "abs"}
_WHOLE |= {"floor", "ceil", "round", "max", "min", "maximum", "minimum", "where"}


def are_integers(operands: Sequence[Any]) -> bool:
    """Whether NumPy would compute with them in integers. One of them is an array."""
    has_array = False
    for x in operands:
        kind = x.dtype.kind if type(x) is Tensor else "f" if type(x) is float else "b"
        if kind not in "ib":
            return False
        has_array = has_array or (kind == "i" and not x._weak)
    return has_array


def check_digits(name: str, operands: Sequence[Any], computed: Tensor) -> Tensor:
    """`computed`, after a warning if it is a float that may not hold its whole number."""
    if name not in _WHOLE or not are_integers(operands):
        return computed
    if computed._traced:
        is_lost = name != "subtract" and any(map(holds_large, operands))
    else:
        is_lost = bool(np.any(np.abs(computed.__array__()) >= EXACT)) or (
            name in _CANCELLING and any(map(holds_large, operands))
        )
    if is_lost:
        warn(
            [
                f"{name} takes int64 as float64, which loses digits beyond 2**53. Subtract an "
                "origin first, which is exact, or convert with astype to accept the loss."
            ]
        )
    return computed


def exact_sum(rounded: Any, operands: Sequence[Any], sign: int) -> Any:
    """The node of a + sign * b, rounded once. `rounded` is that of the same in floats."""
    wide = [ops.broadcast_to(node_in(as_tensor(x), I64), rounded.shape) for x in operands]
    pairs = ops.stack(wide, -1)
    signs = ops.broadcast_to(as_tensor(np.array([1, sign]))._node, pairs.shape)
    exact = node_in(Tensor(ops.batch_dot(pairs, signs), I64), np.dtype(float))
    return ops.where(ops.less(ops.abs(rounded), 2.0**62), exact, rounded)  # Integers would wrap.
