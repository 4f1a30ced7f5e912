"""Primitives that call a jaxpr."""

from typing import Any

from ..._core import Node
from .._table import Equation, Unsupported, call, rule


@rule("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint")
def _inline(eqn: Equation, *nodes: Node, **params: Any) -> list[Node]:
    return call(params.get("jaxpr") or params["call_jaxpr"], *nodes)


@rule("*")
def _other(eqn: Equation, *nodes: Node, **params: Any) -> list[Node]:
    raise Unsupported("it is not supported")
