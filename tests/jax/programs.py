"""Ordinary JAX programs, for 64-bit mode. Each of PROGRAMS gives a function and its arguments.

The tests and the benchmark share them.
"""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import gammaln, logsumexp

PROGRAMS = {}


def program(make):
    PROGRAMS[make.__name__] = lambda: make(np.random.default_rng(0))
    return make


def layers(rng, sizes, dtype=np.float64):
    pairs = pairwise(sizes)
    return [
        ((rng.normal(size=(a, b)) * (2 / (a + b)) ** 0.5).astype(dtype), np.zeros(b, dtype))
        for a, b in pairs
    ]


def mlp(weights, h):
    for w, b in weights[:-1]:
        h = jnp.tanh(h @ w + b)
    return h @ weights[-1][0] + weights[-1][1]


def rk4(slope, y, dt):
    a = slope(y)
    b = slope(y + dt / 2 * a)
    c = slope(y + dt / 2 * b)
    return y + dt / 6 * (a + 2 * b + 2 * c + slope(y + dt * c))


def adam_step(loss, weights, *batch):
    adam = optax.adam(1e-3, eps=1e-4)

    def step(weights, state, *batch):
        value, slopes = jax.value_and_grad(loss)(weights, *batch)
        updates, state = adam.update(slopes, state)
        return optax.apply_updates(weights, updates), state, value

    return step, (weights, adam.init(weights), *batch)


def poisson_equation(rng, points):
    def loss(weights, xs):
        laplacian = jax.vmap(lambda x: jnp.trace(jax.hessian(lambda x: mlp(weights, x)[0])(x)))
        return jnp.mean((laplacian(xs) + jnp.sin(xs[:, 0]) * jnp.sin(xs[:, 1])) ** 2)

    return jax.value_and_grad(loss), (
        layers(rng, [2, 50, 50, 50, 1]),
        rng.uniform(size=(points, 2)),
    )


@program
def pinn(rng):
    return poisson_equation(rng, 2600)


@program
def small_pinn(rng):
    return poisson_equation(rng, 400)


@program
def mixture(rng):
    def loss(p, x):
        share, mean, log_sd = p
        z = (x[:, None] - mean) * jnp.exp(-log_sd)
        return -jnp.mean(
            logsumexp(jax.nn.log_softmax(share) - log_sd.sum(1) - (z**2).sum(-1) / 2, axis=1)
        )

    return jax.value_and_grad(loss), (
        (np.zeros(8), rng.normal(size=(8, 4)), np.zeros((8, 4))),
        rng.normal(size=(100_000, 4)),
    )


@program
def negative_binomial(rng):
    def loss(w, x, y):
        size, margin = jnp.exp(w[-1]), x @ w[:-1]
        total = jnp.logaddexp(w[-1], margin)
        return -jnp.sum(
            gammaln(y + size) - gammaln(size) + size * (w[-1] - total) + y * (margin - total)
        )

    return jax.value_and_grad(loss), (
        rng.normal(size=21) / 2,
        rng.normal(size=(100_000, 20)) / 4,
        rng.poisson(2, 100_000) * 1.0,
    )


@program
def cox(rng):
    def loss(w, x, time, died):
        order = jnp.argsort(-time)
        margin = (x @ w)[order]
        return -jnp.sum(died[order] * (margin - jnp.log(jnp.cumsum(jnp.exp(margin)))))

    n = 100_000
    return jax.value_and_grad(loss), (
        rng.normal(size=20) / 2,
        rng.normal(size=(n, 20)) / 4,
        rng.exponential(size=n),
        rng.random(n) < 0.6,
    )


@program
def factorisation(rng):
    def loss(p, user, item, rating):
        return jnp.mean((jnp.einsum("nk,nk->n", p[0][user], p[1][item]) - rating) ** 2)

    n, factors = 500_000, (rng.normal(size=(6000, 32)), rng.normal(size=(4000, 32)))
    return jax.value_and_grad(loss), (
        factors,
        rng.integers(0, 6000, n),
        rng.integers(0, 4000, n),
        rng.normal(size=n),
    )


@program
def graph_network(rng):
    def loss(w, nodes, sender, receiver):
        return jnp.mean(jax.ops.segment_sum(jnp.tanh(nodes[sender] @ w), receiver, len(nodes)) ** 2)

    return jax.value_and_grad(loss), (
        rng.normal(size=(32, 32)) / 6,
        rng.normal(size=(10_000, 32)),
        *rng.integers(0, 10_000, (2, 100_000)),
    )


