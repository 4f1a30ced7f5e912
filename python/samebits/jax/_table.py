"""The table from JAX's primitives to our nodes, and the walk over a jaxpr that applies it.

A node has the shape and dtype of the JAX value that it stands for, with two exceptions. A random
key is one u64, so every rule that only moves elements serves keys too, and the empty dtype float0
is a bool.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import jax
import numpy as np
from jax.extend import core
from jax.interpreters import partial_eval

from .. import _core
from .._arrays import DTYPES, Array, DType
from .._core import Error, Node, ops
from .._lowering.errors import Unsupported as Unsupported
from .._lowering.nodes import constant, dtype_of, full, real_dtype
from ._errors import Refusal
from ._internals import key_data

Equation: TypeAlias = Any
Rule: TypeAlias = Callable[..., Node | Sequence[Node]]
_R = TypeVar("_R", bound=Rule)

RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[_R], _R]:
    """Registers `function(eqn, *nodes, **params)` for the primitives of these names."""

    def register(function: _R) -> _R:
        for name in names:
            if RULES.setdefault(name, function) is not function:
                raise RuntimeError(f"the primitive {name} has two rules")
        return function

    return register


def is_key(dtype: Any) -> bool:
    return not isinstance(dtype, np.dtype) and jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key)


def core_dtype(dtype: Any) -> _core.DType:
    """Ours for one of JAX's or NumPy's."""
    if is_key(dtype):
        if str(dtype) != "key<fry>":
            raise Unsupported(
                f"keys of the dtype {dtype} are not supported. Use JAX's default, threefry2x32"
            )
        return real_dtype("u8")
    if not isinstance(dtype, np.dtype) and jax.dtypes.issubdtype(dtype, jax.dtypes.extended):
        raise Unsupported(f"the dtype {dtype} is not supported")
    return real_dtype(bool if dtype == jax.dtypes.float0 else dtype)


def stored_dtype(dtype: Any) -> DType:
    """That of the node for a value of JAX's, as NumPy's."""
    return DTYPES[core_dtype(dtype)]


def as_stored(value: Any) -> Array:
    """The elements of a node for this value: row-major, aligned, and shared where they can be."""
    if type(value) is not np.ndarray and isinstance(value, jax.Array) and is_key(value.dtype):
        core_dtype(value.dtype)
        return as_stored(key_data(value)).view("u8")[..., 0]
    array = np.asarray(value, order="C")
    if array.dtype == jax.dtypes.float0:
        return np.zeros(array.shape, bool)
    return array if array.flags.aligned else array.copy()


def result_of_zeros(eqn: Equation) -> Node:
    aval = eqn.outvars[0].aval
    return full(aval.shape, 0, stored_dtype(aval.dtype))


def known(node: Node) -> Array | None:
    """Its elements, computed by the engine, unless they depend on an argument."""
    return None if ops.is_traced(node) else node.numpy()


def without_dead_code(closed: Any) -> Any:
    jaxpr = closed.jaxpr
    pruned, _ = partial_eval.dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars), instantiate=True)
    return core.ClosedJaxpr(pruned, closed.consts)


def call(jaxpr: Any, *nodes: Node) -> list[Node]:
    """The results of a jaxpr, closed or without constants, for these operands."""
    values: dict[Any, Node] = {}
    if isinstance(jaxpr, core.ClosedJaxpr):
        jaxpr, pending = jaxpr.jaxpr, dict(zip(jaxpr.jaxpr.constvars, jaxpr.consts, strict=True))
    else:
        pending = {}
    values.update(zip(jaxpr.invars, nodes, strict=True))

    def read(atom: Any) -> Node:
        if type(atom) is core.Literal:
            return _constant_like(atom.val, atom.aval)
        if values.get(atom) is None:  # A constant, or an argument of a dtype that is refused.
            values[atom] = _constant_like(pending.get(atom), atom.aval)
        return values[atom]

    for eqn in jaxpr.eqns:
        try:
            values.update(zip(eqn.outvars, _apply(eqn, map(read, eqn.invars)), strict=True))
        except Refusal as refusal:
            refusal.equations.append(eqn)
            raise
        except (Unsupported, Error) as error:
            raise Refusal(str(error), eqn) from error
    return [read(atom) for atom in jaxpr.outvars]


def composed(function: Callable[..., Any], eqn: Equation, *nodes: Node) -> list[Node]:
    """The results of a JAX function of the equation's operands."""
    return call(traced(function, *(atom.aval for atom in eqn.invars)), *nodes)


def traced(function: Callable[..., Any], *avals: Any) -> Any:
    """The closed jaxpr of a JAX function, for operands of these shapes and dtypes."""
    operands = [
        jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=getattr(aval, "weak_type", False))
        for aval in avals
    ]
    return without_dead_code(jax.make_jaxpr(lambda *xs: function(*xs))(*operands))


def translate(jaxpr: Any, nodes: Sequence[Node], caller: Any) -> list[Node]:
    """As `call`, for a whole program: a refusal becomes the error that the user sees."""
    try:
        return call(jaxpr, *nodes)
    except Refusal as refusal:
        raise Error(refusal.explain(caller)) from None
    except Unsupported as reason:
        raise Error(f"samebits.jax.jit cannot give this function's result: {reason}.") from None


def _constant_like(value: Any, aval: Any) -> Node:
    if not isinstance(aval, jax.core.ShapedArray):
        raise Unsupported("a mutable array must be made inside the function")
    return constant(as_stored(value), stored_dtype(aval.dtype))


def _apply(eqn: Equation, operands: Iterator[Node]) -> Sequence[Node]:
    function = RULES.get(eqn.primitive.name) or RULES["*"]
    results = function(eqn, *operands, **eqn.params)
    if isinstance(results, Node):
        results = [results]
    for node, variable in zip(results, eqn.outvars, strict=True):
        aval = variable.aval
        if isinstance(aval, jax.core.ShapedArray) and (
            node.dtype != core_dtype(aval.dtype) or node.shape != aval.shape
        ):
            raise Unsupported(
                f"its rule gives {dtype_of(node)}{list(node.shape)} in place of "
                f"{aval.str_short()}, which is a fault in samebits"
            )
    return results
