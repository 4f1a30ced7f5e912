"""How `samebits.jax.jit` takes arguments, gives results, keeps programs and refuses."""

import dataclasses
import inspect
import pickle
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import samebits as sb
from samebits._lowering.versions import JAX
from samebits.jax import jit
from support import ROOT
from whole import assert_close, bits_of, check, without_xla

X = np.linspace(0.5, 2, 6, dtype=np.float32)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Point:
    x: jax.Array
    label: str = dataclasses.field(metadata={"static": True})


@jit
def doubled(x):
    """Twice x."""
    return 2 * x


def counted(function, **options):
    """The compiled function, and a list that grows whenever it is traced."""
    traces = []
    return jit(lambda *a, **k: (traces.append(1), function(*a, **k))[1], **options), traces


@pytest.mark.parametrize("wide", [False, True])
def test_arguments_and_results_have_jaxs_structure_and_types(wide):
    def function(tree, *numbers):
        results = [x * 2 for x in numbers], [x + np.float32(1) for x in numbers]
        return tree, results, None, 1.5, 2, np.arange(3), jnp.zeros((0, 2)), tree["point"].x[::2]

    tree = {"point": Point(X, "a"), "none": None, "each": [X.astype(t) for t in "?bBhHiIlLfd"]}
    tree |= {"strided": np.arange(12.0).reshape(3, 4).T[::-1], "empty": np.zeros((0, 3))}
    with jax.enable_x64(wide):
        tree |= {"key": jax.random.split(jax.random.key(1)), "raw": jax.random.PRNGKey(2)}
        check(function, tree, 3, 0.1, True, np.float64(0.1), np.int8(3), jnp.asarray(0.1))


def test_it_takes_no_arguments_or_gives_no_results():
    check(lambda: jnp.arange(4.0) ** 2)
    assert jit(lambda x: None)(X) is None


def test_a_gradient_by_integers_is_empty():
    slopes = jit(jax.grad(lambda x, i: x[i].sum(), (0, 1), allow_int=True))(X, np.array([1, 1]))
    assert slopes[0].tolist() == [0, 2, 0, 0, 0, 0]
    assert (slopes[1].dtype, slopes[1].shape) == (jax.dtypes.float0, (2,))


def test_it_traces_once_for_each_signature_and_setting():
    function, traces = counted(lambda x, scale=1.0: x * scale)
    for count, args, kwargs in [
        (1, [X], {}),
        (1, [X + 1], {}),
        (1, [jnp.asarray(X)], {}),
        (2, [X[:2]], {}),
        (3, [X], {"scale": 2.0}),
        (3, [X], {"scale": 3.0}),
        (4, [X], {"scale": 3}),
        (5, [X], {"scale": np.float32(3)}),
    ]:
        np.testing.assert_array_equal(function(*args, **kwargs), args[0] * kwargs.get("scale", 1))
        assert len(traces) == count
    with jax.enable_x64():
        assert function(X.astype(float)).dtype == np.float64
    assert function(X.astype(float)).dtype == np.float32


def test_a_static_argument_is_known_by_its_place_or_its_name():
    def power(x, count, *, flip=False):
        return sum([x] * count)[:: -1 if flip else 1]

    for options in [{"static_argnums": 1}, {"static_argnames": "count"}, {"static_argnums": [-1]}]:
        np.testing.assert_array_equal(jit(power, **options)(X, 3), 3 * X)
    function = jit(static_argnums=1, static_argnames=["flip"], donate_argnums=0)(power)
    np.testing.assert_array_equal(function(X, count=2, flip=True), 2 * X[::-1])
    by_zero = jit(lambda x, zero: x / zero, 1)
    assert (by_zero(1.0, 0.0), by_zero(1.0, -0.0)) == (np.inf, -np.inf)
    with pytest.raises(sb.Error, match="list is static, so it must be hashable"):
        function(X, [2])
    with pytest.raises(sb.Error, match="static_argnums has 2, but"):
        jit(power, 2)
    with pytest.raises(sb.Error, match="static_argnames has 'flop', but"):
        jit(power, static_argnames="flop")


def test_it_decorates_functions_and_methods():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @partial(jit, static_argnums=0)
        def apply(self, x):
            return self.factor * x

    assert (Scaler(2).apply(1.0), Scaler(3).apply(1.0)) == (2, 3)
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    saved = pickle.dumps(jit(jnp.sum, static_argnames="axis"))
    assert b"samebits.jax._" not in saved
    assert pickle.loads(saved)(X, axis=0) == X.sum()


def test_results_stay_as_they_are_and_are_not_copied(monkeypatch):
    given = X.copy()
    identity = jit(lambda x: x)
    results = [identity(given), doubled(given), doubled(given + 1)]
    given[:] = 0
    jax.jit(lambda x: x + 1, donate_argnums=0)(doubled(given))
    np.testing.assert_array_equal(results, [X, 2 * X, 2 * (X + 1)])

    addresses, own = [], sb._core.Node.numpy
    monkeypatch.setattr(sb._core.Node, "numpy", lambda x: (addresses.append(own(x)), own(x))[1])
    assert doubled(X).unsafe_buffer_pointer() == addresses[-1].ctypes.data


def test_threads_share_a_function():
    function = jit(lambda x: lax.fori_loop(0, 50, lambda _, y: y + x, x))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(function, range(40))) == [51 * i for i in range(40)]


def test_it_runs_where_using_says():
    function = jit(lambda x: x @ x)
    with sb.using(isa="scalar", threads=1):
        narrow = function(X)
    assert bits_of(narrow) == bits_of(function(X)) == bits_of(np.asarray(sb.matmul(X, X)))


