"""The functions of scalars that some primitives carry, applied to whole arrays at once."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend import core

from ..._core import Node
from .._table import call, dtype_of, traced
from .nodes import reshape


def over_vectors(jaxpr: Any, constants: Sequence[Any] = ()) -> Callable[..., Any]:
    """The JAX function that applies a jaxpr of scalars to each element of vectors."""
    closed = jaxpr if isinstance(jaxpr, core.ClosedJaxpr) else core.ClosedJaxpr(jaxpr, constants)
    function: Callable[..., Any] = jax.vmap(core.jaxpr_as_fun(closed))
    return function


def call_on_vectors(function: Callable[..., Any], *operands: Node) -> list[Node]:
    """Applies an element-wise JAX function of vectors to nodes of one shape."""
    shape = operands[0].shape
    vectors = [reshape(x, [math.prod(shape)]) for x in operands]
    jaxpr = traced(function, *(jax.ShapeDtypeStruct(x.shape, dtype_of(x)) for x in vectors))
    return [reshape(result, shape) for result in call(jaxpr, *vectors)]
