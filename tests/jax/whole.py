"""Checks a whole program against JAX, and against itself on other threads and instruction sets."""

import contextlib

import jax
import numpy as np

import samebits as sb
import samebits.jax

PLACES = [{"threads": 3}, *({"threads": 1, "isa": isa} for isa in sb.info()["isas"])]
# Unfused loops at the lowest level are the quickest to compile.
QUICKLY = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
COMPILING = "/jax/core/compile/backend_compile_duration"


def arrays_of(tree):
    def plain(leaf):
        is_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        return np.asarray(jax.random.key_data(leaf) if is_key else leaf)

    return [plain(leaf) for leaf in jax.tree.leaves(tree) if hasattr(leaf, "dtype")]


def bits_of(tree):
    return [array.tobytes() for array in arrays_of(tree)]


@contextlib.contextmanager
def without_xla():
    """XLA cannot compute what it has not compiled, and it compiles anew for samebits' traces."""
    compiled = []

    def listen(event, seconds, **details):
        if event == COMPILING:
            compiled.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield
    finally:
        jax._src.monitoring._event_duration_secs_listeners.remove(listen)
    assert not compiled, compiled


def assert_close(ours, theirs, tolerance=None):
    """Floats within a share of their array's largest finite element, and all else exactly."""
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert isinstance(a, jax.Array) == isinstance(b, jax.Array)
        if isinstance(a, jax.Array):
            assert (a.dtype, a.shape) == (b.dtype, b.shape)
            assert jax.typeof(a).weak_type == jax.typeof(b).weak_type
    for a, b in zip(arrays_of(ours), arrays_of(theirs), strict=True):
        if a.dtype.kind == "f":
            share = tolerance or {4: 2e-5, 8: 1e-11}[a.itemsize]
            scale = np.max(np.abs(b), initial=0, where=np.isfinite(b))
            np.testing.assert_allclose(a, b, rtol=0, atol=share * scale)
        else:
            np.testing.assert_array_equal(a, b)


def check(function, *args, tolerance=None, jit=jax.jit, places=(), options=QUICKLY):
    """Gives our result. The options are XLA's."""
    compiled = samebits.jax.jit(function)
    with without_xla():
        ours = compiled(*args)
    assert_close(ours, jit(function, compiler_options=options)(*args), tolerance)
    for place in places:
        with sb.using(**place):
            assert bits_of(compiled(*args)) == bits_of(ours), place
    return ours
