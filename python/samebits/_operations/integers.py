"""Arithmetic takes integers as float64, which holds them all only up to 2**53.

The operations on bits, running totals, sorting and the like keep NumPy's dtypes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import BOOL, CORE_DTYPES, DTYPES, F32, I64, U64, DType
from .._checks import checked, found
from .._core import Error, Node, ops
from .._messages import warn
from .._tensor import EXACT, NUMBERS, ArrayLike, Tensor, as_tensor, holds_large, node_in
from .._transforms import standing_for

# NumPy computes these exactly in integers. In the first, a small result may come of lost digits.
_CANCELLING = frozenset(["sum", "matmul", "trace", "fma", "argmax"])
_WHOLE = _CANCELLING | {"add", "subtract", "multiply", "square", "pow", "negative", "abs"}
_WHOLE |= {"floor", "ceil", "round", "max", "min", "maximum", "minimum", "where"}


def are_integers(operands: Sequence[Any]) -> bool:
    """Whether NumPy would compute with them in integers. One of them is an array."""
    has_array = False
    for x in operands:
        kind = x.dtype.kind if type(x) is Tensor else "f" if type(x) is float else "b"
        if kind not in "iub":
            return False
        has_array = has_array or (kind != "b" and not x._weak)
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
    # A loop's check for lost digits stops at this, and so does not count those of `rounded`.
    rounded = ops.elementwise("canonical", [rounded])
    return ops.where(ops.less(ops.abs(rounded), 2.0**62), exact, rounded)  # Integers would wrap.


def are_unsigned(operands: Sequence[Any]) -> bool:
    """Whether they are a tensor of uint64, and unsigned tensors or numbers that it holds."""
    has_widest = any(type(x) is Tensor and x.dtype is U64 for x in operands)
    return has_widest and all(
        x.dtype.kind == "u" if type(x) is Tensor else fits(x, U64) for x in operands
    )


def within_int64(x: Tensor, dtype: DType) -> Tensor:
    """A tensor of uint64 that arithmetic is about to take as `dtype`."""

    def refuse(_code: int = 0) -> None:
        raise Error("an operand has numbers beyond int64. Convert it with astype.")

    if not x._traced:
        if x.__array__().max(initial=0) >= 2**63:
            refuse()
    elif dtype.kind == "i":
        fault = ops.sum(ops.greater_equal(x._node, 2.0**63), (), False)
        return standing_for(checked([x._node], [fault], refuse)[0], x, x._traced)
    return x


def fits(number: Any, dtype: DType) -> bool:
    """Whether it is one of Python's integers, and this integer dtype has it."""
    return type(number) in (int, bool) and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


def exactly(x: Tensor | float, dtype: DType) -> Node:
    """An operand's node in a dtype that NumPy would compute in. Bools are floats."""
    if isinstance(x, Tensor):
        return node_in(found(x) if dtype.kind in "iu" else x, F32 if dtype == BOOL else dtype)
    if dtype.kind in "iu" and not fits(x, dtype):
        raise Error(f"{dtype} cannot hold the number {x}. Convert the array with astype.")
    if dtype.kind in "iu" and abs(x) > EXACT:
        return as_tensor(np.array(x, dtype))._node
    node: Node = ops.full((), float(x), CORE_DTYPES[F32 if dtype == BOOL else dtype])
    return node


def numpys_operands(given: Sequence[ArrayLike]) -> tuple[list[Any], DType]:
    """The operands, and the dtype that NumPy would compute in."""
    operands = [x if type(x) in NUMBERS else as_tensor(x) for x in given]
    likes = [
        (x.dtype.type(0).item() if x._weak else x.dtype) if isinstance(x, Tensor) else type(x)()
        for x in operands
    ]
    return operands, DTYPES[CORE_DTYPES[np.result_type(*likes)]]
