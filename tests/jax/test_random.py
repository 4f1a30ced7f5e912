"""`jax.random` gives JAX's own integers, and so the same draws up to rounding."""

import jax
import numpy as np
import pytest
from jax import random

from whole import PLACES, check


@pytest.mark.parametrize("partitionable", [True, False])
@pytest.mark.parametrize("wide", [False, True])
def test_keys_and_bits_are_jaxs(wide, partitionable):
    def function(seeds, key, raw):
        keys = jax.vmap(random.key)(seeds)
        grid = random.split(key, (2, 3))
        kinds = zip("BHIL" if wide else "BHI", [(5,), (), (3, 1, 7), (2, 300)], strict=False)
        return [
            (
                keys,
                random.key(seeds[1].astype(np.int8)),
                random.PRNGKey(7),
                grid,
                random.split(raw),
            ),
            (random.fold_in(raw, seeds[1]), jax.vmap(random.fold_in, (None, 0))(key, seeds)),
            (
                random.key_data(grid.T[1:]),
                random.wrap_key_data(raw),
                random.clone(key),
                keys == key,
            ),
            [random.bits(key, shape, kind) for kind, shape in kinds],
            (
                jax.vmap(jax.vmap(lambda key: random.bits(key, (2,))))(grid),
                random.bits(raw, (0, 2)),
            ),
        ]

    seeds = np.array([0, -5, 3, 2**40 + 9 if wide else 2**31 - 1])
    with jax.enable_x64(wide), jax.threefry_partitionable(partitionable):
        check(function, seeds, random.key(3), random.PRNGKey(4))


@pytest.mark.parametrize("wide", [False, True])
def test_distributions(wide):
    def function(key, weights):
        return [
            random.uniform(key, (50,), minval=-2),
            random.normal(key, (50,)),
            random.truncated_normal(key, -1, 2, (50,)),
            random.bernoulli(key, 0.3, (50,)),
            random.randint(key, (50,), -3, 1000),
            random.permutation(key, 50),
            random.choice(key, 4, (3,), replace=False, p=weights / weights.sum()),
            random.categorical(key, weights, shape=(50,)),
            jax.value_and_grad(lambda a: random.gamma(key, a, (5, 4)).sum())(weights),
            random.poisson(key, 8 * weights, (5, 4)),
        ]

    with jax.enable_x64(wide):
        check(function, random.key(0), np.array([0.3, 1, 2, 5]), places=PLACES)
