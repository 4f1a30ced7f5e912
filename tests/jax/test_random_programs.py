"""Random programs of loops, updates and joins, which leave the compiler many choices."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import samebits as sb
import samebits.jax


def grown(seed, arrays, weights, depth=0):
    """These matrices of one shape, and then more that are made from them."""
    draw, arrays = random.Random(seed), list(arrays)
    rows, columns = arrays[0].shape

    def step(a, b, c, axis, inner):
        extent = a.shape[axis]
        cut = draw.randrange(1, extent)

        def part(x, *limits):
            return lax.slice_in_dim(x, *limits, axis=axis)

        def body(states, _):
            made = grown(inner, [c, *states], weights, depth + 1)
            return (made[-1], made[-3]), made[-2]

        def loop():
            states, kept = lax.scan(body, (a, b), length=3)
            return states[0] + kept.mean(0)

        steps = [
            lambda: a * b * 0.3 - c / 4,
            lambda: jnp.tanh(a) * b,
            lambda: jnp.where(a > b, c, a / jnp.sqrt(b * b + 1)),
            lambda: jnp.concatenate([part(a, cut, extent) / 2, jnp.sin(part(b, 0, cut))], axis),
            lambda: jnp.concatenate([part(a, 0, extent, 2), part(b, 1, extent, 2) / 2], axis),
            lambda: jnp.tanh(a @ weights),
            lambda: jnp.tanh(c @ (a.T @ b) / a.size),
            lambda: jax.nn.softmax(a, axis) - b.mean(axis, keepdims=True),
            lambda: a.at[1:-1, 1:-1].set((b[2:, 1:-1] + c[1:-1, :-2]) * 0.4),
            lambda: a.at[inner % rows].add(b[0] * 0.1),
            lambda: jnp.tanh(a.T.reshape(rows, columns) * b),
            lambda: jnp.tanh((a[..., None] * weights[0, :3]).sum(-1)),
        ]
        nested = [loop, lambda: lax.cond(a[0, 0] > 0, lambda: body((a, b), None)[1], lambda: c)]
        return draw.choice(steps + nested * (depth < 2))()

    for _ in range(draw.randrange(3, 12)):
        operands = [draw.choice(arrays[-draw.choice([2, 4, 99]) :]) for _ in range(3)]
        arrays.append(step(*operands, draw.randrange(2), draw.randrange(2**30)))
    return arrays


@pytest.mark.parametrize("seed", range(16))
def test_one_result_everywhere_and_it_is_jaxs(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([3, 17, 64, 130, 513]), rng.choice([3, 7, 20, 33])
    arrays = list(rng.normal(size=(3, rows, columns)))
    weights = rng.normal(size=(columns, columns)) / columns**0.5

    def loss(arrays, weights):
        made = grown(seed, arrays, weights)
        return jnp.sum(made[-1] * made[-2]), made[-4:]

    function = jax.value_and_grad(loss, (0, 1), has_aux=True)
    ours, results = samebits.jax.jit(function), []
    with jax.enable_x64():
        for scope in [{"device": "reference"}, {"threads": 1}, {"threads": 5}, {"isa": "scalar"}]:
            with sb.using(**scope):
                results.append(jax.tree.leaves(ours(arrays, weights)))
        expected = jax.tree.leaves(jax.jit(function)(arrays, weights))
    for *actual, wanted in zip(*results, expected, strict=True):
        assert len({np.asarray(each).tobytes() for each in actual}) == 1
        np.testing.assert_allclose(actual[0], wanted, rtol=1e-8, atol=1e-10)
