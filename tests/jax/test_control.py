"""Calls, loops, branches and callbacks."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.experimental import checkify, io_callback

import samebits as sb
from samebits.jax import jit
from whole import PLACES, check

X = np.linspace(0.5, 2, 6, dtype=np.float32)


def with_gradient(function):
    def total(*args):
        return sum(jnp.sum(x**2) for x in jax.tree.leaves(function(*args))) * 1.0

    return lambda *args: (function(*args), jax.grad(total)(*args))


def test_derivatives_of_ones_own_and_other_calls():
    @jax.custom_vjp
    def clipped(x):
        return jnp.sin(x)

    @jax.custom_jvp
    def rounded(x):
        return jnp.round(x)

    @jax.custom_batching.custom_vmap
    def shifted(x):
        return x + 1

    clipped.defvjp(lambda x: (clipped(x), x), lambda x, g: (jnp.clip(g * x, -1, 1),))
    rounded.defjvps(lambda tangent, result, x: 3 * tangent)
    shifted.def_vmap(lambda size, batched, x: (x + 2, True))

    def mutable(x):
        reference = jax.new_ref(x)
        reference[1] += 2
        return reference[...]

    def solved(x):
        matrix = jnp.diag(x) + 0.1
        return jax.scipy.sparse.linalg.cg(lambda v: matrix @ v, x)[0]

    functions = [
        clipped,
        rounded,
        jax.checkpoint(lambda x: checkpoint_name(jnp.tanh(x), "a") * lax.stop_gradient(x)),
        lambda x: lax.optimization_barrier(jax.device_put(jnp.copy(x))),
        lambda x: lax.platform_dependent(x, tpu=lambda y: jnp.fft.fft(y).real, default=jnp.cos),
        solved,
    ]
    check(lambda x: [with_gradient(f)(x) for f in functions], X)
    check(lambda x: (shifted(x), jax.vmap(shifted)(x), mutable(x)), X)


def test_scans():
    def nested(x):
        def outer(state, row):
            inner = lax.scan(lambda c, y: (jnp.tanh(c + y * row), c), state[0], x, reverse=True)
            return (inner[0], state[1] + 1), inner[1] * state[1]

        return lax.scan(outer, (x[0], 0), x, unroll=2)

    functions = [
        nested,
        lambda x: lax.scan(lambda c, y: (c * y, c), x[0], x[:0]),
        lambda x: lax.scan(lambda c, _: ((c[1], c[0] + c[1]), x), (x, x), length=3),
        lambda x: lax.map(jnp.sin, x, batch_size=4),
        lambda x: lax.fori_loop(0, 5, lambda i, y: y.at[i + 1].add(y[i] ** 0.5), x),
    ]
    check(lambda x: [with_gradient(f)(x) for f in functions], X, places=PLACES)


def test_while_loops_and_their_batches():
    def collatz(n):
        def step(state):
            return jnp.where(state[0] % 2, 3 * state[0] + 1, state[0] // 2), state[1] + X

        return lax.while_loop(lambda state: state[0] != 1, step, (n, 0 * X))

    def function(n):
        batches = (
            jax.vmap(collatz)(n[0]),
            jax.vmap(jax.vmap(collatz))(n),
            jax.vmap(collatz)(n[0, :0]),
        )
        return collatz(n[0, 0]), collatz(n[1, 1]), batches

    check(function, np.array([[1, 6, 7], [2, 27, 3]]), places=PLACES)


@pytest.mark.parametrize("index", [-3, 1, 7])
def test_branches(index):
    def function(x, index):
        chosen = lax.switch(index, [jnp.sin, lambda y: y * x[0], lambda y: X], x)
        return lax.cond(index > 0, lambda: chosen**2, lambda: x)

    check(with_gradient(function), X, index)


def test_an_endless_loop_in_another_branch_does_not_run():
    def endless():
        return lax.while_loop(lambda y: y > 0, lambda y: y + 0.0, 1.0)

    assert jit(lambda x: lax.cond(x > 0, lambda: x, endless))(2.0) == 2


def test_a_callback_passes_any_arrays():
    def swap(tree, *, count):
        assert all(isinstance(x, jax.Array) for x in [*tree, count])
        return [np.flip(np.asarray(x)) for x in tree], {"count": np.asarray(count) + 1}

    def function(tree):
        return jax.pure_callback(swap, (tree, {"count": jnp.int32(0)}), tree, count=np.int32(1))

    with jax.enable_x64():
        tree = [(X - 1.25).astype("i1").astype(kind) for kind in "?bBhHiIlLfd"]
        check(
            function, [*tree, np.zeros((0, 2)), np.array([np.nan, -0.0, 1e-310]), X.reshape(2, 3)]
        )


def test_callbacks_run_once_each_in_order(capsys):
    def say(text, x):
        jax.debug.callback(lambda x: print(text, x), x)

    def fetch():
        print("fetch")
        return np.int32(2)

    def goes_on(count):
        say("test", count)
        return count > 0

    def step(_, i):
        lax.cond(i == 1, lambda: say("one", 1), lambda: None)
        jax.debug.print("step {i}", i=i)
        return None, None

    @jit
    def function(x):
        say("first", jnp.sum(jnp.sin(x) > 2))
        say("same", 0)
        say("same", 0)
        lax.scan(step, None, jnp.arange(3))
        io_callback(fetch, np.int32(0))
        lax.while_loop(
            goes_on, lambda count: count - 1, io_callback(fetch, np.int32(0), ordered=True)
        )
        jax.debug.print("last")

    lines = "first 0,same 0,same 0,step 0,one 1,step 1,step 2,fetch,fetch,test 2,test 1,test 0,last"
    for _ in range(2):
        function(X)
        assert capsys.readouterr().out.splitlines() == lines.split(",")


def test_a_callbacks_faults_reach_the_caller():
    def refuse():
        raise KeyError("mine")

    guarded = jit(lambda x: lax.cond(x > 0, lambda: x, lambda: jax.pure_callback(refuse, x)))
    with pytest.raises(KeyError, match="mine"):
        guarded(-1.0)
    assert guarded(1.0) == 1
    with pytest.raises(sb.Error, match=r"gives float32\[2\], but float32\[6\] was declared"):
        jit(lambda x: jax.pure_callback(lambda x: np.asarray(x)[:2], x, x))(X)
    with pytest.raises(sb.Error, match="gives 2 arrays, but 1 were declared"):
        jit(lambda x: jax.pure_callback(lambda x: (x, x), x, x))(X)


def test_a_callback_may_call_another_compiled_function():
    inner = jit(lambda x: x + 1)
    np.testing.assert_array_equal(jit(lambda x: jax.pure_callback(inner, x, x))(X), X + 1)


def test_checkify_gives_its_errors():
    checked = jit(checkify.checkify(lambda x, i: x[i], errors=checkify.index_checks))
    assert jit(lambda x: (checkify.debug_check(x > 0, "unheard"), x)[1])(-1) == -1
    assert checked(X, 2)[0].get() is None
    assert "out-of-bounds" in checked(X, 9)[0].get()
