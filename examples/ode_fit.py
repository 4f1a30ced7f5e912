"""Fits the four rates of the Lotka-Volterra equations to noisy counts, through a solver in JAX.

The fingerprint of the rates is the same on every machine.
"""

import hashlib

import jax
import jax.numpy as jnp
import numpy as np

import samebits as sb
import samebits.jax

jax.config.update("jax_enable_x64", True)
TRUE_RATES = {"birth": 1.5, "eaten": 1.0, "fed": 1.0, "death": 3.0}
COUNTS, STEPS_PER_COUNT, STEP = 50, 10, 0.01


def simulate(rates: dict[str, jax.Array]) -> jax.Array:
    """The prey and the predators at each count, by the classical Runge-Kutta method."""

    def slope(y: jax.Array) -> jax.Array:
        prey, predators = y
        growth = rates["birth"] - rates["eaten"] * predators, rates["fed"] * prey - rates["death"]
        return y * jnp.stack(growth)

    def step(_: jax.Array, y: jax.Array) -> jax.Array:
        a = slope(y)
        b = slope(y + STEP / 2 * a)
        c = slope(y + STEP / 2 * b)
        return y + STEP / 6 * (a + 2 * b + 2 * c + slope(y + STEP * c))

    def count(y: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        y = jax.lax.fori_loop(0, STEPS_PER_COUNT, step, y)
        return y, y

    return jax.lax.scan(count, jnp.ones(2), length=COUNTS)[1]


def observe(rates: dict[str, jax.Array], seed: jax.Array) -> jax.Array:
    return simulate(rates) * jnp.exp(0.05 * jax.random.normal(jax.random.key(seed), (COUNTS, 2)))


def loss(rates: dict[str, jax.Array], seen: jax.Array) -> jax.Array:
    return jnp.mean(jnp.log(simulate(rates) / seen) ** 2)


def main() -> None:
    seen = samebits.jax.jit(observe)(TRUE_RATES, 0)
    guess = {"birth": 1.2, "eaten": 0.8, "fed": 1.2, "death": 2.5}
    result = sb.minimize(samebits.jax.jit(loss), guess, args=(seen,), bounds=[(0, None)])
    print(result.message)
    for name, rate in TRUE_RATES.items():
        print(f"{name:12} {result.x[name]:.3f}, truly {rate}")
    digest = hashlib.sha256(np.array(jax.tree.leaves(result.x)).tobytes())
    print(f"fingerprint  {digest.hexdigest()[:16]}")


if __name__ == "__main__":
    main()
