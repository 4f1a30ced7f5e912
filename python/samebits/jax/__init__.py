"""Runs JAX functions on the engine, with the same bits on every machine."""

from .._lowering import versions as _versions

_versions.JAX.check("samebits.jax")

from ._jit import jit  # noqa: E402

__all__ = ["jit"]
