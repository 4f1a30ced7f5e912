"""NumPy's functions whose bits differ between machines, by samebits' operations."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _operations as sb
from ._arrays import F32, F64, WIDER_DTYPES, Array, to_numpy
from ._tensor import Tensor

_LN2 = float.fromhex("0x1.62e42fefa39efp-1")


def _cbrt(x: Tensor) -> Tensor:
    rough = sb.sign(x) * abs(x) ** (1 / 3)
    refined = rough - (rough - x / (rough * rough)) / 3  # 1/3 is rounded: one step of Newton's.
    return sb.where((x != 0) & (abs(x) < math.inf), refined, x)


def _gap(a: Tensor, b: Tensor) -> Tensor:
    return sb.where(a == b, 0, abs(a - b))  # Equal infinities have no difference.


def _logaddexp(a: Tensor, b: Tensor) -> Tensor:
    return sb.maximum(a, b) + sb.softplus(-_gap(a, b))


def _logaddexp2(a: Tensor, b: Tensor) -> Tensor:
    return sb.maximum(a, b) + sb.log1p(2 ** -_gap(a, b)) / _LN2


_SAME_NAMES = """exp expm1 log log1p log2 log10 sin cos tan arcsin arccos arctan arctan2 sinh cosh
tanh arcsinh arccosh arctanh hypot power matmul"""
_OWN: dict[Any, Callable[..., Tensor]] = {
    **{getattr(np, name): getattr(sb, name) for name in _SAME_NAMES.split()},
    np.float_power: lambda a, b: a**b,
    np.exp2: lambda x: 2**x,
    np.cbrt: _cbrt,
    np.logaddexp: _logaddexp,
    np.logaddexp2: _logaddexp2,
}


def _at_full_width(computed: Array, function: Any, operands: tuple[Any, ...]) -> Array:
    """NumPy takes small integers as float16 or float32, but a tensor's become float64."""
    if computed.dtype.kind != "f" or computed.dtype.itemsize >= 8 or function.nout > 1:
        return computed
    are_small = [type(x) is Tensor and x.dtype in WIDER_DTYPES for x in operands]
    if not any(are_small):
        return computed
    pairs = zip(operands, are_small, strict=True)
    with np.errstate(all="ignore"):
        wide = np.asarray(function(*[np.asarray(x, F64) if small else x for x, small in pairs]))
    return wide if wide.shape == computed.shape else computed


def with_own_bits(computed: Array, function: Any, arguments: tuple[Any, ...]) -> Array:
    """In place of what a ufunc has `computed`."""
    computed = _at_full_width(computed, function, arguments[: function.nin])
    if function not in _OWN or computed.dtype.kind != "f" or computed.dtype.itemsize > 8:
        return computed
    dtype = np.promote_types(computed.dtype, F32)
    operands = [
        each if type(each) in (int, float) else sb.asarray(np.asarray(to_numpy(each), dtype))
        for each in arguments[: function.nin]
    ]
    own = np.array(_OWN[function](*operands), computed.dtype)
    return own if own.shape == computed.shape else computed
