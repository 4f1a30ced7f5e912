"""The functions of scalars that some primitives carry, applied to whole arrays at once."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend import core

from ..._core import Node
from ..._lowering.nodes import dtype_of
from .._table import call, traced


def over_arrays(jaxpr: Any, constants: Sequence[Any] = ()) -> Callable[..., Any]:
    """The JAX function that applies a jaxpr of scalars to each element of arrays of one shape."""
    closed = jaxpr if isinstance(jaxpr, core.ClosedJaxpr) else core.ClosedJaxpr(jaxpr, constants)

    def mapped(*arrays: Any) -> Any:
        return (jax.vmap(mapped) if arrays[0].ndim > 0 else core.jaxpr_as_fun(closed))(*arrays)

    return mapped


def call_function(function: Callable[..., Any], *operands: Node) -> list[Node]:
    """Applies a JAX function to nodes."""
    avals = (jax.ShapeDtypeStruct(x.shape, dtype_of(x)) for x in operands)
    return call(traced(function, *avals), *operands)