def test_xla_computes_no_constant():
    kept = jnp.asarray(np.linspace(0.1, 9, 999, dtype=np.float32))

    @jax.jit
    def inner():
        with jax.ensure_compile_time_eval():
            return jnp.exp(kept), jax.nn.softplus(kept), jnp.full(int(jnp.sum(kept > 8)), 0.5)

    inner()  # What JAX has traced for itself is not used.
    with without_xla():
        early, plain = jit(lambda: (inner(), (jnp.exp(kept), jax.nn.softplus(kept))))()
    assert bits_of(early[:2]) == bits_of(plain)
    assert bits_of(plain[0]) == bits_of(np.asarray(sb.exp(np.asarray(kept))))
    assert len(early[2]) == np.sum(np.asarray(kept) > 8)
    with pytest.raises(AssertionError), without_xla():
        jax.jit(lambda x: x + 1)(X)


def test_one_inside_another_is_inlined():
    def function(x):
        return jax.vmap(jax.grad(lambda y: doubled(y) ** 2))(x), doubled(X)

    with without_xla():
        assert_close(jit(function)(X), jax.device_put((8 * X, 2 * X)))


def test_it_compiles_even_where_jax_would_not():
    function, traces = counted(lambda x: lax.while_loop(lambda y: y < 9, lambda y: y * 2, x))
    with jax.disable_jit():
        assert (function(1), function(5), len(traces)) == (16, 10, 1)


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap, jax.make_jaxpr])
def test_under_a_transform_it_says_to_move_outermost(transform):
    with pytest.raises(sb.Error, match=r"jit\(doubled\) is called under a JAX.* outermost"):
        transform(doubled)(X if transform is jax.vmap else 1.0)


@pytest.mark.parametrize("transform", [sb.grad, sb.compile])
def test_under_a_native_transform_it_says_to_use_jaxs(transform):
    with pytest.raises(sb.Error, match="samebits' own transforms"):
        transform(doubled)(np.float32(1))


def in_a_loop(x):
    return lax.fori_loop(0, 2, lambda _, y: jnp.fft.ifft(y).real, x)


def on_a_mesh(x):
    mesh = jax.sharding.Mesh(jax.devices()[:1], "a")
    return jax.shard_map(jnp.sin, mesh=mesh, in_specs=jax.P("a"), out_specs=jax.P("a"))(x)


@pytest.mark.parametrize(
    ("function", "line", "words"),
    [
        (lambda x: jnp.abs(jnp.fft.rfft(x)), 0, "operation fft: Fourier"),
        (lambda x: jnp.abs(jnp.fft.fft(x)), 0, "fft"),
        (in_a_loop, 1, "fft"),
        (lambda x: x.astype(jnp.bfloat16) * 2, 0, "convert_element_type: .*bfloat16.* Use float32"),
        (lambda x: (x * 1j).real, 0, "complex numbers"),
        (on_a_mesh, 2, "shard_map: sharding"),
        (lambda x: jax.random.normal(jax.random.key(0, impl="rbg")), 0, "random_seed: .*threefry"),
    ],
)
def test_what_is_lacking_is_named_with_the_users_line(function, line, words):
    line += inspect.getsourcelines(function)[1]
    with pytest.raises(sb.Error, match=rf"test_jit.py, line {line}: samebits cannot run .*{words}"):
        jit(function)(X)


def test_other_errors_name_the_users_code_too():
    line = inspect.currentframe().f_lineno + 2
    with pytest.raises(sb.Error, match=f"test_jit.py, line {line}: .* fft"):
        jit(jnp.fft.irfft)(X)
    with pytest.raises(TypeError, match=r"tracing the function <lambda> at \S+test_jit.py"):
        jit(lambda count: jnp.ones(count))(3)


def test_a_mutable_array_from_outside_is_refused():
    outer = jax.new_ref(jnp.asarray(X))
    for call in (jit(lambda: outer[...]), partial(jit(lambda given: given[...]), outer)):
        with pytest.raises(sb.Error, match="must be made inside the function"):
            call()


def test_an_argument_in_half_precision_is_refused_only_if_it_is_used():
    half = X.astype(np.float16)
    np.testing.assert_array_equal(jit(lambda unused, x: x)(half, X), X)
    with pytest.raises(sb.Error, match=r"test_jit.py, line \d+: .* sin: the dtype float16"):
        jit(lambda x: jnp.sin(x))(half)
    with pytest.raises(sb.Error, match="operation cumsum: the dtype float16"):
        jit(jnp.cumsum)(half)
    with pytest.raises(sb.Error, match="result: the dtype float16"):
        jit(lambda x: x)(half)


def test_what_is_lacking_may_be_in_dead_code():
    def step(y):
        return jax.jit(lambda: (jnp.fft.fft(y), y + 1))()[1]

    check(lambda x: lax.while_loop(lambda y: y[0] < 3, step, step(x)), X)


@pytest.mark.parametrize(
    ("jax_module", "words"),
    [
        ("None", "ModuleNotFoundError: samebits.jax needs JAX"),
        ("Space(__version__='0.4.38')", "ImportError: JAX 0.4.38 is too old"),
        ("Space(__version__='1.0.0.dev1')", "Warning: JAX 1.0.0.dev1 is newer"),
    ],
)
def test_it_says_which_jax_to_install(jax_module, words):
    code = "import sys; from types import SimpleNamespace as Space; "
    code += f"sys.modules['jax'] = {jax_module}; import samebits.jax"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["jax"] == [JAX.requirement]
    assert words in errors
    assert f"pip install '{JAX.requirement}'" in errors
