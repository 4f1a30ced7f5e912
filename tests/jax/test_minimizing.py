"""`sb.minimize` of a JAX function."""

import sys
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import samebits as sb
from samebits.jax import jit
from whole import PLACES, bits_of, without_xla

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(700, 3)), RNG.normal(size=700)


class Line(NamedTuple):
    slopes: jax.Array
    intercept: float


@pytest.fixture(autouse=True)
def _in_64_bits():
    with jax.enable_x64():
        yield


def squares(line, x, y):
    return jnp.mean((x @ line.slopes + line.intercept - y) ** 2)


def rosenbrock(x):
    return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def solution(x, y):
    return np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), y)[0]


def test_it_gives_jaxs_pytree_and_the_same_bits_everywhere():
    loss, start = jit(squares), Line(np.zeros(3), 0.0)
    with without_xla():
        result = sb.minimize(loss, start, args=(X, Y))
    assert result.success
    assert type(result.x) is type(result.jac) is Line
    assert all(isinstance(leaf, jax.Array) for leaf in result.x)
    np.testing.assert_allclose(np.hstack(result.x), solution(X, Y), atol=1e-8)
    for place in PLACES:
        with sb.using(**place):
            assert bits_of(sb.minimize(loss, start, args=(X, Y)).x) == bits_of(result.x)


def test_other_data_compiles_nothing():
    traces = []
    loss = jit(lambda *args: (traces.append(1), squares(*args))[1])
    for y in (Y, Y + X[:, 0]):
        found = sb.minimize(loss, Line(np.zeros(3), 0), args=(X, y)).x
        np.testing.assert_allclose(np.hstack(found), solution(X, y), atol=1e-8)
    assert len(traces) == 1


def test_no_python_runs_in_the_loop():
    def calls_for(iterations):
        calls = []
        sys.setprofile(lambda frame, event, _: calls.append(event))
        try:
            assert sb.minimize(loss, np.zeros(30), maxiter=iterations).nit == iterations
        finally:
            sys.setprofile(None)
        return calls.count("call")

    loss = jit(rosenbrock)
    calls_for(1)
    assert calls_for(100) < calls_for(2) + 50


def test_the_derivative_is_jaxs():
    def loss(x):
        return jnp.sum((x - 1) ** 2 + (x - 3) * steeper(x))

    steeper = jax.custom_jvp(lambda x: x)
    steeper.defjvps(lambda tangent, result, x: 5 * tangent)
    result = sb.minimize(jit(loss), [2.0], maxiter=0)
    assert result.jac.tolist() == jax.grad(loss)(np.array([2.0])).tolist() == [-1]


def test_a_modules_arrays_of_floats_vary_and_the_rest_stays():
    def loss(model, x):
        network, order, scale = model
        return jnp.mean((jax.vmap(network)(x[order]) - scale * x[order, 0]) ** 2)

    network = jit(lambda: eqx.nn.MLP(3, "scalar", 4, 1, jnp.tanh, key=jax.random.key(0)))()
    order = np.arange(50)
    result = sb.minimize(jit(loss), (network, order, 0.5), args=(X,), maxiter=100)
    assert result.fun < 1e-4
    assert (result.x[0].activation, result.x[2]) == (network.activation, 0.5)
    assert result.x[1] is order
    assert jit(loss)(result.x, X) == pytest.approx(result.fun)


def test_l1_may_be_a_pytree():
    start = eqx.nn.Linear(2, 1, key=jax.random.key(0))
    l1 = eqx.tree_at(lambda m: (m.weight, m.bias), start, (np.array([[0, 9.0]]), np.ones(1)))
    loss = jit(lambda m: jnp.sum((m.weight - 1) ** 2) + jnp.sum((m.bias - 1) ** 2))
    found = sb.minimize(loss, start, l1=l1).x
    np.testing.assert_allclose([*found.weight[0], *found.bias], [1, 0, 0.5], atol=1e-8)


def test_dtypes_are_jaxs():
    start = {"narrow": np.zeros(2, np.float32), "wide": np.zeros(2)}
    loss = jit(lambda p: jnp.sum((p["narrow"] - 1) ** 2 + (p["wide"] - 2) ** 2))
    for wide, dtype in [(True, np.float64), (False, np.float32)]:
        with jax.enable_x64(wide):
            found = sb.minimize(loss, start).x
        assert (found["narrow"].dtype, found["wide"].dtype) == (np.float32, dtype)
        np.testing.assert_allclose([found["narrow"], found["wide"]], [[1, 1], [2, 2]], rtol=1e-5)


def test_the_options_and_the_other_ways_to_call_it():
    class Problem:
        @jit(static_argnums=(0, 2))
        def loss(self, x, count):
            return rosenbrock(x[:count])

    loss, seen = jit(rosenbrock), []
    bounded = sb.minimize(loss, [0, 0], bounds=[(None, 0.5)] * 2, callback=seen.append)
    np.testing.assert_allclose(bounded.x, [0.5, 0.25], atol=1e-7)
    assert len(seen) == bounded.nit
    for result in [
        sb.minimize(Problem().loss, [0, 0], args=(2,)),
        sb.minimize(jit(jax.value_and_grad(rosenbrock)), [0, 0], jac=True),
        sb.minimize(loss, [0, 0], jac="3-point"),
        optimize.minimize(loss, [0, 0], method=sb.minimize),
    ]:
        np.testing.assert_allclose(result.x, [1, 1], atol=1e-5)
    both = jit(jax.value_and_grad(squares))
    found = sb.minimize(both, Line(np.zeros(3), 0.0), args=(X, Y), jac=True).x
    np.testing.assert_allclose(np.hstack(found), solution(X, Y), atol=1e-8)


@pytest.mark.parametrize(
    ("function", "x0", "words"),
    [
        (jit(jax.value_and_grad(rosenbrock)), [0, 0], "value alone.* jac=True"),
        (jit(jnp.sin), [0, 0], r"one float, but gives float64 \(2,\)"),
        (jit(rosenbrock, 0), [0, 0], "cannot be static"),
        (jit(rosenbrock), np.zeros(2, np.float16), "x0 has the dtype float16"),
        (jit(rosenbrock), {"activation": jnp.tanh}, "no array of floats"),
    ],
)
def test_mistakes(function, x0, words):
    with pytest.raises(sb.Error, match=words):
        sb.minimize(function, x0)
