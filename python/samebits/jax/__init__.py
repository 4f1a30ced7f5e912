"""Runs JAX functions on the engine, with the same bits on every machine."""

from . import _versions

_versions.check()

from ._jit import jit  # noqa: E402

__all__ = ["jit"]