@program
def gaussian_process(rng):
    def loss(p, x, y):
        z = x * jnp.exp(-p[2:])
        factor = jnp.linalg.cholesky(
            jnp.exp(p[0] - ((z[:, None] - z) ** 2).sum(-1) / 2) + jnp.exp(p[1]) * jnp.eye(len(y))
        )
        return (
            jnp.sum(solve_triangular(factor, y, lower=True) ** 2) / 2
            + jnp.log(jnp.diag(factor)).sum()
        )

    x = rng.normal(size=(1000, 3))
    return jax.value_and_grad(loss), (np.array([0, -2.0, 0, 0, 0]), x, np.sin(x.sum(1)))


@program
def predator_and_prey(rng):
    def loss(p, seen):
        def step(y, _):
            y = rk4(
                lambda y: jnp.stack([y[0] * (p[0] - p[1] * y[1]), y[1] * (p[2] * y[0] - p[3])]),
                y,
                0.001,
            )
            return y, y

        return jnp.mean((jax.lax.scan(step, jnp.ones(2), length=len(seen))[1] - seen) ** 2)

    return jax.value_and_grad(loss), (np.array([1.5, 1, 1, 3]), np.ones((10_000, 2)))


@program
def neural_ode(rng):
    def loss(weights, start, end):
        return jnp.mean(
            (
                jax.lax.fori_loop(
                    0, 100, lambda _, y: rk4(lambda y: mlp(weights, y), y, 0.01), start
                )
                - end
            )
            ** 2
        )

    return jax.value_and_grad(loss), (layers(rng, [2, 32, 2]), *rng.normal(size=(2, 64, 2)))


@program
def heat(rng):
    def loss(rate, start):
        def step(u, _):
            around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            return u.at[1:-1, 1:-1].add(rate * (around - 4 * u[1:-1, 1:-1])), None

        return jnp.mean(jax.lax.scan(step, start, length=200)[0] ** 2)

    return jax.value_and_grad(loss), (np.full((126, 126), 0.2), rng.normal(size=(128, 128)))


@program
def metropolis(rng):
    def sample(key, x, y):
        def density(w):
            return jnp.sum(jax.nn.log_sigmoid(y * (x @ w))) - w @ w / 2

        def step(state, key):
            move, toss = jax.random.split(key)
            trial = state[0] + 0.05 * jax.random.normal(move, state[0].shape)
            new = trial, density(trial)
            state = jax.lax.cond(
                jnp.log(jax.random.uniform(toss)) < new[1] - state[1], lambda: new, lambda: state
            )
            return state, state[0]

        start = jnp.zeros(x.shape[1])
        return jax.lax.scan(step, (start, density(start)), jax.random.split(key, 2000))[1]

    return sample, (jax.random.key(1), rng.normal(size=(500, 8)), rng.choice([-1.0, 1], 500))


@program
def mlp_adam(rng):
    def loss(weights, x, label):
        return optax.softmax_cross_entropy_with_integer_labels(mlp(weights, x), label).mean()

    return adam_step(
        loss,
        layers(rng, [784, 256, 256, 10], np.float32),
        rng.normal(size=(128, 784)).astype("f4"),
        rng.integers(0, 10, 128),
    )


@program
def transformer_adam(rng):
    batch, length, width, heads = 32, 64, 64, 4

    def matrix(*shape):
        return (rng.normal(size=shape) / shape[0] ** 0.5).astype("f4")

    def loss(p, tokens, key):
        h = p["words"][tokens[:, :-1]] + p["places"]
        for (qkv, out, up, down), drop in zip(p["blocks"], jax.random.split(key, 2), strict=True):
            parts = jnp.split(
                (jax.nn.standardize(h) @ qkv).reshape(batch, length, 3 * heads, -1), 3, axis=2
            )
            h += jax.nn.dot_product_attention(*parts, is_causal=True).reshape(h.shape) @ out
            inner = jax.nn.gelu(jax.nn.standardize(h) @ up, approximate=False) @ down
            h += jnp.where(jax.random.bernoulli(drop, jnp.float32(0.9), h.shape), inner / 0.9, 0)
        return optax.softmax_cross_entropy_with_integer_labels(
            h @ p["words"].T, tokens[:, 1:]
        ).mean()

    shapes = (width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)
    p = {
        "words": matrix(64, width),
        "places": matrix(length, width),
        "blocks": [[matrix(*s) for s in shapes] for _ in range(2)],
    }
    return adam_step(loss, p, rng.integers(0, 64, (batch, length + 1)), jax.random.key(2))
