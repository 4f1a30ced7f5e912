"""Primitives that call a jaxpr, that change nothing, or that their library defines in JAX."""

from functools import partial
from typing import Any

from jax import lax

from ..._core import Node
from ..._lowering.nodes import full
from .._internals import definition_of
from .._table import Equation, Unsupported, call, composed, result_of_zeros, rule

_ONE_DEVICE = "sharding and collective operations are not supported"
# Why some primitives have no rule, by the starts of their names.
_REASONS = {
    ("fft",): "Fourier transforms are not supported",
    ("complex", "real", "imag", "conj", "eig", "schur"): "complex numbers are not supported",
    ("shard", "reshard", "psum", "ppermute", "all_", "axis_index"): _ONE_DEVICE,
    ("rng_",): "its numbers differ by machine. Use jax.random, with the default kind of key",
    ("ffi_call", "pallas_call", "call_exported"): "it runs code that is compiled for XLA",
    ("custom_lin",): "a custom_vjp function has no forward derivative",
}


@rule("jit", "call", "closed_call", "eval_jaxpr", "remat2", "composite")
@rule("custom_jvp_call", "custom_vjp_call")
def _inline(eqn: Equation, *nodes: Node, **params: Any) -> list[Node]:
    return call(params.get("jaxpr") or params["call_jaxpr"], *nodes)


@rule("copy", "stage", "name", "stop_gradient", "optimization_barrier", "device_put")
def _identity(eqn: Equation, *nodes: Node, **_: Any) -> tuple[Node, ...]:
    return nodes


@rule("tie")
def _tie(eqn: Equation, first: Node, second: Node, **_: Any) -> Node:
    return second


@rule("empty", "empty2")
def _empty(eqn: Equation, **_: Any) -> Node:
    return result_of_zeros(eqn)


@rule("create_token", "after_all")
def _token(eqn: Equation, *tokens: Node, **_: Any) -> Node:
    """Callbacks keep their order without these."""
    return full((), False, bool)


@rule("psum", "pmax", "pmin")
def _over_batch(eqn: Equation, *nodes: Node, axes: Any, **_: Any) -> list[Node]:
    """`vmap` puts the number of an axis in place of its name."""
    if not all(isinstance(axis, int) for axis in axes):
        raise Unsupported(_ONE_DEVICE)
    reduce = getattr(lax, f"reduce_{eqn.primitive.name[1:]}")
    return composed(lambda *xs: [reduce(x, axes) for x in xs], eqn, *nodes)


@rule("check")
def _check(eqn: Equation, *nodes: Node, debug: bool, **_: Any) -> list[Node]:
    """`checkify.debug_check` does nothing outside `checkify`."""
    if not debug:
        raise Unsupported("a check can be compiled only under checkify.checkify")
    return []


@rule("*")
def _by_definition(eqn: Equation, *nodes: Node, **params: Any) -> list[Node]:
    definition = definition_of(eqn.primitive)
    if definition is None:
        known = (why for starts, why in _REASONS.items() if eqn.primitive.name.startswith(starts))
        raise Unsupported(next(known, "it is not supported"))
    return composed(partial(definition, **params), eqn, *nodes)
