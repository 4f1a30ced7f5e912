"""A physics-informed network in Equinox, trained by Adam and then by a quasi-Newton method.

It solves Poisson's equation on the unit square, where the answer is sin(pi x) sin(pi y). The
fingerprint of its weights is the same on every machine.
"""

import hashlib
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

import samebits as sb
import samebits.jax

jax.config.update("jax_enable_x64", True)
ADAM = optax.adam(1e-2)


def exact(point: jax.Array) -> jax.Array:
    return jnp.prod(jnp.sin(jnp.pi * point))


def solution(model: Any, point: jax.Array) -> jax.Array:
    """It is 0 on the boundary, whatever the network gives."""
    return model(point) * jnp.prod(4 * point * (1 - point))


def loss(model: Any, points: jax.Array) -> jax.Array:
    def residual(point: jax.Array) -> jax.Array:
        return jnp.trace(jax.hessian(solution, 1)(model, point)) + 2 * jnp.pi**2 * exact(point)

    return jnp.mean(jax.vmap(residual)(points) ** 2)


def begin(seed: jax.Array) -> tuple[Any, Any, jax.Array]:
    """The first weights and the points are results too, so they are made by the engine."""
    weights, places = jax.random.split(jax.random.key(seed))
    model = eqx.nn.MLP(2, "scalar", 12, 2, jnp.tanh, key=weights)
    return model, ADAM.init(eqx.filter(model, eqx.is_array)), jax.random.uniform(places, (150, 2))


def adam_step(model: Any, state: Any, points: jax.Array) -> tuple[Any, Any, jax.Array]:
    value, slopes = eqx.filter_value_and_grad(loss)(model, points)
    updates, state = ADAM.update(slopes, state)
    return eqx.apply_updates(model, updates), state, value


def largest_error(model: Any) -> jax.Array:
    grid = jnp.mgrid[0:1:41j, 0:1:41j].reshape(2, -1).T
    return jnp.max(jnp.abs(jax.vmap(lambda point: solution(model, point) - exact(point))(grid)))


def main() -> None:
    model, state, points = samebits.jax.jit(begin)(0)
    step = samebits.jax.jit(adam_step)
    for _ in range(100):
        model, state, value = step(model, state, points)
    print(f"loss after Adam      {value:.2e}")

    objective = samebits.jax.jit(loss)
    result = sb.minimize(objective, model, args=(points,), update="ssbroyden", maxiter=300)
    print(f"loss after minimize  {result.fun:.2e}")
    print(f"largest error        {samebits.jax.jit(largest_error)(result.x):.2e}")

    weights = jax.tree.leaves(eqx.filter(result.x, eqx.is_array))
    digest = hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in weights))
    print(f"fingerprint          {digest.hexdigest()[:16]}")


if __name__ == "__main__":
    main()
