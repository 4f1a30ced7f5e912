"""Programs that are written with Equinox, optax, Diffrax, Lineax and `jax.scipy`."""

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optax
import pytest
from jax.scipy import special, stats

from samebits.jax import jit
from whole import PLACES, check


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def training_step(loss, optimiser):
    def step(model, *batch):
        floats = eqx.filter(model, eqx.is_inexact_array)
        value, slopes = eqx.filter_value_and_grad(loss)(model, *batch)
        updates, state = optimiser.update(slopes, optimiser.init(floats), floats)
        return eqx.apply_updates(model, updates), state, value

    return step


def test_a_module_with_functions_is_made_and_trained():
    def make(key):
        return eqx.nn.MLP(3, "scalar", 16, 2, jax.nn.gelu, key=key)

    def loss(model, x, power):
        assert type(power) is int
        return jnp.mean(jax.vmap(model)(x) ** power)

    model = check(make, jax.random.key(0), jit=eqx.filter_jit)
    rate = optax.warmup_cosine_decay_schedule(1e-3, 1e-2, 5, 50)
    chain = optax.chain(optax.clip_by_global_norm(0.1), optax.adamw(rate, eps=1e-4), optax.ema(0.9))
    check(training_step(loss, chain), model, normal(40, 3), 2, jit=eqx.filter_jit, places=PLACES)


def test_convolution_and_pooling():
    def make(key):
        first, last = jax.random.split(key)
        layers = [
            eqx.nn.Conv2d(2, 4, 3, padding=1, key=first),
            eqx.nn.GroupNorm(2, 4),
            eqx.nn.MaxPool2d(2, 2),
            eqx.nn.Lambda(jax.nn.relu),
            eqx.nn.AvgPool2d(2, 2),
            eqx.nn.Dropout(0.2),
            eqx.nn.Lambda(jnp.ravel),
            eqx.nn.Linear(16, 3, key=last),
        ]
        return eqx.nn.Sequential(layers)

    def loss(model, images, key):
        logits = jax.vmap(model)(images, key=jax.random.split(key, 5))
        return optax.softmax_cross_entropy_with_integer_labels(logits, jnp.arange(5) % 3).mean()

    step, key = training_step(loss, optax.sgd(0.1, 0.9)), jax.random.key(1)
    check(step, jit(make)(key), normal(5, 2, 8, 8), key, jit=eqx.filter_jit, places=PLACES)


def test_a_recurrent_network():
    def loss(model, words):
        embedding, cell = model
        rows = jax.vmap(embedding)(words)
        return jax.lax.scan(lambda h, x: (cell(x, h), None), jnp.zeros(8), rows)[0].sum()

    make = jit(lambda key: (eqx.nn.Embedding(9, 4, key=key), eqx.nn.GRUCell(4, 8, key=key)))
    step = training_step(loss, optax.rmsprop(0.01, eps=1e-4))
    check(step, make(jax.random.key(2)), np.arange(20) % 9, places=PLACES)


def test_attention_and_batch_normalisation_whose_modules_hold_numbers():
    def make(key):
        attention = eqx.nn.MultiheadAttention(2, 4, dropout_p=0.25, key=key)
        return attention, *eqx.nn.make_with_state(eqx.nn.BatchNorm)(5, "rows", mode="batch")

    def apply(attention, norm, state, x, key):
        def one(x):
            y, after = norm(attention(x, x, x, key=key), state)
            return y - jax.lax.pmax(y, "rows"), jax.tree.leaves(after)

        return jax.vmap(one, out_axes=(0, None), axis_name="rows")(x)

    key = jax.random.key(3)
    attention, norm, state = jit(make)(key)
    assert attention.dropout == eqx.nn.Dropout(0.25)
    check(apply, attention, norm, state, normal(6, 5, 4), key, jit=eqx.filter_jit)


def test_around_filter_jit_numbers_are_not_traced():
    function = eqx.filter_jit(lambda x, count: (x[:count], 0.5))
    assert type(check(function, normal(9), 7, jit=eqx.filter_jit)[1]) is float


def oscillate(rates, most_steps=256):
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(
            lambda t, y, p: jnp.stack([y[1], p[0] * (1 - y[0] ** 2) * y[1] - p[1] * y[0]])
        ),
        diffrax.Tsit5(),
        0.0,
        4.0,
        None,
        jnp.array([1.0, 0.0]),
        rates,
        saveat=diffrax.SaveAt(ts=jnp.linspace(0, 4, 9)),
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-8),
        max_steps=most_steps,
    )
    return jnp.sum(solution.ys**2), (solution.ys, solution.stats["num_steps"])


def test_adaptive_steps_and_their_gradient():
    with jax.enable_x64():
        function = jax.value_and_grad(oscillate, has_aux=True)
        check(function, np.array([1.5, 1.0]), tolerance=1e-9, places=PLACES)


def test_a_librarys_own_error_is_raised():
    with pytest.raises(RuntimeError, match="maximum number of solver steps"):
        jit(oscillate, 1)(np.array([1.5, 1.0]), 3)


def test_lineax_solves():
    def function(matrix, vector):
        solution = lineax.linear_solve(lineax.MatrixLinearOperator(matrix), vector)
        return jnp.sum(solution.value**2)

    with jax.enable_x64():
        check(jax.value_and_grad(function, (0, 1)), normal(5, 5), normal(5))


def test_densities_and_special_functions():
    def function(a, x):
        share, count = jax.nn.sigmoid(x), jnp.arange(7.0)
        terms = [
            stats.norm.logcdf(9 * x, a),
            stats.norm.ppf(share, a),
            stats.t.logpdf(x, a),
            stats.gamma.logpdf(share, a),
            stats.gamma.cdf(share, a),
            stats.beta.logpdf(share, a, 2),
            stats.poisson.logpmf(count, a),
            stats.nbinom.logpmf(count, a, share),
            stats.vonmises.logpdf(x, a),
            stats.multivariate_normal.logpdf(x, 0 * x, a * jnp.eye(7) + 0.5)[None],
            special.digamma(a + share) + special.xlogy(count, a) + special.erfc(a * x),
        ]
        return jnp.concatenate(terms)

    with jax.enable_x64():
        check(lambda a, x: (function(a, x), jax.jacfwd(function)(a, x)), 2.5, normal(7))
