"""What we need of JAX beyond its public interface."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import jax
from jax._src import config, core
from jax._src.interpreters import mlir, pxla
from jax._src.lib import xla_client

# The settings on which a trace depends, such as 64-bit mode. They are hashable.
settings: Callable[[], Any] = config.trace_context
is_outside_transforms: Callable[[], bool] = core.trace_state_clean
jaxprs_in: Callable[[Any], Any] = core.jaxprs_in_params
DropVar = core.DropVar  # A result that nothing reads.

# JAX keeps what it traces under this apart from the rest, which may hold constants of XLA's.
ours = jax.make_user_context(False)


@functools.cache
def _host() -> tuple[Any, list[Any]]:
    device = jax.local_devices(backend="cpu")[0]
    return jax.sharding.SingleDeviceSharding(device), [device]


def over_memory(array: Any, aval: Any) -> Any:
    """A JAX array that shares it, if it is aligned. Unlike `device_put`, it keeps a weak type."""
    sharding, devices = _host()
    return xla_client.batched_device_put(aval, sharding, [array], devices, False)


def key_data(keys: Any) -> Any:
    """Unlike `jax.random.key_data`, it is not traced."""
    return keys._base_array


def as_keys(words: Any, aval: Any) -> Any:
    """The inverse of `key_data`. The class is beside that of its dtype, wherever JAX puts them."""
    return sys.modules[type(aval.dtype).__module__].PRNGKeyArray(generator_of(aval), words)


def generator_of(aval: Any) -> Any:
    """The functions behind these keys."""
    return aval.dtype._impl


def without_references(closed: Any) -> Any:
    """Mutable arrays that the jaxpr makes become plain values."""
    if any(isinstance(effect, core.InternalMutableArrayEffect) for effect in closed.effects):
        return pxla._discharge_internal_refs(closed)
    return closed


def definition_of(primitive: Any) -> Callable[..., Any] | None:
    """The JAX function of its operands and parameters to which it is lowered, if it has one."""
    entry = mlir._lowerings.get(primitive)
    if entry is None or not getattr(entry.rule, "__qualname__", "").startswith("lower_fun."):
        return None
    function: Callable[..., Any] = inspect.getclosurevars(entry.rule).nonlocals["fun"]
    return function


def divert_eager_work(evaluate: Callable[..., Any]) -> None:
    """Under `ours(True)`, what XLA would compute at once goes to `evaluate(function, operands)`.

    Tracing computes only under `jax.ensure_compile_time_eval`, which has no hook for this.
    """

    def divert(name: str, bound: Callable[..., Any]) -> None:
        own = getattr(core.EvalTrace, name)

        @functools.wraps(own)
        def process(trace: Any, *args: Any, **params: Any) -> Any:
            if not ours.value:
                return own(trace, *args, **params)
            with config.eager_constant_folding(False), core.eval_context():
                return evaluate(*bound(*args))

        setattr(core.EvalTrace, name, process)

    divert("process_primitive", lambda p, xs, params: (functools.partial(p.bind, **params), xs))
    for name in ("process_custom_jvp_call", "process_custom_vjp_call"):
        divert(name, lambda _, function, *rest: (function.call_wrapped, rest[-1]))
