"""A JAX function, traced by JAX and run by the engine."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .. import _core
from .._core import ops
from . import _rules  # noqa: F401
from ._table import as_stored, core_dtype, translate, without_dead_code


def jit(fun: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any) -> Any:
        closed, shapes = jax.make_jaxpr(fun, return_shape=True)(*args)
        variables = [ops.variable(aval.shape, core_dtype(aval.dtype)) for aval in closed.in_avals]
        results = translate(without_dead_code(closed), variables)
        pairs = zip(jax.tree.leaves(args), closed.in_avals, strict=True)
        nodes = [_core.over_array(as_stored(np.asarray(x, aval.dtype))) for x, aval in pairs]
        program = _core.Program(variables, results, _core.Rewrites.exact)
        arrays = [jax.device_put(node.numpy()) for node in program.run(nodes)]
        return jax.tree.unflatten(jax.tree.structure(shapes), arrays)

    return run
